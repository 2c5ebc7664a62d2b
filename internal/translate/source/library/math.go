//go:build ignore

package math

const (
	E   = 2.71828182845904523536028747135266249775724709369995957496696763
	Pi  = 3.14159265358979323846264338327950288419716939937510582097494459
	Phi = 1.61803398874989484820458683436563811772030917980576286213544862

	Sqrt2   = 1.41421356237309504880168872420969807856967187537694807317667974
	SqrtE   = 1.64872127070012814684865078781416357165377610071014801157507931
	SqrtPi  = 1.77245385090551602729816748334114518279754945612238712821380779
	SqrtPhi = 1.27201964951406896425242246173749149171560804184009624861664038

	Ln2    = 0.693147180559945309417232121458176568075500134360255254120680009
	Ln10   = 2.30258509299404568401799145468436420760110148862877297603332790
	Log2E  = 1 / Ln2
	Log10E = 1 / Ln10

	MaxFloat32, SmallestNonzeroFloat32 = 0x1p128 - 0x1p104, 0x1p-149
	MaxFloat64, SmallestNonzeroFloat64 = 0x1p1024 - 0x1p971, 0x1p-1074

	MinInt, MaxInt, MaxUint       = MinInt64, MaxInt64, MaxUint64
	MinInt8, MaxInt8, MaxUint8    = -1 << 7, 1<<7 - 1, 1<<8 - 1
	MinInt16, MaxInt16, MaxUint16 = -1 << 15, 1<<15 - 1, 1<<16 - 1
	MinInt32, MaxInt32, MaxUint32 = -1 << 31, 1<<31 - 1, 1<<32 - 1
	MinInt64, MaxInt64, MaxUint64 = -1 << 63, 1<<63 - 1, 1<<64 - 1
)

//cuda:libm fabs
func Abs(x float64) float64

//cuda:libm acos
func Acos(x float64) float64

//cuda:libm acosh
func Acosh(x float64) float64

//cuda:libm asin
func Asin(x float64) float64

//cuda:libm asinh
func Asinh(x float64) float64

//cuda:libm atan
func Atan(x float64) float64

//cuda:libm atanh
func Atanh(x float64) float64

//cuda:libm cbrt
func Cbrt(x float64) float64

//cuda:libm ceil
func Ceil(x float64) float64

//cuda:libm cos
func Cos(x float64) float64

//cuda:libm cosh
func Cosh(x float64) float64

//cuda:libm erf
func Erf(x float64) float64

//cuda:libm erfc
func Erfc(x float64) float64

//cuda:libm erfcinv
func Erfcinv(x float64) float64

//cuda:libm erfinv
func Erfinv(x float64) float64

//cuda:libm exp
func Exp(x float64) float64

//cuda:libm exp2
func Exp2(x float64) float64

//cuda:libm expm1
func Expm1(x float64) float64

//cuda:libm floor
func Floor(x float64) float64

//cuda:libm tgamma
func Gamma(x float64) float64

//cuda:pure j0($0)
func J0(x float64) float64

//cuda:pure j1($0)
func J1(x float64) float64

//cuda:libm log
func Log(x float64) float64

//cuda:libm log10
func Log10(x float64) float64

//cuda:libm log1p
func Log1p(x float64) float64

//cuda:libm log2
func Log2(x float64) float64

//cuda:libm logb
func Logb(x float64) float64

//cuda:libm round
func Round(x float64) float64

//cuda:libm rint
func RoundToEven(x float64) float64

//cuda:libm sin
func Sin(x float64) float64

//cuda:libm sinh
func Sinh(x float64) float64

//cuda:libm sqrt
func Sqrt(x float64) float64

//cuda:libm tan
func Tan(x float64) float64

//cuda:libm tanh
func Tanh(x float64) float64

//cuda:libm trunc
func Trunc(x float64) float64

//cuda:pure y0($0)
func Y0(x float64) float64

//cuda:pure y1($0)
func Y1(x float64) float64

//cuda:pure lgamma($0)
func lgamma(x float64) float64

//cuda:libm atan2
func Atan2(x, y float64) float64

