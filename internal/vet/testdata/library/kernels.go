// Package library has generic kernels, and functions that launch them.
package library

import (
	"embed"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
)

//go:embed kernels.go
var sources embed.FS

func init() { gpu.Register(sources) }

type Op interface{ Of(x int) int }

type Apply[F Op] struct {
	F F
	X []int
}

func (k Apply[F]) At(i int) { k.X[i] = k.F.Of(k.X[i]) }

func Map[F Op](on unimem.Launcher, f F) error { return gpu.For(on, 0, Apply[F]{F: f}) }

type fill[T any] struct {
	x []T // want `^field x is a \[\]string` `^field x is a \[\]\[\]uint8` `^field x is a \[\]\*int32`
}

func (k fill[T]) At(i int) { k.x[i] = k.x[0] }

type Vector[T any] []T

func (v Vector[T]) Fill(on unimem.Launcher) error { return gpu.For(on, len(v), fill[T]{v}) }

func Launch[K interface{ At(int) }](on unimem.Launcher, k K) error { return gpu.For(on, 0, k) }

func Source[K any](k K) (string, error) { return gpu.Source(k) }

func Scratch(n int) int {
	return len(make([]int, n)) // want `cannot allocate.*\n.*in Scratch, called at kernels.go:\d+\n.*\n.*refused/launches.go:.*kernel allocates is used here`
}
