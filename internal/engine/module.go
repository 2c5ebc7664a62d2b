//go:build linux && amd64 && cgo

package engine

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/image"
	"github.com/unimem/unimem/internal/invariant"
	"github.com/unimem/unimem/internal/pager"
)

// A Module is some code, loaded on each device of its Runtime that runs its kind.
type Module struct {
	rt      *Runtime
	loaded  []device.Module // by device; nil for one that was lost before, or that it does not suit
	code    device.Code
	stream  *Stream // if not nil, the only one that takes its kernels
	serial  uint64  // whoever locks several modules takes them in this order
	closing sync.Once

	// use is read-locked by every call that needs the module loaded, and write-locked to keep
	// launches out. It comes before mu.
	use    invariant.RWMutex[invariant.ModuleUse]
	closed bool // guarded by use

	targets variableTargets // guarded by use
	// targetsVersion rises, with use write-locked, when the targets change and when the module closes.
	targetsVersion atomic.Uint64

	lastDevice atomic.Pointer[Device] // of the last launch of its kernels; nil before the first

	mu      invariant.Mutex[invariant.ModuleMu]
	kernels map[string]*Kernel           // guarded by mu
	graphs  map[*pager.Queue]pager.Fence // guarded by mu: the last on each queue that has any of its kernels
}

var moduleSerials atomic.Uint64

var errModuleClosed = fmt.Errorf("the Module is %w", errs.ErrClosed)

// Function returns what a device knows of the kernel.
func (k *Kernel) Function(d *Device) device.Function { return k.functions[d.index].Function }

// Compile compiles and loads CUDA C++.
func (rt *Runtime) Compile(source string, options []CompileOption) (*Module, error) {
	checked, err := sourceWith(source, options)
	if err != nil {
		return nil, Failed("compile", err)
	}
	return rt.newModule("compile", device.CUDACpp, func(d device.Device) (device.Module, error) { return d.Compile(checked) })
}

// Load loads an image, plain GPU code or WebAssembly.
func (rt *Runtime) Load(data []byte) (*Module, error) {
	read, err := image.Read(data)
	if err != nil {
		return nil, Failed("load", err)
	}
	code := device.CUDACpp
	if read.Wasm != nil {
		code = device.WebAssembly
	}
	return rt.newModule("load", code, func(d device.Device) (device.Module, error) { return d.Load(read) })
}

func (rt *Runtime) newModule(operation string, code device.Code, load func(device.Device) (device.Module, error)) (*Module, error) {
	if err := rt.enter(); err != nil {
		return nil, Failed(operation, err)
	}
	defer rt.leave()
	m := rt.emptyModule(code)
	if err := m.checkSuitsAny(); err != nil {
		return nil, Failed(operation, err)
	}
	if failed, err := m.loadOnEach(load); err != nil {
		return nil, Failed(operation+" for "+failed.backend.Name, err)
	}
	return m, nil
}

func (rt *Runtime) emptyModule(code device.Code) *Module {
	return &Module{rt: rt, code: code, serial: moduleSerials.Add(1), targets: variableTargets{}, kernels: map[string]*Kernel{}}
}

// loadOnEach leaves nothing loaded if it fails on some device.
func (m *Module) loadOnEach(load func(device.Device) (device.Module, error)) (failed *Device, err error) {
	for _, d := range m.rt.devices {
		if !m.suits(d) {
			m.loaded = append(m.loaded, nil)
			continue
		}
		loaded, err := load(d.backend.Device)
		if err != nil && !m.rt.goesOnWithout(d, err) {
			return d, errors.Join(d.explainLoss(err), m.unload())
		}
		m.loaded = append(m.loaded, loaded)
	}
	for i, d := range m.rt.devices {
		if m.loaded[i] != nil {
			d.loadAtStart(m)
		}
	}
	return nil, nil
}

// enter begins a use of the module, within a call of its Runtime. It must end with leave.
func (m *Module) enter() error {
	m.use.RLock()
	if m.closed {
		m.use.RUnlock()
		return errModuleClosed
	}
	return nil
}

