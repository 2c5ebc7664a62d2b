package parallel

import "unsafe"

// Integer lists the integer types.
type Integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr
}

// Number lists the types that can be added and ordered.
type Number interface {
	Integer | ~float32 | ~float64
}

// A word is a piece of an element that is only moved.
type word interface {
	uint8 | uint16 | uint32 | uint64
}

func sizeOf[T any]() int {
	var p *T
	return int(unsafe.Sizeof(*p))
}

func isFloat[T Number]() bool { return T(1)/2 != 0 }

func isSigned[T Number]() bool { return T(0)-1 < 0 }

// pieces returns how many pieces of a size it takes to cover n.
func pieces(n, size int) int { return (n + size - 1) / size }

// coreRun is the length of a run that one core works through alone.
const coreRun = 1 << 16

// runOf returns one of the runs of s, the last of which may be short.
func runOf[T any](s []T, index, length int) []T {
	return s[index*length : min((index+1)*length, len(s))]
}
