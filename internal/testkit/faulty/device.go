package faulty

// #include "table.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/image"
	"github.com/unimem/unimem/internal/kernel"
)

var errInjected = errors.New(Injected)

// A Device follows a Plan.
type Device struct {
	device.Device
	plan     *Plan
	table    *C.struct_um_device
	attached bool
}

type reserver struct {
	*Device
	device.Reserver
}

type gpu struct {
	reserver
	device.Exposer // the table passes the inner queues on as they are
}

// Wrap returns a Reserver if inner is one, and then also an Exposer if inner is that too.
func (p *Plan) Wrap(inner device.Device) device.Device {
	d := &Device{Device: inner, plan: p, table: C.um_faulty_table(p.c)}
	p.devices = append(p.devices, d)
	r, ok := inner.(device.Reserver)
	if !ok {
		return d
	}
	if e, ok := inner.(device.Exposer); ok {
		return gpu{reserver{d, r}, e}
	}
	return reserver{d, r}
}

// fate counts a call, and returns the error that it is to give, if any.
func (d *Device) fate(call string) error {
	strikes := C.um_faulty_strikes(d.table, C.int(slices.Index(Calls, call)))
	switch {
	case bool(C.um_faulty_dead(d.table)):
		return fmt.Errorf("%w: %w", errs.ErrDeviceLost, errInjected)
	case !bool(strikes):
		return nil
	case call == "Room":
		return fmt.Errorf("%w: %w", errs.ErrOutOfMemory, errInjected)
	}
	return errInjected
}

// unlessFated makes a call that takes something.
func unlessFated[A, R any](d *Device, call string, f func(A) (R, error), argument A) (result R, err error) {
	if err := d.fate(call); err != nil {
		return result, err
	}
	return f(argument)
}

func (r reserver) Reserve(addr uintptr, bytes int64) (bool, error) {
	if err := r.fate("Reserve"); err != nil {
		return false, err
	}
	return r.Reserver.Reserve(addr, bytes)
}

// Attach fails late, when there is most to undo.
func (d *Device) Attach(memory device.Memory) error {
	d.attached = true
	d.plan.attached.Add(1)
	if err := d.Device.Attach(memory); err != nil {
		return err
	}
	C.um_faulty_wrap(d.table, (*C.struct_um_device)(unsafe.Pointer(d.Device.Table())))
	return d.fate("Attach")
}

func (d *Device) Table() *device.Table { return (*device.Table)(unsafe.Pointer(d.table)) }

func (d *Device) Refusal(status int) error {
	if status == -1 && d.plan.c.call == C.UM_CALL_LAUNCH {
		return errInjected
	}
	return d.Device.Refusal(status)
}

func (d *Device) wrapped() device.Device { return d.Device }

func (d *Device) Reaches(owner device.Device) bool {
	return d.Device.Reaches(owner.(interface{ wrapped() device.Device }).wrapped())
}

func (d *Device) Back(addr uintptr, bytes int64) error {
	err := cmp.Or(d.fate("Back"), d.fate("Room"))
	if err == nil {
		if err = d.Device.Back(addr, bytes); err == nil {
			d.plan.backed.Add(1)
		}
	}
	return err
}

func (d *Device) Unback(addr uintptr, bytes int64) error {
	d.plan.backed.Add(-1)
	return cmp.Or(d.Device.Unback(addr, bytes), d.fate("Unback"))
}

// MapInPlace undoes the pinning when it fails, as a GPU's does.
func (d *Device) MapInPlace(addr uintptr, bytes int64) error {
	err := d.Device.MapInPlace(addr, bytes)
	if err == nil {
		if err = d.fate("MapInPlace"); err != nil {
			err = cmp.Or(d.Device.UnmapInPlace(addr, bytes), err)
		}
	}
	if err != nil {
		d.plan.unpinned()
	}
	return err
}

func (d *Device) UnmapInPlace(addr uintptr, bytes int64) error {
	d.plan.unpinned()
	return cmp.Or(d.Device.UnmapInPlace(addr, bytes), d.fate("UnmapInPlace"))
}

func (d *Device) MapPeer(addr uintptr, bytes int64) error {
	err := d.fate("MapPeer")
	if err == nil {
		if err = d.Device.MapPeer(addr, bytes); err == nil {
			d.plan.peers.Add(1)
		}
	}
	return err
}

func (d *Device) UnmapPeer(addr uintptr, bytes int64) error {
	d.plan.peers.Add(-1)
	return cmp.Or(d.Device.UnmapPeer(addr, bytes), d.fate("UnmapPeer"))
}

func (d *Device) Compile(source kernel.Source) (device.Module, error) {
	m, err := unlessFated(d, "Compile", d.Device.Compile, source)
	if err != nil {
		return nil, err
	}
	return module{m, d}, nil
}

func (d *Device) Load(im *image.Image) (device.Module, error) {
	m, err := unlessFated(d, "Load", d.Device.Load, im)
	if err != nil {
		return nil, err
	}
	return module{m, d}, nil
}

func (d *Device) Close() error {
	if d.attached {
		d.plan.attached.Add(-1)
	}
	err := d.fate("Close")
	if errors.Is(err, errs.ErrDeviceLost) { // no back end minds that it is lost
		err = nil
	}
	return cmp.Or(d.Device.Close(), err)
}

type module struct {
	inner  device.Module
	device *Device
}

func (m module) Function(name string) (device.Function, error) {
	return unlessFated(m.device, "Function", m.inner.Function, name)
}

func (m module) Variable(name string) (device.Variable, error) {
	return unlessFated(m.device, "Variable", m.inner.Variable, name)
}

func (m module) Set(v device.Variable, data []byte) error {
	if err := m.device.fate("Set"); err != nil {
		return err
	}
	return m.inner.Set(v, data)
}

func (m module) Get(v device.Variable, data []byte) error { return m.inner.Get(v, data) }

func (m module) Unload() error { return cmp.Or(m.inner.Unload(), m.device.fate("Unload")) }
