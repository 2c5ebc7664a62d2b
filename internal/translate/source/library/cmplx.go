//go:build ignore

package cmplx

import "math"

func Abs(x complex128) float64 { return math.Hypot(real(x), imag(x)) }

func Conj(x complex128) complex128 { return complex(real(x), -imag(x)) }

func Phase(x complex128) float64 { return math.Atan2(imag(x), real(x)) }

func Polar(x complex128) (r, angle float64) { return Abs(x), Phase(x) }

func Rect(r, angle float64) complex128 { return complex(r*math.Cos(angle), r*math.Sin(angle)) }

// Exp has the special cases of annex G of the C standard.
func Exp(x complex128) complex128 {
	re, im := real(x), imag(x)
	hasNoAngle := math.IsInf(im, 0) || math.IsNaN(im)
	switch {
	case im == 0 && (math.IsInf(re, 1) || math.IsNaN(re)):
		return x
	case hasNoAngle && math.IsInf(re, -1):
		return complex(0, math.Copysign(0, im))
	case hasNoAngle && math.IsInf(re, 1):
		return complex(re, math.NaN())
	}
	return Rect(math.Exp(re), im)
}
