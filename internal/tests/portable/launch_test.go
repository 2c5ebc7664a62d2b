package portable

import (
	"sync"
	"testing"
	"unsafe"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/testkit/must"
)

func TestALaunchHasEndedWhenItReturns(t *testing.T) {
	r := open(t, "go")
	x, y := r.shared(1, 2, 3), r.shared(10, 20, 30)
	must.Succeed(t, gpu.For(r.Runtime, 3, addTo{y, x}))
	want(t, y, 11, 22, 33)
	must.Succeed(t, gpu.For(r.newStream(), 2, addTo{y, x}))
	want(t, y, 12, 24, 33)
	must.Succeed(t, gpu.For(r.Runtime, 0, addTo{y, x}))
	must.Succeed(t, gpu.For(r.Runtime, 1, increase{x}))

	must.Equal(t, "the Runtime's counters", r.Stats(), unimem.Stats{Launches: 3, HostBytes: 24})
	must.Equal(t, "the device's launches", r.device.Stats().Launches, 3)
	ofY, err := unimem.StatsOf(y)
	must.Succeed(t, err)
	must.Equal(t, "the launches on y", ofY.Launches, 2)
}

func TestThreadsWorkTogether(t *testing.T) {
	onEach(t, func(t *testing.T, r rig) {
		const blocks, threads = 5, 64
		x, total := mustMake[int32](r, blocks*threads), r.shared(0)
		for i := range x {
			x[i] = int32(i)
		}
		must.Succeed(t, gpu.Launch(r.Runtime, unimem.Grid{Blocks: [3]int{blocks}, Threads: [3]int{threads}}, sumBlocks{x, &total[0]}))
		want(t, total, blocks*threads*(blocks*threads-1)/2)
		must.Fail(t, gpu.Launch(r.Runtime, unimem.Grid{Blocks: [3]int{1}, Threads: [3]int{64, 32}}, sumBlocks{x, &total[0]}), nil, "2048 threads")
	})
}

func TestWhatAGPUCannotRunIsRefused(t *testing.T) {
	onEach(t, func(t *testing.T, r rig) {
		must.Fail(t, gpu.For(r.Runtime, 1, usesAMap{r.shared(0)}), nil, "kernels_test.go:", "map")
	})
}

func TestErrorsNameTheField(t *testing.T) {
	onEach(t, func(t *testing.T, r rig) {
		good, freed := r.shared(1, 2), r.shared(1, 2)
		must.Succeed(t, unimem.Free(freed))
		for text, bad := range map[string][]int32{
			"is Go memory; allocate it with unimem.Make": make([]int32, 2),
			"has been freed":             freed,
			"belongs to another Runtime": open(t, "go").shared(1, 2),
		} {
			for _, on := range []unimem.Launcher{r.Runtime, r.newStream(), r.stream.NewBatch()} {
				must.Fail(t, gpu.For(on, 2, addTo{out: good, in: bad}), unimem.ErrNotShared, "unimem: launch addTo: field in "+text)
				must.Fail(t, gpu.For(on, 2, addTo{out: bad, in: good}), unimem.ErrNotShared, "unimem: launch addTo: field out "+text)
			}
		}
		must.Fail(t, gpu.For(r.Runtime, 1, sumList{sum: new(int64)}), unimem.ErrNotShared, "field sum is Go memory")
		odd := unsafe.Slice((*int32)(unsafe.Pointer(&mustMake[byte](r, 8)[1])), 1)
		must.Fail(t, gpu.For(r.Runtime, 1, increase{odd}), nil, "field x is not aligned to 4 bytes")
		must.Fail(t, gpu.For(r.Runtime, 1, huge{}), nil, "huge has 40000 bytes")
		want(t, good, 1, 2)
		must.Equal(t, "the launches", r.Stats().Launches, 0)
	})
}

func TestAPanicIsReturnedOnceByItsStream(t *testing.T) {
	r := open(t, "go")
	x, failing := r.shared(0, 0), r.newStream()
	must.Succeed(t, gpu.For(failing, 3, increase{x}))
	must.Succeed(t, gpu.For(failing, 2, increase{x[:1]}))
	must.Succeed(t, r.stream.Sync())
	must.Fail(t, failing.Wait(t.Context()), gpu.ErrPanicked, "unimem: wait: ", "index out of range [2] with length 2")
	must.Succeed(t, failing.Sync())

	must.Succeed(t, gpu.For(failing, 3, increase{x}))
	must.Succeed(t, failing.Close())
	must.Fail(t, r.Sync(), gpu.ErrPanicked)

	clear(x)
	must.Succeed(t, gpu.For(r.Runtime, 2, increase{x}))
	want(t, x, 1, 1)
	must.Succeed(t, gpu.For(r.Runtime, 3, increase{x}))
	must.Fail(t, r.Close(), gpu.ErrPanicked, "unimem: close: ")
}

func TestABatchRunsAtEachSubmit(t *testing.T) {
	onEach(t, func(t *testing.T, r rig) {
		x, y := r.shared(1, 2), r.shared(0, 0)
		batch := r.newStream().NewBatch()
		must.Succeed(t, gpu.For(batch, 2, increase{x}))
		must.Succeed(t, batch.Do(func(unimem.Native) error { x[0] *= 10; return nil }, x))
		must.Succeed(t, gpu.For(batch, 2, addTo{y, x}))
		want(t, y, 0, 0)
		must.Succeed(t, batch.Submit())
		must.Succeed(t, batch.Submit())
		want(t, y, 20+210, 3+4)

		must.Succeed(t, unimem.Free(y))
		must.Fail(t, batch.Submit(), unimem.ErrNotShared, "call 3 of the Batch", "field out has been freed", "nothing has run")
		want(t, x, 210, 4)

		batch.Reset()
		must.Succeed(t, gpu.For(batch, 1, increase{x}))
		must.Succeed(t, batch.Submit())
		want(t, x, 211, 4)
		must.Succeed(t, batch.Close())
		must.Succeed(t, batch.Close())
		must.Fail(t, batch.Submit(), unimem.ErrClosed, "the Batch")
	})
}

func TestAKernelFollowsPointers(t *testing.T) {
	onEach(t, func(t *testing.T, r rig) {
		var head unimem.Ptr[node]
		for value := range int64(100) {
			n := &mustMake[node](r, 1)[0]
			*n = node{value, head}
			head = unimem.PtrTo(n)
		}
		collect() // only the Runtime and the Ptrs know of the nodes
		sum := mustMake[int64](r, 1)
		must.Succeed(t, gpu.For(r.Runtime, 1, sumList{head, &sum[0]}))
		must.Equal(t, "the sum", sum[0], 99*100/2)
	})
}

// The goroutines do not synchronise, so both the count and the race detector rely on the device's order.
func TestConflictingWorkFromManyGoroutinesTakesTurns(t *testing.T) {
	const goroutines, rounds, n = 8, 50, 100
	r := open(t, "go")
	x := mustMake[int32](r, n)
	var all sync.WaitGroup
	for range goroutines {
		stream, seen := r.newStream(), make([]int32, n)
		all.Go(func() {
			for range rounds {
				if err := gpu.For(stream, n, increase{x}); err != nil {
					t.Error(err)
				}
				if err := unimem.Copy(seen, x, stream); err != nil || seen[0] != seen[n-1] {
					t.Errorf("a copy has %d and %d at its ends: %v", seen[0], seen[n-1], err)
				}
			}
		})
	}
	all.Wait()
	for _, count := range x {
		must.Equal(t, "the count", count, goroutines*rounds)
	}
}
