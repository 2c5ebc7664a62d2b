package heap

import (
	"github.com/unimem/unimem/internal/mem"
)

// A LoanKind says what Free and Close do about a loan.
type LoanKind int

const (
	// Brief lasts for a call that runs none of the program's code. Free waits for it, and it ends before Close.
	Brief LoanKind = iota
	// Held lasts for as long as the program likes. Free fails, and Close leaves the views mapped.
	Held
)

// Borrow keeps the allocation that holds span from being freed until Return.
func (h *Heap) Borrow(span mem.Span, kind LoanKind) (*Allocation, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	a, err := h.findUnfreedLocked(span)
	if err != nil {
		return nil, err
	}
	a.loans[kind]++
	if kind == Held {
		h.held++
		a.region.heldLoans++
		h.forgetListLocked()
	}
	return a, nil
}

// Return undoes one Borrow.
func (h *Heap) Return(a *Allocation, kind LoanKind) {
	h.mu.Lock()
	defer h.mu.Unlock()
	a.loans[kind]--
	if a.freeing {
		h.changed.Broadcast()
	}
	if kind == Held {
		h.held--
		a.region.heldLoans--
		h.forgetListLocked()
		h.unmapIfUnusedLocked()
	}
}
