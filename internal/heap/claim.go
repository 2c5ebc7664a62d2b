package heap

import (
	"slices"

	"github.com/unimem/unimem/internal/gate"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/pager"
)

// A Claim keeps addresses as they are while an operation uses them outside Heap.mu. Many claims may
// share a span. One that frees or moves it has it alone. A claim is admitted whole or not at all,
// and waits for no other once it is, so claims cannot deadlock. The zero Claim is ready, and one
// that has ended may be used again, which spares a launch any allocation.
type Claim struct {
	request Request // its Footprint is nil in a claim that only has spans to itself

	uses        []use // one for each named access, and then those of the implied memory, by address
	concurrent  bool  // one of the uses is
	besideCalls bool  // a system call holds some of the Heap's memory
	repeats     bool  // the implied memory is that of the last claim, and is left out of uses
	faults      int64 // of all devices, when the implied memory was resolved
	hasShifts   bool  // one of the uses goes to a replica
	moved       bool  // a plan has been carried out since the uses were resolved

	named   []mem.Access
	implied pager.Implied
	scratch []mem.Access

	exclusive []mem.Span
	readOnly  []mem.Span // that no other claim may write
	admitted  bool
	pass      gate.Pass // held from Begin to End if the work has a Concurrent argument
}

// A use is an access of a footprint whose allocation has been found. Its Shift is set if it goes to a replica.
type use struct {
	mem.Access
	allocation *Allocation // the first, if the use is a run of them
	held       bool        // it is implied, and the host may be storing into it
}

// Named returns the named accesses, cut and marked by where the device finds each part. It leaves out what the purpose
// did not allow to be placed. The caller may change the result.
func (c *Claim) Named() []mem.Access { return c.named }

// Implied returns the implied memory in the same way. The caller must not change it.
func (c *Claim) Implied() pager.Implied { return c.implied }

// Shift returns what to add to the address of a named access. It is 0 unless the device reads a replica.
func (c *Claim) Shift(index int) uintptr { return c.uses[index].Shift }

// HasShifts reports whether any Shift is not 0.
func (c *Claim) HasShifts() bool { return c.hasShifts }

func (c *Claim) touches(span mem.Span) bool {
	switch {
	case slices.ContainsFunc(c.exclusive, span.Overlaps):
		return true
	case c.request.Footprint == nil:
		return false
	case slices.ContainsFunc(c.request.Named, func(a mem.Access) bool { return span.Overlaps(a.Span) }):
		return true
	}
	return c.implies(span)
}

// mayWrite takes all implied memory to be written.
func (c *Claim) mayWrite(span mem.Span) bool {
	writes := func(a mem.Access) bool { return a.Mode&mem.Writes != 0 && span.Overlaps(a.Span) }
	return c.request.Footprint != nil && (slices.ContainsFunc(c.request.Named, writes) || c.implies(span))
}

func (c *Claim) implies(span mem.Span) bool {
	if c.repeats {
		return mem.AnyOverlaps(c.implied.Accesses, span)
	}
	return mem.AnyOverlaps(c.uses[min(len(c.request.Named), len(c.uses)):], span)
}

func (c *Claim) conflictsWith(other *Claim) bool {
	return slices.ContainsFunc(c.exclusive, other.touches) || slices.ContainsFunc(other.exclusive, c.touches) ||
		slices.ContainsFunc(c.readOnly, other.mayWrite) || slices.ContainsFunc(other.readOnly, c.mayWrite)
}

// claims are in the order of their arrival.
type claims []*Claim

func (cs *claims) add(c *Claim) { *cs = append(*cs, c) }

func (cs claims) touch(span mem.Span) bool {
	return slices.ContainsFunc(cs, func(c *Claim) bool { return c.touches(span) })
}

// mustWait reports whether c conflicts with an admitted claim. A claim also yields to earlier claims that wait, so that none starves.
func (cs claims) mustWait(c *Claim) bool {
	earlier := true
	for _, other := range cs {
		if other == c {
			earlier = false
		} else if (earlier || other.admitted) && c.conflictsWith(other) {
			return true
		}
	}
	return false
}

func (h *Heap) claimExclusiveLocked(span mem.Span) *Claim {
	c := &Claim{exclusive: []mem.Span{span}}
	h.claims.add(c)
	for h.claims.mustWait(c) {
		h.changed.Wait()
	}
	c.admitted = true
	h.forgetImpliedLocked()
	return c
}

// End gives up a claim that Begin admitted. launched says that a kernel was queued under it.
func (h *Heap) End(c *Claim, launched bool) {
	h.mu.Lock()
	if launched {
		h.countLaunchesLocked(c.request.Footprint, c.uses[:len(c.request.Named)], 1)
	}
	h.endLocked(c)
	h.mu.Unlock()
	c.pass.Leave()
	c.pass = gate.Pass{}
}

func (h *Heap) endLocked(c *Claim) {
	// Most launches are alone, and remove's search and bulk clear are a measurable part of one.
	if last := len(h.claims) - 1; h.claims[last] == c {
		h.claims[last] = nil
		h.claims = h.claims[:last]
	} else {
		h.claims = remove(h.claims, c)
	}
	if len(c.exclusive) > 0 {
		h.forgetImpliedLocked()
	}
	// A claim that is kept for reuse must not keep the caller's objects alive.
	c.request.Footprint = nil
	clear(c.uses)
	c.exclusive, c.readOnly = c.exclusive[:0], c.readOnly[:0]
	c.admitted = false
	h.changed.Broadcast()
}

// CountLaunches is for launches that were made with no claim, on a footprint that names nothing.
func (h *Heap) CountLaunches(f *Footprint, count int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.countLaunchesLocked(f, nil, count)
}

// countLaunchesLocked counts each launch once for each allocation that it uses. The ledger counts for whole zones at once,
// and launches that repeat a list are added up until somebody asks.
func (h *Heap) countLaunchesLocked(f *Footprint, named []use, count int64) {
	for z := Zone(0); f.Zones != 0 && int(z) < len(h.gaps); z++ {
		if f.Zones.Has(z) {
			h.ledger.CountLaunches(int(z), count)
		}
	}
	h.launches++
	for i := range named {
		if a := named[i].allocation; !f.Zones.Has(a.region.zone) {
			h.countOnceLocked(a, count)
		}
	}
	if f.ListID != 0 && f.ListID == h.lastList.id && len(named) == 0 {
		h.lastList.uncounted += count
	} else {
		h.countListedLocked(f.Listed, count)
	}
}

func (h *Heap) countListedLocked(listed []mem.Access, launches int64) {
	for _, access := range listed {
		if a, err := h.findLocked(access.Span); err == nil {
			h.countOnceLocked(a, launches)
		}
	}
}

// countOnceLocked counts for an allocation, unless it has done so since Heap.launches last rose.
func (h *Heap) countOnceLocked(a *Allocation, launches int64) {
	if a.lastLaunch != h.launches {
		a.lastLaunch = h.launches
		a.record.Launches.Add(launches)
	}
}
