package heap

import (
	"slices"

	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/policy"
)

// A replica is one device's read-only copy of a region's read-mostly data. A driver gives an address to one device
// alone, so the copy has addresses of its own, which a launch passes to the kernel in place of the region's. The chunks of
// a replica get memory and are evicted like any other. The pager knows which of their blocks are up to date.
type replica struct {
	device *deviceState
	shift  uintptr // its addresses less the region's
	chunks []chunk
}

// addresses returns the addresses of a replica of r.
func (copied *replica) addresses(r *region) mem.Span {
	return mem.Span{Addr: r.Addr + copied.shift, Bytes: r.Bytes}
}

func (r *region) replicaOn(d *deviceState) *replica {
	for _, replica := range r.replicas {
		if replica.device == d {
			return replica
		}
	}
	return nil
}

// addReplicaLocked returns nil if there are no addresses left.
func (h *Heap) addReplicaLocked(r *region, d *deviceState) *replica {
	span, ok := h.gaps[NoWindow].Take(r.Bytes)
	if !ok {
		return nil
	}
	added := &replica{device: d, shift: span.Addr - r.Addr}
	for i := range r.chunks {
		added.chunks = append(added.chunks, chunk{Span: r.chunks[i].Span, region: r, replica: added})
	}
	r.replicas = append(r.replicas, added)
	return added
}

// wantsReplica reports whether the plan's device should read a span of a from a replica.
func (a *Allocation) wantsReplica(access mem.Access, p *plan) bool {
	r := a.region
	d := p.device
	if access.Mode != mem.Reads || r.fixedTo == policy.Host || r.fixedTo == d.location() {
		return false
	}
	// A replica pays only if another device uses the data too. A small allocation always gets one, because its
	// neighbours in the slab would take its home from one device to another.
	contested := r.isSlab()
	resident := !r.isSlab()
	existing := r.replicaOn(d)
	for i := r.chunkIndex(access.Addr); i <= r.chunkIndex(access.End()-1); i++ {
		ch := &r.chunks[i]
		if !a.adviceFor(i).ReadMostly || ch.cached || (ch.concurrent && p.kernelAwaitsHost) {
			return false
		}
		contested = contested || ch.mappedByOtherThan(d) || (existing != nil && existing.chunks[i].home != nil)
		resident = resident && ch.home == d
	}
	return contested && !resident
}

// replicateLocked plans replicas where they fit, and notes them in c. A kernel may compare pointers into
// one allocation, or write through one and read through another, so it gets all or none of them moved.
func (h *Heap) replicateLocked(c *Claim, p *plan) {
	for first, u := range c.uses {
		a := u.allocation
		if !u.advised() || slices.ContainsFunc(c.uses[:first], func(earlier use) bool { return earlier.allocation == a }) {
			continue
		}
		var few [4]int
		group := few[:0] // the accesses to a that want a replica
		all := true
		for i, other := range c.uses {
			if other.allocation != a {
				continue
			}
			if a.wantsReplica(other.Access, p) {
				group = append(group, i)
			} else {
				all = false
			}
		}
		if len(group) > 0 && (all || c.request.Purpose == policy.ToPrefetch) {
			h.planReplicaLocked(c, p, a.region, group)
		}
	}
}

// planReplicaLocked leaves the plan as it was unless there is room for all of the group's accesses.
func (h *Heap) planReplicaLocked(c *Claim, p *plan, r *region, group []int) {
	copied := r.replicaOn(p.device)
	if copied == nil {
		copied = h.addReplicaLocked(r, p.device)
	}
	if copied == nil {
		return
	}
	before := *p
	for _, i := range group {
		span := c.uses[i].Span
		chunks := r.within(copied.chunks, span)
		originals := r.chunksOf(span)
		for j := range chunks {
			ch := &chunks[j]
			ch.history.Hit(p.now, 1)
			if ch.home != nil || ch.planned == p.id {
				continue
			}
			fits := h.makeRoomLocked(p, ch, originals[j].history.Horizon(p.now), c.request.Purpose)
			if !fits {
				for _, m := range p.moves[len(before.moves):] {
					m.chunk.planned = 0
				}
				*p = before
				return
			}
			ch.planned = p.id
			p.moves = append(p.moves, move{chunk: ch, to: policy.Resident})
		}
	}
	for _, i := range group {
		c.uses[i].Shift = copied.shift
	}
	c.hasShifts = true
}
