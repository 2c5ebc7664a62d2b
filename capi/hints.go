package main

// #include "driver.h"
import "C"

import (
	"errors"
	"fmt"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/device/cuda"
	"github.com/unimem/unimem/internal/mem"
)

// CUDA keeps a program's advice and prefetches for each page, and answers queries about them. The library keeps the same,
// and passes on to the Runtime what that can use.

// hints are those of some pages. A location whose type is 0 is none.
type hints struct {
	readMostly            bool
	preferred, prefetched C.struct_cu_location
	accessedBy            uint64 // a bit for the host, and then one for each GPU
}

type hinted struct {
	mem.Span
	hints
}

func (h hints) staysOnHost() bool {
	return !h.readMostly && h.preferred._type >= C.UM_CU_MEM_LOCATION_TYPE_HOST
}

// roundedOut returns the whole units that a span touches, as far as they are in the allocation.
func (a *allocation) roundedOut(span mem.Span, unit uintptr) mem.Span {
	lo, hi := span.Addr/unit*unit, (span.End()+unit-1)/unit*unit
	return mem.Span{Addr: lo, Bytes: int64(hi - lo)}.Within(a.Span)
}

func (a *allocation) allHints() []hinted {
	if a.hints == nil {
		return []hinted{{Span: a.Span}}
	}
	return a.hints
}

// hint changes the hints of the pages that a span touches.
func (a *allocation) hint(span mem.Span, change func(*hints)) {
	span = a.roundedOut(span, C.UM_SMALL_PAGE)
	var changed []hinted
	add := func(lo, hi uintptr, h hints) {
		switch last := len(changed) - 1; {
		case lo >= hi:
		case last >= 0 && changed[last].hints == h:
			changed[last].Bytes += int64(hi - lo)
		default:
			changed = append(changed, hinted{mem.Span{Addr: lo, Bytes: int64(hi - lo)}, h})
		}
	}
	for _, old := range a.allHints() {
		inside := old.hints
		change(&inside)
		add(old.Addr, min(old.End(), span.Addr), old.hints)
		add(max(old.Addr, span.Addr), min(old.End(), span.End()), inside)
		add(max(old.Addr, span.End()), old.End(), old.hints)
	}
	a.hints = changed
}

// appendHintedAccesses is appendAccesses for managed memory. The host and a running kernel may share what stays on the
// host, and with it the rest of its memory blocks.
func (a *allocation) appendHintedAccesses(accesses []mem.Access, mode mem.Mode) []mem.Access {
	done := a.Addr
	add := func(end uintptr, mode mem.Mode) {
		if end > done {
			accesses = append(accesses, mem.Access{Span: mem.Span{Addr: done, Bytes: int64(end - done)}, Mode: mode})
			done = end
		}
	}
	for _, h := range a.hints {
		if h.staysOnHost() {
			blocks := a.roundedOut(h.Span, mem.HugePageBytes)
			add(blocks.Addr, mode)
			add(blocks.End(), mem.ReadsAndWrites|mem.Concurrent)
		}
	}
	add(a.End(), mode)
	return accesses
}

// placeOf returns nil for a GPU that is not one of ours.
func (l *library) placeOf(where C.struct_cu_location) (unimem.Location, error) {
	driver, err := cuda.Load()
	switch {
	case err != nil:
		return nil, err
	case where._type >= C.UM_CU_MEM_LOCATION_TYPE_HOST && where._type <= C.UM_CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT:
		return unimem.Host, nil
	case where._type != C.UM_CU_MEM_LOCATION_TYPE_DEVICE || where.id < 0 || int(where.id) >= driver.GPUs:
		return nil, errors.New("the location is neither the host nor a GPU")
	}
	if d := l.gpuNumbered(int(where.id)); d != nil {
		return d.Device, nil
	}
	return nil, nil
}

// plain drops the number of a location that has none.
func plain(where C.struct_cu_location) C.struct_cu_location {
	if where._type == C.UM_CU_MEM_LOCATION_TYPE_HOST || where._type == C.UM_CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT {
		return C.struct_cu_location{_type: C.UM_CU_MEM_LOCATION_TYPE_HOST}
	}
	return where
}

