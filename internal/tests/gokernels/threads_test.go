package gokernels

import (
	"fmt"
	"math"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testmode"
)

// These grids have blocks of one thread, of a warp and a part, of three dimensions, and of the largest size.
var grids = []unimem.Grid{
	{Blocks: [3]int{2, 1, 1}, Threads: [3]int{1, 1, 1}},
	{Blocks: [3]int{40, 1, 1}, Threads: [3]int{45, 1, 1}},
	{Blocks: [3]int{3, 2, 2}, Threads: [3]int{6, 4, 4}},
	{Blocks: [3]int{2, 1, 1}, Threads: [3]int{1024, 1, 1}},
}

func dimOf(size [3]int) gpu.Dim { return gpu.Dim{X: size[0], Y: size[1], Z: size[2]} }

func sizesOf(g unimem.Grid) (blocks, threads int) {
	return volume(dimOf(g.Blocks)), volume(dimOf(g.Threads))
}

func position(i int, size [3]int) gpu.Dim {
	return dimOf([3]int{i % size[0], i / size[0] % size[1], i / size[0] / size[1]})
}

func sumOf(first, last int) int { return (first + last) * (last - first + 1) / 2 }

func TestBarriersAndSharedMemory(t *testing.T) {
	onEachDevice(t, func(t *testing.T, rt *unimem.Runtime) {
		for _, g := range grids {
			blocks, threads := sizesOf(g)
			for _, k := range []blockKernel{{live: threads}, {live: threads/2 + 1}, {live: threads/2 + 1, panics: true}} {
				want := make([]blockResult, blocks*threads)
				k.results = shared(t, rt, want)
				must.Succeed(t, gpu.Launch(rt, g, k))
				if err := rt.Sync(); k.panics && k.live < threads {
					must.Fail(t, err, gpu.ErrPanicked, "kernel blockKernel, at threads_kernel_test.go:", ": not needed")
				} else {
					must.Succeed(t, err)
				}
				for index := range want {
					if index%threads < k.live {
						want[index] = blockResultOf(g, index, k.live)
					}
				}
				wantSame(t, fmt.Sprintf("with %v and %d live threads, result", g, k.live), k.results, want)
			}
		}
	})
}

func blockResultOf(g unimem.Grid, index, live int) blockResult {
	_, threads := sizesOf(g)
	me := index % threads
	first, neighbour := index-me, (me+33)%live
	thread, block := position(me, g.Threads), position(index/threads, g.Blocks)
	r := blockResult{
		Dims:  [4]gpu.Dim{thread, block, dimOf(g.Threads), dimOf(g.Blocks)},
		Index: block.X*g.Threads[0] + thread.X, Count: g.Blocks[0] * g.Threads[0],
		Prefix:    sumOf(first, index),
		Neighbour: mixed{true, complex(float32(first+neighbour), -1), int8(neighbour)},
	}
	if me == 0 {
		r.Sum = sumOf(first, first+live-1)
	}
	return r
}

// The reference is the go device, whose warp functions the tests of package gpu hold to their documentation.
func TestWarpFunctions(t *testing.T) {
	reference := open(t, "go")
	onEachDevice(t, func(t *testing.T, rt *unimem.Runtime) {
		for _, g := range testmode.Pick(grids[2:3], grids[:3]) {
			blocks, threads := sizesOf(g)
			for _, operand := range []int{math.MinInt, -1, 0, 1, 5, 31, 32, 1<<32 + 1} {
				run := func(rt *unimem.Runtime) []warpResult {
					k := warpKernel{operand, shared(t, rt, make([]warpResult, blocks*threads))}
					must.Succeed(t, gpu.Launch(rt, g, k))
					must.Succeed(t, rt.Sync())
					return k.results
				}
				wantSame(t, fmt.Sprintf("with %v and the operand %d, result", g, operand), run(rt), run(reference))
			}
		}
	})
}

func TestAtomicFunctions(t *testing.T) {
	onEachDevice(t, func(t *testing.T, rt *unimem.Runtime) {
		for _, g := range grids {
			blocks, threads := sizesOf(g)
			k := atomicKernel{&shared(t, rt, make([]tallies, 1))[0], shared(t, rt, make([]tallies, blocks)), &shared(t, rt, make([]typedTallies, 1))[0]}
			must.Succeed(t, gpu.Launch(rt, g, k))
			must.Succeed(t, rt.Sync())

			// One goroutine makes the same updates in order.
			var all tallies
			var typed typedTallies
			for block := range blocks {
				var inBlock tallies
				for index := block * threads; index < (block+1)*threads; index++ {
					all.update(index)
					inBlock.update(index)
					typed.update(index)
				}
				must.Equal(t, fmt.Sprintf("with %v, the tallies of block %d", g, block), k.blocks[block].settled(), inBlock.settled())
			}
			must.Equal(t, fmt.Sprintf("with %v, the tallies", g), k.all.settled(), all.settled())
			must.Equal(t, fmt.Sprintf("with %v, the typed tallies", g), fmt.Sprint(k.typed), fmt.Sprint(&typed))
		}
	})
}

// settled removes what depends on which thread came last.
func (s tallies) settled() tallies {
	return tallies{settle(s.Int), settle(s.Int32), settle(s.Uint32), settle(s.Uint64), settle(s.Float32), settle(s.Float64)}
}

func settle[T gpu.Number](s tally[T]) tally[T] {
	s.Swapped, s.Last = s.Swapped+s.Last, 0
	return s
}
