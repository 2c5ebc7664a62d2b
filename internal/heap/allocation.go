package heap

import (
	"golang.org/x/sys/unix"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/ledger"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/policy"
)

// An Allocation is one slot of a region, and has no span while the slot is free. Its exported methods are for
// a caller that has borrowed it.
type Allocation struct {
	span    mem.Span // the bytes that were asked for, which may be fewer than the slot has
	region  *region
	record  *ledger.Record
	advice  []policy.Advice // for each chunk; nil until there is some
	loans   [2]int          // by LoanKind
	freeing bool            // Free is waiting, and no new loans are given

	lastLaunch int64 // the last that was counted for it, by Heap.launches

	// These are for a slot that has no allocation.
	hadWork    bool  // some was unfinished when its last allocation was freed
	taken      bool  // it is about to get one
	waitsUntil int64 // it is in quarantine until quarantine.slotBytes gets this far
}

// Span returns all of the allocation.
func (a *Allocation) Span() mem.Span { return a.span }

// AllocationCounters returns those of a borrowed allocation.
func (h *Heap) AllocationCounters(a *Allocation) ledger.Counters {
	h.mu.Lock()
	h.flushLaunchesLocked()
	h.mu.Unlock()
	return h.ledger.Counters(a.record)
}

// A Description is what [Heap.Alloc] needs to make another allocation of the same kind.
type Description struct {
	Name  string
	Fixed policy.Location
	Zone  Zone
}

// Describe is for a borrowed allocation that is to be replaced. It fails as Free of the span would.
func (h *Heap) Describe(a *Allocation, span mem.Span) (Description, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case a.span != span:
		return Description{}, errs.ErrPart
	case a.loans[Held] > 0:
		return Description{}, errs.ErrHeld
	}
	return Description{unix.ByteSliceToString(a.record.Name[:]), a.region.fixedTo, a.region.zone}, nil
}

// WholeBlocks returns the part of span that is whole memory blocks. It may be empty. The allocation's last block
// counts as whole if span reaches the allocation's end.
func (a *Allocation) WholeBlocks(span mem.Span) mem.Span {
	size := uintptr(a.region.slotSize.blockBytes())
	lo := (span.Addr + size - 1) / size * size
	hi := span.End() / size * size
	if span.End() == a.span.End() {
		hi = span.End()
	}
	if lo >= hi {
		return mem.Span{Addr: span.Addr}
	}
	return mem.Span{Addr: lo, Bytes: int64(hi - lo)}
}

// BlockEnd returns where the memory block that holds addr ends.
func (a *Allocation) BlockEnd(addr uintptr) uintptr {
	size := uintptr(a.region.slotSize.blockBytes())
	return addr - addr%size + size
}

// findLocked returns the allocation that holds all of span.
func (h *Heap) findLocked(span mem.Span) (*Allocation, error) {
	if i := h.regionAfter(span.Addr); i < len(h.regions) && h.regions[i].Addr <= span.Addr {
		r := h.regions[i]
		switch a := &r.slots[r.slotAt(span.Addr)]; {
		case a.span.Contains(span):
			return a, nil
		case a.span.Contains(mem.Span{Addr: span.Addr}):
			return nil, errs.ErrOverrun
		}
	}
	if h.Spans(span.Addr) {
		return nil, h.errFreedAt(span.Addr)
	}
	return nil, errs.ErrGoMemory
}

// findUnfreedLocked is findLocked, but takes an allocation for freed as soon as a Free waits for it.
func (h *Heap) findUnfreedLocked(span mem.Span) (*Allocation, error) {
	a, err := h.findLocked(span)
	if err == nil && a.freeing {
		return nil, errs.ErrFreed
	}
	return a, err
}

// SameBlock reports whether two spans have bytes in one memory block.
func (h *Heap) SameBlock(s, t mem.Span) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	a, _ := h.findLocked(s)
	b, _ := h.findLocked(t)
	return a != nil && a == b && s.Addr < a.BlockEnd(t.End()-1) && t.Addr < a.BlockEnd(s.End()-1)
}

// NameAt returns the name of the live allocation that holds all of span. If there is none, the error is
// a sentence fragment, which the caller completes with a subject.
func (h *Heap) NameAt(span mem.Span) (string, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	a, err := h.findUnfreedLocked(span)
	if err != nil {
		return "", err
	}
	return unix.ByteSliceToString(a.record.Name[:]), nil
}

// CheckLive is NameAt without the name.
func (h *Heap) CheckLive(span mem.Span) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	_, err := h.findUnfreedLocked(span)
	return err
}
