package heap

import (
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/policy"
)

// appendGrantsLocked appends the accesses that the pager is to be told of for one use. It cuts the use where the mapping
// of its chunks changes, marks each part as in place or as a peer's, and leaves out what the device has not mapped.
func (h *Heap) appendGrantsLocked(granted []mem.Access, u *use, d *deviceState, purpose policy.Purpose) []mem.Access {
	r := u.allocation.region
	access := u.Access
	if !d.discrete {
		access.Mode |= mem.InPlace
	}
	if r.fixedTo != policy.Nowhere || r.cachedBytes > 0 {
		access.Mode |= mem.Fixed
	}
	if access.Shift != 0 || (!d.discrete && r.cachedBytes == 0) || int(r.resident[d.index]) == len(r.chunks) {
		return append(granted, access)
	}
	first := len(granted)
	chunks := r.chunksOf(access.Span)
	for i := range chunks {
		ch := &chunks[i]
		part := mem.Access{Span: access.Within(ch.Span), Mode: access.Mode}
		switch {
		case !d.discrete && !ch.cached:
		case !ch.mappedBy(d):
			continue
		case ch.inPlace.Has(d.index):
			part.Mode |= mem.InPlace
		case ch.home != d && purpose != policy.ToUse && h.lost(ch.home):
			continue
		case ch.home != d:
			part.Mode |= mem.Peer
		}
		if last := len(granted) - 1; last >= first && granted[last].Mode == part.Mode && granted[last].End() == part.Addr {
			granted[last].Bytes += part.Bytes
		} else {
			granted = append(granted, part)
		}
	}
	return granted
}
