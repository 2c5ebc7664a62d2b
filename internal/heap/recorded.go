package heap

import (
	"github.com/unimem/unimem/internal/mem"
)

// This file serves work that is recorded once, and runs later or many times.

// Identities tell the allocations of some accesses from later ones at the same addresses.
type Identities struct {
	serials []int64
	frees   int64 // of the Heap, when all were last seen to be live
}

// Identify fills in ids, and reuses their memory. It returns a [SpanError] unless each access lies in a live allocation.
func (h *Heap) Identify(ids *Identities, accesses []mem.Access) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	*ids = Identities{ids.serials[:0], h.frees.Load()}
	for i, access := range accesses {
		a, err := h.findLocked(access.Span)
		if err != nil {
			return &SpanError{i, err}
		}
		ids.serials = append(ids.serials, a.record.Serial.Load())
	}
	return nil
}

// SurelyLive reports whether nothing at all has been freed since the allocations were last seen to be live.
func (h *Heap) SurelyLive(ids *Identities) bool { return ids.frees == h.frees.Load() }

// CheckIdentities returns a [SpanError] if the allocation that [Heap.Identify] found for an access has been freed.
func (h *Heap) CheckIdentities(ids *Identities, accesses []mem.Access) error {
	if h.SurelyLive(ids) {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for i, access := range accesses {
		if a, err := h.findLocked(access.Span); err != nil || a.record.Serial.Load() != ids.serials[i] {
			return &SpanError{i, h.errFreedAt(access.Addr)}
		}
	}
	ids.frees = h.frees.Load()
	return nil
}

// A Layout stands for the way in which a device finds the named accesses of a claim. Two claims on the same accesses
// have the same Layout only if none of that memory has been mapped or unmapped in between.
type Layout struct {
	remaps int64
	shifts uintptr // a digest
}

// LayoutOf is for an admitted claim.
func (h *Heap) LayoutOf(c *Claim) (p Layout) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, u := range c.uses[:len(c.request.Named)] {
		p.remaps += u.allocation.region.remaps
		p.shifts = 31*p.shifts + u.Shift
	}
	return p
}

// CountCalls counts the launches that a device has been given as one, under a claim that has not ended yet.
func (h *Heap) CountCalls(device, calls int, footprintOf func(call int) *Footprint) {
	h.devices[device].record.Launches.Add(int64(calls))
	h.mu.Lock()
	defer h.mu.Unlock()
	var few [8]use
	for call := range calls {
		f, named := footprintOf(call), few[:0]
		for _, access := range f.Named {
			if a, err := h.findLocked(access.Span); err == nil {
				named = append(named, use{allocation: a})
			}
		}
		h.countLaunchesLocked(f, named, 1)
	}
}
