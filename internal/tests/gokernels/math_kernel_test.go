package gokernels

import (
	"math"

	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/tests/gokernels/lib"
)

// A mathKernel is the table of the functions of package math, with their bounds. It also has the operators of floats.
type mathKernel lib.Run

const (
	exactMath = iota
	inexactMath
	singleMath
	floatOperators
	floatConversions
	floatAtomics
)

func (k mathKernel) At(i int) {
	c := &k.Cases[i]
	x, y, z := c.Floats[0], c.Floats[1], c.Floats[2]
	switch k.Program {
	case exactMath:
		exactFunctions(c, x, y, z)
	case inexactMath:
		inexactFunctions(c, x, y)
	case singleMath:
		singleFunctions(c, float64(float32(x)), float64(float32(y)))
	case floatOperators:
		operators(c, x, y, z)
		operators(c, float32(x), float32(y), float32(z))
		complexOperators(c, x, y, z)
	case floatConversions:
		toIntegers(c, x)
		toIntegers(c, float32(x))
		lib.Float(c, 1, float32(x))
	case floatAtomics:
		atomics(c, &c.Doubles[0], x, y)
		atomics(c, &c.Singles[0], float32(x), float32(y))
	}
}

func exactFunctions(c *lib.Case, x, y, z float64) {
	n := int(c.Ints[0])
	lib.Float(c, 100, math.Abs(x))
	lib.Float(c, 101, math.Ceil(x))
	lib.Float(c, 102, math.Floor(x))
	lib.Float(c, 103, math.Trunc(x))
	lib.Float(c, 104, math.Round(x))
	lib.Float(c, 105, math.RoundToEven(x))
	lib.Float(c, 106, math.Sqrt(x))
	lib.Float(c, 107, math.Pow(x, 3)) //nolint:staticcheck // Pow is under test
	lib.Float(c, 108, math.Copysign(x, lib.Canonical(y)))
	lib.Float(c, 109, math.Dim(x, y))
	lib.Float(c, 110, math.Max(x, y))
	lib.Float(c, 111, math.Min(x, y))
	lib.Float(c, 112, math.Mod(x, y))
	lib.Float(c, 113, math.Remainder(x, y))
	lib.Float(c, 114, math.FMA(x, y, z))
	lib.Float(c, 115, math.Nextafter(x, y))
	lib.Float(c, 116, math.Nextafter32(float32(x), float32(y)))
	lib.Float(c, 117, math.Ldexp(x, n%2200))
	lib.Float(c, 118, math.Ldexp(x, n>>1))
	lib.Float(c, 119, math.Logb(x))
	lib.Int(c, 120, math.Ilogb(x))
	lib.Float(c, 121, math.Pow10(n%23))
	lib.Float(c, 122, math.Inf(n))
	lib.Int(c, 123, math.Float64bits(math.NaN()))
	lib.Bool(c, 124, math.IsNaN(x))
	lib.Bool(c, 125, math.IsInf(x, n%2))
	lib.Bool(c, 126, math.Signbit(x))
	lib.Int(c, 127, math.Float64bits(x))
	lib.Int(c, 128, math.Float32bits(c.Singles[0]))
	lib.Float(c, 129, math.Float64frombits(c.Ints[1]))
	lib.Float(c, 130, math.Float32frombits(uint32(c.Ints[1])))
	fraction, exponent := math.Frexp(x)
	lib.Float(c, 131, fraction)
	lib.Int(c, 132, exponent)
	whole, fraction := math.Modf(x)
	lib.Float(c, 133, whole)
	lib.Float(c, 134, fraction)
}

