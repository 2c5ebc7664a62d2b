package main

import (
	_ "embed"

	"github.com/unimem/unimem"
)

//go:embed square.cu
var cppSource string

// A squarer squares slices with a kernel that is written in CUDA C++.
type squarer struct {
	rt     *unimem.Runtime
	kernel *unimem.Kernel
}

func newSquarer(rt *unimem.Runtime, source string) (*squarer, error) {
	module, err := rt.Compile(source)
	if err != nil {
		return nil, err
	}
	kernel, err := module.Kernel("square")
	if err != nil {
		return nil, err
	}
	return &squarer{rt, kernel}, nil
}

func (s *squarer) square(y, x []float32) error {
	return s.rt.Launch(s.kernel, unimem.Over(len(x)), y, x, len(x))
}

// squareTuned is square, but tells unimem that the kernel only writes y and only reads x.
func (s *squarer) squareTuned(y, x []float32) error {
	return s.rt.Launch(s.kernel, unimem.Over(len(x)), unimem.Out(y), unimem.In(x), len(x))
}
