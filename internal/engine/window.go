//go:build linux && amd64 && cgo

package engine

import (
	"errors"
	"fmt"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/mem"
)

// A Window is the 4 GiB of addresses that one device has for 32-bit pointers. Package unimem has an alias for it, so that
// the engine can recognise one among the arguments. An exported method would thus be public.
type Window struct {
	device *Device
	zone   heap.Zone
	base   uintptr
}

// Window returns the device's window.
func (d *Device) Window() (*Window, error) {
	if d == nil {
		return nil, Failed("window", errNoDevice)
	}
	if err := d.rt.enter(); err != nil {
		return nil, Failed("window", err)
	}
	defer d.rt.leave()
	return &d.window, nil
}

// zoneFor returns the window that some options ask for, whose locations have been checked.
func (rt *Runtime) zoneFor(options []AllocOption) (heap.Zone, error) {
	zone := heap.NoWindow
	for _, option := range options {
		w := option.Window
		if d, ok := option.Location.(*Device); ok && d.confined != nil {
			w = &d.window
		}
		switch {
		case w == nil:
			continue
		case w.device == nil:
			return 0, errNoWindow
		case w.device.rt != rt:
			return 0, errForeignWindow
		case zone != heap.NoWindow && zone != w.zone:
			return 0, errors.New("the options name two windows; pass one InWindow, and know that OnDevice on wasm32 implies that device's")
		}
		zone = w.zone
	}
	return zone, nil
}

// holds reports whether span lies where w has its allocations.
func (w *Window) holds(span mem.Span) bool {
	return mem.Span{Addr: w.base + device.WindowStart, Bytes: device.WindowEnd - device.WindowStart}.Contains(span)
}

// sees reports whether the device can use a span of its Runtime's memory.
func (d *Device) sees(span mem.Span) bool { return d.confined == nil || d.window.holds(span) }

// outside is the sentence fragment for memory that w does not hold.
func (w *Window) outside() error {
	return errs.NotShared(fmt.Sprintf("is outside the window of %s; allocate it with unimem.InWindow", w.device))
}

// checkOf fails unless w is one of rt's. The error is a sentence fragment.
func (w *Window) checkOf(rt *Runtime) error {
	switch {
	case w == nil || w.device == nil:
		return errors.New("is a nil Window; get one from a Device")
	case w.device.rt != rt:
		return errors.New("is a Window of another Runtime")
	}
	return nil
}
