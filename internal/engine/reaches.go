package engine

import (
	"fmt"

	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/mem"
)

// Reaches returns the Arg that names some slices. The launch reports an argument that is none.
func Reaches(slices []any) Arg {
	r := &reach{accesses: make([]mem.Access, 0, len(slices)), elemBytes: make([]int64, 0, len(slices))}
	for i, v := range slices {
		switch a, ok := sliceArg(v); {
		case v == nil:
		case !ok:
			return Arg{reach: &reach{err: fmt.Errorf("is a Reaches whose argument %d has the type %T, and is no slice", i+1, v)}}
		case a.reach != nil && a.reach.err != nil:
			return a
		case a.reach != nil:
			r.accesses = append(r.accesses, a.reach.accesses...)
			r.elemBytes = append(r.elemBytes, a.reach.elemBytes...)
		case a.elem == nil:
			return Arg{reach: &reach{err: errZeroArg}}
		case kernel.HoldsPointers(a.elem):
			return Arg{reach: &reach{err: fmt.Errorf("is a Reaches whose argument %d is a []%s; collect the shared slices in a []any, and call Reaches(list...)", i+1, a.elem)}}
		case a.span.Bytes > 0:
			r.accesses = append(r.accesses, a.unchecked())
			r.elemBytes = append(r.elemBytes, int64(a.elem.Size()))
		}
	}
	return Arg{reach: r}
}

// A reach is the slices of a Reaches.
type reach struct {
	accesses  []mem.Access
	elemBytes []int64 // of each access
	err       error   // a sentence fragment, for the launch to report
}