// deviceNumber returns a location as the older calls name it.
func deviceNumber(where C.struct_cu_location) C.int {
	switch where._type {
	case C.UM_CU_MEM_LOCATION_TYPE_INVALID:
		return C.UM_CU_DEVICE_INVALID
	case C.UM_CU_MEM_LOCATION_TYPE_DEVICE:
		return where.id
	}
	return C.UM_CU_DEVICE_CPU
}

// adviceFor returns the change of the hints that a CUmem_advise makes, and what it means to the Runtime.
func (l *library) adviceFor(advice C.uint, where C.struct_cu_location) (func(*hints), []unimem.Advice, error) {
	switch advice {
	case C.UM_CU_MEM_ADVISE_SET_READ_MOSTLY, C.UM_CU_MEM_ADVISE_UNSET_READ_MOSTLY:
		on := advice == C.UM_CU_MEM_ADVISE_SET_READ_MOSTLY
		return func(h *hints) { h.readMostly = on }, []unimem.Advice{unimem.ReadMostly(on)}, nil
	case C.UM_CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION:
		return func(h *hints) { h.preferred = C.struct_cu_location{} }, []unimem.Advice{unimem.NoPreference()}, nil
	}
	place, err := l.placeOf(where)
	if err != nil {
		return nil, nil, err
	}
	bit := uint64(1) << (deviceNumber(where) - C.UM_CU_DEVICE_CPU)
	switch advice {
	case C.UM_CU_MEM_ADVISE_SET_PREFERRED_LOCATION:
		ours := unimem.NoPreference()
		if place != nil {
			ours = unimem.Prefer(place)
		}
		return func(h *hints) { h.preferred = plain(where) }, []unimem.Advice{ours}, nil
	case C.UM_CU_MEM_ADVISE_SET_ACCESSED_BY:
		return func(h *hints) { h.accessedBy |= bit }, nil, nil
	case C.UM_CU_MEM_ADVISE_UNSET_ACCESSED_BY:
		return func(h *hints) { h.accessedBy &^= bit }, nil, nil
	}
	return nil, nil, fmt.Errorf("%d is no CUmem_advise", advice)
}

var errNoBytes = errors.New("the range has no bytes")

//export um_go_advise_managed
func um_go_advise_managed(addr C.uintptr_t, bytes C.size_t, advice C.uint, where C.struct_cu_location) C.int {
	return serve(func(l *library) error {
		span := spanAt(addr, bytes)
		change, ours, err := l.adviceFor(advice, where)
		if err != nil {
			return err
		}
		err = l.withRange(span, func(a *allocation) { l.changeLocked(a, func() { a.hint(span, change) }) })
		if err != nil || ours == nil {
			return err
		}
		return unimem.Advise(mem.BytesAt(span), ours...)
	})
}

// withRange calls f under library.mu, with the allocation that has all of a span.
func (l *library) withRange(span mem.Span, f func(*allocation)) error {
	if span.Bytes == 0 {
		return errNoBytes
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	a, err := l.allocationOfLocked(span)
	if err == nil {
		f(a)
	}
	return err
}

// A prefetch is a hint, and a graph leaves it out. It moves the data in the order of the work on that data.
//
//export um_go_prefetch_managed
func um_go_prefetch_managed(addr C.uintptr_t, bytes C.size_t, to C.struct_cu_location, work *C.struct_um_cuda_work, caller *C.struct_um_caller) C.int {
	return serve(func(l *library) error {
		span, w := spanAt(addr, bytes), workOf(work)
		place, err := l.placeOf(to)
		if err == nil {
			err = w.Locate()
		}
		if err == nil {
			// Launches do not depend on this hint.
			err = l.withRange(span, func(a *allocation) { a.hint(span, func(h *hints) { h.prefetched = plain(to) }) })
		}
		if err != nil || place == nil || w.Captured() {
			return err
		}
		s, err := l.streamFor(w, caller)
		if err != nil {
			return err
		}
		return unimem.Prefetch(mem.BytesAt(span), place, s)
	})
}
