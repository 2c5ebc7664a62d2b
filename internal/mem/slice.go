package mem

import "unsafe"

// BytesOf returns the memory of s's elements.
func BytesOf[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(s[0])))
}

// SpanOf returns the addresses of s's elements. It does not keep Go memory alive, or in its place.
func SpanOf[T any](s []T) Span {
	return Span{Addr: uintptr(unsafe.Pointer(unsafe.SliceData(s))), Bytes: int64(len(s)) * int64(unsafe.Sizeof(s[0]))}
}

// SlicesOverlap reports whether the elements of a and b share a byte. An empty slice shares none, wherever it points.
func SlicesOverlap[A, B any](a []A, b []B) bool {
	s, t := SpanOf(a), SpanOf(b)
	return s.Bytes > 0 && t.Bytes > 0 && s.Overlaps(t)
}

// PointerAt returns an address as a pointer. The address must not be on a goroutine's stack. If it is in Go's heap, the
// caller must keep it alive. A conversion or a sum would not do: under -race, Go refuses one that leads into its heap.
func PointerAt(addr uintptr) unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(&addr)) }

// BytesAt returns the memory at a span. The rules of [PointerAt] apply.
func BytesAt(span Span) []byte { return unsafe.Slice((*byte)(PointerAt(span.Addr)), span.Bytes) }
