package cublas

import (
	"gonum.org/v1/gonum/blas"

	binding "github.com/unimem/unimem/internal/cublas"
)

// Sgemm computes C = alpha·op(A)·op(B) + beta·C, where op transposes its matrix or leaves it.
func (impl *BLAS) Sgemm(tA, tB blas.Transpose, m, n, k int, alpha float32, a []float32, lda int, b []float32, ldb int, beta float32, c []float32, ldc int) {
	if !gemm(impl, tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc) {
		impl.onHost.Sgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// Ssymm computes C = alpha·A·B + beta·C for a symmetric A, or with A on the right.
func (impl *BLAS) Ssymm(s blas.Side, ul blas.Uplo, m, n int, alpha float32, a []float32, lda int, b []float32, ldb int, beta float32, c []float32, ldc int) {
	if !symm(impl, s, ul, m, n, alpha, a, lda, b, ldb, beta, c, ldc) {
		impl.onHost.Ssymm(s, ul, m, n, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// Ssyrk computes one triangle of C = alpha·op(A)·op(A)ᵀ + beta·C.
func (impl *BLAS) Ssyrk(ul blas.Uplo, t blas.Transpose, n, k int, alpha float32, a []float32, lda int, beta float32, c []float32, ldc int) {
	if !rankUpdate(impl, binding.Syrk, ul, t, n, k, alpha, a, lda, nil, 0, beta, c, ldc) {
		impl.onHost.Ssyrk(ul, t, n, k, alpha, a, lda, beta, c, ldc)
	}
}

// Ssyr2k computes one triangle of C = alpha·op(A)·op(B)ᵀ + alpha·op(B)·op(A)ᵀ + beta·C.
func (impl *BLAS) Ssyr2k(ul blas.Uplo, t blas.Transpose, n, k int, alpha float32, a []float32, lda int, b []float32, ldb int, beta float32, c []float32, ldc int) {
	if !rankUpdate(impl, binding.Syr2k, ul, t, n, k, alpha, a, lda, b, ldb, beta, c, ldc) {
		impl.onHost.Ssyr2k(ul, t, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// Strmm computes B = alpha·op(A)·B for a triangular A, or with A on the right.
func (impl *BLAS) Strmm(s blas.Side, ul blas.Uplo, tA blas.Transpose, d blas.Diag, m, n int, alpha float32, a []float32, lda int, b []float32, ldb int) {
	if !triangular(impl, binding.Trmm, s, ul, tA, d, m, n, alpha, a, lda, b, ldb) {
		impl.onHost.Strmm(s, ul, tA, d, m, n, alpha, a, lda, b, ldb)
	}
}

// Strsm solves op(A)·X = alpha·B for a triangular A, or with A on the right, and stores X in B.
func (impl *BLAS) Strsm(s blas.Side, ul blas.Uplo, tA blas.Transpose, d blas.Diag, m, n int, alpha float32, a []float32, lda int, b []float32, ldb int) {
	if !triangular(impl, binding.Trsm, s, ul, tA, d, m, n, alpha, a, lda, b, ldb) {
		impl.onHost.Strsm(s, ul, tA, d, m, n, alpha, a, lda, b, ldb)
	}
}

// Sgemv computes y = alpha·op(A)·x + beta·y.
func (impl *BLAS) Sgemv(tA blas.Transpose, m, n int, alpha float32, a []float32, lda int, x []float32, incX int, beta float32, y []float32, incY int) {
	if !gemv(impl, tA, m, n, alpha, a, lda, x, incX, beta, y, incY) {
		impl.onHost.Sgemv(tA, m, n, alpha, a, lda, x, incX, beta, y, incY)
	}
}

// Sger computes A += alpha·x·yᵀ.
func (impl *BLAS) Sger(m, n int, alpha float32, x []float32, incX int, y []float32, incY int, a []float32, lda int) {
	if !ger(impl, m, n, alpha, x, incX, y, incY, a, lda) {
		impl.onHost.Sger(m, n, alpha, x, incX, y, incY, a, lda)
	}
}

// Saxpy computes y += alpha·x.
func (impl *BLAS) Saxpy(n int, alpha float32, x []float32, incX int, y []float32, incY int) {
	if !elementwise(impl, binding.Axpy, n, alpha, x, incX, y, incY) {
		impl.onHost.Saxpy(n, alpha, x, incX, y, incY)
	}
}

// Scopy copies x to y.
func (impl *BLAS) Scopy(n int, x []float32, incX int, y []float32, incY int) {
	if !elementwise(impl, binding.Copy, n, 1, x, incX, y, incY) {
		impl.onHost.Scopy(n, x, incX, y, incY)
	}
}

// Sscal computes x *= alpha.
func (impl *BLAS) Sscal(n int, alpha float32, x []float32, incX int) {
	if !scal(impl, n, alpha, x, incX) {
		impl.onHost.Sscal(n, alpha, x, incX)
	}
}

// Sdot returns the dot product of x and y. On the GPU it waits for the stream.
func (impl *BLAS) Sdot(n int, x []float32, incX int, y []float32, incY int) float32 {
	if result, ok := dot(impl, n, x, incX, y, incY); ok {
		return result
	}
	return impl.onHost.Sdot(n, x, incX, y, incY)
}

// Snrm2 returns the Euclidean norm of x. On the GPU it waits for the stream.
func (impl *BLAS) Snrm2(n int, x []float32, incX int) float32 {
	if result, ok := nrm2(impl, n, x, incX); ok {
		return result
	}
	return impl.onHost.Snrm2(n, x, incX)
}