func (m *Module) leave() { m.use.RUnlock() }

// Close waits for the module's launches, and unloads it.
func (m *Module) Close() (err error) {
	if m == nil || m.rt == nil {
		return Failed("close module", errNoModule)
	}
	if err := m.rt.enter(); errors.Is(err, errs.ErrClosed) {
		return nil
	} else if err != nil {
		return Failed("close module", err)
	}
	defer m.rt.leave()
	m.closing.Do(func() {
		m.use.Lock()
		m.closed = true
		m.targetsVersion.Add(1)
		m.use.Unlock()

		var descriptions []pager.Kernel
		for _, d := range m.rt.devices {
			d.forgetModule(m)
			// A lost device has no unfinished work, and Sync or the Runtime's Close tells of it.
			_ = m.awaitKernels(d)
			descriptions = append(descriptions, m.descriptionsOn(d)...)
		}
		m.rt.mu.Lock()
		m.rt.kernels = slices.DeleteFunc(m.rt.kernels, func(k pager.Kernel) bool { return slices.Contains(descriptions, k) })
		m.rt.mu.Unlock()
		m.rt.heap.Space.FreeKernels(descriptions)
		err = m.unload()
	})
	return Failed("close module", err)
}

func (m *Module) unload() (err error) {
	for _, loaded := range m.loaded {
		if loaded == nil {
			continue
		}
		if problem := loaded.Unload(); !errors.Is(problem, errs.ErrDeviceLost) {
			err = errors.Join(err, problem)
		}
	}
	m.loaded = nil
	return err
}

func (m *Module) descriptionsOn(d *Device) (descriptions []pager.Kernel) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, k := range m.kernels {
		descriptions = append(descriptions, k.functions[d.index].description)
	}
	return descriptions
}

func (m *Module) noteGraph(q *pager.Queue, fence pager.Fence) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.graphs == nil {
		m.graphs = map[*pager.Queue]pager.Fence{}
	}
	m.graphs[q] = max(m.graphs[q], fence)
}

func (m *Module) lastGraph(q *pager.Queue) pager.Fence {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.graphs[q]
}

// awaitKernels waits for the launches of the module's kernels on d. Of the work behind them, it waits
// only for launches that share their fence. It fails only if d is lost.
func (m *Module) awaitKernels(d *Device) (err error) {
	descriptions := m.descriptionsOn(d)
	for _, q := range d.queues.appendActive(nil) {
		for last, done := max(q.LastLaunch(descriptions), m.lastGraph(q)), false; !done; {
			if done, err = q.Wait(last, time.Millisecond); err != nil {
				return err
			}
		}
	}
	return nil
}

// goesOnWithout reports whether err only says that d is lost, while another device is not.
func (rt *Runtime) goesOnWithout(d *Device, err error) bool {
	if !errors.Is(err, errs.ErrDeviceLost) {
		return false
	}
	_ = rt.heap.Space.Probe(d.index) // the back end may know of the loss before the pager does
	working := func(d *Device) bool { return rt.heap.Space.Loss(d.index) == nil }
	return !working(d) && slices.ContainsFunc(rt.devices, working)
}

// suits reports whether the module's code is of the kind that d runs.
func (m *Module) suits(d *Device) bool { return m.code == d.code }

func (m *Module) checkSuitsAny() error {
	switch {
	case slices.ContainsFunc(m.rt.devices, m.suits):
		return nil
	case m.code == device.WebAssembly:
		return fmt.Errorf("%w: a WebAssembly module needs wasm32 among the Runtime's devices", errs.ErrNoDevice)
	}
	return fmt.Errorf("%w: wasm32 runs only WebAssembly modules; CUDA C++ needs cuda, cpu or sim among the Runtime's devices", errs.ErrNoDevice)
}

func (m *Module) unsuited(d *Device) error {
	if m.code == device.WebAssembly {
		return fmt.Errorf("the kernel is WebAssembly, which %s does not run; use a stream of a wasm32 device", d)
	}
	return fmt.Errorf("the kernel is CUDA C++, which %s does not run; use a stream of another device", d)
}
