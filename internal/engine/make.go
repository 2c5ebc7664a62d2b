package engine

import (
	"fmt"
	"math"
	"reflect"
	"unsafe"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/kernel"
)

// Make allocates n zeroed elements of shared memory.
func Make[T any](rt *Runtime, n int, options []AllocOption) ([]T, error) {
	elem := reflect.TypeFor[T]()
	var first unsafe.Pointer
	err := rt.withRoom(func() (err error) {
		first, err = rt.Calls().alloc(elem, n, options)
		return err
	})
	switch {
	case err != nil:
		return nil, Failed(fmt.Sprintf("make []%s of length %d", elem, n), err)
	case first == nil:
		return make([]T, n), nil
	}
	return unsafe.Slice((*T)(first), n), nil
}

// bytesOf returns the size of n elements, or 0 and an error if they cannot be shared memory.
func bytesOf(elem reflect.Type, n int) (int64, error) {
	size := int(elem.Size())
	switch {
	case kernel.HoldsPointers(elem):
		return 0, fmt.Errorf("%s holds Go pointers, which the collector cannot see in shared memory; use Ptr instead", elem)
	case n < 0:
		return 0, errNegativeLength
	case size > 0 && n > math.MaxInt/size:
		return 0, fmt.Errorf("%w: the size in bytes overflows", errs.ErrOutOfMemory)
	}
	return int64(n * size), nil
}
