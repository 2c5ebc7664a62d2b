//go:build linux && amd64 && cgo

package cublas

/*
#cgo LDFLAGS: -ldl
#include <stdlib.h>
#include "library.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/unimem/unimem/internal/errs"
)

// A Library is a cuBLAS that stays loaded until the process ends.
type Library struct {
	Path string // its file, or a bare name if the loader's path has it

	functions C.struct_um_blas
}

func loadFile(path string) (*Library, error) {
	name := C.CString(path)
	defer C.free(unsafe.Pointer(name))
	l := Library{Path: path}
	var problem [512]C.char
	if !C.um_blas_load(&l.functions, name, &problem[0], C.size_t(len(problem))) {
		return nil, errors.New(C.GoString(&problem[0]))
	}
	return &l, nil
}

func (l *Library) check(function string, status C.blas_status) error {
	if status == 0 {
		return nil
	}
	err := fmt.Errorf("%s: %s (cuBLAS status %d)", function, C.GoString(C.um_blas_describe(&l.functions, status)), status)
	switch status {
	case C.UM_CUBLAS_STATUS_ALLOC_FAILED:
		return fmt.Errorf("%w: %w; leave cuBLAS more room with a lower MemoryLimit", errs.ErrOutOfMemory, err)
	case C.UM_CUBLAS_STATUS_NOT_INITIALIZED, C.UM_CUBLAS_STATUS_ARCH_MISMATCH:
		return fmt.Errorf("%w; if the driver or the GPU is too old for %s, set $UNIMEM_CUBLAS to an older one", err, l.Path)
	}
	return err
}
