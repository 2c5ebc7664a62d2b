package lib

import "math"

// Run has the fields of a kernel that holds several programs. It runs one of them, once for each Case.
type Run struct {
	Program int
	Cases   []Case
}

// A Case is all that one run of a program reads and writes.
type Case struct {
	// Log has the first notes. Its last entry is the latest one, and Hash covers them all.
	Log   [96]Note
	Notes int
	Hash  uint64

	// Programs only read these.
	Ints   [8]uint64
	Floats [8]float64
	Sizes  [8]int // from 0 to 15
	Risks  [8]int // mostly 0. The statements that may panic use them, and do not panic with 0

	Bytes     [12]uint8
	Shorts    [20]int16
	Words     [300]int32 // has more elements than a uint8 can count
	Longs     [6]uint64
	Singles   [5]float32
	Doubles   [5]float64
	Waves     [3]complex64
	Flags     [3]bool
	Particles [3]Particle
}

// A Note is a value that a program has computed.
type Note struct {
	ID    int // the number that the call has in the source
	Bits  uint64
	Slack float64 // if this is not 0, Bits is a float64 that may be off by so much
}

func (c *Case) add(n Note) {
	c.Log[min(c.Notes, len(c.Log)-1)] = n
	c.Notes++
}

func (c *Case) addExact(id int, bits uint64) {
	c.add(Note{ID: id, Bits: bits})
	c.Hash = (c.Hash^c.Hash>>29)*0x9e3779b97f4a7c15 + bits
}

// Int notes v, and returns it. No expression reads the log, so Go's specification fixes the result of any expression with
// such calls in it, and also the order of the notes.
func Int[T Integer](c *Case, id int, v T) T {
	c.addExact(id, uint64(v))
	return v
}

// Float is like [Int]. It notes all NaNs alike.
func Float[T Real](c *Case, id int, v T) T {
	c.addExact(id, math.Float64bits(Canonical(float64(v))))
	return v
}

// Complex is like [Float].
func Complex[T ~complex64 | ~complex128](c *Case, id int, v T) T {
	Float(c, id, real(complex128(v)))
	Float(c, id, imag(complex128(v)))
	return v
}

// Bool is like [Int].
func Bool(c *Case, id int, v bool) bool {
	if v {
		c.addExact(id, 1)
	} else {
		c.addExact(id, 0)
	}
	return v
}

// Near notes a value that may differ among devices, since a product in it may be fused with a sum. No term of that sum is
// greater than scale, and the value may be off by 4 times scale times the epsilon of T.
func Near[T Real](c *Case, id int, v T, scale float64) {
	epsilon := 0x1p-52
	if T(1+0x1p-30) == 1 {
		epsilon = 0x1p-23
	}
	c.add(Note{id, math.Float64bits(float64(v)), 4 * epsilon * scale})
}

// Close notes a result that may be off by so many units in the last place of v or of scale, whichever is greater.
func Close(c *Case, id int, v, ulps, scale float64) {
	power := math.Float64frombits(math.Float64bits(max(math.Abs(v), math.Abs(scale))) & (0x7ff << 52))
	c.add(Note{id, math.Float64bits(v), ulps * max(power*0x1p-52, math.SmallestNonzeroFloat64)})
}

// Canonical replaces each NaN by the same one. Go does not say which NaN an operation gives, and devices differ.
func Canonical[T Real](v T) T {
	if v != v {
		return T(math.Float64frombits(0x7ff8 << 48))
	}
	return v
}

// Tame returns v if its magnitude is from 1/16 to 16, and otherwise a value whose magnitude is.
func Tame[T Real](v T) T {
	if size := max(v, -v); size >= 1.0/16 && size <= 16 {
		return v
	}
	return 1.1
}
