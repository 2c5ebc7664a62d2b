package heap

import (
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/policy"
)

// A footprint may list thousands of allocations. Neighbours in a slab become one use, and the uses of a list that has an
// ID are kept for as long as the allocations stay as they are. So faults and moves between two launches cost the second
// a look at each region, and not at each allocation.

// lastList is the last list with an ID whose uses were found.
type lastList struct {
	id         uint64 // 0 if there is none
	device     *deviceState
	listed     []mem.Access
	uses       []use
	concurrent bool  // one of the uses is
	uncounted  int64 // launches that the counters of its allocations do not show yet
}

func (h *Heap) resolveListedLocked(c *Claim, d *deviceState) {
	last := &h.lastList
	mayKeep := c.request.ListID != 0 && len(c.uses) == 0 && !c.request.Hurried && !c.besideCalls
	if mayKeep && last.id == c.request.ListID && last.device == d {
		c.uses = append(c.uses, last.uses...)
		c.concurrent = last.concurrent
		return
	}
	for _, access := range c.request.Listed {
		if a, err := h.findLocked(access.Span); err == nil {
			h.implyListedLocked(c, a, access, d)
		}
	}
	if mayKeep {
		h.flushLaunchesLocked()
		*last = lastList{c.request.ListID, d, c.request.Listed, append(last.uses[:0], c.uses...), c.concurrent, 0}
	}
}

func (h *Heap) implyListedLocked(c *Claim, a *Allocation, access mem.Access, d *deviceState) {
	if a.region.fixedTo >= policy.FirstDevice {
		access.Mode &^= mem.Concurrent // it cannot leave its device
	}
	c.concurrent = c.concurrent || access.Mode&mem.Concurrent != 0
	h.implyLocked(c, a, access)
	last := len(c.uses) - 1
	if last > len(c.request.Named) && !d.itemises && c.uses[last].continues(&c.uses[last-1]) {
		run := &c.uses[last-1]
		run.Bytes = int64(access.End() - run.Addr)
		c.uses = c.uses[:last]
	}
}

// continues reports whether u can join a run of uses, because it is the same use of the next slot of their slab.
func (u *use) continues(run *use) bool {
	r := u.allocation.region
	if r != run.allocation.region || u.Mode != run.Mode || u.held || run.held || u.Span != u.allocation.span {
		return false
	}
	slot := r.slotAt(u.Addr)
	return slot > 0 && r.slots[slot-1].span.End() == run.End()
}

// forgetListLocked is forgetImpliedLocked for a change of the allocations themselves, or of their holds.
func (h *Heap) forgetListLocked() {
	h.forgetImpliedLocked()
	h.flushLaunchesLocked()
	h.lastList = lastList{}
}

// flushLaunchesLocked brings the counters of the last list's allocations up to date.
func (h *Heap) flushLaunchesLocked() {
	last := &h.lastList
	if last.uncounted > 0 {
		h.launches++
		h.countListedLocked(last.listed, last.uncounted)
		last.uncounted = 0
	}
}
