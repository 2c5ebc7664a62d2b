package cublas

import (
	"math/bits"
	"unsafe"

	"github.com/unimem/unimem/internal/mem"
)

type float interface{ float32 | float64 }

// An operand is a matrix or a vector of a call. The zero value stands for one that the routine does not have.
type operand[T float] struct {
	data    []T // from its first element in memory to its last
	stride  int // a matrix's, or a vector's increment
	columns int
	gaps    bool // data also has elements that are not the operand's
	refused bool // it is empty, or its arguments are bad
}

// matrix returns a row-major matrix in s.
func matrix[T float](s []T, rows, columns, stride int) operand[T] {
	if rows < 1 || columns < 1 || stride < columns || len(s) < columns {
		return operand[T]{refused: true}
	}
	overflow, lastRow := bits.Mul(uint(rows-1), uint(stride))
	if overflow != 0 || lastRow > uint(len(s)-columns) {
		return operand[T]{refused: true}
	}
	o := operand[T]{data: s[:int(lastRow)+columns], stride: stride, columns: columns, gaps: rows > 1 && stride > columns}
	if rows == 1 {
		o.stride = columns // the stride may be any number, which cuBLAS need not see
	}
	return o
}

// matrixIf returns a matrix that has these rows and columns once it has been transposed, if it is to be.
func matrixIf[T float](transposed bool, s []T, rows, columns, stride int) operand[T] {
	if transposed {
		rows, columns = columns, rows
	}
	return matrix(s, rows, columns, stride)
}

// vector returns a vector in s. With a negative increment it has the same elements, in reverse.
func vector[T float](s []T, n, increment int) operand[T] {
	o := matrix(s, n, 1, max(increment, -increment))
	if increment < 0 {
		o.stride = -o.stride
	}
	return o
}

// overlaps reports whether the two operands' data have an element in common, which may lie in a gap.
func (o operand[T]) overlaps(other operand[T]) bool { return mem.SlicesOverlap(o.data, other.data) }

// sharesElements is overlaps, but leaves out the gaps. It takes a step for each row of o.
func (o operand[T]) sharesElements(other operand[T]) bool {
	if !o.overlaps(other) {
		return false
	}
	step, otherStep := max(o.stride, -o.stride), max(other.stride, -other.stride)
	shift := int(mem.SpanOf(o.data).Addr-mem.SpanOf(other.data).Addr) / int(unsafe.Sizeof(T(0)))
	for row := shift; row < shift+len(o.data); row += step {
		first, last := max(row, 0), min(row+o.columns, len(other.data))-1 // in other's data
		if first <= last && (first%otherStep < other.columns || first/otherStep != last/otherStep) {
			return true
		}
	}
	return false
}
