package godevice

import (
	"sync"
)

// A Heap is the memory of one Runtime, with the calls in progress on it.
type Heap struct {
	owner      any
	totalBytes int64 // of the machine
	limit      int64 // on liveBytes, or 0

	anyWork, workOnAll mark // that has ended

	// The lock guards all below.
	calls         int
	isShut        bool
	drained       sync.Cond // calls has become 0
	externals     int       // how much of the work in progress IsExternal
	spares        [sizeClasses]*block
	liveBytes     int64 // also of the allocations that are being made
	launches      int64
	launchesOnAll int64
}

// NewHeap returns an empty Heap, whose allocations tell their owner. They may have limit bytes together, unless that is 0.
func NewHeap(owner any, limit int64) *Heap {
	total, _ := Memory()
	h := &Heap{owner: owner, totalBytes: total, limit: limit}
	h.drained.L = &mu
	return h
}

// Enter begins a call, which must end with Leave. It returns false once Close has begun. Alloc, Run and the methods of
// an Allocation are for use within a call.
//
//go:norace
func (h *Heap) Enter() bool {
	lock()
	defer unlock()
	if h.isShut {
		return false
	}
	h.calls++
	return true
}

// Leave ends a call.
//
//go:norace
func (h *Heap) Leave() {
	lock()
	defer unlock()
	if h.calls--; h.calls == 0 && h.isShut {
		h.drained.Broadcast()
	}
}

// Close turns new calls away, waits for the others, and leaves all memory to the collector.
//
//go:norace
func (h *Heap) Close() {
	lock()
	defer unlock()
	h.isShut = true
	for h.calls > 0 {
		h.drained.Wait()
	}
	for b := blockFrom(0); b != nil; b = blockFrom(b.span.End()) {
		if b.heap == h && b.memory != nil {
			b.drop()
		}
	}
	h.liveBytes = 0
}

// Counters returns how many launches have begun, and the size of the live allocations.
//
//go:norace
func (h *Heap) Counters() (launches, liveBytes int64) {
	lock()
	defer unlock()
	return h.launches, h.liveBytes
}