// inexactFunctions gives each bound in units in the last place. A bound covers the errors of both Go and the device.
// Where Go's own error is not relative to the result, the last argument says to what.
func inexactFunctions(c *lib.Case, x, y float64) {
	size := math.Abs(x)
	lib.Close(c, 200, math.Exp(x), 4, 0)
	lib.Close(c, 201, math.Exp2(x), 4, 0)
	lib.Close(c, 202, math.Expm1(x), 4, 0)
	lib.Close(c, 203, math.Pow10(int(c.Ints[0])%340), 4, 0)
	lib.Close(c, 204, math.Log2(x), 4, 1)
	lib.Close(c, 205, math.Log1p(x), 4, 0)
	lib.Close(c, 206, math.Cbrt(x), 4, 0)
	lib.Close(c, 207, min(math.Hypot(x, y), math.MaxFloat64), 4, 0) // an infinity is the next float after that
	lib.Close(c, 208, math.Sin(x), 4, min(size, 1))
	lib.Close(c, 209, math.Cos(x), 4, 1)
	sin, cos := math.Sincos(x)
	lib.Close(c, 210, sin, 4, min(size, 1))
	lib.Close(c, 211, cos, 4, 1)
	lib.Close(c, 212, math.Tan(x), 64, min(size, 1)/(cos*cos))
	steepness := min(size/math.Sqrt(1-x*x), 1e8)
	lib.Close(c, 213, math.Asin(x), 8, steepness)
	lib.Close(c, 214, math.Acos(x), 8, max(steepness, 1))
	lib.Close(c, 215, math.Atan(x), 4, 0)
	lib.Close(c, 216, math.Sinh(x), 8, 0)
	lib.Close(c, 217, math.Cosh(x), 4, 0)
	lib.Close(c, 218, math.Tanh(x), 4, 0)
	lib.Close(c, 219, math.Asinh(x), 4, 0)
	lib.Close(c, 220, math.Acosh(x), 4, 0)
	lib.Close(c, 221, math.Atanh(x), 4, 0)
	lib.Close(c, 222, math.Erf(x), 4, 0)
	lib.Close(c, 223, math.Erfc(x), 16, 0)
	lib.Close(c, 224, math.Erfinv(x), 16, 0)
	lib.Close(c, 225, math.Gamma(x), 256, 0)
	lib.Close(c, 226, math.J0(x), besselBound, 1)
	lib.Close(c, 227, math.Y1(x), besselBound, 1)

	// Each condition leaves out the arguments for which Go's own result is wrong.
	order := c.Sizes[0] - 7
	if isSubnormal := size > 0 && size < 0x1p-1022; !isSubnormal {
		lib.Close(c, 228, math.Log(x), 4, 0)
		lib.Close(c, 229, math.Log10(x), 4, 0)
		lib.Close(c, 230, math.Pow(x, y), 4+min(math.Abs(y)+math.Abs(math.Log(size)), 1e9), 0)
		logarithm, sign := math.Lgamma(x)
		lib.Close(c, 231, logarithm, 64, 1)
		lib.Int(c, 232, sign)
		lib.Close(c, 233, math.Y0(x), besselBound, 1)
		lib.Close(c, 234, math.Yn(order, x)+0, besselBound, 1) // the sum drops the sign of a zero
	}
	if underflows := y < 0 && y/x == 0; !underflows {
		lib.Close(c, 235, math.Atan2(y, x), 4, 0)
	}
	if isTiny := size > 0 && size < 1e-8; !isTiny {
		lib.Close(c, 236, math.Erfcinv(x), 16, min(1/size, 1e8))
		lib.Close(c, 237, math.J1(x)+0, besselBound, 1)
		lib.Close(c, 238, math.Jn(order, x)+0, besselBound, 1)
	}
}

// besselBound leaves room for a GPU, whose Bessel functions are less exact than the others.
const besselBound = 1 << 15

