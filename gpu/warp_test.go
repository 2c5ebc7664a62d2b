package gpu_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/testkit/must"
)

func TestShufflesReadTheRightLane(t *testing.T) {
	t.Run("int", func(t *testing.T) { testShuffles(t, func(i int) int { return -i * (math.MaxInt / 64) }) })
	t.Run("uint32", func(t *testing.T) { testShuffles(t, func(i int) uint32 { return ^uint32(i) }) })
	t.Run("float32", func(t *testing.T) { testShuffles(t, func(i int) float32 { return float32(i) / 3 }) })
	t.Run("float64", func(t *testing.T) { testShuffles(t, func(i int) float64 { return float64(i) / 3 }) })
}

func testShuffles[T gpu.Number](t *testing.T, valueOf func(thread int) T) {
	grid := unimem.Grid{Blocks: [3]int{1}, Threads: [3]int{4, 4, 4}}
	for _, operand := range []int{math.MinInt, -1, 0, 1, 5, 31, 32, 33, math.MaxInt} {
		got := make([][4]T, 64)
		must.Succeed(t, gpu.RunGrid(grid, true, func(th *gpu.Thread) {
			me := flat(th.ThreadIdx, th.BlockDim)
			v := valueOf(me)
			got[me] = [4]T{
				gpu.Shuffle(th, v, operand+me), gpu.ShuffleDown(th, v, operand),
				gpu.ShuffleUp(th, v, operand), gpu.ShuffleXor(th, v, operand),
			}
		}))
		wantAll(t, fmt.Sprint("with ", operand), got, func(me int) [4]T {
			from := func(source int) T {
				if operand < 0 || operand > 31 || source>>5 != me>>5 {
					source = me
				}
				return valueOf(source)
			}
			return [4]T{valueOf(me&^31 | (operand+me)&31), from(me + operand), from(me - operand), from(me ^ operand)}
		})
	}
}

func TestBallotHasZerosForLanesThatEndedOrDoNotExist(t *testing.T) {
	got := make([]uint32, 40)
	must.Succeed(t, gpu.RunGrid(lineOf(1, len(got)), true, func(th *gpu.Thread) {
		me := th.Index()
		gpu.ShuffleDown(th, -1, 16) // reaches past the block's end, and leaves a value that is no vote
		if me%4 != 3 {
			got[me] = gpu.Ballot(th, me%4 != 0)
		}
	}))
	wantAll(t, "ballots", got, func(me int) uint32 {
		switch {
		case me%4 == 3:
			return 0
		case me < 32:
			return 0x66666666
		}
		return 0x66
	})
}

func TestOneWarpShufflesWhileOthersWaitAtTheBarrier(t *testing.T) {
	got := make([]int, 96)
	must.Succeed(t, gpu.RunGrid(lineOf(1, len(got)), true, func(th *gpu.Thread) {
		total, me := gpu.Shared[int](th), th.Index()
		if sum := me; me/32 == 1 {
			for by := 16; by > 0; by /= 2 {
				sum += gpu.ShuffleDown(th, sum, by)
			}
			if me == 32 {
				*total = sum
			}
		}
		th.Sync()
		got[me] = *total
	}))
	wantAll(t, "totals", got, func(int) int { return (32 + 63) * 16 })
}

func TestAWarpThatCanNeverGoOnPanics(t *testing.T) {
	for name, other := range map[string]func(*gpu.Thread){
		"Sync":   (*gpu.Thread).Sync,
		"Ballot": func(th *gpu.Thread) { gpu.Ballot(th, true) },
	} {
		done := make([]bool, 64)
		err := gpu.RunGrid(lineOf(1, len(done)), true, func(th *gpu.Thread) {
			if th.Index() < 16 {
				gpu.Shuffle(th, 1, 0)
			} else {
				other(th)
			}
			done[th.Index()] = true
		})
		must.Fail(t, err, gpu.ErrPanicked, "at warp_test.go:", "deadlock", "must make the same call")
		wantAll(t, name, done, func(i int) bool { return i >= 32 || i >= 16 && name == "Sync" })
	}
}
