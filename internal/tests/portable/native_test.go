//go:build linux && amd64 && cgo

package portable

import (
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/must"
)

var devices = []string{"go", "sim"}

func TestGoIsTheDefaultWithNoGPUAndNoCompiler(t *testing.T) {
	testkit.Isolated(t, func() {
		rt, err := unimem.Open(unimem.Options{})
		must.Succeed(t, err)
		must.Equal(t, "the device", rt.Devices()[0].String(), "go")
		must.Fail(t, errorOf(rt.Compile("")), unimem.ErrNoCompiler, "need a C++ compiler")
		must.Succeed(t, rt.Close())
		must.Fail(t, errorOf(unimem.Open(unimem.Options{Devices: []string{"cpu"}})), unimem.ErrNoCompiler)
	}, "PATH="+t.TempDir(), "CXX=", "UNIMEM_CXX=", "UNIMEM_DEVICES=", "CUDA_VISIBLE_DEVICES=")
}

func TestGoAndNativeRuntimesRefuseEachOthersThings(t *testing.T) {
	inGo, native := open(t, "go"), open(t, "sim")
	module, err := native.Compile("__global__ void clear(int *x) { *x = 0; }")
	must.Succeed(t, err)
	kernel, err := module.Kernel("clear")
	must.Succeed(t, err)
	ours, theirs := inGo.shared(1), native.shared(1)

	for _, on := range []unimem.Launcher{inGo.Runtime, inGo.stream, inGo.stream.NewBatch()} {
		must.Fail(t, on.Launch(kernel, unimem.Over(1), ours), nil, "the Runtime's device is go")
	}
	must.Fail(t, native.Launch(kernel, unimem.Over(1), ours), unimem.ErrNotShared, "argument 1 belongs to another Runtime")
	must.Fail(t, gpu.For(inGo.Runtime, 1, increase{theirs}), unimem.ErrNotShared, "field x belongs to another Runtime")
	window, err := native.device.Window()
	must.Succeed(t, err)
	must.Fail(t, errorOf(unimem.Make[int](inGo.Runtime, 1, unimem.InWindow(window))), nil, "the Window belongs to another Runtime")
}
