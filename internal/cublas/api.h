// The part of cuBLAS 12 and 13 that is used here, so that building needs no toolkit.
// api_test.go checks it against cublas_api.h.
#ifndef UNIMEM_CUBLAS_API_H
#define UNIMEM_CUBLAS_API_H

#include <stdint.h>

typedef unsigned blas_status;
typedef struct cublasContext *blas_handle;
typedef struct CUstream_st *blas_stream;

// Each of these is 0 or 1, so a bool can stand for it. The enumerators below say what 1 means.
typedef unsigned blas_op, blas_side, blas_fill, blas_diag, blas_pointer_mode;

enum {
    UM_CUBLAS_STATUS_NOT_INITIALIZED = 1,
    UM_CUBLAS_STATUS_ALLOC_FAILED = 3,
    UM_CUBLAS_STATUS_INVALID_VALUE = 7,
    UM_CUBLAS_STATUS_ARCH_MISMATCH = 8,
    UM_CUBLAS_DEFAULT_MATH = 0,
    UM_CUBLAS_OP_T = 1,
    UM_CUBLAS_SIDE_RIGHT = 1,
    UM_CUBLAS_FILL_MODE_UPPER = 1,
    UM_CUBLAS_DIAG_UNIT = 1,
    UM_CUBLAS_POINTER_MODE_DEVICE = 1
};

// The routines for elements of type T, whose names have the letter P. These forms take sizes of 64 bits.
#define UM_CUBLAS_ROUTINES(X, P, T)                                                                                 \
    X(blas_status, cublas##P##gemm_v2_64,                                                                           \
      (blas_handle, blas_op, blas_op, int64_t, int64_t, int64_t, const T *, const T *, int64_t, const T *, int64_t, \
       const T *, T *, int64_t))                                                                                    \
    X(blas_status, cublas##P##symm_v2_64,                                                                           \
      (blas_handle, blas_side, blas_fill, int64_t, int64_t, const T *, const T *, int64_t, const T *, int64_t,      \
       const T *, T *, int64_t))                                                                                    \
    X(blas_status, cublas##P##syrk_v2_64,                                                                           \
      (blas_handle, blas_fill, blas_op, int64_t, int64_t, const T *, const T *, int64_t, const T *, T *, int64_t))  \
    X(blas_status, cublas##P##syr2k_v2_64,                                                                          \
      (blas_handle, blas_fill, blas_op, int64_t, int64_t, const T *, const T *, int64_t, const T *, int64_t,        \
       const T *, T *, int64_t))                                                                                    \
    X(blas_status, cublas##P##trmm_v2_64,                                                                           \
      (blas_handle, blas_side, blas_fill, blas_op, blas_diag, int64_t, int64_t, const T *, const T *, int64_t,      \
       const T *, int64_t, T *, int64_t))                                                                           \
    X(blas_status, cublas##P##trsm_v2_64,                                                                           \
      (blas_handle, blas_side, blas_fill, blas_op, blas_diag, int64_t, int64_t, const T *, const T *, int64_t, T *, \
       int64_t))                                                                                                    \
    X(blas_status, cublas##P##gemv_v2_64,                                                                           \
      (blas_handle, blas_op, int64_t, int64_t, const T *, const T *, int64_t, const T *, int64_t, const T *, T *,   \
       int64_t))                                                                                                    \
    X(blas_status, cublas##P##ger_v2_64,                                                                            \
      (blas_handle, int64_t, int64_t, const T *, const T *, int64_t, const T *, int64_t, T *, int64_t))             \
    X(blas_status, cublas##P##axpy_v2_64, (blas_handle, int64_t, const T *, const T *, int64_t, T *, int64_t))      \
    X(blas_status, cublas##P##copy_v2_64, (blas_handle, int64_t, const T *, int64_t, T *, int64_t))                 \
    X(blas_status, cublas##P##scal_v2_64, (blas_handle, int64_t, const T *, T *, int64_t))                          \
    X(blas_status, cublas##P##dot_v2_64, (blas_handle, int64_t, const T *, int64_t, const T *, int64_t, T *))       \
    X(blas_status, cublas##P##nrm2_v2_64, (blas_handle, int64_t, const T *, int64_t, T *))

#define UM_CUBLAS_FUNCTIONS(X)                                                \
    X(const char *, cublasGetStatusString, (blas_status))                     \
    X(blas_status, cublasCreate_v2, (blas_handle *))                          \
    X(blas_status, cublasDestroy_v2, (blas_handle))                           \
    X(blas_status, cublasSetMathMode, (blas_handle, unsigned))                \
    X(blas_status, cublasSetPointerMode_v2, (blas_handle, blas_pointer_mode)) \
    X(blas_status, cublasSetStream_v2, (blas_handle, blas_stream))            \
    UM_CUBLAS_ROUTINES(X, S, float)                                           \
    UM_CUBLAS_ROUTINES(X, D, double)

#endif
