//go:build linux && amd64 && cgo

package engine

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/invariant"
	"github.com/unimem/unimem/internal/pager"
)

// A startup is a Device's first use. The default GPUs of a machine that has several get their contexts only then.
type startup struct {
	done atomic.Bool

	mu      invariant.Mutex[invariant.StartupMu] // comes before a Module's locks
	modules []*Module                            // guarded by mu: those made before the device had a context
}

// start comes before any work on the device, within a call of its Runtime. A failure loses nothing, and the next
// use tries again.
func (d *Device) start() error {
	if d.startup.done.Load() {
		return nil
	}
	return d.startNow()
}

func (d *Device) startNow() error {
	d.startup.mu.Lock()
	defer d.startup.mu.Unlock()
	if d.startup.done.Load() {
		return nil
	}
	if err := d.rt.heap.Start(d.index); err != nil {
		return err
	}
	for _, m := range d.startup.modules {
		if err := m.loadKernelsOn(d); err != nil {
			return d.explainLoss(err)
		}
	}
	d.startup.modules = nil
	d.startup.done.Store(true)
	return nil
}

// loadAtStart is for a module that has given out no kernel yet. Once the back end has started, kernels are loaded
// as they are given out.
func (d *Device) loadAtStart(m *Module) {
	if device.Started(d.backend.Device) {
		return
	}
	d.startup.mu.Lock()
	defer d.startup.mu.Unlock()
	if !d.startup.done.Load() {
		d.startup.modules = append(d.startup.modules, m)
	}
}

func (d *Device) forgetModule(m *Module) {
	if d.startup.done.Load() {
		return
	}
	d.startup.mu.Lock()
	defer d.startup.mu.Unlock()
	d.startup.modules = slices.DeleteFunc(d.startup.modules, func(other *Module) bool { return other == m })
}

// loadKernelsOn gives the kernels their functions on d, which no launch reads until d has started.
func (m *Module) loadKernelsOn(d *Device) error {
	if m.enter() != nil {
		return nil // it is closed
	}
	defer m.leave()
	m.mu.Lock()
	defer m.mu.Unlock()
	for name, k := range m.kernels {
		f := &k.functions[d.index]
		if f.Handle != 0 {
			continue
		}
		loaded, err := m.loaded[d.index].Function(name)
		if err != nil {
			return fmt.Errorf("%s cannot be used while the Module of kernel %s is open: %w", d, k.name, err)
		}
		// The description that this replaces is left to the Runtime's Close, since a SetGlobal may be reading it.
		*f = newFunction(loaded)
		f.description = pager.NewKernel(k.name, loaded)
		m.rt.mu.Lock()
		m.rt.kernels = append(m.rt.kernels, f.description)
		m.rt.mu.Unlock()
	}
	return nil
}
