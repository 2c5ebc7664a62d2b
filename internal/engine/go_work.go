package engine

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"

	"github.com/unimem/unimem/internal/godevice"
	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/mem"
)

// A goWork is a launch, a Do, a copy or a discard on the go device, whose arguments have been checked.
type goWork struct {
	godevice.Work
	rt        *goRuntime
	subjects  []subject // of each use
	operation string    // what a Batch's errors call it
	function  func() error
}

// A subject is how an error names some memory, as in "field x". Its two parts are joined only for an error.
type subject struct{ kind, name string }

func (s subject) explain(fragment error) error {
	return fmt.Errorf("%s %s %w", s.kind, s.name, fragment)
}

// add notes some memory of the work's Runtime. It may have no bytes.
func (w *goWork) add(access mem.Access, s subject) error {
	if access.Bytes == 0 {
		return nil
	}
	a := goAllocationAt(access.Addr)
	switch {
	case a == nil && !isNative(access.Addr):
		return s.explain(notOfRuntime(access.Addr))
	case a == nil || a.Owner() != w.rt:
		return s.explain(errOtherRuntime)
	}
	w.addUse(a, access, s)
	return nil
}

func (w *goWork) addUse(a *godevice.Allocation, access mem.Access, s subject) {
	use := godevice.Use{Span: access.Span, Allocation: a, Writes: access.Mode&mem.Writes != 0, Concurrent: access.Mode&mem.Concurrent != 0}
	w.Uses = append(w.Uses, use)
	w.subjects = append(w.subjects, s)
}

// check fails if some of the work's memory has been freed.
func (w *goWork) check() error { return w.explain(w.Check()) }

// run calls the work's function, once the earlier work that conflicts with it has ended.
func (w *goWork) run() (failure error) {
	if err := w.rt.heap.Run(&w.Work, func() { failure = w.function() }); err != nil {
		return w.explain(err)
	}
	return failure
}

func (w *goWork) explain(err error) error {
	if bad, ok := errors.AsType[*godevice.UseError](err); ok {
		return w.subjects[bad.Index].explain(bad.Err)
	}
	return err
}

// prepareDo checks a Do.
func (s *goStream) prepareDo(f func(Native) error, args []any) (*goWork, error) {
	if f == nil {
		return nil, errNoFunction
	}
	w := &goWork{Work: godevice.Work{IsLaunch: true, IsExternal: true}, rt: s.rt, operation: "do"}
	addresses, err := w.addDoArgs(args)
	if err != nil {
		return nil, err
	}
	w.function = func() error {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		return callRecovering(f, Native{Args: slices.Clone(addresses)})
	}
	return w, nil
}

// addDoArgs returns the arguments' own addresses.
func (w *goWork) addDoArgs(args []any) (addresses []uintptr, err error) {
	var holdsPointers, hasReaches bool
	for i, v := range args {
		argument := subject{"argument", strconv.Itoa(i + 1)}
		arg, ok := sliceArg(v)
		if !ok {
			arg, ok = pointerArg(v)
			holdsPointers = holdsPointers || ok
		}
		switch _, isWindow := v.(*Window); {
		case isWindow:
			err = argument.explain(errors.New("is a Window, and the go device has none"))
		case v == nil:
			addresses = append(addresses, 0)
		case !ok:
			err = argument.explain(errNotForDo(v))
		case arg.reach != nil:
			hasReaches = true
			err = w.addReaches(arg.reach, argument)
		case arg.elem == nil:
			err = argument.explain(errZeroArg)
		default:
			access := arg.unchecked()
			holdsPointers = holdsPointers || (access.Bytes > 0 && (kernel.HoldsAddresses(arg.elem) || kernel.HoldsOffsets(arg.elem)))
			err = w.add(access, argument)
			addresses = append(addresses, access.Addr)
		}
		if err != nil {
			return nil, err
		}
	}
	if holdsPointers && !hasReaches {
		return nil, errDoNeedsReaches
	}
	return addresses, nil
}

func (w *goWork) addReaches(r *reach, argument subject) error {
	if r.err != nil {
		return argument.explain(r.err)
	}
	argument.name += " reaches a slice that"
	for _, access := range r.accesses {
		if err := w.add(access, argument); err != nil {
			return err
		}
	}
	return nil
}
