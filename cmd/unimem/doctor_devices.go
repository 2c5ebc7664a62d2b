//go:build linux && amd64 && cgo

package main

import (
	_ "embed"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/device/cuda"
	_ "github.com/unimem/unimem/wasm" // the device
)

//go:embed doctor.cu
var doctorSource string

//go:embed guest/doctor.wasm
var doctorGuest []byte

// deviceNames lists the devices to try. Without a driver it lists no GPU, and the driver's own finding says why.
func deviceNames() (names []string) {
	if driver, err := cuda.Load(); err == nil {
		for i := range driver.GPUs {
			names = append(names, fmt.Sprintf("cuda:%d", i))
		}
	}
	return append(names, "cpu", "sim", "wasm32")
}

func checkDevice(name string) finding {
	topic := "device " + name
	rt, err := unimem.Open(unimem.Options{Devices: []string{name}})
	if err != nil {
		return finding{topic, statusFailed, err.Error()}
	}
	info := rt.Devices()[0].Info()
	if err := errors.Join(roundTrip(rt), rt.Close()); err != nil {
		return found(topic, statusFailed, "%s: %v", info.Name, err)
	}
	return found(topic, statusOK, "%s; a kernel's results were right", describeDevice(info))
}

// loadDoctor returns the module for a Runtime's only device, and how to make memory that the device sees.
func loadDoctor(rt *unimem.Runtime) (*unimem.Module, []unimem.AllocOption, error) {
	if d := rt.Devices()[0]; d.Info().Kind == "wasm32" {
		module, err := rt.Load(doctorGuest)
		return module, []unimem.AllocOption{unimem.OnDevice(d)}, err
	}
	module, err := rt.Compile(doctorSource)
	return module, nil, err
}

// roundTrip has a kernel change what the host has written, and checks the result. It does so twice, over several
// memory blocks, so that the host also rewrites data that the device has had.
func roundTrip(rt *unimem.Runtime) error {
	const n = 1_500_001
	module, options, err := loadDoctor(rt)
	if err != nil {
		return err
	}
	triple, err := module.Kernel("triple")
	if err != nil {
		return err
	}
	values, err := unimem.Make[uint32](rt, n, options...)
	if err != nil {
		return err
	}
	for range 2 {
		first := rand.Uint32()
		for i := range values {
			values[i] = first + uint32(i)
		}
		if err := rt.Launch(triple, unimem.Over(n), values, n); err != nil {
			return err
		}
		// A failed kernel is an error here, but would be a memory fault below.
		if err := rt.Sync(); err != nil {
			return err
		}
		for i, got := range values {
			if want := 3 * (first + uint32(i)); got != want {
				return fmt.Errorf("element %d came back as %d, not %d; do not use this device, and report this output as a bug", i, got, want)
			}
		}
	}
	return nil
}
