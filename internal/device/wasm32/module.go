package wasm32

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/device/wasm32/guest"
	"github.com/unimem/unimem/internal/device/worker"
	"github.com/unimem/unimem/internal/image"
	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/printable"
)

type module struct {
	process *worker.Process
	loaded  uintptr
	program *kernel.Program
}

func (d *Device) Compile(kernel.Source) (device.Module, error) { return nil, errors.ErrUnsupported }

func (d *Device) Load(im *image.Image) (device.Module, error) {
	program, err := guest.Prepare(im.Wasm)
	if err != nil {
		return nil, err
	}
	loaded, err := d.process.Ask(worker.Load, 0, 0, program.Code)
	if refusal, ok := errors.AsType[worker.Refusal](err); ok {
		return nil, refusal // it is about the module, not the process
	} else if err != nil {
		return nil, err
	}
	program.Code = nil
	return &module{d.process, loaded, program}, nil
}

func (m *module) Function(name string) (device.Function, error) {
	info, err := m.find(name)
	if err != nil {
		return device.Function{}, err
	}
	handle, err := m.process.Ask(worker.Function, m.loaded, 0, []byte(info.Symbol+"\x00"+info.Name))
	return device.Function{Handle: handle, Signature: info.Signature, MaxThreads: 1024, MaxSharedBytes: guest.MaxScratchpadBytes}, err
}

// find goes by the letter, since an export's name is no C++.
func (m *module) find(name string) (kernel.Info, error) {
	// Many errors quote a kernel's name as it is, and a NUL would cut it short.
	if printable.Text(name) != name {
		return kernel.Info{}, errors.New("the name has a character that is not printable; export the kernel under another")
	}
	kernels, skipped := m.program.Kernels, m.program.Skipped
	if i := slices.IndexFunc(kernels, func(k kernel.Info) bool { return k.Name == name }); i >= 0 {
		return kernels[i], nil
	}
	if i := slices.IndexFunc(skipped, func(s kernel.Skipped) bool { return s.Name == name }); i >= 0 {
		return kernel.Info{}, fmt.Errorf("kernel %s %s", name, printable.Text(skipped[i].Reason))
	}
	if len(kernels) == 0 {
		return kernel.Info{}, fmt.Errorf("no kernel is named %q: the module exports none; define one with UNIMEM_KERNEL", name)
	}
	return kernel.Info{}, fmt.Errorf("no kernel is named %q: the module exports %s", name, printable.Text(strings.Join(kernel.Names(kernels), ", ")))
}

var errNoVariables = errors.New("each instance of a WebAssembly module has variables of its own, which cannot be set or read; pass the value as an argument")

func (m *module) Variable(string) (device.Variable, error) { return device.Variable{}, errNoVariables }
func (m *module) Set(device.Variable, []byte) error        { return errNoVariables }
func (m *module) Get(device.Variable, []byte) error        { return errNoVariables }

func (m *module) Unload() error {
	_, err := m.process.Ask(worker.Unload, m.loaded, 0, nil)
	return err
}
