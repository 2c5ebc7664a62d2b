//go:build ignore

package support

//cuda:pure fabs($0)
func abs(x float64) float64

//cuda:pure copysign($0, $1)
func withSign(x, sign float64) float64

//cuda:pure infinity()
func infinity() float64

func isFinite(x float64) bool { return abs(x) < infinity() }

// signIfInfinite returns 1 for an infinity and 0 for all else, with the sign of x.
func signIfInfinite(x float64) float64 {
	if abs(x) == infinity() {
		return withSign(1, x)
	}
	return withSign(0, x)
}

// divideComplex scales by the divisor's larger part, which is Smith's method. Where that gives no number at all, it
// follows annex G of the C standard.
func divideComplex(x, y complex128) complex128 {
	a, b, c, d := real(x), imag(x), real(y), imag(y)
	var re, im float64
	if abs(c) >= abs(d) {
		ratio := d / c
		scale := c + float64(ratio*d)
		re, im = (a+float64(b*ratio))/scale, (b-float64(a*ratio))/scale
	} else {
		ratio := c / d
		scale := d + float64(ratio*c)
		re, im = (float64(a*ratio)+b)/scale, (float64(b*ratio)-a)/scale
	}
	inf := infinity()
	switch {
	case re == re || im == im:
	case y == 0 && (a == a || b == b):
		return complex(withSign(inf, c)*a, withSign(inf, c)*b)
	case (abs(a) == inf || abs(b) == inf) && isFinite(c) && isFinite(d):
		a, b = signIfInfinite(a), signIfInfinite(b)
		return complex(inf*(a*c+b*d), inf*(b*c-a*d))
	case (abs(c) == inf || abs(d) == inf) && isFinite(a) && isFinite(b):
		c, d = signIfInfinite(c), signIfInfinite(d)
		return complex(0*(a*c+b*d), 0*(b*c-a*d))
	}
	return complex(re, im)
}

// compareStrings returns a number whose sign is that of x minus y.
func compareStrings(x, y string) int {
	for i := range min(len(x), len(y)) {
		if x[i] != y[i] {
			return int(x[i]) - int(y[i])
		}
	}
	return len(x) - len(y)
}

// nextRune is one step of a range over a string.
func nextRune(s string, position *int) (ok bool, at int, r rune) {
	at = *position
	if at >= len(s) {
		return false, 0, 0
	}
	r, size := decodeRune(s[at:])
	*position += size
	return true, at, r
}

func decodeRune(s string) (r rune, size int) {
	const invalid = '\uFFFD'
	var least rune // a smaller rune has a shorter encoding
	switch first := rune(s[0]); {
	case first < 0x80:
		return first, 1
	case first>>5 == 0b110:
		r, size, least = first&0x1F, 2, 0x80
	case first>>4 == 0b1110:
		r, size, least = first&0xF, 3, 0x800
	case first>>3 == 0b11110:
		r, size, least = first&0x7, 4, 0x10000
	default:
		return invalid, 1
	}
	for i := 1; i < size; i++ {
		if i >= len(s) || s[i]>>6 != 0b10 {
			return invalid, 1
		}
		r = r<<6 | rune(s[i]&0x3F)
	}
	if isSurrogate := r>>11 == 0xD800>>11; r < least || r > 0x10FFFF || isSurrogate {
		return invalid, 1
	}
	return r, size
}
