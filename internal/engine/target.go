package engine

import (
	"fmt"

	"github.com/unimem/unimem/internal/gokernel"
	"github.com/unimem/unimem/internal/mem"
)

// A Target is where package gpu launches a kernel. It has one of its fields. It is no interface, because the kernel's
// struct would then escape to the heap.
type Target struct {
	Runtime *Runtime
	Stream  *Stream
	Batch   *Batch
}

// isAligned reports whether a field's elements lie where a GPU can use them. Every device demands it.
func isAligned(field *gokernel.Field, access mem.Access) bool {
	return access.Bytes == 0 || access.Addr&(max(field.ElemAlign, 1)-1) == 0
}

// errMisaligned returns a sentence fragment.
func errMisaligned(field *gokernel.Field) error {
	return fmt.Errorf("is not aligned to %d bytes, as its elements must be; start it at a multiple of that", field.ElemAlign)
}
