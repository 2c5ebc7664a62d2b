package engine

import (
	"fmt"

	"github.com/unimem/unimem/internal/gokernel"
	"github.com/unimem/unimem/internal/mem"
)

// A Target is where packages gpu and parallel launch a kernel. It has one of its fields. It is no interface, because the kernel's
// struct would then escape to the heap.
type Target struct {
	Runtime *Runtime
	Stream  *Stream
	Batch   *Batch
}

// Device returns nil for a nil or zero handle.
func (t Target) Device() *Device {
	switch {
	case t.Batch != nil:
		return t.Batch.stream.Device()
	case t.Stream != nil:
		return t.Stream.Device()
	case len(t.Runtime.Devices()) > 0:
		return t.Runtime.devices[0]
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
