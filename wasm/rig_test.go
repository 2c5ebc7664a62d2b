//go:build linux && amd64 && cgo

package wasm

import (
	_ "embed"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

//go:embed testdata/kernels.wasm
var testKernels []byte

const mib = 1 << 20

var one = blocks(1, 0)

// blocks returns a grid with one thread in each block.
func blocks(n, scratchpadBytes int) unimem.Grid {
	return unimem.Grid{Blocks: [3]int{n}, Threads: [3]int{1}, SharedBytes: scratchpadBytes}
}

// A rig is a Runtime whose first device is wasm32, with the test kernels. Its methods end the test at an error.
type rig struct {
	*unimem.Runtime
	t      *testing.T
	device *unimem.Device
	window *unimem.Window
	module *unimem.Module
}

func newRig(t *testing.T, others ...string) *rig {
	t.Helper()
	rt, err := unimem.Open(unimem.Options{Devices: append([]string{"wasm32"}, others...)})
	if errors.Is(err, unimem.ErrNoDevice) && slices.Contains(others, "cuda") {
		testneed.Missing(t, "cuda", err)
	}
	must.Succeed(t, err)
	t.Cleanup(func() { must.Succeed(t, rt.Close()) })
	r := &rig{Runtime: rt, t: t, device: rt.Devices()[0]}
	r.window, err = r.device.Window()
	must.Succeed(t, err)
	r.load(testKernels)
	return r
}

func (r *rig) load(code []byte) {
	r.t.Helper()
	var err error
	r.module, err = r.Load(code)
	must.Succeed(r.t, err)
}

func (r *rig) kernel(name string) *unimem.Kernel {
	r.t.Helper()
	k, err := r.module.Kernel(name)
	must.Succeed(r.t, err)
	return k
}

func (r *rig) run(name string, grid unimem.Grid, args ...any) {
	r.t.Helper()
	must.Succeed(r.t, r.Launch(r.kernel(name), grid, args...))
}

func (r *rig) stream() *unimem.Stream {
	r.t.Helper()
	s, err := r.device.NewStream()
	must.Succeed(r.t, err)
	return s
}

func inWindow[T any](r *rig, n int, options ...unimem.AllocOption) []T {
	r.t.Helper()
	s, err := unimem.Make[T](r.Runtime, n, append(options, unimem.InWindow(r.window))...)
	must.Succeed(r.t, err)
	return s
}

func (r *rig) words(n int) []uint32 {
	r.t.Helper()
	return inWindow[uint32](r, n)
}

// A gate is the flags of the kernel wait_for_flag.
type gate struct {
	t     *testing.T
	flags []atomic.Uint32
}

func (r *rig) gate() gate { return gate{r.t, inWindow[atomic.Uint32](r, 2, unimem.OnHost())} }

func (g gate) arg() unimem.Arg { return unimem.Concurrent(g.flags) }
func (g gate) open()           { g.flags[1].Store(1) }

func (g gate) awaitThreads(n int) {
	g.t.Helper()
	for deadline := time.Now().Add(time.Minute); int(g.flags[0].Load()) < n; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			g.t.Fatalf("%d of %d threads run, on %d cores", g.flags[0].Load(), n, runtime.NumCPU())
		}
	}
}

// offsetOf returns the guest's address of something in the window.
func offsetOf[T any](p *T) uint32 { return uint32(uintptr(unsafe.Pointer(p))) }

func wantSlice[T comparable](t *testing.T, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

// wantSteps checks that s starts at first and goes up by step.
//
//go:norace
func wantSteps(t *testing.T, s []uint32, first, step uint32) {
	t.Helper()
	for i, got := range s {
		if want := first + step*uint32(i); got != want {
			t.Fatalf("element %d of %d is %d, want %d", i, len(s), got, want)
		}
	}
}
