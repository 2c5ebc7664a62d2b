//go:build linux && amd64 && cgo

package engine

import (
	"sync"

	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/pager"
	"github.com/unimem/unimem/internal/policy"
)

// Hold keeps a span readable and writable with no fault until release is called.
func Hold(span mem.Span) (release func(), err error) {
	if span.Bytes == 0 {
		return func() {}, nil
	}
	l, err := borrow(span, "the slice", heap.Held)
	if err != nil {
		return nil, Failed("hold", err)
	}
	if err := l.rt.heap.Space.Hold(span, pager.Write); err != nil {
		defer l.end()
		return nil, Failed("hold", l.rt.reported(err))
	}
	l.pauseCall()
	return sync.OnceFunc(func() {
		l.resumeCall()
		l.release(span, pager.Write)
		l.end()
	}), nil
}

// release ends a hold, unless Close has taken it over.
func (l *loan) release(part mem.Span, need pager.Need) {
	if !l.runtimeClosed {
		l.rt.heap.Space.Release(part, need)
	}
}

// holding runs f with a part of the loan held.
func (l *loan) holding(part mem.Span, need pager.Need, f func() error) error {
	if err := l.rt.heap.Space.Hold(part, need); err != nil {
		return l.rt.reported(err)
	}
	defer l.release(part, need)
	return f()
}

// inPieces holds one piece of the loan after another and calls f with its offsets. Meanwhile the
// next pieces are fetched, and those that f has written are uploaded.
func (l *loan) inPieces(need pager.Need, f func(lo, hi int64) error) error {
	space := l.rt.heap.Space
	for lo := int64(0); lo < l.Bytes; {
		// Pieces end at aligned addresses, so that no block is in two of them.
		addr := l.Addr + uintptr(lo)
		piece := mem.Span{Addr: addr, Bytes: min(policy.PieceBytes-int64(addr%policy.PieceBytes), l.Bytes-lo)}
		hi := lo + piece.Bytes
		err := l.holding(piece, need, func() error {
			if need != pager.Overwrite && hi < l.Bytes {
				space.StartFetch(mem.Span{Addr: piece.End(), Bytes: min(2*policy.PieceBytes, l.Bytes-hi)})
			}
			return f(lo, hi)
		})
		if err != nil {
			return err
		}
		if l.runtimeClosed {
			return errRuntimeClosed
		}
		if need != pager.Read && l.Bytes >= mem.HugePageBytes {
			space.StartUpload(piece)
		}
		lo = hi
	}
	return nil
}

// HoldPiece is Hold, but may be for reading alone. It also starts the transfers that a next piece will need.
func HoldPiece(span mem.Span, need pager.Need) (release func(), err error) {
	l, err := borrow(span, "the memory", heap.Held)
	if err != nil {
		return nil, err
	}
	space := l.rt.heap.Space
	if need != pager.Read {
		l.rt.heap.Expect(span)
	}
	if err := space.Hold(span, need); err != nil {
		defer l.end()
		return nil, l.rt.reported(err)
	}
	isPiece := span.Bytes >= mem.HugePageBytes
	if next := (mem.Span{Addr: span.End(), Bytes: 2 * policy.PieceBytes}); isPiece && next.Overlaps(l.allocation.Span()) {
		space.StartFetch(next.Within(l.allocation.Span()))
	}
	l.pauseCall()
	return func() {
		l.resumeCall()
		l.release(span, need)
		if isPiece && need != pager.Read && !l.runtimeClosed {
			space.StartUpload(span)
		}
		l.end()
	}, nil
}
