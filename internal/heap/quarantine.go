package heap

import (
	"fmt"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/policy"
)

// Under the checker, the quarantine keeps freed addresses out of use, so that a stale slice is not taken for a new one.
//
// It keeps no memory. A freed slot is listed as free, and its region is pooled and released, just as without it. But Alloc
// passes over the slot, and the addresses of a released region go back to the gaps only later.
type quarantine struct {
	on        bool
	slotBytes int64      // of all the slabs' slots that have been freed
	released  []mem.Span // the regions whose addresses are kept, the oldest first
	bytes     int64      // of released
}

const (
	// A slot of a slab waits until this many bytes of others have been freed. That bounds what the holes in slabs cost.
	slotQuarantineBytes = 64 << 20
	// The addresses of a region wait until this many more have been released. That bounds what their page tables cost.
	addressQuarantineBytes = 8 << 30
)

// StartChecking turns on the quarantine and the pager's checks, and calls share with the file of the shadow. It comes before
// the first Alloc.
func (h *Heap) StartChecking(share func(file int, bytes int64) error) error {
	h.quarantine.on = true
	return h.Space.StartChecking(share)
}

// quarantines is false where holes could make a later Alloc fail: a window has few addresses, and slabs that are fixed on a
// device cannot make room within its limit.
func (h *Heap) quarantines(r *region) bool {
	limited := r.isSlab() && r.fixedTo >= policy.FirstDevice && h.devices[r.fixedTo-policy.FirstDevice].budget.Limit > 0
	return h.quarantine.on && r.zone == NoWindow && !limited
}

// quarantineSlotLocked comes when the pager has retired an allocation, whose record is still there.
func (h *Heap) quarantineSlotLocked(slot, freed *Allocation) {
	q := &h.quarantine
	if !q.on {
		return
	}
	name := unix.ByteSliceToString(freed.record.Name[:])
	if name != "" {
		name = strconv.Quote(name)
	}
	h.Space.NoteFreed(freed.span, name)
	switch r := freed.region; {
	case !h.quarantines(r):
	case r.isSlab():
		q.slotBytes += int64(r.slotSize)
		slot.waitsUntil = q.slotBytes + slotQuarantineBytes
	default:
		slot.waitsUntil = 1<<63 - 1
	}
}

func (h *Heap) isQuarantinedLocked(slot *Allocation) bool {
	return slot.waitsUntil > h.quarantine.slotBytes
}

// retireAddresses takes the addresses of a region that has been destroyed.
func (h *Heap) retireAddresses(r *region) {
	if !h.quarantines(r) {
		h.giveAddresses(r.Span)
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	q := &h.quarantine
	q.released = append(q.released, r.Span)
	q.bytes += r.Bytes
	for q.bytes-q.released[0].Bytes >= addressQuarantineBytes {
		h.freeOldestAddressesLocked()
	}
}

func (h *Heap) freeOldestAddressesLocked() {
	q := &h.quarantine
	h.gaps[NoWindow].Give(q.released[0])
	q.bytes -= q.released[0].Bytes
	q.released = q.released[1:]
}

// endQuarantine lets all that waits be used again. It is for an Alloc that has found no memory, and reports whether there is
// a quarantine.
func (h *Heap) endQuarantine() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	for len(h.quarantine.released) > 0 {
		h.freeOldestAddressesLocked()
	}
	h.quarantine.slotBytes += slotQuarantineBytes
	return h.quarantine.on
}

// errFreedAt returns errs.ErrFreed, with the allocation that had the address if the quarantine knows it.
func (h *Heap) errFreedAt(addr uintptr) error {
	if h.quarantine.on {
		if was := h.Space.FreedAt(addr); was != "" {
			return fmt.Errorf("%w: it was in %s", errs.ErrFreed, was)
		}
	}
	return errs.ErrFreed
}
