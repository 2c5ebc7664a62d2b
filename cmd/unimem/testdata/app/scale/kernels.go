// Package scale has kernels, and no image of its own.
package scale

import (
	"embed"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
)

//go:embed kernels.go
var sources embed.FS

func init() { gpu.Register(sources) }

type Times[T ~float32 | ~float64] struct {
	x      []T
	factor T
}

func (k Times[T]) Run(t *gpu.Thread) {
	if i := t.Index(); i < len(k.x) {
		k.x[i] *= k.factor
	}
}

func By[T ~float32 | ~float64](on unimem.Launcher, x []T, factor T) error {
	return gpu.Launch(on, unimem.Over(len(x)), Times[T]{x, factor})
}

type Clear struct{ x []int32 }

func (k Clear) At(i int) { k.x[i] = 0 }

func Zero(on unimem.Launcher, x []int32) error { return gpu.For(on, len(x), Clear{x}) }
