//go:build linux && amd64 && cgo

package engine

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/kernel"
)

// Global reads a variable, between the launches before it and those after it.
func (m *Module) Global(name string, into any) error {
	return Failed("read "+name, m.global(name, into))
}

func (m *Module) global(name string, into any) error {
	if m == nil || m.rt == nil {
		return errNoModule
	}
	if err := m.rt.enter(); err != nil {
		return err
	}
	defer m.rt.leave()
	to, err := destinationOf(into)
	if err != nil {
		return err
	}
	d := m.deviceToRead()
	if err := d.start(); err != nil {
		return err
	}
	variable, err := m.prepareReading(d, name, to)
	if err != nil {
		return d.explainLoss(err)
	}
	data, err := m.read(d, variable)
	if err != nil {
		return d.explainLoss(err)
	}
	return to.store(&variable.Type, data)
}

// noteLaunchOn stores only a change, so that goroutines which launch on one device share the cache line.
func (m *Module) noteLaunchOn(d *Device) {
	if m.lastDevice.Load() != d {
		m.lastDevice.Store(d)
	}
}

// deviceToRead returns the device whose variables the module's last kernel has used. Before any launch all devices
// have the same values, so any that works will do.
func (m *Module) deviceToRead() *Device {
	if d := m.lastDevice.Load(); d != nil {
		return d
	}
	devices := m.rt.devices
	works := func(d *Device) bool { return m.suits(d) && m.rt.heap.Space.Loss(d.index) == nil }
	if i := slices.IndexFunc(devices, works); i >= 0 {
		return devices[i]
	}
	return devices[slices.IndexFunc(devices, m.suits)]
}

// prepareReading finds the variable, checks the destination, and does most of the waiting while that holds up no launch.
func (m *Module) prepareReading(d *Device, name string, to destination) (v device.Variable, err error) {
	if err := m.enter(); err != nil {
		return v, err
	}
	defer m.leave()
	if err := m.rt.heap.Space.Loss(d.index); err != nil {
		return v, err
	}
	if v, err = m.loaded[d.index].Variable(name); err != nil {
		return v, err
	}
	if err := to.check(&v.Type); err != nil {
		return v, err
	}
	return v, m.awaitKernels(d)
}

// read keeps launches out, so that it sees no part of a kernel's work.
func (m *Module) read(d *Device, v device.Variable) ([]byte, error) {
	m.use.Lock()
	defer m.use.Unlock()
	if m.closed {
		return nil, errModuleClosed
	}
	if err := m.awaitKernels(d); err != nil {
		return nil, err
	}
	data := make([]byte, v.Type.Size)
	return data, m.loaded[d.index].Get(v, data)
}

// A destination is a slice, or a pointer that is not nil.
type destination struct{ reflect.Value }

func destinationOf(into any) (destination, error) {
	to := reflect.ValueOf(into)
	switch {
	case into == nil || (to.Kind() == reflect.Pointer && to.IsNil()):
		return destination{}, errors.New("the destination is nil; pass a pointer or a slice")
	case to.Kind() != reflect.Pointer && to.Kind() != reflect.Slice:
		return destination{}, fmt.Errorf("the destination has the type %s; pass a pointer or a slice", to.Type())
	case to.Kind() == reflect.Pointer && to.Type().Elem().Kind() == reflect.Slice:
		return destination{}, fmt.Errorf("the destination has the type %s; pass the slice itself, with the variable's length", to.Type())
	}
	return destination{to}, nil
}

func (to destination) check(variable *kernel.Param) error {
	if to.Kind() == reflect.Slice {
		return variable.CheckElements(to.Type().Elem(), to.Len())
	}
	return variable.CheckDestination(to.Type().Elem())
}

// store relies on check, which has refused every type that holds Go pointers.
func (to destination) store(variable *kernel.Param, data []byte) (err error) {
	if to.Kind() == reflect.Pointer {
		if data, err = variable.Decode(to.Type().Elem(), data); err != nil {
			return err
		}
	}
	if err := Copy(unsafe.Slice((*byte)(to.UnsafePointer()), len(data)), data, nil); err != nil {
		return fmt.Errorf("store the value: %w", errors.Unwrap(err))
	}
	return nil
}
