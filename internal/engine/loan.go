//go:build linux && amd64 && cgo

package engine

import (
	"fmt"

	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/mem"
)

// A loan is shared memory that a call is working on, and that cannot be freed until end. A loan counts as a call
// in progress, so Close waits for it, except between pauseCall and resumeCall.
type loan struct {
	mem.Span
	rt            *Runtime
	allocation    *heap.Allocation
	kind          heap.LoanKind
	runtimeClosed bool // the Runtime has closed while the call was paused
}

// borrow starts a loan. Errors call the span subject, such as "the slice".
func borrow(span mem.Span, subject string, kind heap.LoanKind) (loan, error) {
	rt, err := enterOwner(span, subject)
	if err != nil {
		return loan{}, err
	}
	allocation, err := rt.heap.Borrow(span, kind)
	if err != nil {
		rt.leave()
		return loan{}, fmt.Errorf("%s %w", subject, err)
	}
	return loan{Span: span, rt: rt, allocation: allocation, kind: kind}, nil
}

// pauseCall comes before the program's own code runs, which Close must not wait for. The loan's kind is Held.
func (l *loan) pauseCall() { l.rt.leave() }

func (l *loan) resumeCall() { l.runtimeClosed = !l.rt.calls.enter() }

func (l *loan) end() {
	l.rt.heap.Return(l.allocation, l.kind)
	if !l.runtimeClosed {
		l.rt.leave()
	}
}

// withLoan runs f on span, unless that is empty. st may be nil.
func withLoan(operation string, span mem.Span, st *Stream, f func(loan) error) error {
	if span.Bytes == 0 {
		return nil
	}
	l, err := borrow(span, "the slice", heap.Brief)
	if err != nil {
		return Failed(operation, err)
	}
	defer l.end()
	if err = st.belongsTo(l.rt); err == nil {
		err = st.waitBeforeTransfer()
	}
	if err == nil {
		err = f(l)
	}
	return Failed(operation, l.rt.reported(err))
}
