package main

import (
	"bytes"
	"slices"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/pager"
)

// Any pointer that the program gives the library may lead to shared memory, and the library's Go code touches such memory
// only through this file. Go cannot preempt a thread here (see start.c). So a fault in Go code that waited for a kernel
// would stop every other thread's calls at the next collection, and the kernel may be waiting for one of those threads.

// copyBytes gives long slices to Copy, which takes no faults and does not fetch what it overwrites. But a call of Copy
// costs about a microsecond, which is too much for each row of a 2D copy, so short slices take their faults in C.
func (l *library) copyBytes(to, from []byte) error {
	dst, src := mem.SpanOf(to), mem.SpanOf(from)
	isShared := l.shared.Overlaps(dst) || l.shared.Overlaps(src)
	if isShared && len(to) < mem.HugePageBytes && !dst.Overlaps(src) {
		return pager.CopyInC(to, from)
	}
	return unimem.Copy(to, from, nil)
}

// clone returns a copy in Go's memory.
func (l *library) clone(theirs []byte) ([]byte, error) {
	ours := make([]byte, len(theirs))
	return ours, l.copyBytes(ours, theirs)
}

// repeat returns the source for a fill of total bytes, which must be a whole number of patterns. A long fill uses the source
// several times.
func repeat(pattern []byte, total int) []byte {
	return bytes.Repeat(pattern, min(total, 4*mem.HugePageBytes)/len(pattern))
}

func (l *library) fill(to, repeated []byte) error {
	for piece := range slices.Chunk(to, len(repeated)) {
		if err := l.copyBytes(piece, repeated[:len(piece)]); err != nil {
			return err
		}
	}
	return nil
}

// readUpTo returns the program's bytes in a span, which may reach past the end of a string or an image. Of shared memory it
// returns a copy, which ends where the allocation does, and is empty if the data has been lost.
func readUpTo(span mem.Span) []byte {
	l := opened.Load()
	if l == nil || !l.shared.Contains(mem.Span{Addr: span.Addr}) {
		return mem.BytesAt(span)
	}
	l.mu.Lock()
	a := l.allocationAtLocked(span.Addr)
	l.mu.Unlock()
	if a == nil || !span.Overlaps(a.Span) {
		return nil
	}
	ours, err := l.clone(mem.BytesAt(span.Within(a.Span)))
	if err != nil {
		return nil
	}
	return ours
}
