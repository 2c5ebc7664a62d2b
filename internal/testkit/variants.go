package testkit

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/device/cpu"
	"github.com/unimem/unimem/internal/device/cuda"
	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/policy"
	"github.com/unimem/unimem/internal/testkit/faulty"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

// Tests may name variants of a device. "sim-apart" and "cuda-apart" have no peer access. "sim-gpu" has
// none either, and reserves addresses, spares fences and goes through Do as a GPU does. "sim-exposed" does only the last.
// "sim-eager" and "cuda-eager" spare fences too, and have the Runtime act on a habit at once.
var (
	Peers     = []string{"sim,sim", "cuda:0,cuda:0"}
	Strangers = []string{"sim-apart,sim-apart", "cuda-apart,cuda-apart", "cuda,sim", "sim,cuda"}
	AnyTwo    = append(Peers[:len(Peers):len(Peers)], Strangers...)
	Exposing  = []string{"sim-exposed", "cuda"}
)

// A back end knows its peers by their type.
type (
	simApart   struct{ *cpu.Device }
	cudaApart  struct{ *cuda.Device }
	simGPU     struct{ *cpu.Device }
	simExposed struct{ *cpu.Device }
)

var simGPUDriver = &device.Driver{Name: "sim-gpu"}

func (d simGPU) Capabilities() device.Capabilities {
	c := d.Device.Capabilities()
	c.PinsHostMemory = true
	c.Driver = simGPUDriver
	return c
}

func (simGPU) Reserve(addr uintptr, bytes int64) (bool, error) {
	const flags = unix.MAP_PRIVATE | unix.MAP_ANONYMOUS | unix.MAP_NORESERVE | unix.MAP_FIXED_NOREPLACE
	_, err := unix.MmapPtr(-1, 0, unsafe.Add(nil, addr), uintptr(bytes), unix.PROT_NONE, flags)
	return err == nil, nil
}

func (simGPU) Unreserve(addr uintptr, bytes int64) {
	_ = unix.MunmapPtr(unsafe.Add(nil, addr), uintptr(bytes))
}

func (simGPU) Expose(_ unsafe.Pointer, f func(uintptr)) { f(1) }

func (simExposed) Expose(_ unsafe.Pointer, f func(uintptr)) { f(1) }

func (simExposed) Reaches(owner device.Device) bool {
	_, ok := owner.(simExposed)
	return ok
}

// Eager returns parameters with which the pager acts on a habit the first time that it sees it.
func Eager(paging policy.Paging) policy.Paging {
	paging.ScatteredWrites, paging.LoneReads, paging.Rewrites, paging.Turns, paging.Recycled = 1, 1, 1, 1, 1
	paging.Rules.ScatteredWrites, paging.Rules.LoneReads, paging.Rules.Rewrites = true, true, true
	paging.Rules.OpenInputs, paging.Rules.PushResults = true, true
	return paging
}

func openVariant(name string) (device.Device, error) {
	plain, _, _ := strings.Cut(name, "-")
	d, err := openDevice(plain)
	if err != nil {
		return nil, err
	}
	switch name {
	case "sim-apart":
		d = simApart{d.(*cpu.Device)}
	case "cuda-apart":
		d = cudaApart{d.(*cuda.Device)}
	case "sim-gpu":
		d = simGPU{d.(*cpu.Device)}
	case "sim-exposed":
		d = simExposed{d.(*cpu.Device)}
	}
	return d, nil
}

// RuntimeOfVariants starts a Runtime on the devices that [VariantOrSkip] has given for names, wrapped or not.
func RuntimeOfVariants(names []string, devices []heap.Device, options heap.Options) (*unimem.Runtime, error) {
	rt, err := NewRuntime(devices, options)
	for i, name := range names {
		if err == nil && (name == "sim-gpu" || name == "sim-eager") {
			devices[i].Table().SetCostlyFences()
		}
	}
	return rt, err
}

// VariantOrSkip opens a device or a variant of one, and skips the test if that needs a GPU which is missing.
func VariantOrSkip(t *testing.T, name string) device.Device {
	d, err := openVariant(name)
	if errors.Is(err, unimem.ErrNoDevice) {
		testneed.Missing(t, "cuda", err)
	}
	must.Succeed(t, err)
	return d
}

// OpenWrapped opens devices whose calls go through a plan.
func OpenWrapped(t *testing.T, plan *faulty.Plan, names []string) (devices []heap.Device) {
	for i, name := range names {
		devices = append(devices, heap.Device{Device: plan.Wrap(VariantOrSkip(t, name)), Name: fmt.Sprint(name, "#", i)})
	}
	return devices
}

// RigOfDevices is [NewRig] for the arguments of [RuntimeOfVariants].
func RigOfDevices(t *testing.T, names []string, devices []heap.Device) *Rig {
	rt, err := RuntimeOfVariants(names, devices, heap.Options{Paging: policy.Rolling})
	must.Succeed(t, err)
	t.Cleanup(func() { must.Succeed(t, rt.Close()) })
	return RigOn(t, rt)
}

// WrappedRig has a plan count its devices' calls. None fails, and each copy returns late by linger.
func WrappedRig(t *testing.T, linger time.Duration, names ...string) (*Rig, *faulty.Plan) {
	plan := faulty.NewPlan("", 0, false)
	t.Cleanup(func() { must.Succeed(t, plan.Close()) })
	plan.Linger(linger)
	return RigOfDevices(t, names, OpenWrapped(t, plan, names)), plan
}

func openWithVariants(options unimem.Options) (*unimem.Runtime, error) {
	if !strings.Contains(strings.Join(options.Devices, ","), "-") {
		return unimem.Open(options)
	}
	var devices []heap.Device
	paging := policy.Rolling
	if options.Protocol == unimem.Lazy {
		paging = policy.Lazy
	}
	for _, name := range options.Devices {
		d, err := openVariant(name)
		if err != nil {
			return nil, err
		}
		if strings.HasSuffix(name, "-eager") {
			paging = Eager(paging)
		}
		devices = append(devices, heap.Device{Device: d, Name: name})
	}
	return RuntimeOfVariants(options.Devices, devices, heap.Options{Paging: paging, MemoryLimit: options.MemoryLimit, HostMemoryLimit: options.HostMemoryLimit})
}
