//go:build linux && amd64 && cgo

package engine

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/unimem/unimem/internal/device/cpu/hostcc"
	"github.com/unimem/unimem/internal/device/cuda"
	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/printable"
)

// openGPUs returns the GPUs of a program that names no device. Of several, each gets its context at its first
// use. If the machine has a driver and yet no GPU works, openGPUs says why on standard error.
func openGPUs() ([]heap.Device, error) {
	driver, err := cuda.Load()
	if err != nil {
		if !errors.Is(err, cuda.ErrAbsent) {
			tellOfNoGPU(err)
		}
		return nil, nil
	}
	var (
		usable, occupied []*cuda.Device
		failures         []error
	)
	for ordinal := range driver.GPUs {
		switch d, err := cuda.Find(ordinal); {
		case err != nil:
			failures = append(failures, fmt.Errorf("%s: %w", gpuName(ordinal), err))
		case driver.GPUs > 1 && d.Vacancy() == cuda.Occupied:
			occupied = append(occupied, d)
		default:
			usable = append(usable, d)
		}
	}
	// A GPU that looks occupied may work all the same, and is then better than none.
	for _, gpus := range [][]*cuda.Device{usable, occupied} {
		for i, d := range gpus {
			// The first device takes the launches that name no stream, so it must be known to work.
			var err error
			if len(gpus[i:]) == 1 || d.Vacancy() != cuda.Vacant {
				err = d.Start()
			}
			if err == nil {
				return namedGPUs(gpus[i:]), nil
			}
			failures = append(failures, fmt.Errorf("%s: %w", gpuName(d.Ordinal()), err))
		}
	}
	// A program that has crashed its GPU must not go on with cpu as if the machine had none.
	if i := slices.IndexFunc(failures, func(err error) bool { return errors.Is(err, errs.ErrDeviceLost) }); i >= 0 {
		return nil, failures[i]
	}
	tellOfNoGPU(errors.Join(failures...))
	return nil, nil
}

func gpuName(ordinal int) string { return fmt.Sprintf("cuda:%d", ordinal) }

func namedGPUs(gpus []*cuda.Device) (named []heap.Device) {
	for _, d := range gpus[:min(len(gpus), mem.MaxDevices)] {
		named = append(named, heap.Device{Device: d, Name: gpuName(d.Ordinal())})
	}
	return named
}

var toldOfNoGPU sync.Once

// tellOfNoGPU prints one line in the life of the process.
func tellOfNoGPU(cause error) {
	toldOfNoGPU.Do(func() {
		text := strings.NewReplacer(errs.ErrNoDevice.Error()+": ", "", "\n", ". ").Replace(cause.Error())
		instead := deviceWithoutGPU()
		if _, err := hostcc.Find(); lacksCompiler(err) {
			instead = goName
		}
		fmt.Fprintf(os.Stderr, "unimem: running on %s, since no GPU can be used: %s (UNIMEM_DEVICES=%[1]s silences this)\n", instead, printable.Text(text))
	})
}
