//go:build linux && amd64 && cgo

package engine

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/policy"
)

// alloc returns nil if the elements take no memory.
func (rt *Runtime) alloc(elem reflect.Type, n int, options []AllocOption) (unsafe.Pointer, error) {
	if err := rt.enter(); err != nil {
		return nil, err
	}
	defer rt.leave()
	name, place, err := rt.applyOptions(options)
	if err == nil && place >= policy.FirstDevice {
		err = rt.devices[place-policy.FirstDevice].start()
	}
	if err != nil {
		return nil, err
	}
	zone, err := rt.zoneFor(options)
	if err != nil {
		return nil, err
	}
	bytes, err := bytesOf(elem, n)
	if bytes == 0 {
		return nil, err
	}
	addr, err := rt.allocBytes(bytes, name, place, zone)
	return unsafe.Add(nil, addr), err
}

func (rt *Runtime) allocBytes(bytes int64, name string, place policy.Location, zone heap.Zone) (uintptr, error) {
	addr, err := rt.heap.Alloc(bytes, name, place, zone)
	if err != nil {
		return 0, rt.reported(err)
	}
	rt.checks.made(addr, bytes, name)
	return addr, nil
}

// Free frees the allocation that is exactly span, unless that is empty.
func Free(span mem.Span) error {
	if span.Bytes == 0 {
		return nil
	}
	rt, err := enterOwner(span, "the slice")
	if err != nil {
		return Failed("free", err)
	}
	defer rt.leave()
	return rt.freeEntered(span)
}

func (rt *Runtime) free(span mem.Span) error {
	if err := rt.enter(); err != nil {
		return err
	}
	defer rt.leave()
	return rt.freeEntered(span)
}

func (rt *Runtime) freeEntered(span mem.Span) error {
	time := rt.checks.beforeFree()
	if err := rt.heap.Free(span); err != nil {
		return Failed("free", fmt.Errorf("the slice %w", err))
	}
	rt.checks.freed(span.Addr, time)
	return nil
}
