package heap

import (
	"slices"

	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/pager"
	"github.com/unimem/unimem/internal/policy"
)

// A launch with a Ptr and no Reaches implies every allocation, and a C program's launch may list thousands. Neither must
// cost more for each one. Three things see to that.
//
//   - Neighbouring allocations of a slab are implied as one run, so a launch deals with regions and not with allocations.
//   - Once a launch has found all of its scope where it belongs, the next ones repeat its result without a look at any
//     region, until something happens that could change that result.
//   - The list that is granted keeps its version for as long as it is the same. The pager then looks only at the regions
//     that somebody has touched since the last launch.

// A scope identifies the memory that a footprint implies: some zones, or a list. It is zero for a list with no ID.
type scope struct {
	zones    ZoneSet
	onlyRead bool // the zones
	list     uint64
}

func (f *Footprint) scope() scope { return scope{f.Zones, f.OnlyReadsZones, f.ListID} }

// lastImplied is what the last claim with implied memory was granted of it.
type lastImplied struct {
	granted pager.Implied // its accesses are replaced, and never changed
	device  *deviceState

	// scope is zero unless a claim on the same scope and device may take granted as it is.
	scope  scope
	faults int64 // of all devices, before that was found

	// The claims that have done so, of which the placement policies have not been told yet.
	repeats     int64
	lastTick    policy.Tick
	mostThreads int64
}

// faults returns how many there have been. Thrash handling has to look at every allocation after a new one.
func (h *Heap) faults() (count int64) {
	for _, d := range h.devices {
		count += d.record.ReadFaults.Load() + d.record.WriteFaults.Load()
	}
	return count
}

// isPlain reports whether the claim's implied memory depends on nothing but the state of the heap.
func (c *Claim) isPlain() bool {
	return c.request.scope() != scope{} && !c.request.Hurried && !c.concurrent && !c.besideCalls
}

// resolveImpliedLocked comes after the named accesses have been resolved.
func (h *Heap) resolveImpliedLocked(c *Claim, d *deviceState) {
	c.besideCalls = pager.InSystemCall(h.Addresses())
	c.faults = h.faults()
	last := &h.lastImplied
	if c.isPlain() && last.scope == c.request.scope() && last.device == d && (!d.discrete || last.faults == c.faults) {
		c.implied, c.repeats = last.granted, true
		return
	}
	h.forgetImpliedLocked()
	h.resolveListedLocked(c, d)
	if c.request.Zones == 0 {
		return
	}
	for _, r := range h.regions {
		if c.request.Zones.Has(r.zone) {
			h.implyRegionLocked(c, r, d)
		}
	}
}

func (h *Heap) implyRegionLocked(c *Claim, r *region, d *deviceState) {
	mayBeHeld := r.heldLoans > 0 || c.request.Hurried || (c.besideCalls && h.Space.Held(r.Span))
	if !mayBeHeld && !c.concurrent && !d.itemises {
		for _, run := range r.liveRuns() {
			access := mem.Access{Span: run, Mode: c.request.modeOfZones() | mem.Implied}
			c.uses = append(c.uses, use{Access: access, allocation: &r.slots[r.slotAt(run.Addr)]})
		}
		return
	}
	for i := range r.slots {
		a := &r.slots[i]
		if a.span.Bytes > 0 && !c.namesAsConcurrent(a) {
			h.implyLocked(c, a, mem.Access{Span: a.span, Mode: c.request.modeOfZones()})
		}
	}
}

// namesAsConcurrent reports whether an argument that is marked Concurrent is all of an allocation.
func (c *Claim) namesAsConcurrent(a *Allocation) bool {
	return c.concurrent && slices.ContainsFunc(c.request.Named, func(named mem.Access) bool {
		return named.Mode&mem.Concurrent != 0 && named.Span == a.span
	})
}

func (h *Heap) implyLocked(c *Claim, a *Allocation, access mem.Access) {
	access.Mode |= mem.Implied
	c.uses = append(c.uses, use{Access: access, allocation: a, held: h.countsAsHeldLocked(c, a)})
}

// The holds of other calls, and of system calls, tend to end soon. They are no reason to take memory off a device
// until the claim is hurried. But a system call may block for ever, so what it holds is not moved to a device either.
func (h *Heap) countsAsHeldLocked(c *Claim, a *Allocation) bool {
	switch {
	case a.region.fixedTo != policy.Nowhere:
		return false
	case a.loans[Held] > 0:
		return true
	case c.request.Hurried && a.loans[Brief] > 0:
		return true
	}
	onNoDevice := a.region.resident == [mem.MaxDevices]int32{}
	return c.besideCalls && (c.request.Hurried || onNoDevice) && h.Space.Held(a.span)
}

// liveRuns returns a span for each run of neighbouring slots that are in use. A span ends with its last allocation.
func (r *region) liveRuns() []mem.Span {
	if len(r.runs) > 0 || r.liveBytes == 0 {
		return r.runs
	}
	for i := range r.slots {
		span := r.slots[i].span
		switch {
		case span.Bytes == 0:
		case i > 0 && r.slots[i-1].span.Bytes > 0:
			run := &r.runs[len(r.runs)-1]
			run.Bytes = int64(span.End() - run.Addr)
		default:
			r.runs = append(r.runs, span)
		}
	}
	return r.runs
}

// slotsChangedLocked comes whenever an allocation has appeared in a region, or has gone from it.
func (h *Heap) slotsChangedLocked(r *region) {
	r.runs = r.runs[:0]
	h.forgetListLocked()
}

// grantImpliedLocked comes once the claim's plan has been carried out.
func (h *Heap) grantImpliedLocked(c *Claim, d *deviceState) {
	if c.repeats {
		return
	}
	implied := c.uses[len(c.request.Named):]
	c.scratch = c.scratch[:0]
	for i := range implied {
		c.scratch = h.appendGrantsLocked(c.scratch, &implied[i], d, c.request.Purpose)
	}
	h.forgetImpliedLocked()
	last := &h.lastImplied
	if last.device != d || !slices.Equal(last.granted.Accesses, c.scratch) {
		last.granted = pager.Implied{Accesses: slices.Clone(c.scratch), Version: last.granted.Version + 1}
		last.device = d
	}
	c.implied = last.granted
	// A plan is carried out with the heap unlocked, so the claim's uses may be out of date after one.
	if c.isPlain() && !c.moved && settled(implied, d) {
		last.scope, last.faults = c.request.scope(), c.faults
	}
}

// forgetImpliedLocked has the next claim look at every region again. It must come with every change that bears on the
// result: of the allocations, their holds and their advice, and of where any chunk is mapped.
func (h *Heap) forgetImpliedLocked() {
	h.flushRepeatsLocked()
	h.lastImplied.scope = scope{}
}

func (last *lastImplied) noteRepeat(now policy.Tick, threads int64) {
	last.repeats++
	last.lastTick = now
	last.mostThreads = max(last.mostThreads, threads)
}

// flushRepeatsLocked tells the placement policies of the claims that repeated the last one. It comes before they decide.
func (h *Heap) flushRepeatsLocked() {
	last := &h.lastImplied
	if last.repeats == 0 {
		return
	}
	for _, r := range h.regions {
		if !mem.AnyOverlaps(last.granted.Accesses, r.Span) {
			continue
		}
		for i := range r.chunks {
			r.chunks[i].history.Hit(last.lastTick, last.repeats)
		}
		if r.mayThrash() {
			r.thrash.Launches(int(last.repeats), last.mostThreads)
		}
	}
	last.repeats, last.mostThreads = 0, 0
}
