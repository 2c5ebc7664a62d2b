//go:build linux && amd64 && cgo

package engine

import (
	"fmt"
	"sync/atomic"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/pager"
)

// A Kernel is one function of a Module, on each of the Runtime's devices.
type Kernel struct {
	rt        *Runtime
	module    *Module
	name      string
	functions []function // by device
}

// Module returns the module that the kernel is a part of.
func (k *Kernel) Module() *Module { return k.module }

// Description returns what the pager needs to launch the kernel on d.
func (k *Kernel) Description(d *Device) pager.Kernel { return k.functions[d.index].description }

// A function is a Kernel as one device has loaded it.
type function struct {
	device.Function
	description pager.Kernel
	argTypes    []atomic.Pointer[argType] // for each parameter, the first Go type that it has taken
}

func newFunction(f device.Function) function {
	return function{Function: f, argTypes: make([]atomic.Pointer[argType], len(f.Signature.Params))}
}

// Kernel returns the same Kernel at each call for a name.
func (m *Module) Kernel(name string) (*Kernel, error) {
	k, err := m.kernel(name)
	if err != nil {
		return nil, Failed(fmt.Sprintf("kernel %q", name), err)
	}
	return k, nil
}

func (m *Module) kernel(name string) (*Kernel, error) { return m.kernelCalled(name, name) }

// kernelCalled returns the kernel that the source calls name. Errors and traces call it shown.
func (m *Module) kernelCalled(name, shown string) (*Kernel, error) {
	if m == nil || m.rt == nil {
		return nil, errNoModule
	}
	if err := m.rt.enter(); err != nil {
		return nil, err
	}
	defer m.rt.leave()
	if err := m.enter(); err != nil {
		return nil, err
	}
	defer m.leave()
	m.mu.Lock()
	defer m.mu.Unlock()
	if k := m.kernels[name]; k != nil {
		return k, nil
	}
	k := &Kernel{rt: m.rt, module: m, name: shown}
	for i, loaded := range m.loaded {
		f, err := device.Function{}, errs.ErrDeviceLost
		if renamer, ok := loaded.(device.Renamer); ok && shown != name {
			f, err = renamer.FunctionCalled(name, shown)
		} else if loaded != nil {
			f, err = loaded.Function(name)
		}
		if d := m.rt.devices[i]; err != nil && m.suits(d) && !m.rt.goesOnWithout(d, err) {
			return nil, d.explainLoss(err)
		}
		k.functions = append(k.functions, newFunction(f))
	}
	m.rt.mu.Lock()
	defer m.rt.mu.Unlock()
	for i := range k.functions {
		f := &k.functions[i]
		f.description = pager.NewKernel(shown, f.Function)
		m.rt.kernels = append(m.rt.kernels, f.description)
	}
	m.kernels[name] = k
	return k, nil
}
