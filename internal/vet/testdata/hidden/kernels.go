// Package hidden has declarations that change the meaning of kernels, in a file that is not registered.
package hidden

import (
	"embed"

	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/vet/testdata/library"
)

//go:embed kernels.go
var sources embed.FS

func init() { gpu.Register(sources) }

type least struct{ x []int } // want `^kernel least: .* uses min of .* Go's own min instead; .*\n.*others.go:3:6: min is declared here`

func (k least) At(i int) { k.x[i] = min(k.x[i], 3) }

type inner struct{}

func (inner) Of(x int) int { return x }

type outer struct{ inner }

func onHost() (int, error) { return max(1, 2), library.Map(nil, outer{}) } // want `^kernel Apply\[outer\]: .* uses outer.Of of .* of an embedded field`

type zero struct{ x []int32 }

func (k zero) At(i int) { k.x[i] = 0 }
