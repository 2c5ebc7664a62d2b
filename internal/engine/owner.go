//go:build linux && amd64 && cgo

package engine

import (
	"fmt"
	"sync/atomic"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/godevice"
	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/mem"
)

// Most functions of the API take a slice and no Runtime, so they find the Runtime by the slice's address.

// runtimes finds the owner of an address. A closed Runtime stays until its addresses are used
// again, so that its slices get ErrClosed.
var runtimes [heap.MaxArenas]atomic.Pointer[Runtime]

func runtimeAt(addr uintptr) *Runtime {
	if index, ok := heap.ArenaIndex(addr); ok {
		return runtimes[index].Load()
	}
	return nil
}

// isNative reports whether an address is that of some Runtime with a heap, allocated or not.
func isNative(addr uintptr) bool { return runtimeAt(addr) != nil }

// HeapSpans reports whether an address is one of rt's heap, allocated or not. It takes no lock.
func (rt *Runtime) HeapSpans(addr uintptr) bool { return runtimeAt(addr) == rt }

// enterOwner enters the Runtime whose addresses span lies in. Errors call the span subject.
func enterOwner(span mem.Span, subject string) (*Runtime, error) {
	rt := runtimeAt(span.Addr)
	if rt == nil {
		return nil, fmt.Errorf("%s %w", subject, notOfRuntime(span.Addr))
	}
	return rt, rt.enter()
}

const errSymmetric = errs.NotShared("is symmetric memory, which only package shmem and its PE's stream take")

// notOfRuntime returns the sentence fragment for an address that belongs to no Runtime with a heap.
func notOfRuntime(addr uintptr) error {
	if mem.Symmetric.Contains(mem.Span{Addr: addr}) {
		return errSymmetric
	}
	if godevice.Find(addr) != nil {
		return errOtherRuntime
	}
	return errs.ErrGoMemory
}
