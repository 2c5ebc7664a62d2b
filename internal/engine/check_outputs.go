//go:build linux && amd64 && cgo

package engine

import (
	"slices"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/pager"
)

// This is the engine's part in finding reads of Out elements that nothing has written. device/worker/shadow.h has the design.

// appendOutputs appends the elements that a launch takes as Out, and that none of its other memory reads.
//
// A kernel in Go has none. It takes a field as Out only if it writes all of it, unless it panics, which is reported otherwise.
func appendOutputs(grants []device.Grant, f *footprint, implied []mem.Access, space *pager.Space) []device.Grant {
	if f.ofTranslated {
		return grants
	}
	var launch uint64
	for i, access := range f.Named {
		if access.Mode != mem.Writes {
			continue
		}
		size := f.origins[i].elemBytes
		for _, part := range unread(access.Span, size, f.Named, implied) {
			if launch == 0 {
				launch = space.NumberLaunch()
			}
			grants = append(grants, device.Grant{Addr: part.Addr, Bytes: part.Bytes, ElementBytes: size, Launch: launch})
		}
	}
	return grants
}

// unread returns the stretches of a span's elements of which no access reads a byte.
func unread(span mem.Span, elemBytes int64, lists ...[]mem.Access) (parts []mem.Span) {
	type stretch struct{ first, end int64 } // in elements
	var read []stretch
	for _, accesses := range lists {
		for _, a := range accesses {
			if a.Mode&mem.Reads != 0 && a.Overlaps(span) {
				common := a.Within(span)
				offset := int64(common.Addr - span.Addr)
				read = append(read, stretch{offset / elemBytes, (offset + common.Bytes + elemBytes - 1) / elemBytes})
			}
		}
	}
	slices.SortFunc(read, func(a, b stretch) int { return int(a.first - b.first) })
	var next int64
	for _, r := range append(read, stretch{first: span.Bytes / elemBytes}) {
		if next < r.first {
			parts = append(parts, mem.Span{Addr: span.Addr + uintptr(next*elemBytes), Bytes: (r.first - next) * elemBytes})
		}
		next = max(next, r.end)
	}
	return parts
}

// forgiveWrites comes before work is queued whose writes no checker sees.
func (rt *Runtime) forgiveWrites(c *heap.Claim) {
	for _, accesses := range [][]mem.Access{c.Named(), c.Implied().Accesses} {
		for _, a := range accesses {
			if a.Mode&mem.Writes != 0 {
				rt.heap.Space.Forgive(a.Span)
			}
		}
	}
}

// checkCopied fails if the source of a finished Copy has an element that a kernel has left unwritten.
func checkCopied(source mem.Span) error {
	if rt := runtimeAt(source.Addr); rt == nil || !rt.checks.on() {
		return nil
	}
	l, err := borrow(source, "the source", heap.Brief)
	if err != nil {
		return err
	}
	defer l.end()
	if !l.rt.heap.Space.AnyTaints(source) {
		return nil
	}
	return l.inCheckedPieces(source, func([]byte) error { return nil })
}

// inCheckedPieces is inPieces for reading, and fails at a piece in which a kernel has left an element unwritten.
func (l *loan) inCheckedPieces(part mem.Span, f func(piece []byte) error) error {
	return l.inPieces(part, pager.Read, func(piece []byte) error {
		if err := l.rt.heap.Space.CheckWritten(mem.SpanOf(piece)); err != nil {
			return err
		}
		return f(piece)
	})
}
