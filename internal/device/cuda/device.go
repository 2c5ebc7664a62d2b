package cuda

// #include "module.h"
import "C"

import (
	"errors"
	"sync"
	"unsafe"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/image"
)

// A Device is one Runtime's use of a GPU.
type Device struct {
	*gpu
	mu      sync.Mutex
	modules []C.cu_module       // guarded by mu
	graphs  map[*graph]struct{} // guarded by mu
	other   *Device             // guarded by mu: see describer
}

// Find returns the GPU that the driver numbers ordinal, and makes no context on it.
func Find(ordinal int) (*Device, error) {
	g, err := findGPU(ordinal)
	if err != nil {
		return nil, err
	}
	return &Device{gpu: g}, nil
}

// Open is Find and Start.
func Open(ordinal int) (*Device, error) {
	d, err := Find(ordinal)
	if err != nil {
		return nil, err
	}
	if err := d.Start(); err != nil {
		return nil, err
	}
	return d, nil
}

// Info makes no context. It reports no memory once the GPU is lost.
func (d *Device) Info() device.Info {
	info := device.Info{Name: d.name, Kind: "cuda", Multiprocessors: d.multiprocessors, Arch: image.Target{Arch: d.arch}.String()}
	if !d.Started() {
		info.Memory = d.memory
		info.Free = d.use().free
		return info
	}
	var free, total C.size_t
	if C.um_cuda_memory(d.context, &free, &total) == 0 {
		info.Memory = int64(total)
		info.Free = int64(free)
	}
	return info
}

// sharedDriver stands for libcuda, of which a process has one for all its GPUs.
var sharedDriver = &device.Driver{Name: "CUDA"}

// pcieSpeed is that of 16 lanes of PCIe 4, which lies between the generations in use.
const pcieSpeed = 25e9

func (d *Device) Capabilities() device.Capabilities {
	return device.Capabilities{
		Code: device.CUDACpp, IsGPU: true, Cooperative: true, Discrete: true, PinsHostMemory: true, LinkSpeed: pcieSpeed, Driver: sharedDriver,
	}
}

func (d *Device) Attach(device.Memory) error { return nil }
func (d *Device) Table() *device.Table       { return (*device.Table)(unsafe.Pointer(d.table)) }

func (d *Device) Reserve(addr uintptr, bytes int64) (bool, error) {
	var got C.bool
	err := check("reserve addresses", C.um_cuda_reserve(d.contextIfStarted(), C.uintptr_t(addr), C.size_t(bytes), &got))
	return bool(got), err
}

func (d *Device) Unreserve(addr uintptr, bytes int64) {
	C.um_cuda_unreserve(d.contextIfStarted(), C.uintptr_t(addr), C.size_t(bytes))
}

func (d *Device) Back(addr uintptr, bytes int64) error {
	return check("map device memory", C.um_cuda_back(d.context, d.handle, C.uintptr_t(addr), C.size_t(bytes)))
}

func (d *Device) Unback(addr uintptr, bytes int64) error {
	return check("unmap device memory", C.um_cuda_unback(d.context, C.uintptr_t(addr), C.size_t(bytes)))
}

func (d *Device) MapInPlace(addr uintptr, bytes int64) error {
	var same C.bool
	err := check("map host memory in place", C.um_cuda_check_in_place(d.table, C.uintptr_t(addr), &same))
	if err == nil && !same {
		err = errors.New("the driver cannot map host memory at its own address, so the data must fit on the device")
	}
	if err != nil {
		return errors.Join(err, d.UnmapInPlace(addr, bytes))
	}
	return nil
}

func (d *Device) UnmapInPlace(addr uintptr, _ int64) error {
	return check("unpin host memory", C.um_cuda_unpin(d.table, C.uintptr_t(addr)))
}

func (d *Device) Reaches(owner device.Device) bool {
	other, ok := owner.(*Device)
	return ok && bool(C.um_cuda_reaches(d.handle, other.handle))
}

func (d *Device) MapPeer(addr uintptr, bytes int64) error {
	return check("map a peer's memory", C.um_cuda_grant(d.context, d.handle, C.uintptr_t(addr), C.size_t(bytes)))
}

// UnmapPeer leaves it to the owner, whose unmapping ends every GPU's access.
func (d *Device) UnmapPeer(uintptr, int64) error { return nil }

func (d *Device) Expose(queue unsafe.Pointer, f func(stream uintptr)) {
	before := C.um_cuda_enter(d.context)
	defer C.um_cuda_leave(&before)
	stream := C.um_cuda_lend_stream(d.table, queue)
	defer C.um_cuda_return_stream(d.table, queue)
	f(uintptr(stream))
}

func (d *Device) Refusal(status int) error {
	return check("the driver refused", C.cu_result(-status))
}

func (d *Device) Close() error {
	for g := range d.graphs {
		g.Close()
	}
	for _, m := range d.modules {
		C.um_cuda_unload_module(d.context, m)
	}
	d.modules = nil
	if d.other != nil {
		return d.other.Close()
	}
	return nil
}
