package heap

import (
	"slices"

	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/policy"
	"github.com/unimem/unimem/internal/trace"
)

// A plan is the changes of placement that one claim needs. Making it moves nothing, so it can be
// made again after a wait.
type plan struct {
	id               int64
	device           *deviceState
	now              policy.Tick
	kernelAwaitsHost bool // see policy.Facts, for these two
	unpinningBlocked bool
	moves            []move
	victims          []*chunk // to be evicted before the moves

	room       int64    // the bytes of the device's budget that were free when the plan was begun
	needed     int64    // the bytes that the moves take, less those that the victims give
	reserved   int64    // the plan's part of device.reserved
	candidates []*chunk // for victims, the best first; nil until one is needed
}

// A move gives one chunk a new mapping on the plan's device.
type move struct {
	chunk *chunk
	to    policy.Mapping
	cause trace.Cause // why the chunk is in place, for the trace
}

// reserveLocked keeps other plans from counting on room that this one will fill. Negative bytes give room back.
func (p *plan) reserveLocked(bytes int64) {
	p.reserved += bytes
	p.device.reserved += bytes
}

// settledOn reports whether a launch on d finds every chunk of r where it belongs.
func (r *region) settledOn(d *deviceState) bool {
	return !d.discrete || (int(r.resident[d.index]) == len(r.chunks) && r.hostBound == 0 && !r.thrash.InPlace())
}

// settled reports whether a launch on d finds all of some uses where they belong.
func settled(uses []use, d *deviceState) bool {
	for i := range uses {
		if uses[i].held || !uses[i].allocation.region.settledOn(d) {
			return false
		}
	}
	return true
}

// requirement returns what a use demands of its chunks.
func (u *use) requirement(d *deviceState) policy.Requirement {
	switch {
	case u.Mode&mem.Concurrent != 0:
		return policy.MustHaveNoHome
	case u.held && d.discrete:
		return policy.MustBeInPlace
	}
	return policy.AnyMapping
}

func (h *Heap) newPlanLocked(d *deviceState, now policy.Tick) plan {
	h.flushRepeatsLocked()
	h.plans++
	p := plan{id: h.plans, device: d, now: now}
	p.kernelAwaitsHost = h.gates.Own().Occupied()
	p.unpinningBlocked = p.kernelAwaitsHost || h.gates.Occupied()
	p.room = d.budget.Bytes(h.now) - d.record.DeviceBytes.Load() - d.reserved
	return p
}

// planLocked makes the plan for a claim, or returns nil if nothing has to move.
// Victims are chunks that nobody has claimed, so taking them later needs no wait, unless the purpose is ToFix.
func (h *Heap) planLocked(c *Claim, d *deviceState, now policy.Tick) (*plan, error) {
	replicates := h.replicates && d.discrete && c.request.Relocatable && slices.ContainsFunc(c.uses, use.advised)
	if !replicates && !c.concurrent && !c.request.Hurried && settled(c.uses, d) {
		return nil, nil
	}
	p := h.newPlanLocked(d, now)
	if replicates {
		h.replicateLocked(c, &p)
	}
	// The strictest requirement comes first, and decides for a chunk that several accesses share.
	for _, required := range []policy.Requirement{policy.MustHaveNoHome, policy.MustBeInPlace, policy.AnyMapping} {
		for i := range c.uses {
			u := &c.uses[i]
			if u.Shift != 0 || (u.requirement(d) == policy.AnyMapping && !c.request.Hurried && u.allocation.region.settledOn(d)) {
				continue
			}
			if err := h.planUseLocked(&p, c, u, required); err != nil {
				return nil, &SpanError{i, err}
			}
		}
	}
	if len(p.moves) == 0 {
		return nil, nil
	}
	kept := p // only this copy escapes, so a launch that moves nothing allocates nothing
	return &kept, nil
}

// yieldsToHolds reports whether a use that would do with any mapping gets a chunk in place, because it reads and writes
// much that is held there. The pager would have to merge all that. Most holds end soon, so a resident chunk leaves its
// device only for a hurried claim. But a hold may also last, so a chunk that has no home is not given one.
func (h *Heap) yieldsToHolds(c *Claim, u *use, ch *chunk) bool {
	updates := u.Mode&mem.ReadsAndWrites == mem.ReadsAndWrites
	mayYield := ch.region.fixedTo == policy.Nowhere && (ch.home == nil || c.request.Hurried)
	return updates && mayYield && h.Space.WidelyHeld(u.Within(ch.Span))
}

// planUseLocked plans those chunks of a use of which it has the given requirement, unless they are planned already.
func (h *Heap) planUseLocked(p *plan, c *Claim, u *use, required policy.Requirement) error {
	own := u.requirement(p.device)
	onlyHeldChunks := own == policy.AnyMapping && required == policy.MustBeInPlace && p.device.discrete
	if own != required && !onlyHeldChunks {
		return nil
	}
	chunks := u.allocation.region.chunksOf(u.Span)
	for i := range chunks {
		ch := &chunks[i]
		if ch.planned == p.id || (onlyHeldChunks && !h.yieldsToHolds(c, u, ch)) {
			continue
		}
		ch.planned = p.id
		facts := h.factsLocked(p, ch, c.request.Purpose, required)
		m, err := h.decideLocked(p, ch, &facts)
		if err != nil && c.request.Reachable && u.Mode&mem.Implied != 0 {
			continue
		}
		if err != nil {
			return err
		}
		if m.to == policy.Concurrent {
			ch.visits.Interrupt()
		}
		if !m.done(p.device) {
			p.moves = append(p.moves, m)
		}
	}
	return nil
}

// done reports whether the chunk has that mapping already.
func (m move) done(d *deviceState) bool {
	switch ch := m.chunk; m.to {
	case policy.Resident:
		return ch.home == d
	case policy.Peer:
		return ch.peers.Has(d.index)
	case policy.InPlace:
		return ch.inPlace.Has(d.index)
	case policy.Concurrent:
		return ch.concurrent && (!d.discrete || ch.inPlace.Has(d.index))
	default:
		return true
	}
}

func (m move) unpins() bool { return m.to == policy.Resident && m.chunk.inPlace != 0 }

// exclusiveSpans returns the chunks that a plan, which may be nil, needs to itself.
func (p *plan) exclusiveSpans(withVictims bool) (spans []mem.Span) {
	if p == nil {
		return nil
	}
	for _, m := range p.moves {
		spans = append(spans, m.chunk.Span)
	}
	for i := 0; withVictims && i < len(p.victims); i++ {
		spans = append(spans, p.victims[i].Span)
	}
	return spans
}
