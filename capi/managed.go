package main

// #include "driver.h"
import "C"

import (
	"errors"
	"fmt"
	"slices"

	"github.com/unimem/unimem/internal/device/cuda"
	"github.com/unimem/unimem/internal/engine"
)

// Managed memory is shared memory that the program has asked of the driver, under `unimem run`.

//export um_go_alloc_managed
func um_go_alloc_managed(addr *C.uintptr_t, bytes C.size_t, where *C.struct_um_cuda_work) C.int {
	return guard(func() error {
		w := workOf(where)
		if err := w.Locate(); err != nil {
			return err
		}
		l, err := open(nil)
		if err != nil {
			return err
		}
		l.countExtendedLaunches()
		d := l.gpuNumbered(w.GPU())
		if d == nil {
			return errLeftOut(w.GPU())
		}
		return l.allocate(addr, &allocation{kind: C.UM_MANAGED, origin: origin{w.GPU(), w.Context()}}, bytes, d)
	})
}

// um_go_free_managed first waits for the allocation's context, since programs count on cudaFree to do so. That also shows
// what their kernels have printed.
//
//export um_go_free_managed
func um_go_free_managed(addr C.uintptr_t, wait *C.struct_um_cuda_work) C.int {
	return serve(func(l *library) error {
		l.mu.Lock()
		a, err := l.freeableLocked(uintptr(addr), C.UM_MANAGED)
		l.mu.Unlock()
		if err == nil && a.origin.context != 0 {
			err = workOf(wait).AwaitContext(a.origin.context)
		}
		if err != nil {
			return err
		}
		return l.freeAt(uintptr(addr), C.UM_MANAGED)
	})
}

//export um_go_give_room
func um_go_give_room(evicted *C.bool, bytes C.size_t) C.int {
	return serve(func(l *library) error {
		d := l.gpuNumbered(cuda.Current())
		if d == nil {
			return nil
		}
		some, err := (*engine.Device)(d.Device).GiveRoom(spanAt(0, bytes).Bytes)
		*evicted = C.bool(some)
		return err
	})
}

func (l *library) allocationsWhere(chosen func(*allocation) bool) []*allocation {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.allocations), func(a *allocation) bool { return !chosen(a) })
}

//export um_go_end_context
func um_go_end_context(context C.uintptr_t) C.int {
	return serve(func(l *library) (err error) {
		made := l.allocationsWhere(func(a *allocation) bool { return a.kind == C.UM_MANAGED && a.origin.context == uintptr(context) })
		for _, a := range slices.Backward(made) {
			err = errors.Join(err, l.freeAt(a.Addr, C.UM_MANAGED))
		}
		return err
	})
}

// A reset destroys the Runtime's streams and mappings together with the program's, so the Runtime is closed first.
//
//export um_go_reset
func um_go_reset(ordinal C.int) C.int {
	return serve(func(l *library) error {
		d := l.gpuNumbered(int(ordinal))
		if d == nil {
			return nil
		}
		others := l.allocationsWhere(func(a *allocation) bool { return a.kind == C.UM_MANAGED && a.origin.gpu != int(ordinal) })
		if len(others) > 0 && !d.gpu.Started() {
			return nil
		}
		if len(others) > 0 {
			return unsupported{fmt.Errorf("resetting %s would lose the managed memory of the other GPUs; free that first", d)}
		}
		l.close()
		d.gpu.Forget()
		return nil
	})
}
