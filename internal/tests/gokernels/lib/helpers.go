package lib

type Integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr
}

type Real interface{ ~float32 | ~float64 }

// Level and Celsius are numbers with methods.
type (
	Level   int16
	Celsius float32
)

func (l Level) Halved() Level     { return l / 2 }
func (l *Level) Raise(by Level)   { *l += by }
func (c Celsius) Kelvin() Celsius { return c + 273.15 }

type Point struct{ X, Y int32 }

func (p Point) Dot(q Point) int32 { return p.X*q.X + p.Y*q.Y }
func (p *Point) Turn()            { p.X, p.Y = -p.Y, p.X }

// A Particle has padding within it and at its end.
type Particle struct {
	Tag uint8
	Point
	Mass float64
	Path [3]Level
}

type Pair[T any] struct{ First, Second T }

func (p Pair[T]) Swapped() Pair[T] { return Pair[T]{p.Second, p.First} }
func (p *Pair[T]) Push(v T)        { p.First, p.Second = p.Second, v }

// Below returns a number from 0 up to n.
func Below[T Integer](x T, n int) int { return int(uint64(x) % uint64(n)) }

func Choose[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

func Last[T any](values ...T) T { return values[len(values)-1] }

// Set stores v, and returns what it has replaced.
func Set[T any](p *T, v T) (old T) {
	old, *p = *p, v
	return
}

// Tail returns the second half of s, which is empty only if s is.
func Tail[S ~[]E, E any](s S) S { return s[len(s)/2:] }

// Fold combines the first elements of s, four at most.
func Fold[T, Sum any](s []T, sum Sum, add func(Sum, T) Sum) Sum {
	for _, v := range s[:min(len(s), 4)] {
		sum = add(sum, v)
	}
	return sum
}

// A Countdown is a sequence from its value down to 1.
type Countdown int

func (n Countdown) All(yield func(int) bool) {
	for ; n > 0 && yield(int(n)); n-- {
	}
}

// Backward returns a sequence of the first elements of s, three at most, with the last of them first.
func Backward[T any](s []T) func(yield func(int, T) bool) {
	return func(yield func(int, T) bool) {
		for i := min(len(s), 3) - 1; i >= 0; i-- {
			if !yield(i, s[i]) {
				return
			}
		}
	}
}
