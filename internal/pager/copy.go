package pager

// #cgo noescape um_copy_bytes
// #cgo nocallback um_copy_bytes
// #include "pager.h"
import "C"

import (
	"fmt"
	"unsafe"
)

// CopyInC copies between slices of one length that do not overlap. It takes its faults in C, where Go does not wait for
// the thread, however long they last. Once a Space has been opened, a SIGSEGV that cannot be served gives an error. A
// SIGBUS ends the process, as it does in memcpy.
func CopyInC(to, from []byte) error {
	first := func(b []byte) *C.char { return (*C.char)(unsafe.Pointer(unsafe.SliceData(b))) }
	if !C.um_copy_bytes(first(to), first(from), C.size_t(len(to))) {
		return fmt.Errorf("the memory at %#x or at %#x cannot be used", uintptr(unsafe.Pointer(first(to))), uintptr(unsafe.Pointer(first(from))))
	}
	return nil
}