//cuda:libm copysign
func Copysign(x, y float64) float64

//cuda:libm hypot
func Hypot(x, y float64) float64

//cuda:libm fmod
func Mod(x, y float64) float64

//cuda:libm power
func Pow(x, y float64) float64

//cuda:libm remainder
func Remainder(x, y float64) float64

//cuda:pure fma($0, $1, $2)
func FMA(x, y, z float64) float64

//cuda:pure bits_as<u32>($0)
func Float32bits(x float32) uint32

//cuda:pure bits_as<f32>($0)
func Float32frombits(x uint32) float32

//cuda:pure bits_as<u64>($0)
func Float64bits(x float64) uint64

//cuda:pure bits_as<f64>($0)
func Float64frombits(x uint64) float64

//cuda:pure ldexp($0, $1)
func ldexp(x float64, exp int32) float64

//cuda:pure nextafter($0, $1)
func nextafter(x, y float64) float64

//cuda:pure nextafterf($0, $1)
func nextafter32(x, y float32) float32

//cuda:pure exp10($0)
func exp10(x float64) float64

//cuda:pure jn($0, $1)
func jn(n int32, x float64) float64

//cuda:pure yn($0, $1)
func yn(n int32, x float64) float64

func NaN() float64 { return Float64frombits(0x7FF8000000000001) }

func Inf(sign int) float64 {
	if sign < 0 {
		return Float64frombits(0xFFF << 52)
	}
	return Float64frombits(0x7FF << 52)
}

func IsNaN(x float64) bool { return x != x }

func IsInf(x float64, sign int) bool {
	return (sign >= 0 && x == Inf(1)) || (sign <= 0 && x == Inf(-1))
}

func Signbit(x float64) bool { return int64(Float64bits(x)) < 0 }

// In Max and Min, an infinity wins even against a NaN.

//cuda:libm greatest
func Max(x, y float64) float64

//cuda:libm least
func Min(x, y float64) float64

func Dim(x, y float64) float64 {
	if x-y <= 0 {
		return 0
	}
	return x - y
}

func Sincos(x float64) (sin, cos float64) { return Sin(x), Cos(x) }

func Modf(x float64) (whole, fraction float64) { return Trunc(x), Copysign(x-Trunc(x), x) }

func Ldexp(x float64, exp int) float64 { return ldexp(x, int32(min(max(exp, -5000), 5000))) }

func Frexp(x float64) (fraction float64, exp int) {
	if x == 0 || !(Abs(x) <= MaxFloat64) {
		return x, 0
	}
	exp = Ilogb(x) + 1
	return Ldexp(x, -exp), exp
}

func Ilogb(x float64) int {
	switch {
	case x == 0:
		return MinInt32
	case !(Abs(x) <= MaxFloat64):
		return MaxInt32
	}
	return int(Logb(x))
}

// Unlike C's, these return x if the two are equal.

func Nextafter(x, y float64) float64 {
	if x == y {
		return x
	}
	return nextafter(x, y)
}

func Nextafter32(x, y float32) float32 {
	if x == y {
		return x
	}
	return nextafter32(x, y)
}

func Pow10(n int) float64 {
	if -22 <= n && n <= 22 { // Pow is exact up to there
		return Pow(10, float64(n))
	}
	return exp10(float64(n))
}

func Lgamma(x float64) (float64, int) {
	switch {
	case IsInf(x, -1):
		return x, 1
	case x < 0 && x != Floor(x) && Mod(Floor(x), 2) != 0:
		return lgamma(x), -1
	}
	return lgamma(x), 1
}

func Jn(n int, x float64) float64 {
	if x == 0 && n != 0 { // for which CUDA gives a NaN
		return 0
	}
	return signOfOrder(n) * jn(int32(max(n, -n)), x)
}

func Yn(n int, x float64) float64 {
	if x == 0 { // CUDA's result depends on its sign
		return signOfOrder(n) * Inf(-1)
	}
	return signOfOrder(n) * yn(int32(max(n, -n)), x)
}

func signOfOrder(n int) float64 {
	if n < 0 && n&1 != 0 {
		return -1
	}
	return 1
}
