// cuBLAS's interface on the host. It follows the definitions of column-major BLAS element by element, checks the
// sizes, and reads nothing that cuBLAS may not read. It shares no code with the binding, whose mistakes it must show.
// A FAIL_ macro makes those calls fail.
// It includes no header, since the tests compile it many times.

enum Status : unsigned { success = 0, not_initialized = 1, alloc_failed = 3, invalid_value = 7, execution_failed = 13 };
enum Op : unsigned { op_n, op_t };
enum Side : unsigned { left, right };
enum Fill : unsigned { lower, upper };
enum Diag : unsigned { non_unit, unit };
enum PointerMode : unsigned { on_host, on_device };

struct Handle {
    bool has_stream;
    PointerMode mode;
    int users;
};

namespace {

// run calls work if the sizes are valid, and the handle is set up for the routine and not in use.
template <class Work> Status run(Handle *h, PointerMode mode, bool valid, Work work) {
#ifdef FAIL_ALLOCATION
    return alloc_failed;
#endif
#ifdef FAIL_ROUTINES
    return execution_failed;
#endif
    if (!valid) return invalid_value;
    // Without a stream, the real one would use the default stream, where the work is not ordered.
    bool ready = __atomic_fetch_add(&h->users, 1, __ATOMIC_SEQ_CST) == 0 && h->has_stream && h->mode == mode;
    if (ready) work();
    __atomic_fetch_sub(&h->users, 1, __ATOMIC_SEQ_CST);
    return ready ? success : execution_failed;
}

bool fits(long rows, long columns, long ld) { return rows >= 0 && columns >= 0 && ld >= rows && ld >= 1; }
bool fits(Op op, long rows, long columns, long ld) {
    return op == op_n ? fits(rows, columns, ld) : fits(columns, rows, ld);
}
bool in(Fill fill, long i, long j) { return fill == upper ? i <= j : i >= j; }

// These return a function from indices to the element.

template <class T> auto vector(T *x, long n, long inc) {
    return [=](long i) -> T & { return x[inc < 0 ? (i - n + 1) * inc : i * inc]; };
}

template <class T> auto general(T *a, long ld, Op op = op_n) {
    return [=](long i, long j) -> T & { return op == op_n ? a[i + j * ld] : a[j + i * ld]; };
}

template <class T> auto symmetric(const T *a, long ld, Fill fill) {
    return [=](long i, long j) { return in(fill, i, j) ? a[i + j * ld] : a[j + i * ld]; };
}

template <class T> auto triangular(const T *a, long ld, Fill fill, Op op, Diag diag) {
    return [=](long i, long j) -> T {
        long row = op == op_n ? i : j, column = op == op_n ? j : i;
        if (row == column && diag == unit) return 1;
        return in(fill, row, column) ? a[row + column * ld] : 0;
    };
}

template <class Term> double sum(long n, Term term) {
    double total = 0;
    for (long l = 0; l < n; l++) total += term(l);
    return total;
}

template <class Visit> void each(long m, long n, Visit visit) {
    for (long j = 0; j < n; j++)
        for (long i = 0; i < m; i++) visit(i, j);
}

template <class T> void update(T &c, T alpha, double product, T beta) { c = alpha * product + (beta ? beta * c : 0); }

template <class T>
Status gemm(Handle *h, Op ta, Op tb, long m, long n, long k, const T *alpha, const T *a, long lda, const T *b, long ldb,
            const T *beta, T *c, long ldc) {
    return run(h, on_host, fits(ta, m, k, lda) && fits(tb, k, n, ldb) && fits(m, n, ldc), [&] {
        auto A = general(a, lda, ta), B = general(b, ldb, tb);
        each(m, n, [&](long i, long j) {
            update(c[i + j * ldc], *alpha, sum(k, [&](long l) { return A(i, l) * B(l, j); }), *beta);
        });
    });
}

template <class T>
Status symm(Handle *h, Side side, Fill fill, long m, long n, const T *alpha, const T *a, long lda, const T *b, long ldb,
            const T *beta, T *c, long ldc) {
    long k = side == left ? m : n;
    return run(h, on_host, fits(k, k, lda) && fits(m, n, ldb) && fits(m, n, ldc), [&] {
        auto A = symmetric(a, lda, fill);
        auto B = general(b, ldb);
        each(m, n, [&](long i, long j) {
            update(c[i + j * ldc], *alpha,
                   sum(k, [&](long l) { return side == left ? A(i, l) * B(l, j) : B(i, l) * A(l, j); }), *beta);
        });
    });
}

template <class T>
Status syr2k(Handle *h, Fill fill, Op op, long n, long k, const T *alpha, const T *a, long lda, const T *b, long ldb,
             const T *beta, T *c, long ldc) {
    return run(h, on_host, fits(op, n, k, lda) && fits(op, n, k, ldb) && fits(n, n, ldc), [&] {
        auto A = general(a, lda, op), B = general(b, ldb, op);
        each(n, n, [&](long i, long j) {
            if (in(fill, i, j))
                update(c[i + j * ldc], *alpha, sum(k, [&](long l) { return A(i, l) * B(j, l) + B(i, l) * A(j, l); }),
                       *beta);
        });
    });
}

template <class T>
Status syrk(Handle *h, Fill fill, Op op, long n, long k, const T *alpha, const T *a, long lda, const T *beta, T *c,
            long ldc) {
    T half = *alpha / 2;
    return syr2k(h, fill, op, n, k, &half, a, lda, a, lda, beta, c, ldc);
}

template <class T>
Status trmm(Handle *h, Side side, Fill fill, Op op, Diag diag, long m, long n, const T *alpha, const T *a, long lda,
            const T *b, long ldb, T *c, long ldc) {
    long k = side == left ? m : n;
    return run(h, on_host, fits(k, k, lda) && fits(m, n, ldb) && fits(m, n, ldc), [&] {
        auto A = triangular(a, lda, fill, op, diag);
        auto B = general(b, ldb);
        T *product = new T[m * n]; // c may be b
        each(m, n, [&](long i, long j) {
            product[i + j * m] = sum(k, [&](long l) { return side == left ? A(i, l) * B(l, j) : B(i, l) * A(l, j); });
        });
        each(m, n, [&](long i, long j) { c[i + j * ldc] = *alpha * product[i + j * m]; });
        delete[] product;
    });
}

template <class T>
Status trsm(Handle *h, Side side, Fill fill, Op op, Diag diag, long m, long n, const T *alpha, const T *a, long lda,
            T *b, long ldb) {
    long k = side == left ? m : n;
    return run(h, on_host, fits(k, k, lda) && fits(m, n, ldb), [&] {
        // X·A = B is solved as Aᵀ·Xᵀ = Bᵀ.
        Op applied = (op == op_n) == (side == left) ? op_n : op_t;
        auto A = triangular(a, lda, fill, applied, diag);
        auto X = general(b, ldb, side == left ? op_n : op_t);
        bool forwards = (fill == lower) == (applied == op_n);
        auto row = [&](long step) { return forwards ? step : k - 1 - step; };
        each(k, side == left ? n : m, [&](long step, long j) {
            long i = row(step);
            X(i, j) = (*alpha * X(i, j) - sum(step, [&](long l) { return A(i, row(l)) * X(row(l), j); })) / A(i, i);
        });
    });
}

template <class T>
Status gemv(Handle *h, Op op, long m, long n, const T *alpha, const T *a, long lda, const T *x, long incx,
            const T *beta, T *y, long incy) {
    return run(h, on_host, fits(m, n, lda) && incx && incy, [&] {
        long rows = op == op_n ? m : n, columns = op == op_n ? n : m;
        auto A = general(a, lda, op);
        auto X = vector(x, columns, incx);
        for (long i = 0; i < rows; i++)
            update(vector(y, rows, incy)(i), *alpha, sum(columns, [&](long l) { return A(i, l) * X(l); }), *beta);
    });
}

template <class T>
Status ger(Handle *h, long m, long n, const T *alpha, const T *x, long incx, const T *y, long incy, T *a, long lda) {
    return run(h, on_host, fits(m, n, lda) && incx && incy, [&] {
        each(m, n, [&](long i, long j) { a[i + j * lda] += *alpha * vector(x, m, incx)(i) * vector(y, n, incy)(j); });
    });
}

// A GPU takes the elements in no order, so the next two go backwards, unlike gonum.

template <class T> Status axpy(Handle *h, long n, const T *alpha, const T *x, long incx, T *y, long incy) {
    return run(h, on_host, true, [&] {
        for (long i = n - 1; i >= 0; i--) vector(y, n, incy)(i) += *alpha * vector(x, n, incx)(i);
    });
}

template <class T> Status copy(Handle *h, long n, const T *x, long incx, T *y, long incy) {
    return run(h, on_host, true, [&] {
        for (long i = n - 1; i >= 0; i--) vector(y, n, incy)(i) = vector(x, n, incx)(i);
    });
}

template <class T> Status scal(Handle *h, long n, const T *alpha, T *x, long incx) {
    return run(h, on_host, incx > 0, [&] {
        for (long i = 0; i < n; i++) x[i * incx] *= *alpha;
    });
}

template <class T> Status dot(Handle *h, long n, const T *x, long incx, const T *y, long incy, T *result) {
    return run(h, on_device, true,
               [&] { *result = sum(n, [&](long i) { return vector(x, n, incx)(i) * vector(y, n, incy)(i); }); });
}

template <class T> Status nrm2(Handle *h, long n, const T *x, long incx, T *result) {
    return run(h, on_device, incx > 0, [&] {
        long double squares = 0; // its range holds the square of any double
        for (long i = 0; i < n; i++) squares += (long double)x[i * incx] * x[i * incx];
        *result = __builtin_sqrtl(squares);
    });
}

} // namespace

