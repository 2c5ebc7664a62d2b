//go:build linux && amd64 && cgo

package cublas

import (
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/testblas"
)

func TestGonumsOwnChecks(t *testing.T) {
	forced(t, func(t *testing.T, r *rig) {
		impl := inShared{r}
		for name, check := range map[string]func(*testing.T){
			"Dgemm":  func(t *testing.T) { testblas.TestDgemm(t, impl) },
			"Dsymm":  func(t *testing.T) { testblas.DsymmTest(t, impl) },
			"Dsyrk":  func(t *testing.T) { testblas.DsyrkTest(t, impl) },
			"Dsyr2k": func(t *testing.T) { testblas.Dsyr2kTest(t, impl) },
			"Dtrmm":  func(t *testing.T) { testblas.DtrmmTest(t, impl) },
			"Dtrsm":  func(t *testing.T) { testblas.DtrsmTest(t, impl) },
			"Dgemv":  func(t *testing.T) { testblas.DgemvTest(t, impl) },
			"Dger":   func(t *testing.T) { testblas.DgerTest(t, impl) },
			"Daxpy":  func(t *testing.T) { testblas.DaxpyTest(t, impl) },
			"Dcopy":  func(t *testing.T) { testblas.DcopyTest(t, impl) },
			"Dscal":  func(t *testing.T) { testblas.DscalTest(t, impl) },
			"Ddot":   func(t *testing.T) { testblas.DdotTest(t, impl) },
			"Dnrm2":  func(t *testing.T) { testblas.Dnrm2Test(t, impl) },
		} {
			before := r.counter.calls
			t.Run(name, check)
			if r.counter.calls == before {
				t.Errorf("%s never reached cuBLAS", name)
			}
		}
	})
}

// inShared takes the Go slices of package testblas, and calls the BLAS with copies in shared memory.
type inShared struct{ r *rig }

func (impl inShared) Dgemm(tA, tB blas.Transpose, m, n, k int, alpha float64, a []float64, lda int, b []float64, ldb int, beta float64, c []float64, ldc int) {
	impl.r.call("Dgemm", tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
}

func (impl inShared) Dsymm(s blas.Side, ul blas.Uplo, m, n int, alpha float64, a []float64, lda int, b []float64, ldb int, beta float64, c []float64, ldc int) {
	impl.r.call("Dsymm", s, ul, m, n, alpha, a, lda, b, ldb, beta, c, ldc)
}

func (impl inShared) Dsyrk(ul blas.Uplo, t blas.Transpose, n, k int, alpha float64, a []float64, lda int, beta float64, c []float64, ldc int) {
	impl.r.call("Dsyrk", ul, t, n, k, alpha, a, lda, beta, c, ldc)
}

func (impl inShared) Dsyr2k(ul blas.Uplo, t blas.Transpose, n, k int, alpha float64, a []float64, lda int, b []float64, ldb int, beta float64, c []float64, ldc int) {
	impl.r.call("Dsyr2k", ul, t, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
}

func (impl inShared) Dtrmm(s blas.Side, ul blas.Uplo, tA blas.Transpose, d blas.Diag, m, n int, alpha float64, a []float64, lda int, b []float64, ldb int) {
	impl.r.call("Dtrmm", s, ul, tA, d, m, n, alpha, a, lda, b, ldb)
}

func (impl inShared) Dtrsm(s blas.Side, ul blas.Uplo, tA blas.Transpose, d blas.Diag, m, n int, alpha float64, a []float64, lda int, b []float64, ldb int) {
	impl.r.call("Dtrsm", s, ul, tA, d, m, n, alpha, a, lda, b, ldb)
}

func (impl inShared) Dgemv(tA blas.Transpose, m, n int, alpha float64, a []float64, lda int, x []float64, incX int, beta float64, y []float64, incY int) {
	impl.r.call("Dgemv", tA, m, n, alpha, a, lda, x, incX, beta, y, incY)
}

func (impl inShared) Dger(m, n int, alpha float64, x []float64, incX int, y []float64, incY int, a []float64, lda int) {
	impl.r.call("Dger", m, n, alpha, x, incX, y, incY, a, lda)
}

func (impl inShared) Daxpy(n int, alpha float64, x []float64, incX int, y []float64, incY int) {
	impl.r.call("Daxpy", n, alpha, x, incX, y, incY)
}

func (impl inShared) Dcopy(n int, x []float64, incX int, y []float64, incY int) {
	impl.r.call("Dcopy", n, x, incX, y, incY)
}

func (impl inShared) Dscal(n int, alpha float64, x []float64, incX int) {
	impl.r.call("Dscal", n, alpha, x, incX)
}

func (impl inShared) Ddot(n int, x []float64, incX int, y []float64, incY int) float64 {
	return impl.r.call("Ddot", n, x, incX, y, incY)
}

func (impl inShared) Dnrm2(n int, x []float64, incX int) float64 {
	return impl.r.call("Dnrm2", n, x, incX)
}
