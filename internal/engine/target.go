package engine

import (
	"fmt"

	"github.com/unimem/unimem/internal/gokernel"
	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/mem"
)

// A Target is where package gpu launches a kernel. It has one of its fields. It is no interface, because the kernel's
// struct would then escape to the heap.
type Target struct {
	Runtime *Runtime
	Stream  *Stream
	Batch   *Batch
}

// valueBytes returns the size of a kernel's first parameter. The other two have 8 bytes each.
func valueBytes(k *gokernel.Kernel) int { return max(8, int(k.Size+7)&^7) }

// checkSize fails if a kernel's struct does not fit among a GPU's parameters. Every device demands that it does.
func checkSize(k *gokernel.Kernel) error {
	if most := kernel.MaxParamBytes&^7 - 16; valueBytes(k) > most {
		return fmt.Errorf("the struct has %d bytes, and may have %d; keep large arrays in slices", k.Size, most)
	}
	return nil
}

// isAligned reports whether a field's elements lie where a GPU can use them. Every device demands it.
func isAligned(field *gokernel.Field, access mem.Access) bool {
	return access.Bytes == 0 || access.Addr&(max(field.ElemAlign, 1)-1) == 0
}

// errMisaligned returns a sentence fragment.
func errMisaligned(field *gokernel.Field) error {
	return fmt.Errorf("is not aligned to %d bytes, as its elements must be; start it at a multiple of that", field.ElemAlign)
}
