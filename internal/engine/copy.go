//go:build linux && amd64 && cgo

package engine

import (
	"errors"
	"fmt"

	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/pager"
	"github.com/unimem/unimem/internal/policy"
)

// copyNatively copies between two slices of one length, on the side that has the data.
func copyNatively[T any](dst, src []T, st *Stream) error {
	if st != nil {
		rt, err := st.enter()
		if err != nil {
			return err
		}
		defer rt.leave()
	}
	to, from := mem.SpanOf(dst), mem.SpanOf(src)
	if to.Bytes == 0 || (runtimeAt(to.Addr) == nil && runtimeAt(from.Addr) == nil) {
		copy(dst, src) // typed, since Go memory may hold pointers
		return nil
	}
	err := copyBytes(mem.BytesOf(dst), mem.BytesOf(src), st)
	if finished := st == nil || runtimeAt(to.Addr) == nil; finished && err == nil {
		return checkCopied(from)
	}
	return err
}

// borrowFor returns the zero loan for Go memory.
func borrowFor(st *Stream, b []byte, subject string) (loan, func(), error) {
	span := mem.SpanOf(b)
	switch rt := runtimeAt(span.Addr); {
	case rt == nil:
		return loan{}, func() {}, nil
	case st != nil && st.device.rt != rt:
		return loan{}, nil, fmt.Errorf("%s %w than the stream", subject, errOtherRuntime)
	}
	l, err := borrow(span, subject, heap.Brief)
	return l, l.end, err
}

func copyBytes(dst, src []byte, st *Stream) error {
	to, end, err := borrowFor(st, dst, "the destination")
	if err != nil {
		return err
	}
	defer end()
	from, end, err := borrowFor(st, src, "the source")
	if err != nil {
		return err
	}
	defer end()

	switch {
	case to.rt == nil:
		return from.copyOut(dst, from.Span)
	case from.rt == nil:
		to.rt.heap.Expect(to.Span)
		return to.overwrite(to.Span, src)
	case to.Overlaps(from.Span) && (to.isCached() || from.isCached()):
		return copyThroughBuffer(&to, &from)
	case to.Overlaps(from.Span):
		return from.holding(from.Span, pager.Read, func() error {
			return to.holding(to.Span, pager.Write, func() error {
				copy(dst, src)
				return nil
			})
		})
	}
	if err := st.waitBeforeTransfer(); err != nil {
		return to.rt.reported(err)
	}
	err = errInPlace
	if st != nil {
		err = st.copy(to.Span, from.Span, policy.ToPrepare)
	} else if d := from.rt.heap.Space.NewestOn(from.Span); d != pager.Host && to.rt == from.rt {
		err = to.rt.devices[d].runAndWait(func(s *Stream) error { return s.copy(to.Span, from.Span, policy.ToPrepare) })
		if err == nil { // the source's writers have finished by now
			err = from.rt.heap.Space.CheckDefined(from.Span)
		}
	}
	if !errors.Is(err, errInPlace) {
		return to.rt.reported(err)
	}
	if from.isCached() {
		return copyThroughBuffer(&to, &from)
	}
	// The source comes first and whole: if it is lost, the destination must stay as it was.
	return from.holding(from.Span, pager.Read, func() error { return to.overwrite(to.Span, src) })
}

var errInPlace = errors.New("the data is on the host, which must do this itself")

// copy queues a copy on the device, or returns errInPlace. A source with no address is zeros.
func (s *Stream) copy(to, from mem.Span, purpose policy.Purpose) error {
	if !s.device.sees(to) || (from.Addr != 0 && !s.device.sees(from)) {
		return errInPlace
	}
	accesses := []mem.Access{{Span: to, Mode: mem.Writes}}
	if from.Addr != 0 {
		accesses = append(accesses, mem.Access{Span: from, Mode: mem.Reads})
	}
	return s.submitCopy(accesses, purpose, func(granted []mem.Access) error { return s.queue.Copy(to.Addr, from, granted) })
}

// submitCopy calls queue if the device has memory for all of the accesses, and else returns errInPlace.
func (s *Stream) submitCopy(accesses []mem.Access, purpose policy.Purpose, queue func(granted []mem.Access) error) error {
	c := new(heap.Claim)
	return s.submit(c, heap.Request{Footprint: &heap.Footprint{Named: accesses}, Purpose: purpose}, func() (launched bool, err error) {
		var missing int64
		for _, access := range accesses {
			missing += access.Bytes
		}
		for _, access := range c.Named() {
			if access.Mode&mem.InPlace == 0 || !s.device.discrete {
				missing -= access.Bytes
			}
		}
		if missing > 0 {
			return false, errInPlace
		}
		return false, queue(c.Named())
	})
}
