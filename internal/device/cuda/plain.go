package cuda

// #include "module.h"
import "C"

import (
	"errors"
	"fmt"
	"slices"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/device/cuda/nvrtc"
	"github.com/unimem/unimem/internal/image"
	"github.com/unimem/unimem/internal/kernel"
)

// A plainModule came with no signatures, so it has only what the driver tells: symbols and sizes.
type plainModule struct {
	*module
	symbols []string // of the kernels
	syncers []string // of those that are known to synchronise their grid, which only PTX shows
}

func (d *Device) loadPlain(plain *image.Plain) (device.Module, error) {
	// A launch reads as many bytes as the kernel takes, so one that cannot be checked is not made.
	if !C.um_cuda_describes_kernels() {
		return nil, fmt.Errorf("this driver cannot tell what the kernels of a plain %s take; "+
			"install one for CUDA 12.4 or later, or make an image of the source with unimem build", plain.Format)
	}
	loaded, err := d.load(&kernel.Program{Code: plain.Code})
	if err != nil {
		return nil, err
	}
	loaded.prints = loaded.prints || plain.Format == "fatbin" // whose code may be compressed
	m := &plainModule{module: loaded}
	if plain.IsPTX() {
		m.syncers = nvrtc.GridSyncers(plain.Code)
	}
	if err := m.listKernels(); err != nil {
		return nil, errors.Join(err, m.Unload())
	}
	return m, nil
}

func (m *plainModule) listKernels() error {
	var count C.unsigned
	if err := check("count the kernels", C.um_cuda_count_kernels(m.context, m.loaded, &count)); err != nil || count == 0 {
		return err
	}
	functions, symbols := make([]C.cu_function, count), make([]*C.char, count)
	if err := check("list the kernels", C.um_cuda_list_kernels(m.context, m.loaded, count, &functions[0], &symbols[0])); err != nil {
		return err
	}
	for _, symbol := range symbols {
		m.symbols = append(m.symbols, C.GoString(symbol))
	}
	return nil
}

// Function takes a kernel's symbol, or its name in the source where that is no template's or overload's.
func (m *plainModule) Function(name string) (device.Function, error) {
	symbol, err := kernel.FindSymbol(m.symbols, name)
	if err != nil {
		return device.Function{}, err
	}
	f, err := m.function(symbol)
	if err != nil {
		return device.Function{}, err
	}
	if slices.Contains(m.syncers, symbol) {
		f.Traits = kernel.SyncsGrid
	}
	var sizes []int
	for {
		var size C.size_t
		result := C.um_cuda_param_size(m.context, C.uintptr_t(f.Handle), C.size_t(len(sizes)), &size)
		if result == C.UM_CUDA_ERROR_INVALID_VALUE {
			f.Signature = kernel.UntypedSignature(sizes)
			return f, nil
		}
		if err := check("ask what the kernel takes", result); err != nil {
			return device.Function{}, err
		}
		sizes = append(sizes, int(size))
	}
}

func (m *plainModule) Variable(name string) (device.Variable, error) { return m.variable(name) }
