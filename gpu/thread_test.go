package gpu_test

import (
	"fmt"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/testkit/must"
)

func lineOf(blocks, threads int) unimem.Grid {
	return unimem.Grid{Blocks: [3]int{blocks}, Threads: [3]int{threads}}
}

func flat(p, size gpu.Dim) int { return (p.Z*size.Y+p.Y)*size.X + p.X }

func TestEachThreadRunsOnceAndKnowsItsPlace(t *testing.T) {
	grid := unimem.Grid{Blocks: [3]int{3, 0, 2}, Threads: [3]int{5, 4, 3}}
	for _, cooperates := range []bool{false, true} {
		calls := make([]int, 6*60)
		must.Succeed(t, gpu.RunGrid(grid, cooperates, func(th *gpu.Thread) {
			if th.GridDim != (gpu.Dim{3, 1, 2}) || th.BlockDim != (gpu.Dim{5, 4, 3}) ||
				th.Index() != 5*th.BlockIdx.X+th.ThreadIdx.X || th.Count() != 15 {
				panic(fmt.Sprint(*th))
			}
			calls[60*flat(th.BlockIdx, th.GridDim)+flat(th.ThreadIdx, th.BlockDim)]++
			th.ThreadIdx, th.BlockDim = gpu.Dim{}, gpu.Dim{} // the fields are the thread's own
		}))
		wantAll(t, "calls", calls, func(int) int { return 1 })
	}
	must.Succeed(t, gpu.RunGrid(unimem.Grid{}, true, func(*gpu.Thread) { panic("a grid of no blocks ran") }))
}

func TestSharedMemoryStartsAsZerosForEachBlockAndCall(t *testing.T) {
	const blocks, threads = 70, 50
	got := make([]int, blocks*threads)
	must.Succeed(t, gpu.RunGrid(lineOf(blocks, threads), true, func(th *gpu.Thread) {
		flag, first, second := gpu.Shared[bool](th), gpu.Shared[[threads]int](th), gpu.Shared[[threads]int](th)
		me := th.ThreadIdx.X
		first[me] += th.Index()
		second[me] += 1e6
		if me == 7 {
			*flag = !*flag
		}
		th.Sync()
		if *flag {
			got[th.Index()] = first[threads-1-me] + second[0]
		}
	}))
	wantAll(t, "the blocks in reverse", got, func(i int) int { return i - i%threads + threads - 1 - i%threads + 1e6 })
}

func TestSharedMemoryHasItsLimit(t *testing.T) {
	must.Succeed(t, gpu.RunGrid(lineOf(1, 1), false, func(th *gpu.Thread) {
		*gpu.Shared[byte](th) = 1
		gpu.Shared[[48<<10 - 1]byte](th)[48<<10-2] = 1
	}))
	err := gpu.RunGrid(lineOf(1, 1), false, func(th *gpu.Thread) { gpu.Shared[[64 << 10]byte](th) })
	must.Fail(t, err, gpu.ErrPanicked, "more than 49152 bytes")
}

func TestThreadsThatHaveEndedDoNotCount(t *testing.T) {
	for _, panics := range []bool{false, true} {
		sums := make([]int, 3)
		err := gpu.RunGrid(lineOf(len(sums), 128), true, func(th *gpu.Thread) {
			part, me := gpu.Shared[[128]int](th), th.ThreadIdx.X
			part[me] = me + th.BlockIdx.X
			for half := 64; half > 0; half /= 2 {
				if me >= half && panics {
					panic("no longer needed")
				} else if me >= half {
					return
				}
				th.Sync()
				part[me] += part[me+half]
			}
			sums[th.BlockIdx.X] = part[0]
		})
		if panics {
			must.Fail(t, err, gpu.ErrPanicked, "at thread_test.go:", "no longer needed")
		} else {
			must.Succeed(t, err)
		}
		wantAll(t, "sums", sums, func(block int) int { return 127*64 + 128*block })
	}
}

func TestAThreadThatWasNotLaunchedSaysSo(t *testing.T) {
	err := gpu.RunIndexes(1, indexFunc(func(int) { new(gpu.Thread).Sync() }))
	must.Fail(t, err, gpu.ErrPanicked, "belongs to no launch")
}
