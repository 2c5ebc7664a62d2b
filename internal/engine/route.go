//go:build linux && amd64 && cgo

package engine

import (
	"slices"

	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/pager"
)

// A call that carries many bytes into or out of a loan takes one of two routes. It holds the host's copy piece by piece
// and works there, or it uses a ring. The second is for memory that stays on a device.

// copyIn overwrites a part of the loan in the host's copy.
func (l *loan) copyIn(part mem.Span, src []byte) error {
	return l.inPieces(part, pager.Overwrite, func(piece []byte) error {
		src = src[copy(piece, src):]
		return nil
	})
}

// copyOut reads a part of the loan from the host's copy.
func (l *loan) copyOut(dst []byte, part mem.Span) error {
	return l.inPieces(part, pager.Read, func(piece []byte) error {
		dst = dst[copy(dst, piece):]
		return nil
	})
}

func (l *loan) isCached() bool {
	return slices.ContainsFunc(l.rt.heap.Stretches(l.allocation, l.Span), func(s heap.Stretch) bool { return s.Cached })
}

// deviceToFill returns the device to which a ring should take a stretch's new contents, or pager.Host.
func (l *loan) deviceToFill(s heap.Stretch) int {
	h := l.rt.heap
	switch {
	case s.Keeper == pager.Host || h.Space.Loss(s.Keeper) != nil || h.Space.CheckDefined(s.Span) != nil:
		return pager.Host // only there does overwriting make lost or undefined blocks good again
	case s.Bytes < mem.HugePageBytes && h.Space.HostHasAll(s.Span):
		return pager.Host // it has a copy anyway
	case !h.Space.Idle(s.Span) && (s.Bytes < mem.ChunkBytes || h.KernelsMayWait()):
		return pager.Host // a ring would wait for the kernels that still use the old contents
	}
	return s.Keeper
}

// fill has read fill a part of the loan from its start, until read fails. need is Overwrite only if read never does.
func (l *loan) fill(part mem.Span, need pager.Need, read func([]byte) (int, error)) error {
	for _, s := range l.rt.heap.Stretches(l.allocation, part) {
		var err error
		if device := l.deviceToFill(s); device != pager.Host || (s.Cached && need != pager.Overwrite) {
			err = l.withRing(device, s.Span, func(r *ring) error { return r.fill(s.Span, read) })
		} else {
			err = l.inPieces(s.Span, need, func(piece []byte) error {
				_, err := read(piece)
				return err
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// overwrite replaces a part of the loan with src.
func (l *loan) overwrite(part mem.Span, src []byte) error {
	return l.fill(part, pager.Overwrite, func(piece []byte) (int, error) {
		src = src[copy(piece, src):]
		return len(piece), nil
	})
}

// drain gives all of the loan to write, piece by piece, until write fails.
func (l *loan) drain(write func([]byte) error) error {
	for _, s := range l.rt.heap.Stretches(l.allocation, l.Span) {
		var err error
		if s.Cached || (s.Keeper != pager.Host && !l.rt.heap.Space.HostHasAll(s.Span)) {
			err = l.withRing(s.Keeper, s.Span, func(r *ring) error { return r.drain(s.Span, write) })
		} else {
			err = l.inCheckedPieces(s.Span, write)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *loan) withRing(device int, span mem.Span, f func(*ring) error) (err error) {
	r := l.openRing(device, span)
	defer func() { // the program's reader or writer may panic
		if failure := r.close(); err == nil {
			err = failure
		}
		if !l.runtimeClosed {
			err = l.rt.reported(err)
		}
	}()
	return f(r)
}

// copyThroughBuffer copies between two loans, which may overlap, and never holds more than a block of either.
func copyThroughBuffer(to, from *loan) error {
	buffer := make([]byte, min(to.Bytes, mem.HugePageBytes))
	var pieces []mem.Span
	for addr := to.Addr; addr < to.End(); addr = pieces[len(pieces)-1].End() {
		pieces = append(pieces, mem.Span{Addr: addr, Bytes: int64(min(to.End()-addr, mem.HugePageBytes-addr%mem.HugePageBytes))})
	}
	if to.Addr > from.Addr && to.Overlaps(from.Span) {
		slices.Reverse(pieces)
	}
	for _, piece := range pieces {
		if err := from.copyOut(buffer, mem.Span{Addr: piece.Addr - to.Addr + from.Addr, Bytes: piece.Bytes}); err != nil {
			return err
		}
		if err := to.overwrite(piece, buffer); err != nil {
			return err
		}
	}
	return nil
}
