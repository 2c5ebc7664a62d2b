package parallel

import (
	"reflect"
	"unsafe"

	"github.com/unimem/unimem/internal/mem"
)

// viewAs returns the memory of s as elements of another type. The view has no spare capacity, which a launch would count as used.
func viewAs[U, T any](s []T) []U {
	if len(s) == 0 || sizeOf[T]() == 0 {
		return nil
	}
	return unsafe.Slice((*U)(unsafe.Pointer(&s[0])), len(s)*sizeOf[T]()/sizeOf[U]())
}

// sameBits converts between types of one size.
func sameBits[U, T Number](v T) U { return *(*U)(unsafe.Pointer(&v)) }

// basicKind returns the kind of the basic type of a fixed size that T is like.
func basicKind[T Number]() reflect.Kind {
	switch kind := reflect.TypeFor[T]().Kind(); {
	case isFloat[T]():
		return kind
	case isSigned[T]():
		return [...]reflect.Kind{1: reflect.Int8, 2: reflect.Int16, 4: reflect.Int32, 8: reflect.Int64}[sizeOf[T]()]
	}
	return unsignedKind[T]()
}

// unsignedKind is basicKind for work in which an integer's sign does not matter.
func unsignedKind[T Number]() reflect.Kind {
	if isFloat[T]() {
		return reflect.TypeFor[T]().Kind()
	}
	return [...]reflect.Kind{1: reflect.Uint8, 2: reflect.Uint16, 4: reflect.Uint32, 8: reflect.Uint64}[sizeOf[T]()]
}

// wordBytes returns the size of the widest word, of up to 8 bytes, in which the elements of some slices can be moved.
func wordBytes[T any](slices ...[]T) int {
	all := uintptr(sizeOf[T]()) | 8
	for _, s := range slices {
		all |= mem.SpanOf(s).Addr
	}
	return int(all & -all)
}

// greatestWord returns the bits of the greatest integer of W's size.
func greatestWord[W word](signed bool) W {
	if signed {
		return ^W(0) / 2
	}
	return ^W(0)
}
