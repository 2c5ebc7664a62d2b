package gokernels

import (
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/tests/gokernels/lib"
)

func TestSmallerPackages(t *testing.T) {
	kernel := lib.KernelOf(func(r lib.Run) libraryKernel { return libraryKernel(r) })
	cases := randomCases(rand.New(rand.NewPCG(1, 0)), 200)
	onEachDevice(t, func(t *testing.T, rt *unimem.Runtime) {
		program{kernel, 0, sources, "library_kernel_test.go"}.check(t, rt, cases)
	})
}

//unimem:ignore
func TestATypeInAFunctionIsNotTakenForAnother(t *testing.T) {
	_, err := gpu.Source(&hidden{})
	must.Fail(t, err, nil, "pointer")
	_, err = gpu.Source(hidden{})
	must.Succeed(t, err)
	type hidden struct {
		setsTwo
		atomic.Int32
	}
	_, err = gpu.Source(hidden{})
	must.Fail(t, err, nil, "declare kernels outside functions")

	_, err = gpu.Source(overriding{})
	must.Succeed(t, err)
	type overriding struct{ setsOne } // with the fields of the other, but not its method
	_, err = gpu.Source(overriding{})
	must.Fail(t, err, nil, "declare kernels outside functions")
}
