package main

// #include "core.h"
import "C"

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/unimem/unimem"
	backend "github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/mem"
)

// An allocation is one that the program has made through any of the interfaces. The library lists them by address, to
// find the one that a pointer leads into.
type allocation struct {
	mem.Span
	kind   C.int       // an um_kind
	owner  *virtualGPU // whose launches may reach it; nil if all may
	origin origin
	serial uint64

	// These are guarded by library.mu, and changed through changeLocked.
	parts []mem.Span // what munmap has left of it
	hints []hinted   // nil, or all of it in order
}

// An origin is where the driver's queries say that an allocation was made.
type origin struct {
	gpu     int     // the driver's number
	context uintptr // a CUcontext; 0 unless the allocation is managed memory
}

// allocators has the function that makes each kind, for errors and traces.
var allocators = [...]string{
	C.UM_GMAC: "gmacMalloc", C.UM_GMAC_CENTRALIZED: "gmacGlobalMalloc", C.UM_GMAC_REPLICATED: "gmacGlobalMalloc", C.UM_GMEM: "mmap",
	C.UM_OMP_DEVICE: "llvm_omp_target_alloc_device", C.UM_OMP_HOST: "llvm_omp_target_alloc_host", C.UM_OMP_SHARED: "llvm_omp_target_alloc_shared",
	C.UM_MANAGED: "cudaMallocManaged",
}

//export um_go_alloc
func um_go_alloc(addr *C.uintptr_t, bytes C.size_t, kind, deviceIndex C.int) C.int {
	return serve(func(l *library) error {
		d, owner, err := l.ownerOf(kind, deviceIndex)
		if err != nil || bytes == 0 {
			return err
		}
		a := &allocation{kind: kind, owner: owner}
		if d != nil && d.gpu != nil {
			a.origin.gpu = d.gpu.Ordinal()
		}
		return l.allocate(addr, a, bytes, d)
	})
}

// allocate gives an allocation its memory, and lists it.
func (l *library) allocate(addr *C.uintptr_t, a *allocation, bytes C.size_t, d *device) error {
	memory, err := l.make(int(min(bytes, math.MaxInt)), a.kind, d)
	if err != nil {
		return err
	}
	a.Span = mem.SpanOf(memory)
	a.parts = []mem.Span{a.Span}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.serial++
	a.serial = l.serial
	l.listLocked(a)
	*addr = C.uintptr_t(a.Addr)
	return nil
}

// ownerOf returns the device that an allocation is for, which is nil for the host, and its owner.
func (l *library) ownerOf(kind, deviceIndex C.int) (*device, *virtualGPU, error) {
	switch {
	case kind < C.UM_OMP_DEVICE:
		gpu, d, err := l.virtualGPU()
		if kind == C.UM_GMAC && err == nil {
			return d, gpu, nil
		}
		return d, nil, err
	case deviceIndex == C.UNIMEM_HOST || int(deviceIndex) == len(l.devices): // OpenMP has both numbers for the host
		return nil, nil, nil
	}
	d, err := l.device(deviceIndex)
	return d, nil, err
}

func (l *library) make(bytes int, kind C.int, d *device) ([]byte, error) {
	options := []unimem.AllocOption{unimem.Name(allocators[kind])}
	switch {
	case kind == C.UM_GMAC_CENTRALIZED, kind == C.UM_OMP_HOST, kind == C.UM_OMP_DEVICE && d == nil:
		options = append(options, unimem.OnHost())
	case kind == C.UM_OMP_DEVICE:
		options = append(options, unimem.OnDevice(d.Device))
	}
	if d != nil && d.code == backend.WebAssembly {
		window, err := d.Window()
		if err != nil {
			return nil, err
		}
		options = append(options, unimem.InWindow(window))
	}
	memory, err := unimem.Make[byte](l.rt, bytes, options...)
	if err != nil || kind != C.UM_GMAC_REPLICATED {
		return memory, err
	}
	if err := unimem.Advise(memory, unimem.ReadMostly(true)); err != nil {
		return nil, errors.Join(err, unimem.Free(memory))
	}
	return memory, nil
}

// allocationAfterLocked returns the index of the first allocation that ends after addr.
func (l *library) allocationAfterLocked(addr uintptr) int {
	return sort.Search(len(l.allocations), func(i int) bool { return l.allocations[i].End() > addr })
}

// allocationAtLocked returns the allocation that has an address, or nil. An address just past the end of one counts
// as that one's, unless it is the start of the next.
func (l *library) allocationAtLocked(addr uintptr) *allocation {
	switch i := l.allocationAfterLocked(addr); {
	case i < len(l.allocations) && l.allocations[i].Addr <= addr:
		return l.allocations[i]
	case i > 0 && l.allocations[i-1].End() == addr:
		return l.allocations[i-1]
	}
	return nil
}

