package heap

import (
	"errors"
	"fmt"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/pager"
	"github.com/unimem/unimem/internal/policy"
)

// Free frees the allocation that is exactly span. It does not wait for the work on that memory.
func (h *Heap) Free(span mem.Span) error {
	if err := h.free(span); err != nil {
		return err
	}
	h.shrinkPool(policy.PoolBytes, doNotWait)
	h.trimCache(h.host.usefulCache(), doNotWait)
	return nil
}

func (h *Heap) free(span mem.Span) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	a, err := h.findUnfreedLocked(span)
	switch {
	case err != nil:
		return err
	case a.span != span:
		return errs.ErrPart
	case a.loans[Held] > 0:
		return errs.ErrHeld
	}
	// The loans are awaited before the claim is made, because a call that has a loan may need a claim to finish.
	a.freeing = true
	for a.loans[Brief] > 0 {
		h.changed.Wait()
	}
	c := h.claimExclusiveLocked(span)
	defer h.endLocked(c)
	a.freeing = false

	// From here on no lookup finds the allocation. Its slot is not offered again until the pager has closed it.
	was := *a
	*a = Allocation{}
	h.frees.Add(1)
	h.slotsChangedLocked(was.region)
	h.mu.Unlock()
	idle, err := h.Space.Retire(span)
	h.mu.Lock()
	if err != nil {
		*a = was
		h.slotsChangedLocked(was.region)
		if errors.Is(err, pager.ErrHeld) {
			return errInCall
		}
		return fmt.Errorf("cannot be protected: %w", err)
	}
	a.hadWork = !idle
	h.quarantineSlotLocked(a, &was)
	h.returnSlotLocked(&was)
	return nil
}

// returnSlotLocked offers the slot of a freed allocation again.
func (h *Heap) returnSlotLocked(freed *Allocation) {
	r := freed.region
	h.ledger.RemoveAllocation(freed.record)
	h.deferred.forgetArrivals(freed.span)
	r.liveBytes -= freed.span.Bytes
	if freed.advice != nil {
		r.mergeAdviceLocked()
	}
	if r.liveBytes == 0 {
		r.forgetHistoryLocked()
	}
	r.free = append(r.free, r.slotAt(freed.span.Addr))
	if len(r.free) == 1 {
		h.vacant[r.class] = append(h.vacant[r.class], r)
	}
	if r.empty() {
		h.pool.add(r)
	}
}

// forgetHistoryLocked keeps what was learnt about earlier allocations from steering the placement of the next.
func (r *region) forgetHistoryLocked() {
	r.hits = pendingHits{}
	r.thrash = thrashWatch{}
	for i := range r.chunks {
		ch := &r.chunks[i]
		ch.history = policy.History{}
		ch.visits = policy.Visits{}
		ch.thrashing = false
	}
}

// errInCall is a sentence fragment, which the caller completes with a subject.
var errInCall = errors.New("is in use by a system call; let that return first")
