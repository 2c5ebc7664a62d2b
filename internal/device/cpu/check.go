package cpu

import (
	"encoding/binary"
	"fmt"
	"os"
	"strconv"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/device/worker"
)

func (d *Device) Checker() device.Checker {
	if !d.checks {
		return nil
	}
	return d
}

func (d *Device) AppendGrants(params []byte, grants []device.Grant, time uint64) []byte {
	return worker.AppendGrants(params, grants, time)
}

// Made and Freed fail only if the worker has ended, which the next launch reports.
func (d *Device) Made(addr uintptr, bytes int64, name string, time uint64) {
	text := binary.NativeEndian.AppendUint64(nil, time)
	if name != "" {
		text = strconv.AppendQuote(text, name)
	}
	_, _ = d.process.Ask(worker.Made, addr, bytes, text)
}

func (d *Device) Freed(addr uintptr, time uint64) {
	_, _ = d.process.Ask(worker.Freed, addr, 0, binary.NativeEndian.AppendUint64(nil, time))
}

func (d *Device) UseShadow(file int, bytes int64) error {
	_, err := d.process.AskWithFile(worker.Shadow, 0, bytes, file)
	return err
}

// warnUnchecked keeps a run whose kernels nobody checked from passing for one that found nothing.
func (d *Device) warnUnchecked() {
	d.warning.Do(func() {
		fmt.Fprintln(os.Stderr, "unimem: UNIMEM_CHECK does not cover kernels from Load whose image lacks the target checked; build it with that target too")
	})
}
