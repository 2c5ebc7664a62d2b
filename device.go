package unimem

import (
	"github.com/unimem/unimem/internal/engine"
)

// A Device runs kernels for a Runtime.
type Device engine.Device

func (d *Device) engine() *engine.Device { return (*engine.Device)(d) }

func wrapDevices(devices []*engine.Device) []*Device {
	return convertAll(devices, func(d *engine.Device) *Device { return (*Device)(d) })
}

// DeviceInfo describes a device.
type DeviceInfo struct {
	Name   string // the hardware's, such as "NVIDIA H100 80GB HBM3"
	Kind   string // "cuda", "cpu", "sim", "go" or "wasm32"
	Memory int64  // in bytes; the host's for cpu, sim and go, and the window's for wasm32
	Free   int64  // how much of Memory no program uses now

	Multiprocessors int    // a GPU's streaming multiprocessors, and the cores of any other device
	Arch            string // the device's target for [Build], such as "sm_90", or "cpu" for cpu and sim; else its Kind
}

// Info describes the device as it is now. It does not count as a use of a GPU, and makes no context.
func (d *Device) Info() DeviceInfo { return DeviceInfo(d.engine().Calls().Info()) }

// String returns the name that the device was opened by, such as "cuda:0". A repeated name is numbered,
// as in "sim#2". Errors and traces use it.
func (d *Device) String() string { return d.engine().Calls().String() }

// Stream returns the device's default stream, which closes with the Runtime.
func (d *Device) Stream() *Stream { return (*Stream)(d.engine().Stream()) }

// NewStream returns a stream whose work may overlap with that of the device's other streams.
// A device can have 4,000 open.
func (d *Device) NewStream() (*Stream, error) {
	s, err := d.engine().Calls().NewStream()
	return (*Stream)(s), err
}
