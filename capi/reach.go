package main

// #include "core.h"
import "C"

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/mem"
)

// A launch of the program's does not say what it accesses. It may reach the allocations of its thread's virtual GPU, those
// that have no owner, and those that its arguments point into.

// A reach is the memory that a launch may read and write. It is never changed.
type reach struct {
	heap.Footprint
	version uint64 // of the allocations
	isAll   bool   // it leaves no allocation out
	ordered bool   // it has memory on which launches take turns
}

// reaches keeps the counts from which most reaches follow with no look at any allocation.
type reaches struct {
	version   uint64 // rises with each change of the allocations
	unowned   int
	ordering  int    // of the unowned, those on which launches take turns
	irregular int    // allocations that are not reached as a whole, to be read and written
	all       *reach // nil, or what a graph last reached
}

// count adds an allocation to the counts, or with a sign of -1 subtracts it.
func (r *reaches) count(a *allocation, sign int) {
	r.version++
	switch {
	case a.owner != nil:
		a.owner.owned += sign
	case a.ordersLaunches():
		r.ordering += sign
		fallthrough
	default:
		r.unowned += sign
	}
	if accesses := a.appendAccesses(nil, mem.ReadsAndWrites); len(accesses) != 1 || accesses[0] != (mem.Access{Span: a.Span, Mode: mem.ReadsAndWrites}) {
		r.irregular += sign
	}
}

// ordersLaunches reports whether work on the allocation runs in the order of its calls, whatever its streams. Programs
// for managed memory order their own streams.
func (a *allocation) ordersLaunches() bool { return a.kind != C.UM_MANAGED && a.kind != C.UM_OMP_HOST }

// appendAccesses appends what it takes to use all of an allocation in a mode.
func (a *allocation) appendAccesses(accesses []mem.Access, mode mem.Mode) []mem.Access {
	if a.kind == C.UM_OMP_HOST {
		mode = mem.ReadsAndWrites | mem.Concurrent
	}
	if a.kind == C.UM_MANAGED && a.hints != nil {
		return a.appendHintedAccesses(accesses, mode)
	}
	for _, part := range a.parts {
		accesses = append(accesses, mem.Access{Span: part, Mode: mode})
	}
	return accesses
}

func (gpu *virtualGPU) reaches(a *allocation) bool { return a.owner == nil || a.owner == gpu }

// reachOfLocked returns what a virtual GPU's launches reach, apart from their arguments.
func (l *library) reachOfLocked(gpu *virtualGPU) *reach {
	if gpu.reach == nil || gpu.reach.version != l.reaches.version {
		isAll := gpu.owned+l.reaches.unowned == len(l.allocations)
		gpu.reach = l.newReachLocked(isAll, gpu.owned+l.reaches.ordering > 0, gpu.reaches)
	}
	return gpu.reach
}

// reachOfAllLocked is for work that does not show its arguments.
func (l *library) reachOfAllLocked() *reach {
	r := &l.reaches
	if r.all == nil || r.all.version != r.version {
		r.all = l.newReachLocked(true, r.ordering > 0 || r.unowned < len(l.allocations), func(*allocation) bool { return true })
	}
	return r.all
}

func (l *library) newReachLocked(isAll, ordered bool, includes func(*allocation) bool) *reach {
	r := &reach{Footprint: heap.Footprint{Reachable: true}, version: l.reaches.version, isAll: isAll, ordered: ordered}
	if isAll && l.reaches.irregular == 0 {
		r.Zones = heap.AllZones
		return r
	}
	for _, a := range l.allocations {
		if includes(a) {
			r.Listed = a.appendAccesses(r.Listed, mem.ReadsAndWrites)
		}
	}
	l.serial++
	r.ListID = l.serial
	return r
}

// widen returns a reach that also has the allocations that some words point into.
func (l *library) widen(r *reach, gpu *virtualGPU, words []uintptr) *reach {
	l.mu.Lock()
	defer l.mu.Unlock()
	var others []*allocation
	for _, word := range words {
		if a := l.allocationAtLocked(word); a != nil && !gpu.reaches(a) && !slices.Contains(others, a) {
			others = append(others, a)
		}
	}
	if others == nil {
		return r
	}
	listed := slices.Clone(r.Listed)
	for _, a := range others {
		listed = a.appendAccesses(listed, mem.ReadsAndWrites)
	}
	slices.SortFunc(listed, byAddress)
	return &reach{Footprint: heap.Footprint{Listed: listed, Reachable: true}, ordered: true}
}

func byAddress(a, b mem.Access) int { return cmp.Compare(a.Addr, b.Addr) }

// accessesFor returns the allocations that the pointers of a unimem_launch lead into. With all, it adds those that the
// caller's virtual GPU reaches.
func (l *library) accessesFor(pointers []mem.Access, all bool) (accesses []mem.Access, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	modes := map[*allocation]mem.Mode{}
	for _, p := range pointers {
		a := l.allocationAtLocked(p.Addr)
		if a == nil && p.Bytes > 0 {
			return nil, fmt.Errorf("of the arguments, %w", errNotShared(p.Addr))
		}
		if a != nil {
			modes[a] |= p.Mode
		}
	}
	if all {
		gpu, err := l.virtualGPULocked(l.callerLocked())
		if err != nil {
			return nil, err
		}
		for _, a := range l.allocations {
			if gpu.reaches(a) {
				delete(modes, a)
				accesses = a.appendAccesses(accesses, mem.ReadsAndWrites)
			}
		}
	}
	for a, mode := range modes {
		accesses = a.appendAccesses(accesses, mode)
	}
	slices.SortFunc(accesses, byAddress)
	return accesses, nil
}
