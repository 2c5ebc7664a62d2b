//go:build linux && amd64 && cgo

package cublas

// #include "library.h"
import "C"

import (
	"errors"
	"fmt"
	"math"
)

// A Handle is a cublasHandle_t. It belongs to the context that was current when it was made, and that
// context must be current in each call, as it is inside unimem's Stream.Do. One goroutine uses it at a time.
type Handle struct {
	library *Library
	c       C.blas_handle
}

// NewHandle returns a handle that computes in full float32, not in TF32.
func (l *Library) NewHandle() (*Handle, error) {
	var c C.blas_handle
	if err := l.check("cublasCreate", C.um_blas_create(&l.functions, &c)); err != nil {
		return nil, err
	}
	h := &Handle{l, c}
	if err := l.check("cublasSetMathMode", C.um_blas_set_math(&l.functions, c, C.UM_CUBLAS_DEFAULT_MATH)); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return h, nil
}

// SetStream chooses the CUstream for the calls that follow.
func (h *Handle) SetStream(stream uintptr) error {
	return h.library.check("cublasSetStream", C.um_blas_set_stream(&h.library.functions, h.c, C.uintptr_t(stream)))
}

// Sgemm queues c = a·b for row-major matrices at these device addresses. It does not read c.
func (h *Handle) Sgemm(s Shape, c, a, b uintptr) error {
	if min(s.M, s.N, s.K) < 1 || max(s.M, s.N, s.K) > math.MaxInt32 {
		return fmt.Errorf("cublasSgemm: the shape is %+v; each size must be from 1 to %d", s, math.MaxInt32)
	}
	// cuBLAS is column-major, so it sees each matrix transposed, and cᵀ = bᵀ·aᵀ.
	return h.library.check("cublasSgemm", C.um_blas_sgemm(&h.library.functions, h.c,
		C.int(s.N), C.int(s.M), C.int(s.K), C.uintptr_t(c), C.uintptr_t(b), C.uintptr_t(a)))
}

// Close may wait for every kernel on the GPU.
func (h *Handle) Close() error {
	return h.library.check("cublasDestroy", C.um_blas_destroy(&h.library.functions, h.c))
}
