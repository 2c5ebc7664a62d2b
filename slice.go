package unimem

import (
	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/mem"
)

// Make returns n zeroed elements that the host and all of rt's devices share. The memory lives until [Free] or
// [Runtime.Close]: the garbage collector neither frees it nor looks inside it. T may therefore hold no Go pointers;
// use [Ptr] instead.
//
// The host and each device take memory for the slice only when they first use it, so long as the host has room for all
// of it. If the host has not, the slice gets its memory on the devices at once, and the host keeps only the blocks that it
// is using. Make fails with [ErrOutOfMemory] if the host and the devices together have no room.
func Make[T any](rt *Runtime, n int, options ...AllocOption) ([]T, error) {
	return engine.Make[T](rt.engine(), n, convertAll(options, func(o AllocOption) engine.AllocOption { return o.option }))
}

// Free frees a slice from [Make], which must still have its original start and capacity. Free does not wait for
// kernels that use the slice, and they finish unharmed. It does nothing for a slice of capacity 0. It fails while the
// slice is held, or while a system call is using it.
func Free[T any](s []T) error { return memoryOf(s).Free(mem.SpanOf(s[:cap(s)])) }

// Grow returns s with room for n more elements, as [slices.Grow] does, so that append keeps the slice shared. If s has that
// room, Grow returns it as it is. Otherwise Grow makes a larger slice with the same options and advice, copies s there on
// the side that has its data, and frees s. So s must be one that [Free] would take, and of a capacity above 0. No
// [Ptr], and no other slice of s, follows the move.
//
// Grow waits for the kernels that write s, if it moves s. After an error it returns s, which is as it was.
func Grow[T any](s []T, n int) ([]T, error) { return engine.Grow(s, n) }

// An AllocOption changes what [Make] returns. The zero value changes nothing.
type AllocOption struct{ option engine.AllocOption }

// Name names an allocation in traces and in unimem stat. The name may have up to 56 bytes.
func Name(name string) AllocOption { return AllocOption{engine.AllocOption{Name: name}} }

// OnHost makes memory that always stays on the host. Every device uses it in place, across its link.
func OnHost() AllocOption { return AllocOption{engine.AllocOption{Location: engine.Host}} }

// OnDevice makes memory that has its room on d at once, and is never evicted. Make fails with [ErrOutOfMemory] if d
// has no room. The host may touch the memory as usual. So may other devices, except for a GPU that has no peer access
// to d.
//
// On cpu and go, OnDevice is the same as [OnHost]. On wasm32 it is OnHost in that device's window.
func OnDevice(d *Device) AllocOption { return AllocOption{engine.AllocOption{Location: d.engine()}} }

// InWindow makes memory in w, alone or together with [OnHost] or [OnDevice]. Make fails with
// [ErrOutOfMemory] if w has no room.
func InWindow(w *Window) AllocOption {
	if w == nil {
		w = new(Window) // for Make to refuse
	}
	return AllocOption{engine.AllocOption{Window: w}}
}

// memoryOf returns what takes the calls on s. They need no Runtime, since the address tells whose s is.
func memoryOf[T any](s []T) engine.MemoryCalls { return engine.MemoryAt(mem.SpanOf(s).Addr) }
