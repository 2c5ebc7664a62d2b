package cublas

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"
)

// mendedGonum is gonum's own code, but for the calls that gonum 0.17 gets wrong. Their results would otherwise depend
// on where they run. Each method has gonum check the arguments first, in a call with an alpha of 0.
type mendedGonum struct{ gonum.Implementation }

// With a beta of 0, gonum keeps the NaNs of a lower triangle if A is transposed.

func (g mendedGonum) Ssyrk(ul blas.Uplo, t blas.Transpose, n, k int, alpha float32, a []float32, lda int, beta float32, c []float32, ldc int) {
	if beta == 0 {
		g.Implementation.Ssyrk(ul, t, n, k, 0, a, lda, 0, c, ldc)
	}
	g.Implementation.Ssyrk(ul, t, n, k, alpha, a, lda, beta, c, ldc)
}

func (g mendedGonum) Dsyrk(ul blas.Uplo, t blas.Transpose, n, k int, alpha float64, a []float64, lda int, beta float64, c []float64, ldc int) {
	if beta == 0 {
		g.Implementation.Dsyrk(ul, t, n, k, 0, a, lda, 0, c, ldc)
	}
	g.Implementation.Dsyrk(ul, t, n, k, alpha, a, lda, beta, c, ldc)
}

// With a negative increment, gonum's ger for amd64 reads outside the vector.

func (g mendedGonum) Sger(m, n int, alpha float32, x []float32, incX int, y []float32, incY int, a []float32, lda int) {
	if (incX > 0 && incY > 0) || alpha == 0 || n == 0 {
		g.Implementation.Sger(m, n, alpha, x, incX, y, incY, a, lda)
		return
	}
	g.Implementation.Sger(m, n, 0, x, incX, y, incY, a, lda)
	first := max(0, (1-m)*incX)
	for row := range m {
		g.Saxpy(n, alpha*x[first+row*incX], y, incY, a[row*lda:], 1)
	}
}

func (g mendedGonum) Dger(m, n int, alpha float64, x []float64, incX int, y []float64, incY int, a []float64, lda int) {
	if (incX > 0 && incY > 0) || alpha == 0 || n == 0 {
		g.Implementation.Dger(m, n, alpha, x, incX, y, incY, a, lda)
		return
	}
	g.Implementation.Dger(m, n, 0, x, incX, y, incY, a, lda)
	first := max(0, (1-m)*incX)
	for row := range m {
		g.Daxpy(n, alpha*x[first+row*incX], y, incY, a[row*lda:], 1)
	}
}
