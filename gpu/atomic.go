package gpu

import (
	"sync/atomic"
	"unsafe"
)

// Add adds v to *p in one step, and returns the value that *p had before.
//
// Like the other atomic functions of this package, Add orders no accesses to other memory. Use package sync/atomic to
// tell another thread that some data is ready. p may not point to a local variable.
func Add[T Number](p *T, v T) T {
	beginAtomic(p)
	defer raceEnable()
	switch {
	case !isInteger[T]():
		return update(p, func(old T) T { return old + v })
	case is32Bits[T]():
		return T(atomic.AddUint32(as32(p), uint32(v))) - v
	default:
		return T(atomic.AddUint64(as64(p), uint64(v))) - v
	}
}

// Min sets *p to min(*p, v) in one step, and returns the value that *p had before. As with Go's min, a NaN wins, and
// -0 is less than 0. See [Add] for the rules of atomic functions.
func Min[T Number](p *T, v T) T {
	beginAtomic(p)
	defer raceEnable()
	return update(p, func(old T) T { return min(old, v) })
}

// Max sets *p to max(*p, v) in one step, and returns the value that *p had before. As with Go's max, a NaN wins, and
// 0 is greater than -0. See [Add] for the rules of atomic functions.
func Max[T Number](p *T, v T) T {
	beginAtomic(p)
	defer raceEnable()
	return update(p, func(old T) T { return max(old, v) })
}

// Swap sets *p to v in one step, and returns the value that *p had before. See [Add] for the rules of atomic functions.
func Swap[T Number](p *T, v T) T {
	beginAtomic(p)
	defer raceEnable()
	return update(p, func(T) T { return v })
}

// CompareAndSwap sets *p to new if it has the bits of old, in one step, and reports whether it did. So a NaN can match,
// and 0 does not match -0. See [Add] for the rules of atomic functions.
func CompareAndSwap[T Number](p *T, old, new T) bool {
	beginAtomic(p)
	defer raceEnable()
	return swapBits(p, bitsOf(old), bitsOf(new))
}

// beginAtomic hides the atomic operations that follow from the race detector, until raceEnable. The detector would take
// them to order other memory. It is shown a compare-and-swap that all but always fails instead, which it records as an
// atomic write that publishes nothing. So it still reports a plain access that races with this one.
func beginAtomic[T Number](p *T) {
	if raceEnabled {
		const unlikely = 0x9e3779b97f4a7c15
		swapBits(p, unlikely, unlikely)
		raceDisable()
	}
}

func update[T Number](p *T, next func(old T) T) T {
	for {
		old := loadBits(p)
		if bits := bitsOf(next(fromBits[T](old))); bits == old || swapBits(p, old, bits) {
			return fromBits[T](old)
		}
	}
}

func loadBits[T Number](p *T) uint64 {
	if is32Bits[T]() {
		return uint64(atomic.LoadUint32(as32(p)))
	}
	return atomic.LoadUint64(as64(p))
}

func swapBits[T Number](p *T, old, new uint64) bool {
	if is32Bits[T]() {
		return atomic.CompareAndSwapUint32(as32(p), uint32(old), uint32(new))
	}
	return atomic.CompareAndSwapUint64(as64(p), old, new)
}

func as32[T Number](p *T) *uint32 { return (*uint32)(unsafe.Pointer(p)) }
func as64[T Number](p *T) *uint64 { return (*uint64)(unsafe.Pointer(p)) }
