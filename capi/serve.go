package main

// #include <stdlib.h>
// #include "core.h"
import "C"

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"unsafe"

	"github.com/unimem/unimem"
)

// errUnusable marks errors for which no argument is to blame.
var errUnusable = errors.New("unimem cannot be used")

// unsupported marks an error for a call that CUDA would take.
type unsupported struct{ error }

func (u unsupported) Unwrap() error { return errUnusable }

// serve runs a call from C, on the caller's thread.
func serve(f func(*library) error) C.int {
	return guard(func() error {
		l, err := open(nil)
		if err != nil {
			return err
		}
		l.countExtendedLaunches()
		return f(l)
	})
}

// guard lets no panic reach C, and turns the result into a status and the thread's last error.
func guard(f func() error) (status C.int) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch value := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			status = report(fmt.Errorf("the memory at %#x cannot be used", value.Addr()))
		default:
			status = report(fmt.Errorf("%w: internal error: %v\n%s", errUnusable, value, debug.Stack()))
		}
	}()
	return report(f())
}

// report returns an error's status, and makes its text the thread's last error.
func report(err error) C.int {
	if err == nil {
		return C.UNIMEM_OK
	}
	text := err.Error()
	if !strings.HasPrefix(text, "unimem") {
		text = "unimem: " + text
	}
	cText := C.CString(text)
	defer C.free(unsafe.Pointer(cText))
	C.um_set_error(cText)
	switch {
	case errors.Is(err, unimem.ErrOutOfMemory):
		return C.UNIMEM_OUT_OF_MEMORY
	case errors.Is(err, unimem.ErrDeviceLost):
		return C.UNIMEM_DEVICE_LOST
	case errors.Is(err, unimem.ErrNoDevice):
		return C.UNIMEM_NO_DEVICE
	case errors.Is(err, unimem.ErrNoCompiler):
		return C.UNIMEM_NO_COMPILER
	case errors.Is(err, errUnusable):
		return C.UNIMEM_FAILED
	}
	return C.UNIMEM_INVALID
}
