package pager

// #include <stdlib.h>
// #include "checker.h"
// #include "decode.h"
import "C"

import (
	"bytes"
	"errors"
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/printable"
	"github.com/unimem/unimem/internal/sysmem"
)

// The methods of this file are for a Space that has called StartChecking. worker/shadow.h defines their terms.

// StartChecking makes the shadow, and calls share with its file. It comes before the first region.
func (s *Space) StartChecking(share func(file int, bytes int64) error) error {
	prepareTraps()
	size := int64(C.um_shadow_bytes(s.c.bytes))
	file, err := sysmem.SparseFile("unimem-shadow", size)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(file) }()
	if s.shadow, err = sysmem.MapSparse(file, size); err != nil {
		return err
	}
	if err := errors.Join(unix.Madvise(s.shadow, unix.MADV_DONTFORK), unix.Mprotect(s.shadow, unix.PROT_READ|unix.PROT_WRITE)); err != nil {
		return err
	}
	if !C.um_open_checker(s.c, (*C.struct_um_shadow)(unsafe.Pointer(&s.shadow[0]))) {
		return errs.ErrOutOfMemory
	}
	return share(file, size)
}

var prepareTraps = sync.OnceFunc(func() {
	all, memmove := goCode()
	C.um_know_go_code(C.uintptr_t(all.Addr), C.uintptr_t(all.End()), C.uintptr_t(memmove.Addr), C.uintptr_t(memmove.End()))
	// A debugger would take the trap that ends a step for its own.
	if status, _ := os.ReadFile("/proc/self/status"); bytes.Contains(status, []byte("\nTracerPid:\t0\n")) {
		C.um_allow_steps()
	}
})

// NumberLaunch comes before a launch that has outputs is queued.
func (s *Space) NumberLaunch() uint64 { return uint64(C.um_number_launch(s.c)) }

// Forgive makes all elements in the pages of a span count as written, also those of launches that are still queued.
func (s *Space) Forgive(span mem.Span) {
	C.um_forgive_range(s.c, C.uintptr_t(span.Addr), C.size_t(span.Bytes))
}

// AnyTaints reports whether CheckWritten may find something.
func (s *Space) AnyTaints(span mem.Span) bool {
	return bool(C.um_any_taints(s.c, C.uintptr_t(span.Addr), C.size_t(span.Bytes)))
}

// CheckWritten fails if a kernel has left an Out element of a held span unwritten. It also suits a Space that does not check.
func (s *Space) CheckWritten(span mem.Span) error {
	if s.shadow == nil {
		return nil
	}
	var text [C.UM_FINDING_BYTES]C.char
	if !C.um_describe_unwritten(s.c, C.uintptr_t(span.Addr), C.size_t(span.Bytes), &text[0]) {
		return nil
	}
	return errors.New(string(printable.WholeRunes([]byte(C.GoString(&text[0])))))
}

// NoteFreed keeps an allocation for the messages about later uses of it. The name is quoted, or empty.
func (s *Space) NoteFreed(span mem.Span, name string) {
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	C.um_note_freed(s.c, C.uintptr_t(span.Addr), C.size_t(span.Bytes), text)
}

// FreedAt describes the last freed allocation that had an address. The result is empty if none is known.
func (s *Space) FreedAt(addr uintptr) string {
	var text [C.UM_FINDING_BYTES]C.char
	if !C.um_describe_freed(s.c, C.uintptr_t(addr), &text[0]) {
		return ""
	}
	return string(printable.WholeRunes([]byte(C.GoString(&text[0]))))
}
