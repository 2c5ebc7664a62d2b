package gokernels

import (
	"math/rand/v2"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/tests/gokernels/lib"
	"github.com/unimem/unimem/internal/tests/gokernels/testdata/programs"
)

// Each slice spans several pages, and so does the room past its length. If the translator infers that a kernel writes
// more than it does, or that it touches less, then a device with memory of its own loses some of that.
const (
	sliceLength   = 10_000
	sliceCapacity = 16_000
)

func TestInferredAccessLosesNothing(t *testing.T) {
	t.Parallel()
	for _, kernel := range programs.Accesses {
		t.Run(kernel.Name, func(t *testing.T) {
			onEachDevice(t, func(t *testing.T, rt *unimem.Runtime) {
				for name, n := range map[string]int{"one": 1, "fewer": sliceLength / 2, "all": sliceLength, "more": sliceLength + 1500} {
					t.Run(name, func(t *testing.T) { checkAccess(t, rt, kernel, n) })
				}
			})
		})
	}
}

func checkAccess(t *testing.T, rt *unimem.Runtime, kernel lib.Kernel[lib.Fields], n int) {
	r := rand.New(rand.NewPCG(1, uint64(n)))
	var got, want lib.Fields
	got.Nested.Flag, want.Nested.Flag = n%2 == 0, n%2 == 0
	checks := []func(){
		pair(t, rt, "Words", &got.Words, &want.Words, r.Int32),
		pair(t, rt, "Bytes", &got.Bytes, &want.Bytes, func() uint8 { return uint8(r.Uint32()) }),
		pair(t, rt, "Points", &got.Points, &want.Points, func() lib.Point { return randomParticle(r).Point }),
		pair(t, rt, "Rows", &got.Rows, &want.Rows, func() [4]int16 { return [4]int16{-1, int16(r.Int32()), -2, -3} }),
		pair(t, rt, "Particles", &got.Particles, &want.Particles, func() lib.Particle { return randomParticle(r) }),
		pair(t, rt, "Longs[0]", &got.Nested.Longs[0], &want.Nested.Longs[0], r.Int64),
		pair(t, rt, "Longs[1]", &got.Nested.Longs[1], &want.Nested.Longs[1], r.Int64),
		pair(t, rt, "Sums", &got.Sums, &want.Sums, r.Int),
	}
	// Only indexes past the length panic. They have no elements of their own, which a panic would leave undefined.
	wanted := callInGo(kernel, n, want)
	must.Succeed(t, kernel.For(rt, n, got))
	wanted.wantOneOf(t, rt.Sync())
	for _, check := range checks {
		check()
	}
}

// pair makes a shared slice and a plain one with the same elements, and returns a function that checks that they still are.
func pair[T comparable](t *testing.T, rt *unimem.Runtime, name string, got, want *[]T, value func() T) (check func()) {
	*want = fill(make([]T, sliceCapacity), value)[:sliceLength]
	*got = shared(t, rt, *want)
	return func() {
		t.Helper()
		wantSame(t, name, (*got)[:sliceCapacity], (*want)[:sliceCapacity])
		must.Succeed(t, unimem.Free(*got))
	}
}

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
	const n = sliceLength / 2
	onEachDevice(t, func(t *testing.T, rt *unimem.Runtime) {
		for name, kernelOn := range map[string]func(s []int64) overlapKernel{
			"the same":    func(s []int64) overlapKernel { return overlapKernel{s, s, s[n:], &s[2*n]} },
			"all written": func(s []int64) overlapKernel { return overlapKernel{s, s[n:], s, &s[2*n]} },
			"all three":   func(s []int64) overlapKernel { return overlapKernel{s[1:], s[1:], s[1:], &s[0]} },
		} {
			var got, want []int64
			check := pair(t, rt, name, &got, &want, rand.New(rand.NewPCG(1, 1)).Int64)
			for i := range n {
				kernelOn(want[:cap(want)]).At(i)
			}
			must.Succeed(t, gpu.For(rt, n, kernelOn(got[:cap(got)])))
			check()
		}
	})
}
