package parallel

import (
	"math/bits"

	"github.com/unimem/unimem/gpu"
)

// A sort makes one stable pass for each byte of the keys, from the lowest to the highest. That byte is a key's digit. A pass
// counts the digits in each run, scans the counts, and then scatters each run's keys to their places.
const (
	digitBits = 8
	digits    = 1 << digitBits
)

// A key is the bits of a number. Those of an integer are unsigned, and those of a float are signed. Floats are not moved as
// such, since a device may change the bits of a NaN.
type key interface{ word | int32 | int64 }

// A digitPicker finds the digit of one pass.
type digitPicker[K key] struct {
	shift uint32
	flip  uint32 // inverts the sign of a signed integer, in the last pass
}

// pickerOf returns that of a pass, for keys that are signed integers or are not.
func pickerOf[K key](pass int, signed bool) digitPicker[K] {
	return digitPicker[K]{uint32(pass * digitBits), bitIf(signed && pass == sizeOf[K]()-1) * digits / 2}
}

func (p digitPicker[K]) of(v K) uint32 { return (p.half(v)>>(p.shift%32) ^ p.flip) % digits }

// half returns the 32 bits among which the digit is.
func (p digitPicker[K]) half(v K) uint32 {
	switch {
	case isSigned[K]() && sizeOf[K]() == 8:
		return uint32(floatOrder(uint64(v), 0x7FF<<52) >> (p.shift & 32))
	case isSigned[K]():
		return floatOrder(uint32(v), 0xFF<<23)
	case sizeOf[K]() == 8:
		return uint32(uint64(v) >> (p.shift & 32))
	}
	return uint32(v)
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

// floatOrder takes the bits of a float and of infinity. It returns an integer that is ordered as cmp.Compare orders floats, so
// all NaNs give 0, and both zeros give the same. Infinity gives all ones, as the greatest integer does.
func floatOrder[W uint32 | uint64](v, infinity W) W {
	magnitude := v << 1 >> 1
	order := ^infinity + magnitude
	if v != magnitude {
		order = ^infinity - magnitude
	}
	if magnitude > infinity {
		order = 0
	}
	return order
}

// A pass has what both of its kernels need.
type pass[K key] struct {
	keys  []K
	digit digitPicker[K]
	run   int
	// places has an element for each digit and run, with the runs of one digit together. It first gets how many such keys
	// there are, and the scan turns that into the place of the first.
	places []uint64
}

func (k pass[K]) placeOf(t *gpu.Thread, digit int) *uint64 {
	return &k.places[digit*t.GridDim.X+t.BlockIdx.X]
}

type countOnCores[K key] struct{ pass[K] }

func (k countOnCores[K]) Run(t *gpu.Thread) {
	var counts [digits]uint64
	for _, v := range runOf(k.keys, t.Index(), k.run) {
		counts[k.digit.of(v)]++
	}
	for d := range digits {
		*k.placeOf(t, d) = counts[d]
	}
}

type countInBlocks[K key] struct{ pass[K] }

func (k countInBlocks[K]) Run(t *gpu.Thread) {
	counts := gpu.Shared[[digits]uint32](t)
	eachInBlock(t, runOf(k.keys, t.BlockIdx.X, k.run), func(v K) { gpu.Add(&counts[k.digit.of(v)], 1) })
	t.Sync()
	*k.placeOf(t, threadOf(t)) = uint64(counts[threadOf(t)])
}

// noValue is the V of a sort that has only keys. The others are uint32 and uint64.
type noValue = uint8

func isValue[V word]() bool { return sizeOf[V]() > sizeOf[noValue]() }

type scatter[K key, V word] struct {
	pass[K]
	values   []V
	toKeys   []K
	toValues []V
	greatest K // has the last digit in every pass
}

type scatterOnCores[K key, V word] struct{ scatter[K, V] }

func (k scatterOnCores[K, V]) Run(t *gpu.Thread) {
	var next [digits]uint64
	for d := range digits {
		next[d] = *k.placeOf(t, d)
	}
	k.moveRun(t.Index(), &next)
}

// moveRun takes the place of the run's first key with each digit.
func (k *scatter[K, V]) moveRun(run int, next *[digits]uint64) {
	first, toKeys, digit := run*k.run, k.toKeys, k.digit
	for i, v := range runOf(k.keys, run, k.run) {
		d := digit.of(v)
		place := next[d]
		next[d]++
		toKeys[place] = v
		if isValue[V]() {
			k.toValues[place] = k.values[first+i]
		}
	}
}

// turn makes the result of a pass the input of the next.
func (k *scatter[K, V]) turn() {
	k.keys, k.toKeys, k.values, k.toValues = k.toKeys, k.keys, k.toValues, k.values
}

// sortOnOneCore makes all passes over a single run, for which launching the kernels of each would take longer than the work.
type sortOnOneCore[K key, V word] struct {
	scatter[K, V]
	signed bool
}

func (k sortOnOneCore[K, V]) Run(*gpu.Thread) {
	isInScratch := false
	for i := range sizeOf[K]() {
		k.digit = pickerOf[K](i, k.signed)
		var next [digits]uint64
		for _, v := range k.keys {
			next[k.digit.of(v)]++
		}
		if int(next[k.digit.of(k.keys[0])]) == len(k.keys) { // as in the high bytes of small numbers
			continue
		}
		var place uint64
		for d := range digits {
			next[d], place = place, place+next[d]
		}
		k.moveRun(0, &next)
		k.turn()
		isInScratch = !isInScratch
	}
	if isInScratch {
		copy(k.toKeys, k.keys)
		copy(k.toValues, k.values)
	}
}

// A thread block takes its run in tiles, which have a strip for each warp. It sorts a tile in shared memory, so that
// neighbouring threads then write to neighbouring places. The block has one thread for each digit.
const tileLength = blockWarps * stripLength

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

// scanCounts turns the counts into ranks. It takes the place of the tile's first key with the thread's digit, and returns
// that of the next tile's.
func (s *tile) scanCounts(t *gpu.Thread, place int) int {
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
	return place + int(count)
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
	if valuesFit {
		k.toValues = k.toValues[:len(k.toKeys)] // so that one comparison serves both
	}
	place := int(*k.placeOf(t, threadOf(t)))
	end := min((t.BlockIdx.X+1)*k.run, len(k.keys))
	for first := t.BlockIdx.X * k.run; first < end; first += tileLength {
		var (
			keys   column[K]
			values column[V]
			ranks  column[uint32]
		)
		strip := first + warpOf(t)*stripLength
		keys.load(t, k.keys, strip, k.greatest)
		for row := range stripRows {
			gpu.Add(&s.next[warpOf(t)][k.digit.of(keys[row])], 1)
		}
		if valuesFit {
			values.load(t, k.values, strip, 0)
		}
		t.Sync()
		place = s.scanCounts(t, place)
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
		for w := range blockWarps {
			s.next[w][threadOf(t)] = 0
		}
		t.Sync()
		if !valuesFollow {
			continue
		}
		for row := range stripRows {
			put(&s.second, &s.first, ranks[row], values[row])
		}
		t.Sync()
		for row := range stripRows {
			rank, d := row*blockThreads+threadOf(t), sortedDigits[row>>2]>>(row&3*digitBits)%digits
			storeWithin(k.toValues, s.toPlace[d]+rank, get[V](&s.second, &s.first, rank))
		}
	}
}
