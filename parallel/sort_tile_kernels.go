package parallel

import (
	"math/bits"

	"github.com/unimem/unimem/gpu"
)

// On a GPU a run is cut into tiles, which have a strip for each warp of a thread block. A block counts a whole run, but
// scatters only one tile. Blocks that run together then write to neighbouring places, and fill whole lines of the cache before
// those are evicted. A block has one thread for each digit.
const (
	tileLength = blockWarps * stripLength
	runTiles   = sortRun / tileLength
)

type countInBlocks[K key] struct{ pass[K] }

func (k countInBlocks[K]) Run(t *gpu.Thread) {
	counts := gpu.Shared[[runTiles][digits]uint32](t)
	run, earlier := runOf(k.keys, t.BlockIdx.X, sortRun), runOf(k.earlier, t.BlockIdx.X, runTiles)
	for i := range earlier {
		ofTile := &counts[i]
		eachInBlock(t, runOf(run, i, tileLength), func(v K) { gpu.Add(&ofTile[k.digit.of(v)], 1) })
	}
	t.Sync()
	var sum uint32
	for i := range earlier {
		earlier[i][threadOf(t)] = uint16(sum)
		sum += counts[i][threadOf(t)]
	}
	*k.placeOf(t.BlockIdx.X, threadOf(t)) = uint64(sum)
}

// A tile is where a block sorts its keys, so that neighbouring threads then write to neighbouring places.
type tile struct {
	// These hold the sorted keys and values. If those take more than both, they come one after the other.
	first, second [tileLength]uint32
	// next first counts each warp's keys of each digit. It then gives the rank of the next such key, which is its index in the
	// sorted tile.
	next [blockWarps][digits]uint32
	// toPlace is what turns the rank of a key with some digit into its place in the whole result.
	toPlace  [digits]int
	warpSums [blockWarps]uint32
}

// put keeps a number of up to 32 bits in low, and needs high only for a longer one.
func put[T Integer](low, high *[tileLength]uint32, rank uint32, v T) {
	low[rank%tileLength] = uint32(v)
	if sizeOf[T]() == 8 {
		high[rank%tileLength] = uint32(uint64(v) >> 32)
	}
}

func get[T Integer](low, high *[tileLength]uint32, rank int) T {
	if sizeOf[T]() == 8 {
		return T(uint64(high[rank])<<32 | uint64(low[rank]))
	}
	return T(low[rank])
}

// scanCounts turns the counts into ranks. It takes the place of the tile's first key with the thread's digit.
func (s *tile) scanCounts(t *gpu.Thread, place int) {
	d := threadOf(t)
	var count uint32
	for w := range blockWarps {
		count += s.next[w][d]
	}
	upToHere := sumUpToLane(t, count)
	if laneOf(t) == lanes-1 {
		s.warpSums[warpOf(t)] = upToHere
	}
	t.Sync()
	rank := upToHere - count
	for w := range blockWarps {
		rank += s.warpSums[w] * bitIf(w < warpOf(t))
	}
	s.toPlace[d] = place - int(rank)
	for w := range blockWarps {
		s.next[w][d], rank = rank, rank+s.next[w][d]
	}
}

// peers returns the lanes whose keys have the same digit as the thread's own. It tests the bits where they stand, which takes
// a GPU half as many instructions as testing those of the digit.
func (p digitPicker[K]) peers(t *gpu.Thread, v K) uint32 {
	half := p.half(v)
	agreeOn := func(bit uint32) uint32 {
		isSet := half&(bit<<(p.shift%32)) != 0
		agreeing := gpu.Ballot(t, isSet)
		if !isSet {
			agreeing = ^agreeing
		}
		return agreeing
	}
	return agreeOn(1) & agreeOn(2) & agreeOn(4) & agreeOn(8) & agreeOn(16) & agreeOn(32) & agreeOn(64) & agreeOn(128)
}

// rank gives the keys of one row their ranks. Of the lanes that have the same digit, the last takes the ranks for all.
func (s *tile) rank(t *gpu.Thread, digit, peers uint32) uint32 {
	last, before := bits.Len32(peers)-1, uint32(bits.OnesCount32(peers&lanesBelow(t)))
	var first uint32
	if uint32(laneOf(t)) == uint32(last) {
		first = gpu.Add(&s.next[warpOf(t)][digit], before+1)
	}
	return gpu.Shuffle(t, first, last) + before
}

type scatterInBlocks[K key, V word] struct{ scatter[K, V] }

// Run pads the last tile with the greatest key. Those keys get the last ranks, and so places past the end of the result.
func (k scatterInBlocks[K, V]) Run(t *gpu.Thread) {
	s := gpu.Shared[tile](t)
	valuesFollow := isValue[V]() && max(sizeOf[K](), sizeOf[V]()) == 8
	valuesFit := isValue[V]() && !valuesFollow
	var (
		keys   column[K]
		values column[V]
		ranks  column[uint32]
	)
	strip := t.BlockIdx.X*tileLength + warpOf(t)*stripLength
	keys.load(t, k.keys, strip, k.greatest)
	place := int(*k.placeOf(t.BlockIdx.X/runTiles, threadOf(t))) + int(k.earlier[t.BlockIdx.X][threadOf(t)])
	for row := range stripRows {
		gpu.Add(&s.next[warpOf(t)][k.digit.of(keys[row])], 1)
	}
	if valuesFit {
		values.load(t, k.values, strip, 0)
	}
	t.Sync()
	s.scanCounts(t, place)
	t.Sync()
	for row := range stripRows {
		ranks[row] = s.rank(t, k.digit.of(keys[row]), k.digit.peers(t, keys[row]))
		put(&s.first, &s.second, ranks[row], keys[row])
		if valuesFit {
			put(&s.second, &s.first, ranks[row], values[row])
		}
	}
	if valuesFollow {
		values.load(t, k.values, strip, 0)
	}
	t.Sync()

	var sortedDigits [stripRows / 4]uint32 // four to a register
	for row := range stripRows {
		rank := row*blockThreads + threadOf(t)
		v := get[K](&s.first, &s.second, rank)
		d := k.digit.of(v)
		sortedDigits[row>>2] |= d << (row & 3 * digitBits)
		to := s.toPlace[d] + rank
		storeWithin(k.toKeys, to, v)
		if valuesFit {
			storeWithin(k.toValues, to, get[V](&s.second, &s.first, rank))
		}
	}
	if !valuesFollow {
		return
	}
	t.Sync()
	for row := range stripRows {
		put(&s.first, &s.second, ranks[row], values[row])
	}
	t.Sync()
	for row := range stripRows {
		rank, d := row*blockThreads+threadOf(t), sortedDigits[row>>2]>>(row&3*digitBits)%digits
		storeWithin(k.toValues, s.toPlace[d]+rank, get[V](&s.first, &s.second, rank))
	}
}
