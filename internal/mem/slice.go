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

// BytesAt returns the memory at a span, which must not be on a goroutine's stack. If it is in Go's heap, the caller
// must keep it alive.
func BytesAt(span Span) []byte {
	return unsafe.Slice((*byte)(unsafe.Add(nil, span.Addr)), span.Bytes)
}
