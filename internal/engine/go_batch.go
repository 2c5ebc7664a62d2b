package engine

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/unimem/unimem/internal/errs"
)

// A goBatch is a list of checked calls, which Submit makes one by one.
type goBatch struct {
	stream *goStream
	// resetDue leaves a Reset to the next call. So Reset needs no lock, and cannot hang inside the function of a Do.
	resetDue atomic.Bool

	mu     sync.Mutex // guards all below
	closed bool
	calls  []*goWork
}

// enter begins a call, which must end with leave.
func (b *goBatch) enter() error {
	if b == nil {
		return errNoBatch
	}
	if err := b.stream.enter(); err != nil {
		return err
	}
	b.mu.Lock()
	if b.closed {
		b.leave()
		return errBatchClosed
	}
	if b.resetDue.Swap(false) {
		b.calls = nil
	}
	return nil
}

func (b *goBatch) leave() {
	b.mu.Unlock()
	b.stream.rt.leave()
}

// record prepares some work and appends it.
func (b *goBatch) record(prepare func(*goStream) (*goWork, error)) error {
	if err := b.enter(); err != nil {
		return err
	}
	defer b.leave()
	w, err := prepare(b.stream)
	if w == nil {
		return err
	}
	if err := w.check(); err != nil {
		return err
	}
	b.calls = append(b.calls, w)
	return nil
}

func (b *goBatch) Do(f func(Native) error, args []any) error {
	return Failed("do", b.record(func(s *goStream) (*goWork, error) { return s.prepareDo(f, args) }))
}

func (b *goBatch) adopt(draft *Batch) error {
	if err := b.enter(); err != nil {
		return err
	}
	defer b.leave()
	b.calls = append(b.calls, draft.inGo.calls...)
	return nil
}

func (b *goBatch) Submit() error {
	if err := b.enter(); err != nil {
		return Failed("submit", err)
	}
	defer b.leave()
	if err := b.forEachCall((*goWork).check); err != nil {
		return Failed("submit", errBeforeSubmit(err))
	}
	return Failed("submit", b.forEachCall(b.stream.run))
}

// forEachCall stops at the first error.
func (b *goBatch) forEachCall(f func(*goWork) error) error {
	for i, w := range b.calls {
		if err := f(w); err != nil {
			return errOfBatchCall(i, w.operation, err)
		}
	}
	return nil
}

func (b *goBatch) Reset() {
	if b != nil {
		b.resetDue.Store(true)
	}
}

func (b *goBatch) Close() error {
	switch {
	case b == nil:
		return Failed("close batch", errNoBatch)
	case b.stream == nil:
		return Failed("close batch", errNoStream)
	}
	switch err := b.stream.rt.enter(); {
	case errors.Is(err, errs.ErrClosed):
		return nil
	case err != nil:
		return Failed("close batch", err)
	}
	b.mu.Lock()
	defer b.leave()
	b.closed, b.calls = true, nil
	return nil
}
