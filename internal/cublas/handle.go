//go:build linux && amd64 && cgo

package cublas

// #include "library.h"
import "C"

import "errors"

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

// Queue queues a call on a CUstream, and does not wait for it.
func (h *Handle) Queue(stream uintptr, c Call) error {
	status := C.um_blas_queue(&h.library.functions, h.c, C.uintptr_t(stream), C.struct_um_blas_call{
		routine: C.int(c.Routine), is_double: C.bool(c.Double),
		trans_a: C.bool(c.TransA), trans_b: C.bool(c.TransB), right: C.bool(c.Right), upper: C.bool(c.Upper), unit: C.bool(c.Unit),
		m: C.int64_t(c.M), n: C.int64_t(c.N), k: C.int64_t(c.K),
		alpha: C.double(c.Alpha), beta: C.double(c.Beta),
		a: C.uintptr_t(c.A.Address), lda: C.int64_t(c.A.Stride),
		b: C.uintptr_t(c.B.Address), ldb: C.int64_t(c.B.Stride),
		c: C.uintptr_t(c.C.Address), ldc: C.int64_t(c.C.Stride),
	})
	if status == 0 {
		return nil
	}
	return h.library.check(c.Name(), status)
}

// Close may wait for every kernel on the GPU.
func (h *Handle) Close() error {
	return h.library.check("cublasDestroy", C.um_blas_destroy(&h.library.functions, h.c))
}
