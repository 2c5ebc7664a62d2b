//go:build linux && amd64 && cgo

package engine

import (
	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/pager"
	"github.com/unimem/unimem/internal/policy"
)

// Prefetch moves the blocks that a span touches, in the order of st if that is not nil.
func Prefetch(span mem.Span, to Location, st *Stream) error {
	return withLoan("prefetch", span, st, func(l loan) error {
		place, err := l.rt.placeOf(to)
		if err != nil {
			return err
		}
		parts := l.rt.heap.ByAdvice(l.allocation, l.Span)
		if place == policy.Host {
			if err := l.rt.prefetchToHost(parts, st); err != nil || st != nil || !l.isCached() {
				return err
			}
			return l.prefetchCached()
		}
		d := l.rt.devices[place-policy.FirstDevice]
		if st != nil && st.device == d {
			return st.prefetch(parts)
		}
		return d.runAndWait(func(s *Stream) error { return s.prefetch(parts) })
	})
}

func (s *Stream) prefetch(parts []heap.Part) error {
	f := &heap.Footprint{Relocatable: true}
	for _, part := range parts {
		access := mem.Access{Span: part.Span, Mode: mem.Reads}
		if !part.ReadMostly {
			access.Mode |= mem.Takes
		}
		f.Named = append(f.Named, access)
	}
	c := new(heap.Claim)
	return s.submit(c, heap.Request{Footprint: f, Purpose: policy.ToPrefetch}, func() (launched bool, err error) {
		granted := c.Named()
		for i := range granted {
			if granted[i].Mode&(mem.InPlace|mem.Peer) != 0 {
				granted[i].Mode &^= mem.Takes
			}
		}
		return false, s.queue.Prefetch(granted)
	})
}

func (rt *Runtime) prefetchToHost(parts []heap.Part, st *Stream) error {
	var queue *pager.Queue
	if st != nil {
		queue = st.queue
	}
	var unqueued []mem.Span
	for _, part := range parts {
		need := pager.Write
		if part.ReadMostly {
			need = pager.Read
		}
		if rt.heap.Space.Want(part.Span, need, queue) {
			rt.heap.SettleLater(part.Span)
		} else {
			unqueued = append(unqueued, part.Span)
		}
	}
	for _, span := range unqueued {
		if _, err := rt.heap.Space.OpenWanted(span, true); err != nil {
			return err
		}
	}
	return nil
}

// prefetchCached brings the host as much of the loan's start as the cache would let a system call have. The blocks stay
// clean, so that they can leave again with no transfer.
func (l *loan) prefetchCached() error {
	held, err := l.rt.heap.Space.HoldBriefly(l.Span, 1, pager.Read)
	if err == nil {
		l.release(held, pager.Read)
	}
	return err
}
