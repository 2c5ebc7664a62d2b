package portable

import (
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/testkit/must"
)

func TestTheBlocksOfACooperativeGridCanWaitForEachOther(t *testing.T) {
	if runtime.GOARCH == "wasm" {
		t.Skip("Go cannot preempt a goroutine that spins here")
	}
	onEach(t, func(t *testing.T, r rig) {
		const blocks = 6
		k := meet{&r.shared(0)[0], mustMake[int32](r, blocks)}
		grid := unimem.Grid{Blocks: [3]int{blocks}, Threads: [3]int{1}, Cooperative: true}
		must.Succeed(t, gpu.Launch(r.Runtime, grid, k))
		want(t, k.seen, slices.Repeat([]int32{blocks}, blocks)...)

		grid.Blocks[0] = 1 << 20
		must.Fail(t, gpu.Launch(r.Runtime, grid, k), nil, "the cooperative grid has 1048576 blocks")
		if info := r.device.Info(); info.Multiprocessors < 1 || info.Arch == "" {
			t.Errorf("the device is %+v", info)
		}
	})
}

func TestTimeCountsWorkAndNoPause(t *testing.T) {
	onEach(t, func(t *testing.T, r rig) {
		const work, pause = 2 * time.Millisecond, 10 * time.Millisecond
		dawdle := func(unimem.Native) error {
			time.Sleep(work)
			return nil
		}
		b := r.stream.NewBatch()
		must.Succeed(t, b.Do(dawdle))
		start := time.Now()
		took, err := r.stream.Time(func() error {
			time.Sleep(pause)
			must.Succeed(t, r.stream.Do(dawdle))
			return b.Submit()
		})
		must.Succeed(t, err)
		if wall := time.Since(start); took < 2*work || took > wall-pause {
			t.Errorf("got %v, want %v to %v", took, 2*work, wall-pause)
		}

		x := r.shared(1)
		must.Fail(t, errorOf(r.stream.Time(func() error { return gpu.For(r.stream, 2, increase{x}) })), gpu.ErrPanicked)
		must.Succeed(t, unimem.Free(x))
	})
}
