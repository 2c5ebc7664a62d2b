package pager

import (
	"reflect"
	"runtime"
	"sort"
	"unsafe"

	"github.com/unimem/unimem/internal/mem"
)

// memmove is what the built-in copy calls. Only its address is used.
//
//go:linkname memmove runtime.memmove
func memmove(to, from unsafe.Pointer, n uintptr)

// goCode returns where all of the program's Go code lies, and where memmove does.
func goCode() (all, ofMemmove mem.Span) {
	entry := reflect.ValueOf(memmove).Pointer()
	// Each of the two is one stretch of addresses, so a binary search finds its ends.
	around := func(within func(*runtime.Func) bool) mem.Span {
		const farthest = 1 << 31
		before := sort.Search(farthest, func(i int) bool { return !within(runtime.FuncForPC(entry - uintptr(i))) }) - 1
		after := sort.Search(farthest, func(i int) bool { return !within(runtime.FuncForPC(entry + uintptr(i))) })
		return mem.Span{Addr: entry - uintptr(before), Bytes: int64(before + after)}
	}
	return around(func(f *runtime.Func) bool { return f != nil }), around(func(f *runtime.Func) bool { return f != nil && f.Entry() == entry })
}
