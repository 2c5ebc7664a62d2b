// Package lib is what the random programs are built on: the memory that they work in, the log in which they note their
// values, and some generic types and functions. The programs are in another package, so they also test calls of a
// second registered package.
package lib

import (
	"embed"
	"reflect"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
)

//go:embed case.go fields.go helpers.go
var sources embed.FS

func init() { gpu.Register(sources) }

// A Kernel hides the type of a kernel, so that kernels with the same arguments can stand in one list.
type Kernel[Args any] struct {
	Name   string
	At     func(args Args, i int) // a plain Go call
	For    func(on unimem.Launcher, n int, args Args) error
	Source func() (string, error)
}

// KernelOf takes the function that makes a kernel from its arguments.
func KernelOf[Args any, K interface{ At(i int) }](kernel func(Args) K) Kernel[Args] {
	return Kernel[Args]{
		Name:   reflect.TypeFor[K]().Name(),
		At:     func(args Args, i int) { kernel(args).At(i) },
		For:    func(on unimem.Launcher, n int, args Args) error { return gpu.For(on, n, kernel(args)) },
		Source: func() (string, error) { return gpu.Source(*new(K)) },
	}
}
