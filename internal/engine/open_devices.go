//go:build linux && amd64 && cgo

package engine

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/unimem/unimem/internal/checkenv"
	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/device/cpu"
	"github.com/unimem/unimem/internal/device/cuda"
	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/mem"
)

// openDevices needs no undoing when it fails: a device holds nothing until it is attached.
func openDevices(choice deviceChoice) ([]heap.Device, error) {
	names := choice.names
	if len(names) == 0 {
		if gpus, err := openGPUs(); err != nil || len(gpus) > 0 {
			return gpus, err
		}
		names = []string{deviceWithoutGPU()}
	}
	if len(names) > mem.MaxDevices {
		return nil, fmt.Errorf("%d devices are named%s, and a Runtime can have %d", len(names), choice.origin, mem.MaxDevices)
	}
	var devices []heap.Device
	seen := map[string]int{}
	for _, name := range names {
		d, err := OpenDevice(name)
		if err != nil {
			return nil, choice.explain(name, err)
		}
		seen[name]++
		if seen[name] > 1 {
			name = fmt.Sprintf("%s#%d", name, seen[name])
		}
		devices = append(devices, heap.Device{Device: d, Name: name})
	}
	return devices, nil
}

// deviceWithoutGPU names the default device of a machine that has a C++ compiler, and no GPU.
func deviceWithoutGPU() string {
	if checkenv.On() {
		return "sim"
	}
	return "cpu"
}

// OpenDevice opens a back end by its name, such as "cuda:1".
func OpenDevice(name string) (device.Device, error) {
	switch name {
	case "cpu", "sim":
		return cpu.Open(name == "sim")
	case "cuda":
		return cuda.Open(0)
	}
	if number, ok := strings.CutPrefix(name, "cuda:"); ok {
		if ordinal, err := strconv.ParseUint(number, 10, 16); err == nil {
			return cuda.Open(int(ordinal))
		}
	}
	if open := device.Registered(name); open != nil {
		return open()
	}
	if name == "wasm32" {
		return nil, fmt.Errorf(`%w; add import _ "github.com/unimem/unimem/wasm" to the program`, errs.ErrNoDevice)
	}
	return nil, fmt.Errorf("%w; the names are cuda, cuda:N, cpu, sim, go and wasm32", errs.ErrNoDevice)
}
