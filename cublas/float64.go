package cublas

import (
	"gonum.org/v1/gonum/blas"

	binding "github.com/unimem/unimem/internal/cublas"
)

// Dgemm computes C = alpha·op(A)·op(B) + beta·C, where op transposes its matrix or leaves it.
func (impl *BLAS) Dgemm(tA, tB blas.Transpose, m, n, k int, alpha float64, a []float64, lda int, b []float64, ldb int, beta float64, c []float64, ldc int) {
	if !gemm(impl, tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc) {
		impl.onHost.Dgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// Dsymm computes C = alpha·A·B + beta·C for a symmetric A, or with A on the right.
func (impl *BLAS) Dsymm(s blas.Side, ul blas.Uplo, m, n int, alpha float64, a []float64, lda int, b []float64, ldb int, beta float64, c []float64, ldc int) {
	if !symm(impl, s, ul, m, n, alpha, a, lda, b, ldb, beta, c, ldc) {
		impl.onHost.Dsymm(s, ul, m, n, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// Dsyrk computes one triangle of C = alpha·op(A)·op(A)ᵀ + beta·C.
func (impl *BLAS) Dsyrk(ul blas.Uplo, t blas.Transpose, n, k int, alpha float64, a []float64, lda int, beta float64, c []float64, ldc int) {
	if !rankUpdate(impl, binding.Syrk, ul, t, n, k, alpha, a, lda, nil, 0, beta, c, ldc) {
		impl.onHost.Dsyrk(ul, t, n, k, alpha, a, lda, beta, c, ldc)
	}
}

// Dsyr2k computes one triangle of C = alpha·op(A)·op(B)ᵀ + alpha·op(B)·op(A)ᵀ + beta·C.
func (impl *BLAS) Dsyr2k(ul blas.Uplo, t blas.Transpose, n, k int, alpha float64, a []float64, lda int, b []float64, ldb int, beta float64, c []float64, ldc int) {
	if !rankUpdate(impl, binding.Syr2k, ul, t, n, k, alpha, a, lda, b, ldb, beta, c, ldc) {
		impl.onHost.Dsyr2k(ul, t, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// Dtrmm computes B = alpha·op(A)·B for a triangular A, or with A on the right.
func (impl *BLAS) Dtrmm(s blas.Side, ul blas.Uplo, tA blas.Transpose, d blas.Diag, m, n int, alpha float64, a []float64, lda int, b []float64, ldb int) {
	if !triangular(impl, binding.Trmm, s, ul, tA, d, m, n, alpha, a, lda, b, ldb) {
		impl.onHost.Dtrmm(s, ul, tA, d, m, n, alpha, a, lda, b, ldb)
	}
}

// Dtrsm solves op(A)·X = alpha·B for a triangular A, or with A on the right, and stores X in B.
func (impl *BLAS) Dtrsm(s blas.Side, ul blas.Uplo, tA blas.Transpose, d blas.Diag, m, n int, alpha float64, a []float64, lda int, b []float64, ldb int) {
	if !triangular(impl, binding.Trsm, s, ul, tA, d, m, n, alpha, a, lda, b, ldb) {
		impl.onHost.Dtrsm(s, ul, tA, d, m, n, alpha, a, lda, b, ldb)
	}
}

// Dgemv computes y = alpha·op(A)·x + beta·y.
func (impl *BLAS) Dgemv(tA blas.Transpose, m, n int, alpha float64, a []float64, lda int, x []float64, incX int, beta float64, y []float64, incY int) {
	if !gemv(impl, tA, m, n, alpha, a, lda, x, incX, beta, y, incY) {
		impl.onHost.Dgemv(tA, m, n, alpha, a, lda, x, incX, beta, y, incY)
	}
}

// Dger computes A += alpha·x·yᵀ.
func (impl *BLAS) Dger(m, n int, alpha float64, x []float64, incX int, y []float64, incY int, a []float64, lda int) {
	if !ger(impl, m, n, alpha, x, incX, y, incY, a, lda) {
		impl.onHost.Dger(m, n, alpha, x, incX, y, incY, a, lda)
	}
}

// Daxpy computes y += alpha·x.
func (impl *BLAS) Daxpy(n int, alpha float64, x []float64, incX int, y []float64, incY int) {
	if !elementwise(impl, binding.Axpy, n, alpha, x, incX, y, incY) {
		impl.onHost.Daxpy(n, alpha, x, incX, y, incY)
	}
}

// Dcopy copies x to y.
func (impl *BLAS) Dcopy(n int, x []float64, incX int, y []float64, incY int) {
	if !elementwise(impl, binding.Copy, n, 1, x, incX, y, incY) {
		impl.onHost.Dcopy(n, x, incX, y, incY)
	}
}

// Dscal computes x *= alpha.
func (impl *BLAS) Dscal(n int, alpha float64, x []float64, incX int) {
	if !scal(impl, n, alpha, x, incX) {
		impl.onHost.Dscal(n, alpha, x, incX)
	}
}

// Ddot returns the dot product of x and y. On the GPU it waits for the stream.
func (impl *BLAS) Ddot(n int, x []float64, incX int, y []float64, incY int) float64 {
	if result, ok := dot(impl, n, x, incX, y, incY); ok {
		return result
	}
	return impl.onHost.Ddot(n, x, incX, y, incY)
}

// Dnrm2 returns the Euclidean norm of x. On the GPU it waits for the stream.
func (impl *BLAS) Dnrm2(n int, x []float64, incX int) float64 {
	if result, ok := nrm2(impl, n, x, incX); ok {
		return result
	}
	return impl.onHost.Dnrm2(n, x, incX)
}
