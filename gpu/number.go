package gpu

import "unsafe"

// Number lists the types that the warp functions and the atomic functions take.
type Number interface {
	~int | ~int32 | ~int64 | ~uint | ~uint32 | ~uint64 | ~float32 | ~float64
}

func is32Bits[T Number]() bool { return unsafe.Sizeof(T(0)) == 4 }

func isInteger[T Number]() bool { return T(1)/2 == 0 }

func bitsOf[T Number](v T) uint64 {
	if is32Bits[T]() {
		return uint64(*(*uint32)(unsafe.Pointer(&v)))
	}
	return *(*uint64)(unsafe.Pointer(&v))
}

func fromBits[T Number](bits uint64) T {
	if is32Bits[T]() {
		low := uint32(bits)
		return *(*T)(unsafe.Pointer(&low))
	}
	return *(*T)(unsafe.Pointer(&bits))
}
