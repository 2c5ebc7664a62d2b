//go:build linux && amd64 && cgo

package engine

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/policy"
)

func (m nativeMemory) move(span mem.Span, elem reflect.Type, n int) (unsafe.Pointer, error) {
	var (
		grown  mem.Span
		advice []heap.Part
	)
	err := withLoan("grow", span, nil, func(l loan) (err error) {
		like, err := l.rt.heap.Describe(l.allocation, span)
		if err != nil {
			return fmt.Errorf("the slice %w", err)
		}
		if grown.Bytes, err = bytesOf(elem, n); err != nil {
			return err
		}
		advice = l.rt.heap.ByAdvice(l.allocation, span)
		return l.rt.withRoom(func() (err error) {
			grown.Addr, err = l.rt.allocBytes(grown.Bytes, like.Name, like.Fixed, like.Zone)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	err = replace(m, span, grown, func() error {
		return withLoan("grow", grown, nil, func(to loan) error { return to.inherit(span, advice) })
	})
	return mem.PointerAt(grown.Addr), err
}

// inherit gives a new allocation the advice and the contents of a smaller one. The last advice also covers the rest.
func (l *loan) inherit(old mem.Span, advice []heap.Part) error {
	from, err := borrow(old, "the slice", heap.Brief)
	if err != nil {
		return err
	}
	defer from.end()
	for _, part := range advice {
		if start := l.Addr + (part.Addr - old.Addr); len(advice) > 1 || part.Advice != (policy.Advice{}) {
			rest := mem.Span{Addr: start, Bytes: int64(l.End() - start)}
			l.rt.heap.Advise(l.allocation, rest, func(a *policy.Advice) { *a = part.Advice })
		}
	}
	// Each chunk is copied on the side that has its data, and one that has none takes no memory.
	dst, src := mem.BytesAt(l.Span), mem.BytesAt(old)
	for lo := int64(0); lo < old.Bytes; lo += mem.ChunkBytes {
		hi := min(lo+mem.ChunkBytes, old.Bytes)
		if l.rt.heap.Space.Blank(old.Addr + uintptr(lo)) {
			continue
		}
		if err := copyBytes(dst[lo:hi], src[lo:hi], nil); err != nil {
			return err
		}
	}
	return nil
}
