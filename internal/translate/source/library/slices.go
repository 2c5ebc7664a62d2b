//go:build ignore

package slices

import "cmp"

func Index[S ~[]E, E comparable](s S, v E) int { return IndexFunc(s, func(e E) bool { return e == v }) }

func IndexFunc[S ~[]E, E any](s S, f func(E) bool) int {
	for i := range s {
		if f(s[i]) {
			return i
		}
	}
	return -1
}

func Contains[S ~[]E, E comparable](s S, v E) bool { return Index(s, v) >= 0 }

func ContainsFunc[S ~[]E, E any](s S, f func(E) bool) bool { return IndexFunc(s, f) >= 0 }

func Equal[S ~[]E, E comparable](a, b S) bool {
	same := len(a) == len(b)
	for i := 0; same && i < len(a); i++ {
		same = a[i] == b[i]
	}
	return same
}

func Min[S ~[]E, E cmp.Ordered](s S) E {
	return extreme(s, "slices.Min: empty list", func(x, y E) E { return min(x, y) })
}

func Max[S ~[]E, E cmp.Ordered](s S) E {
	return extreme(s, "slices.Max: empty list", func(x, y E) E { return max(x, y) })
}

func extreme[E any](s []E, ifEmpty string, choose func(x, y E) E) E {
	if len(s) == 0 {
		panic(ifEmpty)
	}
	best := s[0]
	for _, v := range s[1:] {
		best = choose(best, v)
	}
	return best
}

func Reverse[S ~[]E, E any](s S) {
	for i := range len(s) / 2 {
		s[i], s[len(s)-1-i] = s[len(s)-1-i], s[i]
	}
}

func BinarySearch[S ~[]E, E cmp.Ordered](s S, target E) (int, bool) {
	low, high := 0, len(s)
	for low < high {
		if middle := low + (high-low)>>1; cmp.Less(s[middle], target) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low, low < len(s) && cmp.Compare(s[low], target) == 0
}
