//go:build ignore

package cmplx

import "math"

func Abs(x complex128) float64 { return math.Hypot(real(x), imag(x)) }

func Conj(x complex128) complex128 { return complex(real(x), -imag(x)) }

func Phase(x complex128) float64 { return math.Atan2(imag(x), real(x)) }

func Polar(x complex128) (r, angle float64) { return Abs(x), Phase(x) }

func Rect(r, angle float64) complex128 { return complex(r*math.Cos(angle), r*math.Sin(angle)) }
