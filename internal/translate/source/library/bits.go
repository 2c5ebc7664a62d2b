//go:build ignore

package bits

const UintSize = 64

//cuda:pure (i64)__clz($0)
func LeadingZeros32(x uint32) int

//cuda:pure (i64)__clzll($0)
func LeadingZeros64(x uint64) int

//cuda:pure (i64)__popc($0)
func OnesCount32(x uint32) int

//cuda:pure (i64)__popcll($0)
func OnesCount64(x uint64) int

//cuda:pure __brev($0)
func Reverse32(x uint32) uint32

//cuda:pure __brevll($0)
func Reverse64(x uint64) uint64

//cuda:pure __byte_perm($0, 0, 0x0123)
func ReverseBytes32(x uint32) uint32

//cuda:pure __umul64hi($0, $1)
func highProduct(x, y uint64) uint64

func LeadingZeros(x uint) int     { return LeadingZeros64(uint64(x)) }
func LeadingZeros8(x uint8) int   { return LeadingZeros32(uint32(x)) - 24 }
func LeadingZeros16(x uint16) int { return LeadingZeros32(uint32(x)) - 16 }

func Len(x uint) int     { return Len64(uint64(x)) }
func Len8(x uint8) int   { return Len32(uint32(x)) }
func Len16(x uint16) int { return Len32(uint32(x)) }
func Len32(x uint32) int { return 32 - LeadingZeros32(x) }
func Len64(x uint64) int { return 64 - LeadingZeros64(x) }

func TrailingZeros(x uint) int     { return TrailingZeros64(uint64(x)) }
func TrailingZeros8(x uint8) int   { return TrailingZeros32(uint32(x) | 1<<8) }
func TrailingZeros16(x uint16) int { return TrailingZeros32(uint32(x) | 1<<16) }
func TrailingZeros32(x uint32) int { return LeadingZeros32(Reverse32(x)) }
func TrailingZeros64(x uint64) int { return LeadingZeros64(Reverse64(x)) }

func OnesCount(x uint) int     { return OnesCount64(uint64(x)) }
func OnesCount8(x uint8) int   { return OnesCount32(uint32(x)) }
func OnesCount16(x uint16) int { return OnesCount32(uint32(x)) }

func Reverse(x uint) uint       { return uint(Reverse64(uint64(x))) }
func Reverse8(x uint8) uint8    { return uint8(Reverse32(uint32(x)) >> 24) }
func Reverse16(x uint16) uint16 { return uint16(Reverse32(uint32(x)) >> 16) }

func ReverseBytes(x uint) uint       { return uint(ReverseBytes64(uint64(x))) }
func ReverseBytes16(x uint16) uint16 { return RotateLeft16(x, 8) }

func ReverseBytes64(x uint64) uint64 {
	return uint64(ReverseBytes32(uint32(x)))<<32 | uint64(ReverseBytes32(uint32(x>>32)))
}

func RotateLeft(x uint, k int) uint       { return uint(RotateLeft64(uint64(x), k)) }
func RotateLeft8(x uint8, k int) uint8    { return x<<(k&7) | x>>(-k&7) }
func RotateLeft16(x uint16, k int) uint16 { return x<<(k&15) | x>>(-k&15) }
func RotateLeft32(x uint32, k int) uint32 { return x<<(k&31) | x>>(-k&31) }
func RotateLeft64(x uint64, k int) uint64 { return x<<(k&63) | x>>(-k&63) }

func Add(x, y, carry uint) (sum, carryOut uint)       { return add(x, y, carry) }
func Add32(x, y, carry uint32) (sum, carryOut uint32) { return add(x, y, carry) }
func Add64(x, y, carry uint64) (sum, carryOut uint64) { return add(x, y, carry) }

func add[T uint | uint32 | uint64](x, y, carry T) (sum, carryOut T) {
	if sum = x + y + carry; x+y < x || sum < x+y {
		carryOut = 1
	}
	return sum, carryOut
}

func Sub(x, y, borrow uint) (diff, borrowOut uint)       { return sub(x, y, borrow) }
func Sub32(x, y, borrow uint32) (diff, borrowOut uint32) { return sub(x, y, borrow) }
func Sub64(x, y, borrow uint64) (diff, borrowOut uint64) { return sub(x, y, borrow) }

func sub[T uint | uint32 | uint64](x, y, borrow T) (diff, borrowOut T) {
	if x < y || x-y < borrow {
		borrowOut = 1
	}
	return x - y - borrow, borrowOut
}

func Mul(x, y uint) (hi, lo uint)       { return uint(highProduct(uint64(x), uint64(y))), x * y }
func Mul32(x, y uint32) (hi, lo uint32) { return uint32(uint64(x) * uint64(y) >> 32), x * y }
func Mul64(x, y uint64) (hi, lo uint64) { return highProduct(x, y), x * y }

func Div(hi, lo, y uint) (quo, rem uint) {
	q, r := Div64(uint64(hi), uint64(lo), uint64(y))
	return uint(q), uint(r)
}

func Div32(hi, lo, y uint32) (quo, rem uint32) {
	if y != 0 && hi >= y {
		panic("integer overflow")
	}
	x := uint64(hi)<<32 | uint64(lo)
	return uint32(x / uint64(y)), uint32(x % uint64(y))
}

// Div64 is long division, in which the quotient's bits take the place of those of lo.
func Div64(hi, lo, y uint64) (quo, rem uint64) {
	switch {
	case hi == 0 || y == 0:
		return lo / y, lo % y
	case hi >= y:
		panic("integer overflow")
	}
	for range 64 {
		overflows := hi>>63 != 0
		hi, lo = hi<<1|lo>>63, lo<<1
		if overflows || hi >= y {
			hi, lo = hi-y, lo|1
		}
	}
	return lo, hi
}

func Rem(hi, lo, y uint) uint       { return uint(Rem64(uint64(hi), uint64(lo), uint64(y))) }
func Rem32(hi, lo, y uint32) uint32 { return uint32((uint64(hi)<<32 | uint64(lo)) % uint64(y)) }

func Rem64(hi, lo, y uint64) uint64 {
	_, rem := Div64(hi%y, lo, y)
	return rem
}
