package engine

import (
	"fmt"
	"io"
	"reflect"
	"sync"
	"unsafe"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/godevice"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/policy"
)

// goMemory takes the calls on the slices of the go device.
type goMemory struct{}

var theSlice = subject{"the", "slice"}

func goOwnerOf(a *godevice.Allocation) *goRuntime { return a.Owner().(*goRuntime) }

// withGoAllocation runs f within a call of the Runtime that owns span, unless span is empty. st may be nil.
func withGoAllocation(operation string, span mem.Span, st *Stream, f func(*goRuntime, *godevice.Allocation) error) error {
	if span.Bytes == 0 {
		return nil
	}
	a := godevice.Find(span.Addr)
	if a == nil {
		return Failed(operation, theSlice.explain(errs.ErrGoMemory))
	}
	rt := goOwnerOf(a)
	if err := rt.enter(); err != nil {
		return Failed(operation, err)
	}
	defer rt.leave()
	if err := a.Check(span); err != nil {
		return Failed(operation, theSlice.explain(err))
	}
	if err := rt.checkStream(st); err != nil {
		return Failed(operation, err)
	}
	return Failed(operation, f(rt, a))
}

// checkStream checks a stream that may be nil.
func (rt *goRuntime) checkStream(st *Stream) error {
	switch {
	case st == nil:
		return nil
	case st.device == nil:
		return errNoStream
	case st.device.rt != rt.handle:
		return errForeignStream
	case st.inGo.closed.Load():
		return errStreamClosed
	}
	return nil
}

func (goMemory) Free(span mem.Span) error {
	return withGoAllocation("free", span, nil, func(_ *goRuntime, a *godevice.Allocation) error {
		if err := a.Free(span); err != nil {
			return theSlice.explain(err)
		}
		return nil
	})
}

func (rt *goRuntime) free(span mem.Span) error {
	if err := rt.enter(); err != nil {
		return err
	}
	defer rt.leave()
	return goMemory{}.Free(span)
}

