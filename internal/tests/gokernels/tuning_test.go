package gokernels

import (
	"bytes"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/testkit/must"
)

// On a GPU, each thread has three or four of these indexes.
func TestALargeForCallsEachIndexOnce(t *testing.T) {
	onEachDevice(t, func(t *testing.T, rt *unimem.Runtime) {
		const n = 3<<22 + 777
		calls, err := unimem.Make[uint8](rt, n+1)
		must.Succeed(t, err)
		must.Succeed(t, gpu.For(rt, n, countCalls{calls}))
		must.Succeed(t, rt.Sync())
		if once := bytes.Count(calls[:n], []byte{1}); once != n || calls[n] != 0 {
			t.Errorf("%d of %d indexes had one call, and the next had %d", once, n, calls[n])
		}
	})
}

func TestADeferredCheckGivesTheFirstPanicOrNone(t *testing.T) {
	onEachDevice(t, func(t *testing.T, rt *unimem.Runtime) {
		k := gather{shared(t, rt, []int{0, 1, 0, 1, 1, -1 << 40, 2, 1 << 50, 0}), shared(t, rt, []int{1, 10, 5000}), shared(t, rt, []int{0})}
		must.Succeed(t, gpu.For(rt, 1, k))
		must.Fail(t, rt.Sync(), gpu.ErrPanicked, "index out of range [-1099511627776]")
		k.at[5] = 1
		must.Succeed(t, gpu.For(rt, 1, k))
		must.Succeed(t, rt.Sync())
		must.Equal(t, "the sum up to the break", k.sum[0], 5042)
	})
}

func TestKernelsThatReadAndWriteThroughAPtrTakeTurns(t *testing.T) {
	onEachDevice(t, func(t *testing.T, rt *unimem.Runtime) {
		target, seen := shared(t, rt, []int{0}), shared(t, rt, []int{0, 0})
		p, batch := unimem.PtrTo(&target[0]), rt.Devices()[0].Stream().NewBatch()
		record := func(on unimem.Launcher) {
			must.Succeed(t, gpu.For(on, 1, readsTarget{p, seen}))
			must.Succeed(t, gpu.For(on, 1, raisesTarget{p}))
			must.Succeed(t, gpu.For(on, 1, readsTarget{p, seen[1:]}))
		}
		record(batch)
		for round := range 12 {
			target[0] = 10 * round
			if round < 4 {
				record(rt)
			} else {
				must.Succeed(t, batch.Submit())
			}
			must.Equal(t, "before, after, and on the host", [3]int{seen[0], seen[1], target[0]}, [3]int{10 * round, 10*round + 1, 10*round + 1})
		}
		must.Succeed(t, batch.Close())
	})
}
