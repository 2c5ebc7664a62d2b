package unimem

import (
	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/mem"
)

// Make returns n zeroed elements that the host and all of rt's devices share. The memory lives until [Free] or
// [Runtime.Close]: the garbage collector neither frees it nor looks inside it. T may therefore hold no Go pointers;
// use [Ptr] instead.
//
// The host and each device take memory for the slice only when they first use it. Even so, Make fails with
// [ErrOutOfMemory] unless the host could hold all of it.
func Make[T any](rt *Runtime, n int, options ...AllocOption) ([]T, error) {
	return engine.Make[T](rt.engine(), n, convertAll(options, func(o AllocOption) engine.AllocOption { return o.option }))
}

// Free frees a slice from [Make], which must still have its original start and capacity. Free does not wait for
// kernels that use the slice, and they finish unharmed. It does nothing for a slice of capacity 0. It fails while the
// slice is held, or while a system call is using it.
func Free[T any](s []T) error { return memoryOf(s).Free(mem.SpanOf(s[:cap(s)])) }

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
