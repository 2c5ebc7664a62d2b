// Package cpu runs CUDA C++ kernels on the host's cores, in a worker process that maps shared
// memory at the program's addresses. A kernel that crashes takes only that process with it.
//
// It is two devices. cpu uses the host's memory in place. sim is discrete: its worker maps another file at those addresses,
// so data must be copied as it must for a GPU, and it can check each access of a kernel.
//
// Package hostcc compiles a module to a shared object, which the worker loads. The worker itself is the C++ in the
// folder worker, which is compiled when it is first needed, and speaks the protocol of package [worker].
package cpu

import (
	"embed"
	"fmt"
	"io/fs"
	"runtime"
	"sync"
	"syscall"

	"github.com/unimem/unimem/internal/checkenv"
	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/device/cpu/hostcc"
	"github.com/unimem/unimem/internal/device/worker"
	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/image"
	"github.com/unimem/unimem/internal/sysmem"
)

// A Device is cpu, or sim if it is discrete.
type Device struct {
	discrete bool
	checks   bool // $UNIMEM_CHECK applies
	warning  sync.Once
	compiler *hostcc.Compiler
	process  *worker.Process // from Attach on
}

// Open finds the C++ compiler. A discrete device has memory of its own, as a GPU has.
func Open(discrete bool) (*Device, error) {
	compiler, err := hostcc.Find()
	if err != nil {
		return nil, err
	}
	d := &Device{discrete: discrete, compiler: compiler}
	if discrete {
		if d.checks, err = checkenv.Requested(); err != nil {
			return nil, err
		}
	}
	return d, nil
}

func (d *Device) Info() device.Info {
	memory := sysmem.Read()
	info := device.Info{Name: fmt.Sprintf("host CPU, %d cores", runtime.NumCPU()), Kind: "cpu", Memory: memory.Total, Free: memory.Available}
	info.Multiprocessors, info.Arch = runtime.NumCPU(), image.CPU.String()
	if d.discrete {
		info.Name = fmt.Sprintf("simulated GPU, %d cores", runtime.NumCPU())
		info.Kind = "sim"
	}
	return info
}

// memcpySpeed is what one core copies in a second, which is how sim transfers.
const memcpySpeed = 4e9

func (d *Device) Capabilities() device.Capabilities {
	if !d.discrete {
		return device.Capabilities{Code: device.CUDACpp, Cooperative: true}
	}
	return device.Capabilities{Code: device.CUDACpp, Cooperative: true, Discrete: true, MemoryFromHost: true, LinkSpeed: memcpySpeed}
}

// workerSource is the C++ of the worker process. It is compiled when it is first needed, and then cached.
//
//go:embed worker
var workerSource embed.FS

func (d *Device) Attach(memory device.Memory) error {
	// The files lie as they do in the repository, since they include each other by relative paths.
	code, err := d.compiler.Executable(map[string]fs.FS{"cpu": workerSource, "worker": worker.Header}, "cpu/worker/main.cpp")
	if err != nil {
		return err
	}
	d.process, err = worker.StartExecutable(code, memory, d.checks)
	if err != nil {
		return err
	}
	request := worker.AttachInPlace
	if d.discrete {
		request = worker.AttachDiscrete
	}
	_, err = d.process.Ask(request, memory.Base, memory.Bytes, nil)
	return err
}

func (d *Device) Table() *device.Table     { return d.process.Table() }
func (d *Device) Refusal(status int) error { return syscall.Errno(-status) }

func (d *Device) Back(addr uintptr, bytes int64) error {
	if sysmem.Spare() < bytes {
		return fmt.Errorf("the host, which lends sim its memory, is %w", errs.ErrOutOfMemory)
	}
	_, err := d.process.Ask(worker.Back, addr, bytes, nil)
	return err
}

func (d *Device) Unback(addr uintptr, bytes int64) error {
	_, err := d.process.Ask(worker.Unback, addr, bytes, nil)
	return err
}

func (d *Device) MapInPlace(addr uintptr, bytes int64) error {
	_, err := d.process.Ask(worker.MapInPlace, addr, bytes, nil)
	return err
}

func (d *Device) UnmapInPlace(addr uintptr, bytes int64) error {
	_, err := d.process.Ask(worker.Unmap, addr, bytes, nil)
	return err
}

func (d *Device) Reaches(owner device.Device) bool {
	other, ok := owner.(*Device)
	return ok && d.discrete && other.discrete
}

func (d *Device) MapPeer(addr uintptr, bytes int64) error {
	_, err := d.process.Ask(worker.MapPeer, addr, bytes, nil)
	return err
}

func (d *Device) UnmapPeer(addr uintptr, bytes int64) error { return d.UnmapInPlace(addr, bytes) }

func (d *Device) Close() error {
	if d.process != nil {
		d.process.Stop()
	}
	return nil
}