func (m goMemory) move(span mem.Span, elem reflect.Type, n int) (first unsafe.Pointer, err error) {
	var grown mem.Span
	err = withGoAllocation("grow", span, nil, func(rt *goRuntime, a *godevice.Allocation) (err error) {
		if err := a.CheckFree(span); err != nil {
			return theSlice.explain(err)
		}
		if grown.Bytes, err = bytesOf(elem, n); err != nil {
			return err
		}
		err = rt.handle.withRoom(func() (err error) {
			first, err = rt.heap.Alloc(grown.Bytes)
			return err
		})
		if err != nil {
			return err
		}
		grown.Addr = uintptr(first)
		for _, part := range a.ByAdvice(span) { // the last also covers the rest
			offset := part.Addr - span.Addr
			rest := mem.Span{Addr: grown.Addr + offset, Bytes: grown.Bytes - int64(offset)}
			godevice.Find(grown.Addr).Advise(rest, func(advice *policy.Advice) { *advice = part.Advice })
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return first, replace(m, span, grown, func() error {
		return Copy(unsafe.Slice((*byte)(first), span.Bytes), mem.BytesAt(span), nil)
	})
}

func (goMemory) Hold(span mem.Span) (func(), error) {
	_, release, err := holdInGo("hold", span)
	if err != nil {
		return nil, err
	}
	return sync.OnceFunc(release), nil
}

// holdInGo returns no Runtime for an empty span.
func holdInGo(operation string, span mem.Span) (owner *goRuntime, release func(), err error) {
	release = func() {}
	err = withGoAllocation(operation, span, nil, func(rt *goRuntime, a *godevice.Allocation) (err error) {
		owner = rt
		if release, err = a.Hold(span); err != nil {
			return theSlice.explain(err)
		}
		return nil
	})
	return owner, release, err
}

func (goMemory) ReadFull(r io.Reader, b []byte) (int64, error) {
	return transferInGo("read", b, func() (int, error) { return io.ReadFull(r, b[:len(b):len(b)]) })
}

func (goMemory) Write(w io.Writer, b []byte) (int64, error) {
	return transferInGo("write", b, func() (int, error) {
		n, err := w.Write(b[:len(b):len(b)])
		if err == nil && n < len(b) {
			err = io.ErrShortWrite
		}
		return n, err
	})
}

// transferInGo runs move with b held, and outside any call, so that Close does not wait for it.
func transferInGo(operation string, b []byte, move func() (int, error)) (int64, error) {
	rt, release, err := holdInGo(operation, mem.SpanOf(b))
	if err != nil || len(b) == 0 {
		return 0, err
	}
	defer release()
	n, err := move()
	if err != nil {
		return int64(n), err
	}
	if err := rt.enter(); err != nil {
		return int64(n), Failed(operation, err)
	}
	rt.leave()
	return int64(n), nil
}

func (goMemory) Prefetch(span mem.Span, to Location, st *Stream) error {
	return withGoAllocation("prefetch", span, st, func(rt *goRuntime, _ *godevice.Allocation) error {
		_, err := rt.handle.placeOf(to)
		return err
	})
}

func (goMemory) Advise(span mem.Span, advice []Advice) error {
	return withGoAllocation("advise", span, nil, func(rt *goRuntime, a *godevice.Allocation) error {
		change, err := rt.handle.changeOf(advice)
		if err == nil {
			a.Advise(span, change)
		}
		return err
	})
}

func (goMemory) Discard(span mem.Span, st *Stream) error {
	return withGoAllocation("discard", span, st, func(rt *goRuntime, a *godevice.Allocation) error {
		w := goWork{rt: rt, function: func() error {
			clear(mem.BytesAt(span))
			return nil
		}}
		w.addUse(a, mem.Access{Span: span, Mode: mem.Writes}, theSlice)
		return w.runOn(st)
	})
}

func (goMemory) Where(span mem.Span, size uintptr) (extents []Extent, err error) {
	err = withGoAllocation("where", span, nil, func(rt *goRuntime, a *godevice.Allocation) error {
		index := func(addr uintptr) int { return int((addr - span.Addr + size - 1) / size) }
		for _, part := range a.ByAdvice(span) {
			e := Extent{
				Start: index(part.Addr), End: index(part.End()), OnHost: true, InPlace: rt.handle.devices,
				ReadMostly: part.ReadMostly, Preferred: rt.handle.locationOf(part.Preferred),
			}
			if e.Start < e.End {
				extents = append(extents, e)
			}
		}
		return nil
	})
	return extents, err
}

func (goMemory) StatsOf(span mem.Span) (stats Stats, err error) {
	err = withGoAllocation("stats", span, nil, func(_ *goRuntime, a *godevice.Allocation) error {
		stats.Launches = a.Launches()
		return nil
	})
	return stats, err
}

// copyInGo is for a copy in which the stream or a slice is the go device's. It checks and orders those slices, and
// leaves the copying to a function for which they are Go memory.
func copyInGo(to, from mem.Span, st *Stream, copyAll func() error) error {
	switch {
	case st != nil && st.device == nil:
		return errNoStream
	case st != nil && st.inGo != nil:
		if err := st.inGo.enter(); err != nil {
			return err
		}
		defer st.inGo.rt.leave()
	}
	if to.Bytes == 0 {
		return nil
	}
	w := goWork{function: copyAll}
	subjects := []subject{{"the", "destination"}, {"the", "source"}}
	for i, access := range []mem.Access{{Span: to, Mode: mem.Writes}, {Span: from, Mode: mem.Reads}} {
		a := goAllocationAt(access.Addr)
		if st != nil && (isNative(access.Addr) || (a != nil && goOwnerOf(a).handle != st.device.rt)) {
			return subjects[i].explain(fmt.Errorf("%w than the stream", errOtherRuntime))
		}
		if a == nil {
			continue
		}
		w.rt = goOwnerOf(a)
		if err := w.rt.enter(); err != nil {
			return err
		}
		defer w.rt.leave()
		w.addUse(a, access, subjects[i])
	}
	if w.rt == nil {
		return copyAll()
	}
	return w.runOn(st)
}
