package gokernels

import (
	"math/bits"

	"github.com/unimem/unimem/internal/tests/gokernels/lib"
)

// An integerKernel is the table of the functions of package bits, and of the operators of integers.
type integerKernel lib.Run

const (
	bitsFunctions = iota
	bitsDivisions
	integerOperators
)

func (k integerKernel) At(i int) {
	c := &k.Cases[i]
	x, y, z := c.Ints[0], c.Ints[1], c.Ints[2]
	switch k.Program {
	case bitsFunctions:
		counts(c, x)
		permutations(c, x, int(y))
		wideArithmetic(c, x, y, z&1)
	case bitsDivisions:
		wideDivision(c, x, y, z)
	case integerOperators:
		operatorsOf(c, int8(x), int8(y))
	case integerOperators + 1:
		operatorsOf(c, int16(x), int16(y))
	case integerOperators + 2:
		operatorsOf(c, int32(x), int32(y))
	case integerOperators + 3:
		operatorsOf(c, int64(x), int64(y))
	case integerOperators + 4:
		operatorsOf(c, uint8(x), uint8(y))
	case integerOperators + 5:
		operatorsOf(c, uint16(x), uint16(y))
	case integerOperators + 6:
		operatorsOf(c, uint32(x), uint32(y))
	case integerOperators + 7:
		operatorsOf(c, x, y)
	}
}

func counts(c *lib.Case, x uint64) {
	lib.Int(c, 100, bits.LeadingZeros8(uint8(x)))
	lib.Int(c, 101, bits.LeadingZeros16(uint16(x)))
	lib.Int(c, 102, bits.LeadingZeros32(uint32(x)))
	lib.Int(c, 103, bits.LeadingZeros64(x))
	lib.Int(c, 104, bits.LeadingZeros(uint(x)))
	lib.Int(c, 105, bits.TrailingZeros8(uint8(x)))
	lib.Int(c, 106, bits.TrailingZeros16(uint16(x)))
	lib.Int(c, 107, bits.TrailingZeros32(uint32(x)))
	lib.Int(c, 108, bits.TrailingZeros64(x))
	lib.Int(c, 109, bits.TrailingZeros(uint(x)))
	lib.Int(c, 110, bits.OnesCount8(uint8(x)))
	lib.Int(c, 111, bits.OnesCount16(uint16(x)))
	lib.Int(c, 112, bits.OnesCount32(uint32(x)))
	lib.Int(c, 113, bits.OnesCount64(x))
	lib.Int(c, 114, bits.OnesCount(uint(x)))
	lib.Int(c, 115, bits.Len8(uint8(x)))
	lib.Int(c, 116, bits.Len16(uint16(x)))
	lib.Int(c, 117, bits.Len32(uint32(x)))
	lib.Int(c, 118, bits.Len64(x))
	lib.Int(c, 119, bits.Len(uint(x)))
}

func permutations(c *lib.Case, x uint64, by int) {
	lib.Int(c, 200, bits.Reverse8(uint8(x)))
	lib.Int(c, 201, bits.Reverse16(uint16(x)))
	lib.Int(c, 202, bits.Reverse32(uint32(x)))
	lib.Int(c, 203, bits.Reverse64(x))
	lib.Int(c, 204, bits.Reverse(uint(x)))
	lib.Int(c, 205, bits.ReverseBytes16(uint16(x)))
	lib.Int(c, 206, bits.ReverseBytes32(uint32(x)))
	lib.Int(c, 207, bits.ReverseBytes64(x))
	lib.Int(c, 208, bits.ReverseBytes(uint(x)))
	lib.Int(c, 209, bits.RotateLeft8(uint8(x), by))
	lib.Int(c, 210, bits.RotateLeft16(uint16(x), by))
	lib.Int(c, 211, bits.RotateLeft32(uint32(x), by))
	lib.Int(c, 212, bits.RotateLeft64(x, by))
	lib.Int(c, 213, bits.RotateLeft(uint(x), by))
}

func wideArithmetic(c *lib.Case, x, y, carry uint64) {
	both(c, 300, pairOf(bits.Add32(uint32(x), uint32(y), uint32(carry))))
	both(c, 301, pairOf(bits.Add64(x, y, carry)))
	both(c, 302, pairOf(bits.Add(uint(x), uint(y), uint(carry))))
	both(c, 303, pairOf(bits.Sub32(uint32(x), uint32(y), uint32(carry))))
	both(c, 304, pairOf(bits.Sub64(x, y, carry)))
	both(c, 305, pairOf(bits.Sub(uint(x), uint(y), uint(carry))))
	both(c, 306, pairOf(bits.Mul32(uint32(x), uint32(y))))
	both(c, 307, pairOf(bits.Mul64(x, y)))
	both(c, 308, pairOf(bits.Mul(uint(x), uint(y))))
}

// wideDivision makes one call, since each may panic.
func wideDivision(c *lib.Case, high, low, by uint64) {
	switch c.Sizes[0] % 6 {
	case 0:
		both(c, 400, pairOf(bits.Div32(uint32(high), uint32(low), uint32(by))))
	case 1:
		both(c, 401, pairOf(bits.Div64(high, low, by)))
	case 2:
		both(c, 402, pairOf(bits.Div(uint(high), uint(low), uint(by))))
	case 3:
		lib.Int(c, 403, bits.Rem32(uint32(high), uint32(low), uint32(by)))
	case 4:
		lib.Int(c, 404, bits.Rem64(high, low, by))
	case 5:
		lib.Int(c, 405, bits.Rem(uint(high), uint(low), uint(by)))
	}
}

func pairOf[T any](first, second T) [2]T { return [2]T{first, second} }

func both[T lib.Integer](c *lib.Case, id int, results [2]T) {
	lib.Int(c, id, results[0])
	lib.Int(c, id, results[1])
}

// operatorsOf ends with those that may panic.
func operatorsOf[T lib.Integer](c *lib.Case, x, y T) {
	lib.Int(c, 500, x+y)
	lib.Int(c, 501, x-y)
	lib.Int(c, 502, x*y)
	lib.Int(c, 503, -x)
	lib.Int(c, 504, ^x)
	lib.Int(c, 505, x&^y)
	lib.Int(c, 506, x<<uint64(y))
	lib.Int(c, 507, x>>uint64(y))
	lib.Int(c, 508, x<<uint8(y))
	lib.Int(c, 509, x>>uint8(y))
	lib.Int(c, 510, x/4)
	lib.Int(c, 511, x%4)
	lib.Int(c, 512, x/7)
	lib.Int(c, 513, min(x, y))
	lib.Int(c, 514, max(x, y))
	lib.Int(c, 515, (x+y)/2)
	lib.Bool(c, 516, x < y)
	lib.Bool(c, 517, x+1 > x)
	lib.Float(c, 518, float32(x))
	lib.Float(c, 519, float64(x))
	lib.Int(c, 520, x/y)
	lib.Int(c, 521, x%y)
	lib.Int(c, 522, x<<y)
	lib.Int(c, 523, x>>y)
}
