package unimem

import (
	"unsafe"

	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/mem"
)

// A Window is a part of a Runtime's memory whose offsets fit in 32 bits, for code that has 32-bit pointers. Each
// device has one. It has room for 4078 MiB, which [Make] allocates with [InWindow], and it lasts as long as the
// Runtime.
//
// A wasm32 device sees its own window and nothing else. Every other device can use all windows. A kernel there takes
// a Window as a parameter of the type unimem::window, and uses that to follow a [Ptr32].
type Window = engine.Window

// Window returns the device's window, the same at every call. The go device has none, and returns [errors.ErrUnsupported].
func (d *Device) Window() (*Window, error) { return d.engine().Calls().Window() }

// A Ptr32 points at a T in a [Window], and may be stored in shared memory. It takes 4 bytes, which are the target's
// offset, and it does not record which window that is in. The zero Ptr32 is nil. A kernel sees it as a T* on wasm32,
// and as a unimem::ptr32<T> elsewhere. It does not keep its target from being freed.
//
// A launch whose arguments hold a Ptr32 treats all of the window as read and written. Add [Reaches] to name what the
// kernel really uses. That must include the target of a Ptr32 that is itself an argument.
type Ptr32[T any] struct {
	_      kernel.Target[T]
	offset kernel.Offset
}

// Ptr32To returns p as a Ptr32. It fails if p is neither nil nor in a live allocation in w.
func Ptr32To[T any](w *Window, p *T) (Ptr32[T], error) {
	if p == nil {
		return Ptr32[T]{}, nil
	}
	offset, err := engine.OffsetOf(w, mem.SpanOf(unsafe.Slice(p, 1)))
	return Ptr32[T]{offset: offset}, engine.Failed("Ptr32To", err)
}

// Get returns the Go pointer, which is nil for the zero Ptr32. It panics if no T in w can have that
// offset. It takes no lock, and so does not notice a target that is not allocated: touching that is a fault.
func (p Ptr32[T]) Get(w *Window) *T {
	if p.offset == 0 {
		return nil
	}
	target, err := p.target(w)
	if err != nil {
		panic(engine.Failed("Ptr32.Get", err))
	}
	return (*T)(unsafe.Add(nil, target.Addr))
}

// Check returns an error unless p is nil, or its target lies in a live allocation in w. It is for
// following a pointer that an untrusted kernel has written.
func (p Ptr32[T]) Check(w *Window) error {
	if p.offset == 0 {
		return nil
	}
	target, err := p.target(w)
	if err == nil {
		_, err = engine.OffsetOf(w, target)
	}
	return engine.Failed("Ptr32.Check", err)
}

func (p Ptr32[T]) target(w *Window) (mem.Span, error) {
	var t *T
	return engine.TargetAt(w, p.offset, unsafe.Sizeof(*t), unsafe.Alignof(*t))
}
