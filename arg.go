package unimem

import (
	"fmt"
	"unsafe"

	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/mem"
)

// An Arg is an argument of a launch that says more than a plain slice does. [In], [Out] and [Concurrent] return a
// slice with a promise about how the kernel uses it. [Reaches] names memory that is no parameter.
type Arg = engine.Arg

// In promises that the kernel only reads s, even if its parameter is not const. The host's copy then stays valid, so
// Go can read s afterwards with no transfer and no wait.
func In[T any](s []T) Arg { return engine.Marked(s, mem.Reads) }

// Out promises that the kernel only writes s, so the old contents are not uploaded. An element that the kernel leaves
// unwritten is undefined afterwards.
func Out[T any](s []T) Arg { return engine.Marked(s, mem.Writes) }

// Concurrent lets the host and a running kernel use s at the same time, to signal each other. The kernel uses s in
// the host's memory, and neither the host nor a later launch waits for the kernel on account of s. The kernel still
// starts after any earlier kernel that uses s without this mark.
//
// Go must use package sync/atomic on s, and the kernel volatile accesses and __threadfence_system. s should be an
// allocation of its own, made with [OnHost].
func Concurrent[T any](s []T) Arg { return engine.Marked(s, mem.Reads|mem.Writes|mem.Concurrent) }

// A Ptr points at a T in shared memory, and may itself be stored there, which a Go pointer may not. It takes 8 bytes,
// and a kernel sees it as a T*. The zero Ptr is nil, and two are equal if they point at the same place. Like a C
// pointer, a Ptr does not keep its target from being freed.
//
// unimem cannot know where a kernel will follow pointers to. So a launch whose arguments hold a Ptr treats all of the
// Runtime's memory as read and written. Add [Reaches] to name what the kernel really uses. In a launch with a
// Reaches, a Ptr that is itself an argument stands for the one T that it points at.
type Ptr[T any] struct {
	_       [0]*T // tells reflection what T is
	address kernel.Address
}

// PtrTo returns p as a Ptr. It panics if p is neither nil nor in shared memory.
func PtrTo[T any](p *T) Ptr[T] {
	address := uintptr(unsafe.Pointer(p))
	if p != nil && !engine.AdmitsPointer(address) {
		panic(engine.Failed("PtrTo", fmt.Errorf("the target %w", errs.ErrGoMemory)))
	}
	return Ptr[T]{address: kernel.Address(address)}
}

// Get returns the Go pointer, which is nil for the zero Ptr.
func (p Ptr[T]) Get() *T { return (*T)(mem.PointerAt(uintptr(p.address))) }

// Reaches names the slices that a kernel uses by following stored pointers. It may stand anywhere among a launch's
// arguments, and corresponds to no parameter of the kernel:
//
//	rt.Launch(walk, grid, root, unimem.Reaches(unimem.In(nodes)))
//
// Each slice counts as read and written, unless it is marked with [In], [Out] or [Concurrent]. A Reaches with no
// slices promises that the kernel follows no pointer.
func Reaches(slices ...any) Arg { return engine.Reaches(slices) }
