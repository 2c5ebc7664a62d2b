package engine

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"unsafe"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/mem"
)

// Grow returns s with room for n more elements. After a failure it returns s, which is as it was.
func Grow[T any](s []T, n int) ([]T, error) {
	elem := reflect.TypeFor[T]()
	switch {
	case n < 0:
		return s, Failed("grow", errors.New("the number of elements to add is negative"))
	case n <= cap(s)-len(s):
		return s, nil
	case n > math.MaxInt-len(s):
		return s, Failed("grow", fmt.Errorf("%w: the length overflows", errs.ErrOutOfMemory))
	case elem.Size() == 0:
		return slices.Grow(s, n), nil
	case cap(s) == 0:
		return s, Failed("grow", errors.New("a slice of capacity 0 belongs to no Runtime; Make at least one element, and cut the slice to length 0"))
	}
	span := mem.SpanOf(s[:cap(s)])
	needed := len(s) + n
	// Short of memory, it settles for less room. But never for so little that a loop of appends would copy s each time.
	for extra := roomier(cap(s), span.Bytes) - cap(s); ; extra /= 2 {
		capacity := max(needed, cap(s)+extra)
		first, err := MemoryAt(span.Addr).move(span, elem, capacity)
		if err == nil {
			return unsafe.Slice((*T)(first), capacity)[:len(s)], nil
		}
		if !errors.Is(err, errs.ErrOutOfMemory) || capacity == needed || extra/2 <= cap(s)/64 {
			return s, err
		}
	}
}

// roomier returns the capacity that follows one of so many bytes. It grows by a factor, so that a loop of Grow and append
// copies each element only a few times.
func roomier(capacity int, bytes int64) int {
	if bytes < mem.ChunkBytes {
		return 2 * capacity
	}
	return capacity + capacity/4
}

// replace ends a move. It fills the new allocation and frees the old one, or else frees the new one.
func replace(m MemoryCalls, old, grown mem.Span, fill func() error) error {
	err := fill()
	if err == nil {
		err = m.Free(old)
	}
	if err != nil {
		_ = m.Free(grown) // which can fail only if the Runtime has closed, and has freed it
	}
	return err
}
