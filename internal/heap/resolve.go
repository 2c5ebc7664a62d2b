package heap

import (
	"errors"
	"slices"

	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/pager"
	"github.com/unimem/unimem/internal/policy"
)

// A SpanError says which of a claim's spans cannot be used.
type SpanError struct {
	Index int   // among the named accesses, or beyond them for implied memory
	Err   error // a sentence fragment
}

func (e *SpanError) Error() string { return e.Err.Error() }
func (e *SpanError) Unwrap() error { return e.Err }

var (
	errConcurrentOnDevice = errors.New("is OnDevice memory, but Concurrent needs the host's; make it with OnHost")
	errConcurrentPart     = errors.New("shares an allocation with a Concurrent argument")
	errConcurrentShares   = errors.New("is Concurrent, but shares a block with memory that the kernel uses otherwise, for which the host would wait; give it an allocation of its own")
)

// resolveLocked finds the allocations of a claim's footprint as they are now.
func (h *Heap) resolveLocked(c *Claim, d *deviceState) error {
	c.uses = slices.Grow(c.uses[:0], len(c.request.Named))
	c.implied = pager.Implied{}
	c.concurrent, c.repeats, c.hasShifts, c.moved = false, false, false, false
	for i, access := range c.request.Named {
		a, err := h.findLocked(access.Span)
		if err != nil {
			return &SpanError{i, err}
		}
		c.uses = append(c.uses, use{Access: access, allocation: a})
		c.concurrent = c.concurrent || access.Mode&mem.Concurrent != 0
	}
	if c.request.Implies() {
		h.resolveImpliedLocked(c, d)
	}
	if c.concurrent {
		return c.checkConcurrent()
	}
	return nil
}

// checkConcurrent refuses a Concurrent argument for whose blocks the host would have to wait all the same.
func (c *Claim) checkConcurrent() error {
	named := len(c.request.Named)
	var checked mem.Span
	for i := range named {
		u := &c.uses[i]
		if u.Mode&mem.Concurrent == 0 {
			continue
		}
		a := u.allocation
		if a.region.fixedTo >= policy.FirstDevice {
			return &SpanError{i, errConcurrentOnDevice}
		}
		lo := a.BlockEnd(u.Addr) - uintptr(a.region.slotSize.blockBytes())
		blocks := mem.Span{Addr: lo, Bytes: int64(a.BlockEnd(u.End()-1) - lo)}
		if blocks == checked {
			continue
		}
		checked = blocks
		switch j := slices.IndexFunc(c.uses, func(other use) bool { return other.Mode&mem.Concurrent == 0 && other.Overlaps(blocks) }); {
		case j >= named:
			return &SpanError{j, errConcurrentPart}
		case j >= 0:
			return &SpanError{i, errConcurrentShares}
		}
	}
	return nil
}
