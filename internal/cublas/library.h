// A loaded cuBLAS, and the calls that Go makes to it.
#ifndef UNIMEM_CUBLAS_LIBRARY_H
#define UNIMEM_CUBLAS_LIBRARY_H

#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "api.h"

#define UM_BLAS_FIELD(result, name, params) result(*name) params;
struct um_blas {
    UM_CUBLAS_FUNCTIONS(UM_BLAS_FIELD)
};

// The loader's complaint belongs to the thread, so it is copied before Go can move to another.
static inline bool um_blas_load(struct um_blas *b, const char *path, char *problem, size_t size) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
#define UM_BLAS_BIND(result, name, params) &&(b->name = dlsym(library, #name))
    if (library UM_CUBLAS_FUNCTIONS(UM_BLAS_BIND)) return true;
    snprintf(problem, size, "%s", dlerror());
    if (library) dlclose(library);
    return false;
}

static inline const char *um_blas_describe(const struct um_blas *b, blas_status status) {
    return b->cublasGetStatusString(status);
}
static inline blas_status um_blas_create(const struct um_blas *b, blas_handle *h) { return b->cublasCreate_v2(h); }
static inline blas_status um_blas_destroy(const struct um_blas *b, blas_handle h) { return b->cublasDestroy_v2(h); }
static inline blas_status um_blas_set_math(const struct um_blas *b, blas_handle h, unsigned mode) {
    return b->cublasSetMathMode(h, mode);
}

// The order is that of the Routine constants in cublas.go.
enum um_blas_routine {
    UM_GEMM,
    UM_SYMM,
    UM_SYRK,
    UM_SYR2K,
    UM_TRMM,
    UM_TRSM,
    UM_GEMV,
    UM_GER,
    UM_AXPY,
    UM_COPY,
    UM_SCAL,
    UM_DOT,
    UM_NRM2
};

// This is the Call of cublas.go.
struct um_blas_call {
    int routine;
    bool is_double, trans_a, trans_b, right, upper, unit;
    int64_t m, n, k;
    double alpha, beta;
    uintptr_t a, b, c;
    int64_t lda, ldb, ldc;
};

// cuBLAS reads alpha and beta before it returns, so they may lie on the stack.
#define UM_BLAS_DISPATCH(P, T)                                                                                         \
    static inline blas_status um_blas_call_##P(const struct um_blas *f, blas_handle h, struct um_blas_call x) {        \
        const T alpha = (T)x.alpha, beta = (T)x.beta, *a = (const T *)x.a, *b = (const T *)x.b;                        \
        T *c = (T *)x.c;                                                                                               \
        switch (x.routine) {                                                                                           \
        case UM_GEMM:                                                                                                  \
            return f->cublas##P##gemm_v2_64(h, x.trans_a, x.trans_b, x.m, x.n, x.k, &alpha, a, x.lda, b, x.ldb, &beta, \
                                            c, x.ldc);                                                                 \
        case UM_SYMM:                                                                                                  \
            return f->cublas##P##symm_v2_64(h, x.right, x.upper, x.m, x.n, &alpha, a, x.lda, b, x.ldb, &beta, c,       \
                                            x.ldc);                                                                    \
        case UM_SYRK:                                                                                                  \
            return f->cublas##P##syrk_v2_64(h, x.upper, x.trans_a, x.n, x.k, &alpha, a, x.lda, &beta, c, x.ldc);       \
        case UM_SYR2K:                                                                                                 \
            return f->cublas##P##syr2k_v2_64(h, x.upper, x.trans_a, x.n, x.k, &alpha, a, x.lda, b, x.ldb, &beta, c,    \
                                             x.ldc);                                                                   \
        case UM_TRMM:                                                                                                  \
            return f->cublas##P##trmm_v2_64(h, x.right, x.upper, x.trans_a, x.unit, x.m, x.n, &alpha, a, x.lda, c,     \
                                            x.ldc, c, x.ldc);                                                          \
        case UM_TRSM:                                                                                                  \
            return f->cublas##P##trsm_v2_64(h, x.right, x.upper, x.trans_a, x.unit, x.m, x.n, &alpha, a, x.lda, c,     \
                                            x.ldc);                                                                    \
        case UM_GEMV:                                                                                                  \
            return f->cublas##P##gemv_v2_64(h, x.trans_a, x.m, x.n, &alpha, a, x.lda, b, x.ldb, &beta, c, x.ldc);      \
        case UM_GER: return f->cublas##P##ger_v2_64(h, x.m, x.n, &alpha, a, x.lda, b, x.ldb, c, x.ldc);                \
        case UM_AXPY: return f->cublas##P##axpy_v2_64(h, x.n, &alpha, a, x.lda, c, x.ldc);                             \
        case UM_COPY: return f->cublas##P##copy_v2_64(h, x.n, a, x.lda, c, x.ldc);                                     \
        case UM_SCAL: return f->cublas##P##scal_v2_64(h, x.n, &alpha, c, x.ldc);                                       \
        case UM_DOT: return f->cublas##P##dot_v2_64(h, x.n, a, x.lda, b, x.ldb, c);                                    \
        case UM_NRM2: return f->cublas##P##nrm2_v2_64(h, x.n, a, x.lda, c);                                            \
        }                                                                                                              \
        return UM_CUBLAS_STATUS_INVALID_VALUE;                                                                         \
    }
UM_BLAS_DISPATCH(S, float)
UM_BLAS_DISPATCH(D, double)

// A result goes to the device's memory, since cuBLAS would wait for the stream to store it in the host's.
static inline blas_status um_blas_queue(const struct um_blas *f, blas_handle h, uintptr_t stream,
                                        struct um_blas_call x) {
    blas_status status = f->cublasSetStream_v2(h, (blas_stream)stream);
    if (!status) status = f->cublasSetPointerMode_v2(h, x.routine == UM_DOT || x.routine == UM_NRM2);
    if (status) return status;
    return x.is_double ? um_blas_call_D(f, h, x) : um_blas_call_S(f, h, x);
}

#endif
