// Package wasm32 is a device with 32-bit pointers that runs WebAssembly on the host's cores, in a worker
// process. It uses its window in place.
//
// Package guest rewrites a module so that the window can be mapped into its memory. Package runner is the worker
// process, which is the program's own executable started again, and speaks the protocol of package [worker].
package wasm32

import (
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"sync"
	"syscall"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/device/wasm32/preinit"
	"github.com/unimem/unimem/internal/device/wasm32/runner"
	"github.com/unimem/unimem/internal/device/worker"
	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/sysmem"
)

// A Device is a device.Confined.
type Device struct {
	memory  device.Memory
	process *worker.Process // from Attach on

	mu       sync.Mutex
	closed   bool  // guarded by mu
	got, put int64 // guarded by mu: the last figures of DMA
}

var _ device.Confined = (*Device)(nil)

// Open checks that the program can serve as its own worker.
func Open() (device.Device, error) {
	if err := checkExecutable(); err != nil {
		return nil, fmt.Errorf("%w: %w", errs.ErrNoDevice, err)
	}
	return new(Device), nil
}

func (d *Device) Info() device.Info {
	const capacity = device.WindowEnd - device.WindowStart
	return device.Info{
		Name: fmt.Sprintf("WebAssembly on wazero, %d cores", runtime.NumCPU()), Kind: "wasm32",
		Memory: capacity, Free: min(capacity, sysmem.Read().Available),
		Multiprocessors: runtime.NumCPU(), Arch: "wasm32",
	}
}

func (d *Device) Capabilities() device.Capabilities {
	return device.Capabilities{Code: device.WebAssembly}
}

// Occupancy is one block for each core, since a core runs a block to its end.
func (d *Device) Occupancy(*device.Function, int, int) (int, error) { return runtime.NumCPU(), nil }

func (d *Device) Attach(memory device.Memory) (err error) {
	d.memory = memory
	command := &exec.Cmd{Path: Worker, Args: []string{preinit.Name, preinit.Flag}, Env: runner.Environment()}
	d.process, err = worker.StartCommand(command, startFiltered, memory)
	return err
}

func (d *Device) Confine(window uintptr) error {
	_, err := d.process.Ask(worker.AttachInPlace, window, int64(window-d.memory.Base), nil)
	if output := d.process.StartupOutput(); err != nil && output != "" {
		return fmt.Errorf("%w, after it printed %q", err, output)
	}
	return err
}

func (d *Device) DMABytes() (got, put int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.closed {
		d.got, d.put = d.process.DMABytes()
	}
	return d.got, d.put
}

func (d *Device) Halt() { d.process.Kill() }

func (d *Device) Close() error {
	if d.process == nil {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.got, d.put = d.process.DMABytes()
	d.closed = true
	d.process.Stop()
	return nil
}

func (d *Device) Table() *device.Table       { return d.process.Table() }
func (d *Device) Refusal(status int) error   { return syscall.Errno(-status) }
func (d *Device) Checker() device.Checker    { return nil }
func (d *Device) Reaches(device.Device) bool { return false }

// The rest is asked only of discrete devices.

func (d *Device) Back(uintptr, int64) error         { return errors.ErrUnsupported }
func (d *Device) Unback(uintptr, int64) error       { return errors.ErrUnsupported }
func (d *Device) MapInPlace(uintptr, int64) error   { return errors.ErrUnsupported }
func (d *Device) UnmapInPlace(uintptr, int64) error { return errors.ErrUnsupported }
func (d *Device) MapPeer(uintptr, int64) error      { return errors.ErrUnsupported }
func (d *Device) UnmapPeer(uintptr, int64) error    { return errors.ErrUnsupported }