func errNotShared(addr uintptr) error {
	return fmt.Errorf("%#x is not shared memory, or has been freed", addr)
}

//export um_go_check
func um_go_check(addr C.uintptr_t) C.int {
	return serve(func(l *library) error {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.allocationAtLocked(uintptr(addr)) == nil {
			return errNotShared(uintptr(addr))
		}
		return nil
	})
}

// sharedBytes returns the memory at a range, which must lie in one allocation.
func (l *library) sharedBytes(addr C.uintptr_t, bytes C.size_t) ([]byte, error) {
	span := spanAt(addr, bytes)
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, err := l.allocationOfLocked(span); err != nil || bytes == 0 {
		return nil, err
	}
	return mem.BytesAt(span), nil
}

func spanAt(addr C.uintptr_t, bytes C.size_t) mem.Span {
	return mem.Span{Addr: uintptr(addr), Bytes: int64(min(bytes, math.MaxInt64))}
}

// allocationOfLocked returns the allocation that has all of a span.
func (l *library) allocationOfLocked(span mem.Span) (*allocation, error) {
	a := l.allocationAtLocked(span.Addr)
	switch {
	case a == nil:
		return nil, errNotShared(span.Addr)
	case span.Bytes > 0 && !slices.ContainsFunc(a.parts, func(part mem.Span) bool { return part.Contains(span) }):
		return nil, fmt.Errorf("the %d bytes at %#x run past the end of their allocation, or are unmapped", span.Bytes, span.Addr)
	}
	return a, nil
}

// anyBytes is sharedBytes, but also takes the program's other memory. Of that it can check only that the numbers are possible.
func (l *library) anyBytes(addr C.uintptr_t, bytes C.size_t) ([]byte, error) {
	const addressesEnd = 1 << 56
	span := mem.Span{Addr: uintptr(addr), Bytes: int64(bytes)}
	switch {
	case bytes == 0:
		return nil, nil
	case addr == 0:
		return nil, errors.New("a pointer is NULL")
	case addr >= addressesEnd || bytes >= addressesEnd:
		return nil, fmt.Errorf("the %d bytes at %#x overflow", bytes, addr)
	case l.shared.Overlaps(span):
		return l.sharedBytes(addr, bytes)
	}
	return mem.BytesAt(span), nil
}

// cloneAt returns a copy of anyBytes in Go's memory.
func (l *library) cloneAt(addr C.uintptr_t, bytes C.size_t) ([]byte, error) {
	theirs, err := l.anyBytes(addr, bytes)
	if err != nil {
		return nil, err
	}
	return l.clone(theirs)
}

//export um_go_free
func um_go_free(addr C.uintptr_t, kind C.int) C.int {
	return serve(func(l *library) error { return l.freeAt(uintptr(addr), kind) })
}

func (l *library) freeAt(addr uintptr, kind C.int) error {
	l.mu.Lock()
	a, err := l.freeableLocked(addr, kind)
	if err == nil {
		l.unlistLocked(a)
	}
	l.mu.Unlock()
	if err != nil {
		return err
	}
	return l.free(a)
}

// freeableLocked returns the allocation that starts at an address, if the interface of a kind may free it.
func (l *library) freeableLocked(addr uintptr, kind C.int) (*allocation, error) {
	a := l.allocationAtLocked(addr)
	switch {
	case a == nil:
		return nil, errNotShared(addr)
	case a.Addr != addr:
		return nil, fmt.Errorf("%#x is inside an allocation, which starts at %#x", addr, a.Addr)
	case a.kind == kind, kind == C.UM_GMAC && a.kind < C.UM_GMEM:
		return a, nil
	case kind == C.UM_MANAGED && a.kind >= C.UM_OMP_DEVICE: // omp_target_free ends in the driver's cuMemFree
		return a, nil
	}
	return nil, fmt.Errorf("%#x is from %s, and must be freed to match", addr, allocators[a.kind])
}

func (l *library) listLocked(a *allocation) {
	l.allocations = slices.Insert(l.allocations, l.allocationAfterLocked(a.Addr), a)
	l.reaches.count(a, 1)
	C.um_note_allocations(true)
}

func (l *library) unlistLocked(a *allocation) {
	i := l.allocationAfterLocked(a.Addr)
	l.allocations = slices.Delete(l.allocations, i, i+1)
	l.reaches.count(a, -1)
	C.um_note_allocations(len(l.allocations) > 0)
}

// changeLocked runs a change of a listed allocation that bears on how launches reach it.
func (l *library) changeLocked(a *allocation, change func()) {
	l.reaches.count(a, -1)
	change()
	l.reaches.count(a, 1)
}

// free takes an unlisted allocation, and lists it again if it is held. It may wait for calls that use it.
func (l *library) free(a *allocation) error {
	err := unimem.Free(mem.BytesAt(a.Span))
	if err != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.listLocked(a)
	}
	return err
}
