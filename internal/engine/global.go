//go:build linux && amd64 && cgo

package engine

import (
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/unimem/unimem/internal/device"
)

// SetGlobal sets a variable on every device, between the launches before it and those after it.
func (m *Module) SetGlobal(name string, value any) error {
	if m == nil || m.rt == nil {
		return Failed("set "+name, errNoModule)
	}
	if err := m.rt.enter(); err != nil {
		return Failed("set "+name, err)
	}
	defer m.rt.leave()
	settings, err := m.prepareSettings(name, value)
	if err == nil {
		err = m.apply(name, value, settings)
	}
	return Failed("set "+name, m.rt.reported(err))
}

// A setting is a variable's next value on one device.
type setting struct {
	device   *Device
	variable device.Variable
	data     []byte
}

// prepareSettings checks the value against every device's variable, so that a bad one changes none.
func (m *Module) prepareSettings(name string, value any) (settings []setting, err error) {
	if err := m.enter(); err != nil {
		return nil, err
	}
	defer m.leave()
	if _, marked := value.(Arg); marked {
		return nil, errors.New("the value is an Arg, which only a launch takes; pass the slice itself")
	}
	window, isWindow := value.(*Window)
	if isWindow {
		if err := window.checkOf(m.rt); err != nil {
			return nil, fmt.Errorf("the value %w", err)
		}
	}
	slice := reflect.ValueOf(value)
	var elements []byte
	for i, d := range m.rt.devices {
		if !m.suits(d) {
			continue
		}
		s := setting{device: d}
		if err = m.rt.heap.Space.Loss(i); err == nil {
			s.variable, err = m.loaded[i].Variable(name)
		}
		switch t := &s.variable.Type; {
		case m.rt.goesOnWithout(d, err):
			continue
		case err != nil:
			err = d.explainLoss(err)
		case isWindow:
			s.data, err = t.EncodeWindow(window.base)
		case slice.Kind() != reflect.Slice:
			s.data, err = t.Encode(value)
		default:
			if err = t.CheckElements(slice.Type().Elem(), slice.Len()); err == nil && elements == nil {
				elements = make([]byte, t.Size)
				if err = Copy(elements, unsafe.Slice((*byte)(slice.UnsafePointer()), t.Size), nil); err != nil {
					err = fmt.Errorf("read the value: %w", errors.Unwrap(err))
				}
			}
			s.data = elements
		}
		if err != nil {
			return nil, err
		}
		settings = append(settings, s)
	}
	// Most of the wait comes here, where it holds up no launch.
	for _, s := range settings {
		if err := m.awaitKernels(s.device); err != nil && !m.rt.goesOnWithout(s.device, err) {
			return nil, err
		}
	}
	return settings, nil
}

// apply keeps launches out, so that no kernel sees a part of a value, or another value than its neighbour device.
func (m *Module) apply(name string, value any, settings []setting) error {
	m.use.Lock()
	defer m.use.Unlock()
	if m.closed {
		return errModuleClosed
	}
	if len(settings) == 0 {
		return nil // the module's devices are lost
	}
	pointedAt, err := m.rt.targetsOf(value, settings[0])
	if err != nil {
		return fmt.Errorf("the value's target %w", err)
	}
	for _, s := range settings {
		err := m.awaitKernels(s.device)
		if err == nil {
			err = m.loaded[s.device.index].Set(s.variable, s.data)
		}
		if err != nil && !m.rt.goesOnWithout(s.device, err) {
			return s.device.explainLoss(err)
		}
	}
	if len(m.targets) > 0 || len(pointedAt.allocations) > 0 {
		m.targets.set(m.rt, name, pointedAt)
		m.targetsVersion.Add(1)
	}
	return nil
}
