// Package gokernels has the benchmark cases of package gpu. They compare kernels that are written in Go with the same
// algorithms in CUDA C++, both on unimem.
package gokernels

import (
	"embed"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/bench/harness"
)

// Cases run on the device that the user has chosen, except for go-for.
var Cases = []harness.Case{
	{Name: "go-kernels", Measure: compareKernels, Summary: "six kernels in Go with their checks, against the same in CUDA C++"},
	{Name: "go-launch", Measure: launchOverhead, Summary: "gpu.For on resident slices, against Launch"},
	{Name: "go-first-launch", Measure: firstLaunch, Summary: "translating a kernel, and its first launch in a process, with the cache"},
	{Name: "go-for", Measure: forOnGo, Summary: "gpu.For on the go device, against a parallel loop by hand"},
}

//go:embed kernels.go
var sources embed.FS

//go:embed kernels.cu
var cudaSource string

func init() { gpu.Register(sources) }

// A side is a Runtime with the C++ kernels. It keeps the first error of its helpers, after which they give nil.
type side struct {
	*unimem.Runtime
	module *unimem.Module
	err    error
}

// openSide chooses Lazy, under which the bytes that move do not depend on timing.
func openSide(t *harness.Trial) (*side, error) {
	rt, err := unimem.Open(unimem.Options{Devices: []string{t.Device}, Protocol: unimem.Lazy})
	if err != nil {
		return nil, err
	}
	t.AtEnd(rt.Close)
	module, err := rt.Compile(cudaSource)
	return &side{Runtime: rt, module: module}, err
}

func (s *side) kernel(name string) (k *unimem.Kernel) {
	if s.err == nil {
		k, s.err = s.module.Kernel(name)
	}
	return k
}

func slice[T any](s *side, n int) (made []T) {
	if s.err == nil {
		made, s.err = unimem.Make[T](s.Runtime, n)
	}
	return made
}
