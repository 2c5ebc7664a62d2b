package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/godevice"
	"github.com/unimem/unimem/internal/mem"
)

// The API has two implementations: the go device's, in the files go_*.go, and the native one, which serves all other
// devices. This file is the seam between them. Package unimem asks a handle for its Calls, or an address for its
// MemoryCalls, and gets the implementation that owns it. native.go and portable.go have the native side of the seam.
//
// A launch of a Kernel does not come through here, since an interface would move its arguments to the heap. The go
// device has no Kernels, and whyNotNative says so.

// RuntimeCalls are the methods of package unimem's Runtime that differ between the implementations.
type RuntimeCalls interface {
	Close() error
	Sync() error
	Stats() Stats
	Compile(source string, options []CompileOption) (*Module, error)
	Load(data []byte) (*Module, error)

	// alloc returns nil if the elements take no memory.
	alloc(elem reflect.Type, n int, options []AllocOption) (unsafe.Pointer, error)
	// free fails once the Runtime has closed, when the address may be another's.
	free(span mem.Span) error
}

// DeviceCalls are those of a Device.
type DeviceCalls interface {
	Info() DeviceInfo
	String() string
	Stats() Stats
	NewStream() (*Stream, error)
	Window() (*Window, error)
}

// StreamCalls are those of a Stream.
type StreamCalls interface {
	Do(f func(Native) error, args []any) error
	Sync() error
	Wait(ctx context.Context) error
	NewBatch() *Batch
	Close() error

	// sync is Sync, with an error that does not name the call yet.
	sync() error
	// timers counts the calls of Time that are under way. While it is not 0, the stream's stopwatch adds up the
	// time of all new work. It may be asked for once readStopwatch has succeeded.
	timers() *atomic.Int32
	// readStopwatch first waits for the work that the stopwatch has yet to add.
	readStopwatch() (time.Duration, error)
}

// BatchCalls are those of a Batch.
type BatchCalls interface {
	Do(f func(Native) error, args []any) error
	Submit() error
	Reset()
	Close() error

	// adopt appends all calls of another Batch of the same stream, or none. The other must not be used again.
	adopt(draft *Batch) error
}

// MemoryCalls are the functions of package unimem that take one slice.
type MemoryCalls interface {
	Free(span mem.Span) error
	Hold(span mem.Span) (release func(), err error)
	ReadFull(r io.Reader, b []byte) (int64, error)
	Write(w io.Writer, b []byte) (int64, error)
	Prefetch(span mem.Span, to Location, st *Stream) error
	Advise(span mem.Span, advice []Advice) error
	Discard(span mem.Span, st *Stream) error
	Where(span mem.Span, size uintptr) ([]Extent, error)
	StatsOf(span mem.Span) (Stats, error)

	// move replaces the allocation that is exactly span with a larger one of n elements, of the same kind and contents.
	move(span mem.Span, elem reflect.Type, n int) (unsafe.Pointer, error)
}

// RunsGo reports whether the Runtime's device is go.
func (rt *Runtime) RunsGo() bool { return rt != nil && rt.inGo != nil }

// Calls returns the Runtime's implementation. Like the other handles' Calls, it takes a nil or zero handle too.
func (rt *Runtime) Calls() RuntimeCalls {
	if rt.RunsGo() {
		return rt.inGo
	}
	return rt.nativeCalls()
}

// Calls returns the Device's implementation.
func (d *Device) Calls() DeviceCalls {
	if d != nil && d.rt.RunsGo() {
		return &d.rt.inGo.device
	}
	return d.nativeCalls()
}

// Calls returns the Stream's implementation.
func (s *Stream) Calls() StreamCalls {
	if s != nil && s.inGo != nil {
		return s.inGo
	}
	return s.nativeCalls()
}

// Calls returns the Batch's implementation.
func (b *Batch) Calls() BatchCalls {
	if b != nil && b.inGo != nil {
		return b.inGo
	}
	return b.nativeCalls()
}

// MemoryAt returns the implementation that owns an address. Either one refuses an address that is nobody's.
func MemoryAt(addr uintptr) MemoryCalls {
	if goAllocationAt(addr) != nil {
		return goMemory{}
	}
	return nativeMemory{}
}

// goAllocationAt returns nil unless addr is the go device's. It takes no lock for a native address.
func goAllocationAt(addr uintptr) *godevice.Allocation {
	if isNative(addr) {
		return nil
	}
	return godevice.Find(addr)
}

// IsGoMemory reports whether an address is one that no launch takes, whatever its stream.
func IsGoMemory(addr uintptr) bool {
	return !isNative(addr) && godevice.Find(addr) == nil && errors.Is(notOfRuntime(addr), errs.ErrGoMemory)
}

// AdmitsPointer is told of the target of each new Ptr. It reports whether that is some Runtime's, allocated or not.
func AdmitsPointer(addr uintptr) bool { return isNative(addr) || godevice.NotePointer(addr) }

// Copy copies between any two slices. Each may belong to either implementation, or to none.
func Copy[T any](dst, src []T, st *Stream) error {
	if len(dst) != len(src) {
		return Failed("copy", fmt.Errorf("the destination has %d elements and the source has %d", len(dst), len(src)))
	}
	to, from := mem.SpanOf(dst), mem.SpanOf(src)
	if (st == nil || st.inGo == nil) && goAllocationAt(to.Addr) == nil && goAllocationAt(from.Addr) == nil {
		return Failed("copy", copyNatively(dst, src, st))
	}
	return Failed("copy", copyInGo(to, from, st, func() error { return copyNatively(dst, src, nil) }))
}

// whyNotNative is the error of a native call on a Runtime that has no heap.
func (rt *Runtime) whyNotNative() error {
	if rt.RunsGo() {
		return errors.New("the Runtime's device is go, which runs only kernels that are written in Go; open cuda, cpu or sim")
	}
	return errNoRuntime
}
