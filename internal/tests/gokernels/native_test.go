//go:build linux && amd64 && cgo

package gokernels

import (
	"flag"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/device/cuda/nvrtc"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testneed"
	"github.com/unimem/unimem/internal/tests/gokernels/testdata/programs"
)

var devices = []string{"go", "sim", "cpu", "cuda"}

var compileAll = flag.Bool("nvrtc.all", false, "also compile the large kernels with NVRTC, which takes ten seconds or more for each")

// This needs no GPU, so it is what a machine without one can learn about cuda.
func TestKernelsCompileForAGPU(t *testing.T) {
	if _, err := nvrtc.Load(); err != nil {
		testneed.Missing(t, "nvrtc", err)
	}
	t.Parallel()
	compile := func(source string, err error) {
		t.Helper()
		must.Succeed(t, err)
		_, err = unimem.Build(source, []string{"sm_80"})
		must.Succeed(t, err)
	}
	kernels := []any{blockKernel{}, warpKernel{}, atomicKernel{}, valueKernel{}}
	if *compileAll {
		kernels = append(kernels, mathKernel{}, integerKernel{}, cornerKernel{})
		for group, k := range programs.Groups {
			compile(k.Source())
			compile(programs.Accesses[group].Source())
		}
	}
	for _, k := range kernels {
		compile(gpu.Source(k))
	}
}

func TestAwkwardKernelsCompileForAGPU(t *testing.T) {
	if _, err := nvrtc.Load(); err != nil {
		testneed.Missing(t, "nvrtc", err)
	}
	t.Parallel()
	for _, k := range []any{repeatKernel{}, valueKernel{}, fullBlockKernel{}} {
		source, err := gpu.Source(k)
		must.Succeed(t, err)
		_, err = unimem.Build(source, []string{"sm_90"})
		must.Succeed(t, err)
	}
}

func TestTheCheckerNamesTheGoLinesOfARace(t *testing.T) {
	t.Setenv("UNIMEM_CHECK", "1")
	rt, err := unimem.Open(unimem.Options{Devices: []string{"sim"}})
	must.Succeed(t, err)
	x, err := unimem.Make[int32](rt, 11)
	must.Succeed(t, err)
	must.Succeed(t, gpu.For(rt, 10, racyKernel{x}))
	must.Fail(t, rt.Close(), unimem.ErrDeviceLost, "data race", "read it at race_kernel_test.go:10", "added to it at race_kernel_test.go:9")
}
