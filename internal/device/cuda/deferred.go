package cuda

import (
	"fmt"
	"slices"
	"sync"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/kernel"
)

// A deferredModule is the module of a GPU that had no context when the module was made. It keeps the values of its
// variables, and is loaded when it is first asked for a function after the GPU's start.
type deferredModule struct {
	device *Device
	code   code

	mu        sync.Mutex
	loaded    device.Module     // guarded by mu
	elsewhere device.Module     // guarded by mu: plain code on another GPU, where the driver can describe it
	names     []string          // guarded by mu: of variables; a Variable's Addr is an index in it
	values    map[string][]byte // guarded by mu: set before the loading
}

func (d *Device) loadOrDefer(c code) (device.Module, error) {
	// Only the driver can check plain code and name its kernels, so some GPU has to load it now.
	if c.plain != nil && startedGPU() == nil {
		if err := d.Start(); err != nil {
			return nil, err
		}
	}
	if d.Started() {
		return d.loadCode(c)
	}
	return &deferredModule{device: d, code: c, values: map[string][]byte{}}, nil
}

func (m *deferredModule) loadLocked() error {
	if m.loaded != nil {
		return nil
	}
	if err := m.device.Start(); err != nil {
		return err
	}
	loaded, err := m.device.loadCode(m.code)
	if err != nil {
		return err
	}
	for name, value := range m.values {
		if err := set(loaded, name, value); err != nil {
			_ = loaded.Unload()
			return err
		}
	}
	m.loaded = loaded
	m.values = nil
	return nil
}

func set(m device.Module, name string, value []byte) error {
	v, err := sizedVariable(m, name, len(value))
	if err != nil {
		return err
	}
	return m.Set(v, value)
}

// sizedVariable finds a variable in the loaded code, whose size was taken from other code.
func sizedVariable(m device.Module, name string, size int) (device.Variable, error) {
	v, err := m.Variable(name)
	if err == nil && v.Type.Size != size {
		err = fmt.Errorf("%s has %d bytes on this GPU, but was set to %d; give it one type for all architectures", name, v.Type.Size, size)
	}
	return v, err
}

// Function gives no handle before the GPU's start.
func (m *deferredModule) Function(name string) (device.Function, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.device.Started() {
		if m.code.plain != nil {
			return device.Function{}, nil
		}
		_, err := m.code.programs[0].Find(name)
		return device.Function{}, err
	}
	if err := m.loadLocked(); err != nil {
		return device.Function{}, err
	}
	return m.loaded.Function(name)
}

func (m *deferredModule) Variable(name string) (device.Variable, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	described, err := m.describeLocked(name)
	if err != nil {
		return device.Variable{}, err
	}
	if !slices.Contains(m.names, name) {
		m.names = append(m.names, name)
	}
	return device.Variable{Addr: uintptr(slices.Index(m.names, name)), Type: described}, nil
}

func (m *deferredModule) describeLocked(name string) (kernel.Param, error) {
	if m.code.plain == nil {
		described, err := m.code.programs[0].FindVariable(name)
		if err != nil {
			return kernel.Param{}, err
		}
		return described.Param, nil
	}
	if m.elsewhere == nil && !m.device.Started() {
		if other := m.device.describer(); other != nil {
			m.elsewhere, _ = other.loadCode(m.code)
		}
	}
	if m.elsewhere != nil {
		if v, err := m.elsewhere.Variable(name); err == nil {
			return v.Type, nil
		}
	}
	// No other GPU can tell, so this one has to.
	if err := m.loadLocked(); err != nil {
		return kernel.Param{}, err
	}
	v, err := m.loaded.Variable(name)
	return v.Type, err
}

// describer returns a use of a GPU that has a context, which d closes with itself, or nil if there is no such GPU.
func (d *Device) describer() *Device {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.other == nil {
		if g := startedGPU(); g != nil {
			d.other = &Device{gpu: g}
		}
	}
	return d.other
}

func (m *deferredModule) Set(v device.Variable, data []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	name := m.names[v.Addr]
	if m.loaded != nil {
		return set(m.loaded, name, data)
	}
	m.values[name] = slices.Clone(data)
	return nil
}

func (m *deferredModule) Get(v device.Variable, data []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.loadLocked(); err != nil {
		return err
	}
	loaded, err := sizedVariable(m.loaded, m.names[v.Addr], len(data))
	if err != nil {
		return err
	}
	return m.loaded.Get(loaded, data)
}

func (m *deferredModule) Unload() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.elsewhere != nil {
		_ = m.elsewhere.Unload() // a failure there is the other GPU's
	}
	if m.loaded == nil {
		return nil
	}
	return m.loaded.Unload()
}
