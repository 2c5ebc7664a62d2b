package gokernels

import (
	"sync/atomic"

	"github.com/unimem/unimem/gpu"
)

func flat(p, size gpu.Dim) int { return (p.Z*size.Y+p.Y)*size.X + p.X }
func volume(size gpu.Dim) int  { return size.X * size.Y * size.Z }

// numbersOf returns the number of a thread in its block, and in the grid.
func numbersOf(t *gpu.Thread) (inBlock, inGrid int) {
	inBlock = flat(t.ThreadIdx, t.BlockDim)
	return inBlock, flat(t.BlockIdx, t.GridDim)*volume(t.BlockDim) + inBlock
}

// A blockKernel works in Shared memory. Its threads from the number live on end at once, by a return or by a panic.
type blockKernel struct {
	live    int
	panics  bool
	results []blockResult
}

type blockResult struct {
	Dims               [4]gpu.Dim
	Index, Count       int
	Prefix, Sum, Fresh int
	Neighbour          mixed
}

type mixed struct {
	Flag bool
	Wave complex64
	Tag  int8
}

func (k blockKernel) Run(t *gpu.Thread) {
	odd := gpu.Shared[[3]uint8](t) // leaves the next piece to be aligned
	prefixes, sums := gpu.Shared[[1024]int](t), gpu.Shared[[1024]int](t)
	structs := gpu.Shared[[1024]mixed](t)
	me, index := numbersOf(t)
	if me >= k.live {
		if k.panics {
			panic("not needed")
		}
		return
	}
	r := &k.results[index]
	r.Dims, r.Index, r.Count = [4]gpu.Dim{t.ThreadIdx, t.BlockIdx, t.BlockDim, t.GridDim}, t.Index(), t.Count()
	r.Fresh = int(odd[me%3]) + prefixes[me] + sums[me] + int(structs[me].Tag)
	prefixes[me], sums[me], structs[me] = index, index, mixed{true, complex(float32(index), -1), int8(me)}
	t.Sync()
	r.Neighbour = structs[(me+33)%k.live]
	if me < len(odd) {
		odd[me] = 1 // the next block must not see this
	}
	r.Prefix = scan(t, prefixes[:k.live], me)

	// Half of the threads end in each turn, and the barrier no longer waits for them.
	for half := 512; half > 0; half /= 2 {
		if me >= half {
			return
		}
		t.Sync()
		sums[me] += sums[me+half]
	}
	r.Sum = sums[0]
}

func scan(t *gpu.Thread, s []int, me int) int {
	for distance := 1; distance < len(s); distance *= 2 {
		var before int
		if me >= distance {
			before = s[me-distance]
		}
		t.Sync()
		s[me] += before
		t.Sync()
	}
	return s[me]
}

// A warpKernel shuffles each type of Number. Then some of its threads end, and the others go on.
type warpKernel struct {
	operand int
	results []warpResult
}

type warpResult struct {
	Int     [4]int
	Int32   [4]int32
	Uint32  [4]uint32
	Uint64  [4]uint64
	Float32 [4]float32
	Float64 [4]float64
	Ballots [2]uint32
	Leader  int64
}

func (k warpKernel) Run(t *gpu.Thread) {
	me, index := numbersOf(t)
	r := &k.results[index]
	// The value from a lane past the end of the block is undefined, so only whole warps shuffle.
	if me|31 < volume(t.BlockDim) {
		bits := uint64(index+1) * 0x9e3779b97f4a7c15
		r.Int = shuffles(t, int(bits), me, k.operand)
		r.Int32 = shuffles(t, int32(bits), me, k.operand)
		r.Uint32 = shuffles(t, uint32(bits), me, k.operand)
		r.Uint64 = shuffles(t, bits, me, k.operand)
		r.Float32 = shuffles(t, float32(bits), me, k.operand)
		r.Float64 = shuffles(t, float64(bits), me, k.operand)
	}
	r.Ballots[0] = gpu.Ballot(t, (index+k.operand)%3 != 0)
	if me%4 == 3 {
		return
	}
	r.Ballots[1] = gpu.Ballot(t, me%5 != 0)
	r.Leader = gpu.Shuffle(t, int64(index)<<33, me&^3)
}

func shuffles[T gpu.Number](t *gpu.Thread, v T, me, operand int) [4]T {
	return [4]T{gpu.Shuffle(t, v, operand+me), gpu.ShuffleDown(t, v, operand), gpu.ShuffleUp(t, v, operand), gpu.ShuffleXor(t, v, operand)}
}

// An atomicKernel has all its threads update the same numbers, in ways whose results do not depend on their order.
type atomicKernel struct {
	all    *tallies
	blocks []tallies // what each block has counted in Shared memory
	typed  *typedTallies
}

type tallies struct {
	Int     tally[int]
	Int32   tally[int32]
	Uint32  tally[uint32]
	Uint64  tally[uint64]
	Float32 tally[float32]
	Float64 tally[float64]
}

type tally[T gpu.Number] struct{ Count, Tickets, Least, Greatest, Last, Swapped, Retried T }

type typedTallies struct {
	Sum     atomic.Int64
	Retried atomic.Uint32
	Bits    atomic.Uint64
	Taken   atomic.Bool
	Winners int32
}

func (k atomicKernel) Run(t *gpu.Thread) {
	inBlock := gpu.Shared[tallies](t)
	me, index := numbersOf(t)
	k.all.update(index)
	inBlock.update(index)
	k.typed.update(index)
	t.Sync()
	if me == 0 {
		k.blocks[flat(t.BlockIdx, t.GridDim)] = *inBlock
	}
}

func (s *tallies) update(index int) {
	s.Int.update(index)
	s.Int32.update(index)
	s.Uint32.update(index)
	s.Uint64.update(index)
	s.Float32.update(index)
	s.Float64.update(index)
}

// update keeps the numbers small, so that the sums of floats are exact.
func (s *tally[T]) update(index int) {
	v := T(index%101) - 50 // an unsigned one wraps around
	gpu.Add(&s.Tickets, gpu.Add(&s.Count, 1))
	gpu.Min(&s.Least, v)
	gpu.Max(&s.Greatest, v)
	gpu.Add(&s.Swapped, gpu.Swap(&s.Last, v)) // Swapped and Last add up to the sum of all values
	for old := T(0); index%16 == 0 && !gpu.CompareAndSwap(&s.Retried, old, old+3); {
		old = gpu.Add(&s.Retried, 0)
	}
}

func (s *typedTallies) update(index int) {
	s.Sum.Add(-int64(index) << 32)
	s.Bits.Or(1 << (index % 61))
	if !s.Taken.Swap(true) {
		atomic.AddInt32(&s.Winners, 1)
	}
	for index%16 == 0 {
		if old := s.Retried.Load(); s.Retried.CompareAndSwap(old, old+1) {
			break
		}
	}
}