// Each exported routine is an indirect function, which the loader resolves to the template's instance.
using Function = void (*)();
#define EXPORT_AS(symbol, instance)                            \
    Function resolve_##symbol() { return (Function)instance; } \
    void symbol() __attribute__((ifunc("resolve_" #symbol)));
#define EXPORT(name) EXPORT_AS(cublasS##name##_v2_64, name<float>) EXPORT_AS(cublasD##name##_v2_64, name<double>)

extern "C" {

EXPORT(gemm)
EXPORT(symm)
EXPORT(syrk)
EXPORT(syr2k)
EXPORT(trmm)
EXPORT(trsm)
EXPORT(gemv)
EXPORT(ger)
EXPORT(axpy)
EXPORT(copy)
EXPORT(scal)
EXPORT(dot)
EXPORT(nrm2)

const char *cublasGetStatusString(Status) { return "the stand-in refuses"; }

Status cublasCreate_v2(Handle **handle) {
#ifdef FAIL_CREATE
    return not_initialized;
#endif
    *handle = new Handle{};
    return success;
}

Status cublasDestroy_v2(Handle *handle) {
    delete handle;
#ifdef FAIL_DESTROY
    return execution_failed;
#endif
    return success;
}

// Any other mode may round the factors, as TF32 does.
Status cublasSetMathMode(Handle *, unsigned mode) { return mode == 0 ? success : invalid_value; }

Status cublasSetPointerMode_v2(Handle *handle, PointerMode mode) {
    handle->mode = mode;
    return success;
}

Status cublasSetStream_v2(Handle *handle, void *) {
    handle->has_stream = true;
    return success;
}
}