// singleFunctions takes values of float32 and rounds each result to float32, which lets a device compute in float32.
func singleFunctions(c *lib.Case, x, y float64) {
	near := func(c *lib.Case, id int, v float32, ulps, scale float64) {
		lib.Close(c, id, float64(v), ulps*(1<<29), max(scale, 0x1p-126))
	}
	lib.Float(c, 250, float32(math.Abs(x)))
	lib.Float(c, 251, float32(math.Floor(x)))
	lib.Float(c, 252, float32(math.Round(x)))
	lib.Float(c, 253, float32(math.Sqrt(x)))
	lib.Float(c, 254, float32(math.Max(x, y)))
	lib.Float(c, 255, float32(math.Min(x, 0.5)))
	lib.Float(c, 256, float32(math.Mod(x, y)))
	lib.Float(c, 257, float32(math.Pow(x, 2))) //nolint:staticcheck // Pow is under test
	near(c, 258, float32(math.Exp(x)), 4, 0)
	near(c, 259, float32(math.Log(x)), 4, 0)
	near(c, 260, float32(math.Pow(x, y)), 8, 0)
	near(c, 261, float32(math.Sin(x)), 4, 0x1p-20)
	near(c, 262, float32(math.Cos(x)), 4, 0x1p-20)
	near(c, 263, float32(math.Tanh(x)), 4, 0)
	near(c, 264, float32(math.Atan2(y, x)), 4, 0)
	near(c, 265, float32(math.Hypot(x, y)), 4, 0)
	near(c, 266, float32(math.Erf(x)), 4, 0)
}

func operators[T lib.Real](c *lib.Case, x, y, z T) {
	lib.Float(c, 300, x+y)
	lib.Float(c, 301, x-y)
	lib.Float(c, 302, x*y)
	lib.Float(c, 303, x/y)
	lib.Float(c, 304, -x)
	lib.Float(c, 305, 0-x)
	lib.Float(c, 306, x+0)
	lib.Float(c, 307, x*0)
	lib.Float(c, 308, x/10)
	lib.Float(c, 309, min(x, y))
	lib.Float(c, 310, max(x, y))
	lib.Float(c, 311, min(x, y, z))
	lib.Bool(c, 312, x == y)
	lib.Bool(c, 313, x != y)
	lib.Bool(c, 314, x < y)
	lib.Bool(c, 315, !(x >= y)) //nolint:staticcheck // with a NaN this is not x < y
	lib.Bool(c, 316, [1]T{x} == [1]T{y})
	// A conversion forbids fusing, wherever its value is used.
	lib.Float(c, 317, T(x*z)+y) //nolint:unconvert // it rounds
	product := T(y * z)         //nolint:unconvert // it rounds
	lib.Float(c, 318, x-product)
}

// complexOperators has the products and quotients in which nothing is rounded twice, and so nothing can be fused. They
// include those of infinities and zeros.
func complexOperators(c *lib.Case, x, y, z float64) {
	lib.Complex(c, 400, complex(x, y)/complex(z, 0))
	lib.Complex(c, 401, complex(x, 0)/complex(0, y))
	lib.Complex(c, 402, complex(x, y)*1i)
	lib.Complex(c, 403, complex64(complex(x, y))*complex64(complex(z, 0)))
	lib.Complex(c, 404, complex64(complex(x, y))/complex64(complex(z, 0)))
	lib.Bool(c, 405, complex(x, y) == complex(y, x))
}

func toIntegers[T lib.Real](c *lib.Case, x T) {
	lib.Int(c, 500, int8(x))
	lib.Int(c, 501, int16(x))
	lib.Int(c, 502, int32(x))
	lib.Int(c, 503, int64(x))
	lib.Int(c, 504, int(x))
	lib.Int(c, 505, uint8(x))
	lib.Int(c, 506, uint16(x))
	lib.Int(c, 507, uint32(x))
	lib.Int(c, 508, uint64(x))
	lib.Int(c, 509, uint(x))
	lib.Int(c, 510, uintptr(x))
}

// atomics shows how the atomic functions treat NaN, zeros and subnormal numbers. Each Swap starts afresh from x.
func atomics[T float32 | float64](c *lib.Case, p *T, x, y T) {
	x, y = lib.Canonical(x), lib.Canonical(y)
	*p = x
	lib.Float(c, 600, gpu.Min(p, y))
	lib.Float(c, 601, gpu.Swap(p, x))
	lib.Float(c, 602, gpu.Max(p, y))
	lib.Float(c, 603, gpu.Swap(p, x))
	lib.Float(c, 604, gpu.Add(p, y))
	lib.Float(c, 605, gpu.Swap(p, x))
	lib.Bool(c, 606, gpu.CompareAndSwap(p, y, 7))
}
