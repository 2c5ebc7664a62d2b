package cublas

import (
	"gonum.org/v1/gonum/blas"

	binding "github.com/unimem/unimem/internal/cublas"
)

// Each function here restates one of gonum's routines as a job, and reports whether the GPU has taken it.
//
// gonum's matrices are row-major and cuBLAS's are column-major, so cuBLAS sees the transpose of each. A job therefore
// computes the transposed equation, in which rows and columns, left and right, and upper and lower change places.
//
// A call with a bad argument is never taken, so its panic is gonum's own. Nor is one with a size or an alpha of 0,
// which has nothing to multiply, and for which the two libraries treat NaNs differently.

func isTranspose(t blas.Transpose) bool {
	return t == blas.NoTrans || t == blas.Trans || t == blas.ConjTrans
}
func isUplo(ul blas.Uplo) bool { return ul == blas.Upper || ul == blas.Lower }
func isSide(s blas.Side) bool  { return s == blas.Left || s == blas.Right }
func isDiag(d blas.Diag) bool  { return d == blas.Unit || d == blas.NonUnit }

// orderOn returns the size of the square matrix that multiplies an m×n one from a side.
func orderOn(s blas.Side, m, n int) int {
	if s == blas.Left {
		return m
	}
	return n
}

// gemm computes Cᵀ = alpha·op(B)ᵀ·op(A)ᵀ + beta·Cᵀ.
func gemm[T float](impl *BLAS, tA, tB blas.Transpose, m, n, k int, alpha T, a []T, lda int, b []T, ldb int, beta T, c []T, ldc int) bool {
	transA, transB := tA != blas.NoTrans, tB != blas.NoTrans
	j := job[T]{
		call: binding.Call{Routine: binding.Gemm, TransA: transB, TransB: transA, M: n, N: m, K: k, Alpha: float64(alpha), Beta: float64(beta)},
		a:    matrixIf(transB, b, k, n, ldb), b: matrixIf(transA, a, m, k, lda), c: matrix(c, m, n, ldc),
		work: float64(m) * float64(n) * float64(k), setsC: beta == 0,
	}
	if isTranspose(tA) && isTranspose(tB) && alpha != 0 && j.run(impl) {
		return true
	}
	// Only for gemm does gonum start goroutines, on which a touch of data that is gone would end the program.
	j.mustBeReadable(impl)
	return false
}

func symm[T float](impl *BLAS, s blas.Side, ul blas.Uplo, m, n int, alpha T, a []T, lda int, b []T, ldb int, beta T, c []T, ldc int) bool {
	k := orderOn(s, m, n)
	j := job[T]{
		call: binding.Call{Routine: binding.Symm, Right: s == blas.Left, Upper: ul == blas.Lower, M: n, N: m, Alpha: float64(alpha), Beta: float64(beta)},
		a:    matrix(a, k, k, lda), b: matrix(b, m, n, ldb), c: matrix(c, m, n, ldc),
		work: float64(m) * float64(n) * float64(k), setsC: beta == 0,
	}
	return isSide(s) && isUplo(ul) && alpha != 0 && j.run(impl)
}

// rankUpdate is Syrk, which ignores b, or Syr2k. They write only one triangle of c, so the rest of it must be kept.
func rankUpdate[T float](impl *BLAS, r binding.Routine, ul blas.Uplo, t blas.Transpose, n, k int, alpha T, a []T, lda int, b []T, ldb int, beta T, c []T, ldc int) bool {
	trans := t != blas.NoTrans
	j := job[T]{
		call: binding.Call{Routine: r, Upper: ul == blas.Lower, TransA: !trans, N: n, K: k, Alpha: float64(alpha), Beta: float64(beta)},
		a:    matrixIf(trans, a, n, k, lda), c: matrix(c, n, n, ldc),
		work: float64(n) * float64(n) * float64(k),
	}
	if r == binding.Syr2k {
		j.b = matrixIf(trans, b, n, k, ldb)
	}
	return isUplo(ul) && isTranspose(t) && alpha != 0 && j.run(impl)
}

// triangular is Trmm or Trsm.
func triangular[T float](impl *BLAS, r binding.Routine, s blas.Side, ul blas.Uplo, tA blas.Transpose, d blas.Diag, m, n int, alpha T, a []T, lda int, b []T, ldb int) bool {
	k := orderOn(s, m, n)
	j := job[T]{
		call: binding.Call{
			Routine: r, Right: s == blas.Left, Upper: ul == blas.Lower, TransA: tA != blas.NoTrans, Unit: d == blas.Unit,
			M: n, N: m, Alpha: float64(alpha),
		},
		a: matrix(a, k, k, lda), c: matrix(b, m, n, ldb),
		work: float64(m) * float64(n) * float64(k),
	}
	return isSide(s) && isUplo(ul) && isTranspose(tA) && isDiag(d) && alpha != 0 && j.run(impl)
}

func gemv[T float](impl *BLAS, tA blas.Transpose, m, n int, alpha T, a []T, lda int, x []T, incX int, beta T, y []T, incY int) bool {
	lenX, lenY := n, m
	if tA != blas.NoTrans {
		lenX, lenY = m, n
	}
	j := job[T]{
		call: binding.Call{Routine: binding.Gemv, TransA: tA == blas.NoTrans, M: n, N: m, Alpha: float64(alpha), Beta: float64(beta)},
		a:    matrix(a, m, n, lda), b: vector(x, lenX, incX), c: vector(y, lenY, incY),
		work: float64(m) * float64(n), setsC: beta == 0,
	}
	return isTranspose(tA) && alpha != 0 && j.run(impl)
}

// ger computes Aᵀ += alpha·y·xᵀ.
func ger[T float](impl *BLAS, m, n int, alpha T, x []T, incX int, y []T, incY int, a []T, lda int) bool {
	j := job[T]{
		call: binding.Call{Routine: binding.Ger, M: n, N: m, Alpha: float64(alpha)},
		a:    vector(y, n, incY), b: vector(x, m, incX), c: matrix(a, m, n, lda),
		work: float64(m) * float64(n),
	}
	return alpha != 0 && j.run(impl)
}

// elementwise is Axpy, or Copy with an alpha of 1. If the vectors overlap, the result depends on gonum's order.
func elementwise[T float](impl *BLAS, r binding.Routine, n int, alpha T, x []T, incX int, y []T, incY int) bool {
	j := job[T]{
		call: binding.Call{Routine: r, N: n, Alpha: float64(alpha)},
		a:    vector(x, n, incX), c: vector(y, n, incY),
		work: float64(n), setsC: r == binding.Copy,
	}
	return alpha != 0 && !j.c.overlaps(j.a) && j.run(impl)
}

func scal[T float](impl *BLAS, n int, alpha T, x []T, incX int) bool {
	j := job[T]{call: binding.Call{Routine: binding.Scal, N: n, Alpha: float64(alpha)}, c: vector(x, n, incX), work: float64(n)}
	return incX > 0 && alpha != 0 && j.run(impl)
}

func dot[T float](impl *BLAS, n int, x []T, incX int, y []T, incY int) (T, bool) {
	j := job[T]{call: binding.Call{Routine: binding.Dot, N: n}, a: vector(x, n, incX), b: vector(y, n, incY), work: float64(n)}
	return j.result(impl)
}

func nrm2[T float](impl *BLAS, n int, x []T, incX int) (T, bool) {
	if incX < 0 {
		return 0, false
	}
	j := job[T]{call: binding.Call{Routine: binding.Nrm2, N: n}, a: vector(x, n, incX), work: float64(n)}
	return j.result(impl)
}
