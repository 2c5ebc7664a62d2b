//go:build linux && amd64 && cgo

package gokernels

import (
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/device/cuda/nvrtc"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testmode"
	"github.com/unimem/unimem/internal/testkit/testneed"
	"github.com/unimem/unimem/internal/tests/gokernels/testdata/programs"
)

var devices = []string{"go", "sim", "cpu", "cuda"}

// This needs no GPU, so it is what a machine without one can learn about cuda.
func TestKernelsCompileForAGPU(t *testing.T) {
	testmode.OnlyLong(t, "NVRTC takes a second for a large kernel")
	if _, err := nvrtc.Load(); err != nil {
		testneed.Missing(t, "nvrtc", err)
	}
	t.Parallel()
	compile := func(source string, err error) {
		t.Helper()
		must.Succeed(t, err)
		_, err = unimem.Build(source, []string{"compute_75"})
		must.Succeed(t, err)
	}
	for _, k := range []any{mathKernel{}, integerKernel{}, blockKernel{}, warpKernel{}, atomicKernel{}} {
		compile(gpu.Source(k))
	}
	for _, k := range programs.Groups {
		compile(k.Source())
	}
}
