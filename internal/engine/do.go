//go:build linux && amd64 && cgo

package engine

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"unsafe"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/pager"
	"github.com/unimem/unimem/internal/policy"
)

// Do treats the work that f queues with another library as a launch with these arguments.
func (s *Stream) Do(f func(Native) error, args []any) error { return Failed("do", s.do(f, args)) }

func (s *Stream) do(f func(Native) error, args []any) error {
	rt, err := s.enter()
	if err != nil {
		return err
	}
	defer rt.leave()
	w := newWorkspace(s)
	defer workspaces.Put(w)
	work, err := w.packer.prepareDo(f, args)
	if err != nil {
		return err
	}
	return s.submitDo(work, &w.claim)
}

// prepareDo checks a Do. The result shares b's memory.
func (b *footprintBuilder) prepareDo(f func(Native) error, args []any) (*externalWork, error) {
	if f == nil {
		return nil, errNoFunction
	}
	addresses, err := b.addDoArgs(args)
	if err != nil {
		return nil, err
	}
	work := &externalWork{function: f, addresses: addresses}
	b.build(&work.footprint)
	if work.footprint.Implies() {
		// All memory would be the function's while it runs, and other goroutines' writes meanwhile be lost.
		return nil, errDoNeedsReaches
	}
	return work, nil
}

func (s *Stream) submitDo(work *externalWork, c *heap.Claim) error {
	if s.hooks != nil {
		return s.hooks.Submit(work.footprint.work(), func() error { return s.submitExternal(work, c) })
	}
	return s.submitExternal(work, c)
}

// externalWork is a Do whose arguments have been checked.
type externalWork struct {
	function  func(Native) error
	addresses []uintptr // the host's, of each argument but for Reaches
	footprint footprint
}

// shiftedAddresses adds to the address of each named access what shiftOf gives for its index.
func (work *externalWork) shiftedAddresses(shiftOf func(int) uintptr) []uintptr {
	addresses := slices.Clone(work.addresses)
	for i, from := range work.footprint.origins {
		if from.addressAt != inReaches {
			addresses[from.addressAt] += shiftOf(i)
		}
	}
	return addresses
}

// addDoArgs returns the arguments' own addresses.
func (b *footprintBuilder) addDoArgs(args []any) (addresses []uintptr, err error) {
	for i, v := range args {
		arg, ok := sliceArg(v)
		if !ok {
			arg, ok = pointerArg(v)
			b.holdsPointers = b.holdsPointers || ok
		}
		switch w, isWindow := v.(*Window); {
		case isWindow:
			if err = b.addWindow(w, i); err == nil {
				addresses = append(addresses, w.base)
			}
		case v == nil:
			addresses = append(addresses, 0)
		case !ok:
			err = argumentError(i, errNotForDo(v))
		case arg.reach != nil:
			err = b.addReaches(arg.reach, i)
		case arg.elem == nil:
			err = argumentError(i, errZeroArg)
		default:
			access := arg.unchecked()
			err = b.addSlice(arg.elem, access, origin{position: i, addressAt: len(addresses)})
			addresses = append(addresses, access.Addr)
		}
		if err != nil {
			return nil, err
		}
	}
	return addresses, nil
}

func (s *Stream) submitExternal(work *externalWork, c *heap.Claim) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	exposer, ok := s.device.backend.Device.(device.Exposer)
	if !ok {
		return s.doOnHost(work, c)
	}
	f := &work.footprint
	var failure error
	err := s.submit(c, heap.Request{Footprint: &f.Footprint, Purpose: policy.ToUse}, func() (launched bool, err error) {
		addresses := work.shiftedAddresses(c.Shift)
		err = s.queue.External(c.Named(), func(queue unsafe.Pointer) {
			launched = true
			exposer.Expose(queue, func(stream uintptr) { failure = s.device.rt.callDoFunction(work.function, Native{stream, addresses}) })
		})
		return launched, err
	})
	return errors.Join(failure, s.explain(err, f))
}

// doOnHost is for a device on whose queues no library can put work. The function does the work itself.
func (s *Stream) doOnHost(work *externalWork, c *heap.Claim) error {
	rt, f := s.device.rt, &work.footprint
	if err := s.await(context.Background()); err != nil {
		return rt.reported(err)
	}
	var failure error
	err := s.submit(c, heap.Request{Footprint: &f.Footprint, Purpose: policy.AsPlaced, ByHost: true}, func() (launched bool, err error) {
		accesses := rt.heap.InPlaceParts(c)
		err = s.queue.External(accesses, func(unsafe.Pointer) {
			launched = true
			failure = s.holding(accesses, func() error { return rt.callDoFunction(work.function, Native{Args: slices.Clone(work.addresses)}) })
		})
		return launched, err
	})
	return errors.Join(rt.reported(failure), s.explain(err, f))
}

// holding runs f after the stream's work, with the accesses held.
func (s *Stream) holding(accesses []mem.Access, f func() error) error {
	if err := await(context.Background(), s.queue); err != nil {
		return err
	}
	space := s.device.rt.heap.Space
	for _, access := range accesses {
		need := pager.Read
		if access.Mode&mem.Writes != 0 {
			need = pager.Write
		}
		if err := space.Hold(access.Span, need); err != nil {
			return err
		}
		defer space.Release(access.Span, need)
	}
	return f()
}

// callDoFunction runs the program's function on the locked thread.
func (rt *Runtime) callDoFunction(f func(Native) error, native Native) error {
	defer rt.insideDo.add()()
	return callRecovering(f, native)
}
