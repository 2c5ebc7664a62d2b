// Package cublas finds NVIDIA's cuBLAS 12 or 13 at run time, and calls it on the library's own terms: with device
// addresses and column-major matrices. The public package cublas is built on it, and the benchmarks' baseline calls it bare.
package cublas

// A Routine is a function of BLAS, in either precision.
type Routine int

// The order is that of enum um_blas_routine.
const (
	Gemm Routine = iota
	Symm
	Syrk
	Syr2k
	Trmm
	Trsm
	Gemv
	Ger
	Axpy
	Copy
	Scal
	Dot
	Nrm2
)

func (r Routine) String() string {
	return [...]string{"gemm", "symm", "syrk", "syr2k", "trmm", "trsm", "gemv", "ger", "axpy", "copy", "scal", "dot", "nrm2"}[r]
}

// A Call holds the arguments of a Routine, which ignores those that it does not have.
type Call struct {
	Routine Routine
	Double  bool // the elements are float64, and not float32

	TransA, TransB, Right, Upper, Unit bool

	M, N, K     int
	Alpha, Beta float64

	// The routine writes C, and only reads A and B, which stand in the order of its parameters.
	// Trmm and Trsm work on C in place. The C of Dot and Nrm2 is their result.
	A, B, C Operand
}

// An Operand is a matrix or a vector.
type Operand struct {
	Address uintptr // the lowest, even if the stride is negative
	Stride  int     // the elements from one column of a matrix to the next, or a vector's increment
}

// Name returns cuBLAS's name for the function, such as cublasSgemm.
func (c Call) Name() string {
	if c.Double {
		return "cublasD" + c.Routine.String()
	}
	return "cublasS" + c.Routine.String()
}
