package cuda

// #include <stdlib.h>
// #include "module.h"
import "C"

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unsafe"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/device/cuda/nvrtc"
	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/image"
	"github.com/unimem/unimem/internal/kernel"
)

type module struct {
	*Device
	loaded  C.cu_module
	program *kernel.Program
	prints  bool
}

func (d *Device) Checker() device.Checker { return nil }

func (d *Device) Compile(source kernel.Source) (device.Module, error) {
	program, err := d.compile(source)
	if err != nil {
		return nil, err
	}
	return d.loadOrDefer(code{programs: []*kernel.Program{program}})
}

func (d *Device) compile(source kernel.Source) (*kernel.Program, error) {
	compile := func() (*kernel.Program, error) {
		compiler, err := nvrtc.LoadFor(d.driver.Version, d.arch)
		if err != nil {
			return nil, err
		}
		return compiler.Compile(source, d.arch)
	}
	if !source.SuitsAnyCompiler {
		return compile()
	}
	// The compiler's own key would need the compiler, and loading that takes 10 ms.
	return source.Cached([]string{"any NVRTC", os.Getenv("UNIMEM_NVRTC"), fmt.Sprint(d.driver.Version, d.arch)}, nil, compile)
}

func (d *Device) Load(im *image.Image) (device.Module, error) {
	if im.Plain != nil {
		return d.loadOrDefer(code{plain: im.Plain})
	}
	programs, err := im.ForGPU(d.arch)
	if err != nil {
		return nil, err
	}
	return d.loadOrDefer(code{programs: programs})
}

// code is what a module is loaded from.
type code struct {
	programs []*kernel.Program // the best first
	plain    *image.Plain      // if there are none
}

// loadCode goes on to the next best program if the driver refuses one, as it does a cubin of a later toolkit.
func (d *Device) loadCode(c code) (device.Module, error) {
	if c.plain != nil {
		return d.loadPlain(c.plain)
	}
	var refusal error
	for _, program := range c.programs {
		m, err := d.load(program)
		switch {
		case err == nil:
			return m, nil
		case errors.Is(err, errs.ErrOutOfMemory), errors.Is(err, errs.ErrDeviceLost):
			return nil, err
		}
		refusal = cmp.Or(refusal, err)
	}
	return nil, refusal
}

func (d *Device) load(program *kernel.Program) (*module, error) {
	var (
		loaded C.cu_module
		log    [2048]C.char // the last stays NUL
	)
	result := C.um_cuda_load_module(d.context, unsafe.Pointer(&program.Code[0]), &loaded, &log[0], C.size_t(len(log)-1))
	if err := check(fmt.Sprintf("load the module on sm_%d", d.arch), result); err != nil {
		if messages := strings.TrimSpace(C.GoString(&log[0])); messages != "" {
			err = fmt.Errorf("%w\n%s", err, messages)
		}
		return nil, err
	}
	// Loading waits for running kernels, as the first module's has just done.
	d.gather.Do(func() { C.um_cuda_load_gather(d.table) })
	d.mu.Lock()
	defer d.mu.Unlock()
	d.modules = append(d.modules, loaded)
	return &module{d, loaded, program, bytes.Contains(program.Code, []byte("vprintf"))}, nil
}

func (m *module) Function(name string) (device.Function, error) {
	info, err := m.program.Find(name)
	if err != nil {
		return device.Function{}, err
	}
	f, err := m.function(info.Symbol)
	f.Signature = info.Signature
	f.Traits = info.Traits
	f.Stateless = info.Stateless
	return f, err
}

// function leaves the signature empty.
func (m *module) function(name string) (device.Function, error) {
	symbol := C.CString(name)
	defer C.free(unsafe.Pointer(symbol))
	var (
		handle                     C.uintptr_t
		maxThreads, maxSharedBytes C.int
	)
	err := check("load the kernel", C.um_cuda_function(m.context, m.handle, m.loaded, symbol, &handle, &maxThreads, &maxSharedBytes))
	return device.Function{Handle: uintptr(handle), MaxThreads: int(maxThreads), MaxSharedBytes: int(maxSharedBytes), Prints: m.prints}, err
}

func (d *Device) Occupancy(f *device.Function, threads, sharedBytes int) (int, error) {
	var each C.int
	err := check("ask how many blocks run at once", C.um_cuda_occupancy(d.context, C.uintptr_t(f.Handle), C.int(threads), C.size_t(sharedBytes), &each))
	return int(each) * d.multiprocessors, err
}

func (m *module) Variable(name string) (device.Variable, error) {
	described, err := m.program.FindVariable(name)
	if err != nil {
		return device.Variable{}, err
	}
	v, err := m.variable(described.Symbol)
	if err == nil && v.Type.Size != described.Param.Size {
		err = fmt.Errorf("the driver gives %s %d bytes, but its type has %d; it may be a reference", name, v.Type.Size, described.Param.Size)
	}
	v.Type = described.Param
	return v, err
}

// variable knows the type by its size alone.
func (m *module) variable(name string) (device.Variable, error) {
	symbol := C.CString(name)
	defer C.free(unsafe.Pointer(symbol))
	var (
		addr C.cu_address
		size C.size_t
	)
	result := C.um_cuda_variable(m.context, m.loaded, symbol, &addr, &size)
	if result == C.UM_CUDA_ERROR_NOT_FOUND || strings.Contains(name, "\x00") {
		return device.Variable{}, fmt.Errorf("no variable has the symbol %q; that of one in a namespace is its mangled name", name)
	}
	return device.Variable{Addr: uintptr(addr), Type: kernel.Untyped(int(size))}, check("find the variable", result)
}

func (m *module) Set(v device.Variable, data []byte) error {
	return check("set the variable", C.um_cuda_set(m.context, C.cu_address(v.Addr), unsafe.Pointer(unsafe.SliceData(data)), C.size_t(len(data))))
}

func (m *module) Get(v device.Variable, data []byte) error {
	return check("read the variable", C.um_cuda_get(m.context, C.cu_address(v.Addr), unsafe.Pointer(unsafe.SliceData(data)), C.size_t(len(data))))
}

func (m *module) Unload() error {
	m.mu.Lock()
	m.modules = slices.DeleteFunc(m.modules, func(other C.cu_module) bool { return other == m.loaded })
	m.mu.Unlock()
	return check("unload the module", C.um_cuda_unload_module(m.context, m.loaded))
}
