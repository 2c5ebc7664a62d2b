package parallel

import (
	"math"
	"math/bits"

	"github.com/unimem/unimem/gpu"
)

// A sort makes one stable pass for each byte of the keys, from the lowest to the highest. That byte is a key's digit. A pass
// counts the digits in each run, scans the counts, and then scatters each run's keys to their places.
const (
	digitBits = 8
	digits    = 1 << digitBits
)

// A digitPicker finds the digit of one pass. K is a float or an unsigned integer.
type digitPicker[K Number] struct {
	shift uint32
	flip  uint32 // inverts the sign of a signed integer, in the last pass
}

func (p digitPicker[K]) of(key K) uint32 { return (p.half(key)>>(p.shift%32) ^ p.flip) % digits }

// half returns the 32 bits among which the digit is.
func (p digitPicker[K]) half(key K) uint32 {
	if sizeOf[K]() == 8 {
		return uint32(order64(key) >> (p.shift & 32))
	}
	return order32(key)
}

// peers returns the lanes whose keys have the same digit as the thread's own. It tests the bits where they stand, which takes
// a GPU half as many instructions as testing those of the digit.
func (p digitPicker[K]) peers(t *gpu.Thread, key K) uint32 {
	half := p.half(key)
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

// order32 returns an integer that is ordered as cmp.Compare orders the keys. So all NaNs give 0, and both zeros give the same.
// Infinity gives all ones, as the greatest integer does.
func order32[K Number](key K) uint32 {
	const infinity = 0xFF << 23
	if !isFloat[K]() {
		return uint32(key)
	}
	switch magnitude := math.Float32bits(float32(key)) &^ (1 << 31); {
	case magnitude > infinity:
		return 0
	case key < 0:
		return math.MaxUint32 - infinity - magnitude
	default:
		return math.MaxUint32 - infinity + magnitude
	}
}

// order64 is like order32.
func order64[K Number](key K) uint64 {
	const infinity = 0x7FF << 52
	if !isFloat[K]() {
		return uint64(key)
	}
	switch magnitude := math.Float64bits(float64(key)) &^ (1 << 63); {
	case magnitude > infinity:
		return 0
	case key < 0:
		return math.MaxUint64 - infinity - magnitude
	default:
		return math.MaxUint64 - infinity + magnitude
	}
}

// A pass has what both of its kernels need.
type pass[K Number] struct {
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

type countOnCores[K Number] struct{ pass[K] }

func (k countOnCores[K]) Run(t *gpu.Thread) {
	var counts [digits]uint64
	for _, key := range runOf(k.keys, t.Index(), k.run) {
		counts[k.digit.of(key)]++
	}
	for d := range digits {
		*k.placeOf(t, d) = counts[d]
	}
}

type countInBlocks[K Number] struct{ pass[K] }

func (k countInBlocks[K]) Run(t *gpu.Thread) {
	counts := gpu.Shared[[digits]uint32](t)
	eachInBlock(t, runOf(k.keys, t.BlockIdx.X, k.run), func(key K) { gpu.Add(&counts[k.digit.of(key)], 1) })
	t.Sync()
	*k.placeOf(t, threadOf(t)) = uint64(counts[threadOf(t)])
}

// noValue is the V of a sort that has only keys. The others are uint32 and uint64.
type noValue = uint8

func isValue[V word]() bool { return sizeOf[V]() > sizeOf[noValue]() }

type scatter[K Number, V word] struct {
	pass[K]
	values   []V
	toKeys   []K
	toValues []V
	greatest K // has the last digit in every pass
}

type scatterOnCores[K Number, V word] struct{ scatter[K, V] }

func (k scatterOnCores[K, V]) Run(t *gpu.Thread) {
	var next [digits]uint64
	for d := range digits {
		next[d] = *k.placeOf(t, d)
	}
	first, toKeys, digit := t.Index()*k.run, k.toKeys, k.digit
	for i, key := range runOf(k.keys, t.Index(), k.run) {
		d := digit.of(key)
		place := next[d]
		next[d]++
		toKeys[place] = key
		if isValue[V]() {
			k.toValues[place] = k.values[first+i]
		}
	}
}

// A thread block takes its run in tiles, which have a strip for each warp. It sorts a tile in shared memory, so that
// neighbouring threads then write to neighbouring places. The block has one thread for each digit.
const tileLength = blockWarps * stripLength

type tile struct {
	// low and high hold the halves of the sorted keys, and then those of the values.
	low, high [tileLength]uint32
	// next first counts each warp's keys of each digit. It then gives the rank of the next such key, which is its index in the
	// sorted tile.
	next [blockWarps][digits]uint32
	// toPlace is what turns the rank of a key with some digit into its place in the whole result.
	toPlace  [digits]int
	warpSums [blockWarps]uint32
}

func put[T Number](s *tile, rank uint32, v T) {
	all := uint64(v)
	if isFloat[T]() && sizeOf[T]() == 4 {
		all = uint64(math.Float32bits(float32(v)))
	} else if isFloat[T]() {
		all = math.Float64bits(float64(v))
	}
	s.low[rank%tileLength] = uint32(all)
	if sizeOf[T]() == 8 {
		s.high[rank%tileLength] = uint32(all >> 32)
	}
}

func get[T Number](s *tile, rank int) T {
	all := uint64(s.low[rank])
	if sizeOf[T]() == 8 {
		all |= uint64(s.high[rank]) << 32
	}
	if isFloat[T]() && sizeOf[T]() == 4 {
		return T(math.Float32frombits(uint32(all)))
	} else if isFloat[T]() {
		return T(math.Float64frombits(all))
	}
	return T(all)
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

type scatterInBlocks[K Number, V word] struct{ scatter[K, V] }

// Run pads the last tile with the greatest key. Those keys get the last ranks, and so places past the end of the result.
func (k scatterInBlocks[K, V]) Run(t *gpu.Thread) {
	s := gpu.Shared[tile](t)
	place := int(*k.placeOf(t, threadOf(t)))
	end := min((t.BlockIdx.X+1)*k.run, len(k.keys))
	for first := t.BlockIdx.X * k.run; first < end; first += tileLength {
		strip := first + warpOf(t)*stripLength
		var keys column[K]
		keys.load(t, k.keys, strip, k.greatest)
		for row := range stripRows {
			gpu.Add(&s.next[warpOf(t)][k.digit.of(keys[row])], 1)
		}
		t.Sync()
		place = s.scanCounts(t, place)
		t.Sync()
		var ranks column[uint32]
		for row := range stripRows {
			ranks[row] = s.rank(t, k.digit.of(keys[row]), k.digit.peers(t, keys[row]))
			put(s, ranks[row], keys[row])
		}
		var values column[V]
		if isValue[V]() {
			values.load(t, k.values, strip, 0)
		}
		t.Sync()

		var sortedDigits [stripRows / 4]uint32 // four to a register
		for row := range stripRows {
			rank := row*blockThreads + threadOf(t)
			key := get[K](s, rank)
			d := k.digit.of(key)
			sortedDigits[row>>2] |= d << (row & 3 * digitBits)
			if to := s.toPlace[d] + rank; uint(to) < uint(len(k.toKeys)) {
				k.toKeys[to] = key
			}
		}
		for w := range blockWarps {
			s.next[w][threadOf(t)] = 0
		}
		t.Sync()
		if !isValue[V]() {
			continue
		}
		for row := range stripRows {
			put(s, ranks[row], values[row])
		}
		t.Sync()
		for row := range stripRows {
			rank := row*blockThreads + threadOf(t)
			value, d := get[V](s, rank), sortedDigits[row>>2]>>(row&3*digitBits)%digits
			if to := s.toPlace[d] + rank; uint(to) < uint(len(k.toValues)) {
				k.toValues[to] = value
			}
		}
	}
}
