package parallel

import (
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

// sortRun is the length of a run on every device.
const sortRun = 1 << 16

// A pass has what both of its kernels need.
type pass[K key] struct {
	keys  []K
	digit digitPicker[K]
	// places has an element for each digit and run, with the runs of one digit together. It first gets how many such keys
	// there are, and the scan turns that into the place of the first.
	places []uint64
	// earlier is only for a GPU. It says for each tile and digit how many such keys the run has before that tile.
	earlier [][digits]uint16
}

func (k pass[K]) placeOf(run, digit int) *uint64 { return &k.places[digit*(len(k.places)/digits)+run] }

type countOnCores[K key] struct{ pass[K] }

func (k countOnCores[K]) Run(t *gpu.Thread) {
	var counts [digits]uint64
	for _, v := range runOf(k.keys, t.Index(), sortRun) {
		counts[k.digit.of(v)]++
	}
	for d := range digits {
		*k.placeOf(t.Index(), d) = counts[d]
	}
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
		next[d] = *k.placeOf(t.Index(), d)
	}
	k.moveRun(t.Index(), &next)
}

// moveRun takes the place of the run's first key with each digit.
func (k *scatter[K, V]) moveRun(run int, next *[digits]uint64) {
	first, toKeys, digit := run*sortRun, k.toKeys, k.digit
	for i, v := range runOf(k.keys, run, sortRun) {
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
