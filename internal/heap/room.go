package heap

import (
	"cmp"
	"slices"

	"github.com/unimem/unimem/internal/policy"
	"github.com/unimem/unimem/internal/trace"
)

// When a device has no room for a chunk, the plan looks for victims among the chunks that are resident there.
// The candidates are sorted by rank and then by their last use, and policy.Yields says how far down that list
// the newcomer may go.

func (ch *chunk) rankOn(d *deviceState) policy.Rank {
	r := ch.region
	switch {
	case r.liveBytes == 0 || (ch.replica != nil && !r.replicable(r.chunkIndex(ch.Addr))):
		return policy.Unused
	case ch.advice.Preference() == d.location():
		return policy.Preferred
	}
	return policy.Ordinary
}

// makeRoomLocked reports whether ch fits on the plan's device. If so, the plan now counts the chunk's bytes, and has
// the victims that this takes. If not, the plan has no new victims.
func (h *Heap) makeRoomLocked(p *plan, ch *chunk, horizon policy.Tick, purpose policy.Purpose) bool {
	rank := ch.rankOn(p.device)
	switch purpose {
	case policy.ToPrefetch, policy.ToFix:
		horizon = policy.Always
	case policy.ToPrepare:
		// Only chunks that hold no allocation yield to this.
		rank = policy.Ordinary
		horizon = 0
	default:
	}
	needed := p.needed + ch.Bytes
	if needed > p.room && p.candidates == nil {
		p.candidates = h.candidatesLocked(p.device, purpose == policy.ToFix)
	}
	// Evicting waits for the work on a chunk, so the idle ones go first, unless they are preferred.
	var taken []*chunk
	for _, idleOnly := range []bool{true, false} {
		for _, victim := range p.candidates {
			victimRank := victim.rankOn(p.device)
			if needed <= p.room || !policy.Yields(victimRank, victim.history.Touched, rank, horizon) {
				break
			}
			if slices.Contains(taken, victim) || (idleOnly && (victimRank == policy.Preferred || !h.idle(victim))) {
				continue
			}
			taken = append(taken, victim)
			needed -= victim.Bytes
		}
		// A guess is worth no wait, and a busy chunk may be busy until the host has answered a kernel.
		if purpose == policy.ToPrepare || (p.kernelAwaitsHost && purpose != policy.ToFix) {
			break
		}
	}
	if needed > p.room {
		return false
	}
	p.needed = needed
	if len(taken) > 0 {
		p.victims = append(p.victims, taken...)
		// This changes a copy, because planReplicaLocked may restore the plan as it was.
		p.candidates = slices.DeleteFunc(slices.Clone(p.candidates), func(c *chunk) bool { return slices.Contains(taken, c) })
	}
	return true
}

func (h *Heap) idle(ch *chunk) bool {
	if ch.replica != nil {
		return h.Space.ReplicaIdle(ch.Addr, ch.replica.shift, ch.replica.device.index)
	}
	return h.Space.Idle(ch.Span)
}

// candidatesLocked returns the chunks that could leave d, the best victim first. It leaves out what any claim touches,
// so that a launch never evicts its own chunks and waits for no other's. With evenClaimed the caller is ready to wait.
func (h *Heap) candidatesLocked(d *deviceState, evenClaimed bool) []*chunk {
	candidates := []*chunk{}
	for _, r := range h.regions {
		if r.resident[d.index] == 0 && len(r.replicas) == 0 {
			continue
		}
		r.flushHitsLocked()
		for ch := range r.chunksAndReplicas(r.Span) {
			if ch.home == d && !ch.fixed() && (evenClaimed || !h.claims.touch(ch.Span)) {
				candidates = append(candidates, ch)
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b *chunk) int {
		return cmp.Or(cmp.Compare(a.rankOn(d), b.rankOn(d)), cmp.Compare(a.history.Touched, b.history.Touched))
	})
	return candidates
}

// GiveRoom evicts chunks until a device has some bytes free for the program's own use. It reports whether it has evicted
// any, which it does not if even all would not be enough.
func (h *Heap) GiveRoom(device int, bytes int64) (evicted bool, err error) {
	d := h.devices[device]
	lacking := max(bytes-d.Info().Free, 1)
	h.mu.Lock()
	defer h.mu.Unlock()
	if lacking > d.record.DeviceBytes.Load() {
		return false, nil
	}
	// Evicting waits for kernels, and those may be waiting for the caller.
	for lacking > 0 && err == nil && !h.gates.Own().Occupied() {
		candidates := h.candidatesLocked(d, true)
		if len(candidates) == 0 {
			h.mu.Unlock()
			relieved := h.relieve(d, lacking)
			h.mu.Lock()
			if !relieved {
				break
			}
			continue
		}
		victim := candidates[0]
		c := h.claimExclusiveLocked(victim.Span)
		if victim.home == d && !victim.fixed() {
			h.mu.Unlock()
			err = h.evict(victim, trace.Limit, nil)
			h.mu.Lock()
			lacking -= victim.Bytes
			evicted = true
			d.budget.RanOut(h.now(), d.record.DeviceBytes.Load())
		}
		h.endLocked(c)
	}
	return evicted, err
}
