package main

// #include "core.h"
import "C"

import (
	"errors"
	"fmt"
	"slices"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/mem"
)

// A part that is unmapped gives its memory back, and its addresses with the last part.
//
//export um_go_unmap
func um_go_unmap(addr C.uintptr_t, bytes C.size_t) C.int {
	return serve(func(l *library) error {
		emptied, dropped, err := l.cut(uintptr(addr), int64(min(bytes, 1<<56)))
		for _, part := range dropped {
			err = errors.Join(err, unimem.Discard(mem.BytesAt(part), nil))
		}
		for _, a := range emptied {
			err = errors.Join(err, l.free(a))
		}
		return err
	})
}

// cut takes a range out of the allocations from mmap. It returns those that have no part left, which it has unlisted,
// and the parts that the others have lost.
func (l *library) cut(addr uintptr, bytes int64) (emptied []*allocation, dropped []mem.Span, err error) {
	span := mem.Span{Addr: addr, Bytes: (bytes + mem.HugePageBytes - 1) &^ (mem.HugePageBytes - 1)}
	l.mu.Lock()
	defer l.mu.Unlock()
	touched := l.overlappingLocked(span)
	// mmap rounded its length up too, but elsewhere that would unmap what the program means to keep.
	endsMapping := len(touched) > 0 && touched[len(touched)-1].End() == span.End()
	if bytes == 0 || addr%mem.HugePageBytes != 0 || (bytes != span.Bytes && !endsMapping) || !l.shared.Contains(span) {
		return nil, nil, errors.New("munmap of MAP_PEER_SHARED memory needs an address and a length that are multiples of 2 MiB")
	}
	if i := slices.IndexFunc(touched, func(a *allocation) bool { return a.kind != C.UM_GMEM }); i >= 0 {
		return nil, nil, fmt.Errorf("%#x is from %s, and must be freed to match", touched[i].Addr, allocators[touched[i].kind])
	}
	for _, a := range touched {
		kept, gone := subtract(a.parts, span)
		if len(kept) == 0 {
			l.unlistLocked(a)
			emptied = append(emptied, a)
		} else {
			l.changeLocked(a, func() { a.parts = kept })
			dropped = append(dropped, gone...)
		}
	}
	return emptied, dropped, nil
}

// overlappingLocked returns the allocations that share a byte with span, in a new slice.
func (l *library) overlappingLocked(span mem.Span) (found []*allocation) {
	for _, a := range l.allocations[l.allocationAfterLocked(span.Addr):] {
		if !a.Overlaps(span) {
			break
		}
		found = append(found, a)
	}
	return found
}

// subtract divides parts into what lies outside span and what lies inside.
func subtract(parts []mem.Span, span mem.Span) (outside, inside []mem.Span) {
	for _, part := range parts {
		if !part.Overlaps(span) {
			outside = append(outside, part)
			continue
		}
		middle := part.Within(span)
		inside = append(inside, middle)
		if part.Addr < middle.Addr {
			outside = append(outside, mem.Span{Addr: part.Addr, Bytes: int64(middle.Addr - part.Addr)})
		}
		if middle.End() < part.End() {
			outside = append(outside, mem.Span{Addr: middle.End(), Bytes: int64(part.End() - middle.End())})
		}
	}
	return outside, inside
}
