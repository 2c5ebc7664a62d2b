package cuda

// #include "sharer.h"
import "C"

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/kernel"
)

func (d *Device) Joins(owner device.Device) bool {
	other, ok := owner.(*Device)
	return ok && bool(C.um_cuda_joins(d.handle, other.handle))
}

func (d *Device) Create(addr uintptr, bytes int64, exported bool) (int, error) {
	if err := d.Start(); err != nil {
		return -1, err
	}
	if !exported {
		return -1, d.Back(addr, bytes)
	}
	file := C.int(-1)
	err := check("make device memory to share", C.um_cuda_create(d.context, d.handle, C.uintptr_t(addr), C.size_t(bytes), &file))
	if err != nil && file >= 0 {
		_ = unix.Close(int(file))
		file = -1
	}
	return int(file), err
}

func (d *Device) Import(addr uintptr, bytes int64, file int) error {
	if err := d.Start(); err != nil {
		return err
	}
	var joins C.bool
	err := check("map another process's device memory", C.um_cuda_import(d.context, d.handle, C.uintptr_t(addr), C.size_t(bytes), C.int(file), &joins))
	if err == nil && !joins {
		return errors.New("another process's GPU is not linked to this one for atomics")
	}
	return err
}

func (d *Device) Release(addr uintptr, bytes int64) error { return d.Unback(addr, bytes) }

func (d *Device) ImportHost(addr uintptr, bytes int64, _ int) error {
	if err := d.Start(); err != nil {
		return err
	}
	if err := check("pin host memory", C.um_cuda_pin(d.context, C.uintptr_t(addr), C.size_t(bytes))); err != nil {
		return err
	}
	return d.MapInPlace(addr, bytes)
}

func (d *Device) ReleaseHost(addr uintptr, bytes int64) error { return d.UnmapInPlace(addr, bytes) }

// Capacity counts a whole multiprocessor for each block, since blocks of different kernels may not fit on one
// together. One multiprocessor is left to all other work, and three connections to a Runtime's own streams.
func (d *Device) Capacity() device.Capacity {
	return device.Capacity{
		Hardware: uintptr(unsafe.Pointer(d.table)),
		Blocks:   d.multiprocessors - 1,
		Streams:  connections - 3,
	}
}

func (m *module) Preload() ([]string, error) {
	for _, info := range m.program.Kernels {
		f, err := m.function(info.Symbol)
		if err == nil {
			err = check("make room for the stack of "+info.Name, C.um_cuda_make_stack_room(m.context, C.uintptr_t(f.Handle)))
		}
		if err != nil {
			return nil, err
		}
	}
	return kernel.Names(m.program.Kernels), nil
}
