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
	if err := l.rt.heap.Hold(l.allocation, span, pager.Write); err != nil {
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
	if _, err := l.rt.heap.Space.HoldBriefly(part, part.Bytes, need); err != nil {
		return l.rt.reported(err)
	}
	defer l.release(part, need)
	return f()
}

// inPieces holds one piece of a part of the loan after another, and calls f with it. Meanwhile the
// next pieces are fetched, and those that f has written are uploaded.
func (l *loan) inPieces(part mem.Span, need pager.Need, f func(piece []byte) error) error {
	space := l.rt.heap.Space
	use := func(piece mem.Span) error {
		defer l.release(piece, need)
		if rest := int64(part.End() - piece.End()); need != pager.Overwrite && rest > 0 {
			space.StartFetch(mem.Span{Addr: piece.End(), Bytes: min(2*policy.PieceBytes, rest)})
		}
		return f(mem.BytesAt(piece))
	}
	for addr := part.Addr; addr < part.End(); {
		// Pieces end at aligned addresses, so that no block is in two of them.
		wanted := mem.Span{Addr: addr, Bytes: int64(min(policy.PieceBytes-addr%policy.PieceBytes, part.End()-addr))}
		piece, err := space.HoldBriefly(wanted, 1, need)
		if err != nil {
			return l.rt.reported(err)
		}
		if err := use(piece); err != nil {
			return err
		}
		if l.runtimeClosed {
			return errRuntimeClosed
		}
		if need != pager.Read && l.Bytes >= mem.HugePageBytes {
			space.StartUpload(piece)
		}
		addr = piece.End()
	}
	return nil
}

// HoldPiece is Hold for one call of C's library, and may be for reading alone. Of cached memory it may hold only the first
// bytes, as few as least, and returns how many. It also starts the transfers that a next piece will need.
func HoldPiece(wanted mem.Span, least int64, need pager.Need) (held int64, release func(), err error) {
	l, err := borrow(wanted, "the memory", heap.Held)
	if err != nil {
		return 0, nil, err
	}
	space := l.rt.heap.Space
	if need != pager.Read {
		l.rt.heap.Expect(wanted)
	}
	span, err := space.HoldBriefly(wanted, least, need)
	if err != nil || span.Bytes == 0 {
		defer l.end()
		return 0, func() {}, l.rt.reported(err)
	}
	isPiece := span.Bytes >= mem.HugePageBytes
	if next := (mem.Span{Addr: span.End(), Bytes: 2 * policy.PieceBytes}); isPiece && next.Overlaps(l.allocation.Span()) {
		space.StartFetch(next.Within(l.allocation.Span()))
	}
	l.pauseCall()
	return span.Bytes, func() {
		l.resumeCall()
		l.release(span, need)
		if isPiece && need != pager.Read && !l.runtimeClosed {
			space.StartUpload(span)
		}
		l.end()
	}, nil
}
