package cpu

import (
	"cmp"
	"fmt"
	"regexp"
	"runtime"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/device/cpu/hostcc"
	"github.com/unimem/unimem/internal/device/worker"
	"github.com/unimem/unimem/internal/image"
	"github.com/unimem/unimem/internal/kernel"
)

type module struct {
	process *worker.Process
	loaded  uintptr
	program *kernel.Program
	checked bool // it was compiled for the checker, which is on
}

func (d *Device) Compile(source kernel.Source) (device.Module, error) {
	flavor := hostcc.Native
	if d.checks {
		flavor = hostcc.Checked
	}
	program, err := d.compiler.Compile(source, flavor)
	if err != nil {
		return nil, err
	}
	return d.load(program, d.checks)
}

func (d *Device) Load(im *image.Image) (device.Module, error) {
	program := im.Programs[image.Checked.String()]
	checked := d.checks && program != nil
	if !checked {
		var err error
		if program, err = im.ForCPU(); err != nil {
			return nil, err
		}
		if d.checks {
			d.warnUnchecked()
		}
	}
	m, err := d.load(program, checked)
	if err != nil {
		return nil, explainNewerLibrary(err)
	}
	return m, nil
}

// missingVersion matches the loader's error message about code that was linked with a newer library than it finds.
var missingVersion = regexp.MustCompile("([^/ ]+): version `(\\S+)' not found")

// explainNewerLibrary gives the remedy if that is why an image did not load, and else returns err.
func explainNewerLibrary(err error) error {
	match := missingVersion.FindStringSubmatch(err.Error())
	if match == nil {
		return err
	}
	return fmt.Errorf("the image's cpu code was built on a newer system: it needs %s, which this machine's %s lacks; "+
		"build the image again here or on the oldest system that must run it, or give its source to Compile", match[2], match[1])
}

func (d *Device) load(program *kernel.Program, checked bool) (device.Module, error) {
	code := hostcc.CodeForThisMachine(program)
	var description []byte
	if checked {
		var err error
		if description, err = hostcc.Describe(code); err != nil {
			return nil, fmt.Errorf("read the checked code's symbols and lines: %w", err)
		}
	}
	loaded, err := d.process.Ask(worker.Load, 0, int64(len(description)), append(description, code...))
	if err != nil {
		return nil, err
	}
	return &module{d.process, loaded, program, checked}, nil
}

func (m *module) Function(name string) (device.Function, error) { return m.FunctionCalled(name, "") }

// The limits are those of an H100.
func (m *module) FunctionCalled(name, shown string) (device.Function, error) {
	info, err := m.program.Find(name)
	if err != nil {
		return device.Function{}, err
	}
	handle, err := m.process.Ask(worker.Function, m.loaded, int64(info.Traits&kernel.Waits), []byte(info.Symbol+"\x00"+cmp.Or(shown, info.Name)))
	f := device.Function{
		Handle: handle, Signature: info.Signature, Traits: info.Traits, Prints: true, MaxThreads: 1024, Checked: m.checked,
		StaticSharedBytes: info.StaticSharedBytes, MaxSharedBytes: max(kernel.HostSharedBytes-info.StaticSharedBytes, 0),
	}
	if m.program.SmallShared {
		f.MaxSharedBytes = kernel.SmallSharedBytes
		f.SharedRemedy = "its image is from an earlier release, so build that again"
	}
	return f, err
}

func (d *Device) Occupancy(f *device.Function, threads, sharedBytes int) (int, error) {
	return kernel.HostOccupancy(runtime.NumCPU(), threads, f.StaticSharedBytes+sharedBytes), nil
}

func (m *module) Variable(name string) (device.Variable, error) {
	v, err := m.program.FindVariable(name)
	if err != nil {
		return device.Variable{}, err
	}
	addr, err := m.process.Ask(worker.Variable, m.loaded, 0, []byte(v.Symbol))
	return device.Variable{Addr: addr, Type: v.Param}, err
}

func (m *module) Set(v device.Variable, data []byte) error {
	_, err := m.process.Ask(worker.Set, v.Addr, 0, data)
	return err
}

func (m *module) Get(v device.Variable, data []byte) error { return m.process.Get(v.Addr, data) }

func (m *module) Unload() error {
	_, err := m.process.Ask(worker.Unload, m.loaded, 0, nil)
	return err
}
