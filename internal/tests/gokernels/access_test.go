package gokernels

import (
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/tests/gokernels/lib"
	"github.com/unimem/unimem/internal/tests/gokernels/testdata/programs"
)

// If the translator infers that a kernel writes more than it does, or that it touches less, then a device with memory of
// its own loses data. That shows only in a memory block which is wholly affected. So there, half of a slice has at least
// one block, and the room past its length has another.
func halfLength(rt *unimem.Runtime) int {
	const blockBytes, leastElemBytes = 2 << 20, 8
	if name := rt.Devices()[0].String(); name != "go" && name != "cpu" {
		return blockBytes / leastElemBytes
	}
	return 5000
}

func TestInferredAccessLosesNothing(t *testing.T) {
	t.Parallel()
	for _, kernel := range programs.Accesses {
		t.Run(kernel.Name, func(t *testing.T) {
			onEachDevice(t, func(t *testing.T, rt *unimem.Runtime) {
				half := halfLength(rt)
				t.Run("n is less than the length", func(t *testing.T) { checkAccess(t, rt, kernel, half, false) })
				t.Run("n is greater", func(t *testing.T) { checkAccess(t, rt, kernel, 2*half+100, true) })
			})
		})
	}
}

func checkAccess(t *testing.T, rt *unimem.Runtime, kernel lib.Kernel[lib.Fields], n int, flag bool) {
	var got, want lib.Fields
	got.Nested.Flag, want.Nested.Flag = flag, flag
	checks := []func(){
		pair(t, rt, "Words", &got.Words, &want.Words),
		pair(t, rt, "Bytes", &got.Bytes, &want.Bytes),
		pair(t, rt, "Points", &got.Points, &want.Points),
		pair(t, rt, "Rows", &got.Rows, &want.Rows),
		pair(t, rt, "Particles", &got.Particles, &want.Particles),
		pair(t, rt, "Longs[0]", &got.Nested.Longs[0], &want.Nested.Longs[0]),
		pair(t, rt, "Longs[1]", &got.Nested.Longs[1], &want.Nested.Longs[1]),
		pair(t, rt, "Sums", &got.Sums, &want.Sums),
	}
	// Only indexes past the length panic. They have no elements of their own, which a panic would leave undefined.
	wanted := callInGo(kernel, n, want)
	must.Succeed(t, kernel.For(rt, n, got))
	wanted.wantOneOf(t, rt.Sync())
	for _, check := range checks {
		check()
	}
}

// pair makes a shared slice and a plain one with the same elements, and returns a function that checks that they still
// are the same. The elements are new in each call, so that no stale memory of the device can pass for them.
func pair[T comparable](t *testing.T, rt *unimem.Runtime, name string, got, want *[]T) (check func()) {
	half := halfLength(rt)
	*want = make([]T, 2*half, 3*half)
	words := unsafe.Slice((*uint64)(unsafe.Pointer(&(*want)[0])), uintptr(3*half)*unsafe.Sizeof((*want)[0])/8)
	first := pairs.Add(1) << 32
	for i := range words {
		words[i] = (first + uint64(i)) * 0x9e3779b97f4a7c15 >> 2 // as a float it is no NaN
	}
	*got = shared(t, rt, *want)
	return func() {
		t.Helper()
		wantSame(t, name, (*got)[:3*half], (*want)[:3*half])
		must.Succeed(t, unimem.Free(*got))
	}
}

var pairs atomic.Uint64

func wantSame[T comparable](t *testing.T, name string, got, want []T) {
	t.Helper()
	for i := range want {
		if got[i] != want[i] {
			t.Errorf("%s[%d] is %v, want %v", name, i, got[i], want[i])
			return
		}
	}
}

func TestFieldsMayOverlap(t *testing.T) {
	onEachDevice(t, func(t *testing.T, rt *unimem.Runtime) {
		n := halfLength(rt)
		for name, kernelOn := range map[string]func(s []int64) overlapKernel{
			"the same":    func(s []int64) overlapKernel { return overlapKernel{s, s, s[n:], &s[2*n]} },
			"all written": func(s []int64) overlapKernel { return overlapKernel{s, s[n:], s, &s[2*n]} },
			"all three":   func(s []int64) overlapKernel { return overlapKernel{s[1:], s[1:], s[1:], &s[0]} },
		} {
			var got, want []int64
			check := pair(t, rt, name, &got, &want)
			for i := range n {
				kernelOn(want[:cap(want)]).At(i)
			}
			must.Succeed(t, gpu.For(rt, n, kernelOn(got[:cap(got)])))
			check()
		}
	})
}
