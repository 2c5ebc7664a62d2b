//go:build linux && amd64 && cgo

package engine

import (
	"errors"

	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/pager"
	"github.com/unimem/unimem/internal/policy"
)

// Discard makes a span read as zeros. Whole blocks are dropped, and the parts of blocks at its ends are cleared.
func Discard(span mem.Span, st *Stream) error {
	return withLoan("discard", span, st, func(l loan) error {
		if l.rt.checks.on() {
			l.rt.heap.Space.Forgive(span)
		}
		whole := l.allocation.WholeBlocks(l.Span)
		b := mem.BytesAt(span)
		for addr := l.Addr; addr < l.End(); {
			if addr == whole.Addr && whole.Bytes > 0 {
				addr = whole.End()
				continue
			}
			end := min(l.allocation.BlockEnd(addr), l.End())
			if err := l.zero(b[addr-l.Addr:end-l.Addr], st); err != nil {
				return err
			}
			addr = end
		}
		if whole.Bytes == 0 {
			return nil
		}
		defer l.rt.heap.Tidy()
		return l.rt.heap.Discard(l.allocation, whole)
	})
}

// zero clears a part of one block on the side that has its newest data.
func (l *loan) zero(b []byte, st *Stream) error {
	span := mem.SpanOf(b)
	queue := func(s *Stream) error { return s.copy(span, mem.Span{Bytes: span.Bytes}, policy.AsPlaced) }
	err := errInPlace
	switch d := l.rt.heap.Space.NewestOn(span); {
	case st != nil && (d == st.device.index || (d == pager.Host && !st.device.discrete)):
		err = queue(st)
	case d != pager.Host:
		err = l.rt.devices[d].runAndWait(queue)
	}
	if !errors.Is(err, errInPlace) {
		return err
	}
	return l.holding(span, pager.Write, func() error {
		clear(b)
		return nil
	})
}
