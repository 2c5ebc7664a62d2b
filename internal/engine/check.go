//go:build linux && amd64 && cgo

package engine

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/mem"
)

// checks keeps the devices that $UNIMEM_CHECK applies to informed of a Runtime's allocations.
type checks struct {
	checkers []device.Checker
	time     atomic.Uint64
}

func (c *checks) on() bool { return len(c.checkers) > 0 }

// addDevice returns nil if d does not check.
func (c *checks) addDevice(d device.Device) device.Checker {
	checker := d.Checker()
	if checker != nil {
		c.checkers = append(c.checkers, checker)
	}
	return checker
}

// start comes once all devices have been added.
func (c *checks) start(h *heap.Heap) error {
	if !c.on() {
		return nil
	}
	err := h.StartChecking(func(file int, bytes int64) (err error) {
		for _, checker := range c.checkers {
			err = errors.Join(err, checker.UseShadow(file, bytes))
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("start the checker: %w", err)
	}
	return nil
}

func (c *checks) made(addr uintptr, bytes int64, name string) {
	for _, checker := range c.checkers {
		checker.Made(addr, bytes, name, c.time.Add(1))
	}
}

// beforeFree returns the time to give to freed. It is earlier than that of the address's next allocation.
func (c *checks) beforeFree() uint64 { return c.time.Add(1) }

func (c *checks) freed(addr uintptr, time uint64) {
	for _, checker := range c.checkers {
		checker.Freed(addr, time)
	}
}

// appendGrants appends to a launch's parameters all that the claim lets the kernel touch.
func (w *workspace) appendGrants(params []byte, l *launch, d *Device) []byte {
	f := &l.footprint
	w.grants = w.grants[:0]
	if f.ofTranslated {
		page := d.rt.heap.AlarmPage(d.index)
		w.grants = append(w.grants, device.Grant{Addr: page.Addr, Bytes: page.Bytes, Writable: true})
	}
	for _, accesses := range [][]mem.Access{w.claim.Named(), w.claim.Implied().Accesses} {
		for _, a := range accesses {
			w.grants = append(w.grants, device.Grant{Addr: a.Addr, Bytes: a.Bytes, Shift: a.Shift, Writable: a.Mode&mem.Writes != 0})
		}
	}
	if l.function.Checked {
		w.grants = appendOutputs(w.grants, f, w.claim.Implied().Accesses, d.rt.heap.Space)
	}
	return d.checker.AppendGrants(params, w.grants, d.rt.checks.time.Load())
}
