package heap

import (
	"fmt"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/policy"
)

// The rules of placement are in policy.Place. This file gathers the facts for it, answers the questions that its
// decision leaves open, and words its refusals.

func (h *Heap) factsLocked(p *plan, ch *chunk, purpose policy.Purpose, required policy.Requirement) policy.Facts {
	d := p.device
	f := policy.Facts{
		Device:           d.location(),
		Purpose:          purpose,
		Requirement:      required,
		KernelAwaitsHost: p.kernelAwaitsHost,
		UnpinningBlocked: p.unpinningBlocked,
		Fixed:            ch.region.fixedTo,
		Cached:           ch.cached,
		Preferred:        ch.advice.Preference(),
		InPlaceHere:      ch.inPlace.Has(d.index),
		InPlaceElsewhere: ch.inPlace&^d.asSet() != 0,
		WasConcurrent:    ch.concurrent,
		Thrashing:        ch.thrashing && ch.region.thrash.InPlace(),
		EarnedMove:       ch.visits.Earned(d.index),
	}
	if ch.home != nil {
		f.Home = ch.home.location()
		f.HomeIsPeer = d.reaches.Has(ch.home.index)
		f.HomeIsLost = f.HomeIsPeer && h.lost(ch.home)
		f.HomeTakesAddress = d.sameDriver.Has(ch.home.index) || ch.peers.Has(d.index)
	}
	return f
}

// decideLocked returns the move that a chunk needs. If the chunk is to become resident, the plan now has room for it.
func (h *Heap) decideLocked(p *plan, ch *chunk, facts *policy.Facts) (move, error) {
	decision := policy.Place(facts)
	if decision.PeerIfBusy && h.movingWaits(ch, p.device) {
		return move{chunk: ch, to: policy.Peer}, nil
	}
	if decision.ResidentIfRoom {
		horizon := policy.Always // fixed memory displaces any that migrates
		if facts.Fixed == policy.Nowhere {
			horizon = ch.history.Horizon(p.now)
		}
		fits := h.makeRoomLocked(p, ch, horizon, facts.Purpose)
		if fits {
			return move{chunk: ch, to: policy.Resident}, nil
		}
	}
	if decision.Refusal != policy.NotRefused {
		return move{}, h.refusalError(decision.Refusal, ch, p.device)
	}
	return move{chunk: ch, to: decision.Mapping, cause: decision.Cause}, nil
}

// movingWaits reports whether taking a chunk to d would wait for work that may have nothing to do with d's.
func (h *Heap) movingWaits(ch *chunk, d *deviceState) bool {
	if ch.region.isSlab() {
		return !h.idle(ch)
	}
	return h.Space.OthersUse(ch.Addr, d.index)
}

func (h *Heap) refusalError(why policy.Refusal, ch *chunk, d *deviceState) error {
	switch {
	case why == policy.NoRoom:
		return fmt.Errorf("%w: %s has no room for that much OnDevice memory", errs.ErrOutOfMemory, d.name)
	case h.lost(ch.home):
		return fmt.Errorf("is OnDevice memory of %w", h.Space.Loss(ch.home.index))
	}
	return fmt.Errorf("is OnDevice memory of %s, to which %s has no peer access; make it without OnDevice", ch.home.name, d.name)
}
