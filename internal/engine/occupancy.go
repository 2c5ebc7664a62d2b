//go:build linux && amd64 && cgo

package engine

import (
	"errors"
	"fmt"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/mem"
)

// This file says which grids a device takes for a kernel, beyond the limits in grid.go that hold everywhere.

var errNotCooperative = errors.New("the kernel synchronises its whole grid, which only a cooperative launch allows; " +
	"set the Grid's Cooperative, and launch at most as many blocks as the Kernel's Occupancy gives")

// check checks a launch of f, which d has loaded.
func (g *Grid) check(d *Device, f *device.Function) (mem.Grid, error) {
	checked, err := g.checkWithin(f.MaxThreads, f.MaxSharedBytes)
	switch {
	case err != nil:
		return checked, withSharedRemedy(err, f)
	case !g.Cooperative && f.Traits&kernel.SyncsGrid == 0, g.Blocks[0] == 0:
		return checked, nil
	case !g.Cooperative:
		return checked, errNotCooperative
	}
	return checked, d.checkCooperative(checked, f)
}

func withSharedRemedy(err error, f *device.Function) error {
	if shared, ok := errors.AsType[sharedBytesError](err); ok && shared.given > 0 && f.SharedRemedy != "" {
		return fmt.Errorf("%w; %s", err, f.SharedRemedy)
	}
	return err
}

func (d *Device) checkCooperative(g mem.Grid, f *device.Function) error {
	if !d.backend.Capabilities().Cooperative {
		return fmt.Errorf("the grid is Cooperative, but %s cannot promise to run all blocks at once; "+
			"split the kernel into two launches where its blocks wait for each other", d)
	}
	most, err := d.backend.Occupancy(f, g.BlockSize(), int(g.SharedBytes))
	if err != nil {
		return d.explainLoss(err)
	}
	return checkRunsAtOnce(&g, d, most)
}

// Occupancy returns how many thread blocks of the kernel d runs at once.
func (k *Kernel) Occupancy(d *Device, threads, sharedBytes int) (int, error) {
	if k == nil || k.rt == nil {
		return 0, Failed("occupancy", errNoKernel)
	}
	blocks, err := k.occupancy(d, threads, sharedBytes)
	return blocks, Failed("occupancy of "+k.name, err)
}

func (k *Kernel) occupancy(d *Device, threads, sharedBytes int) (int, error) {
	switch {
	case d.isNil():
		return 0, errNoDevice
	case d.rt != k.rt:
		return 0, errors.New("the Device belongs to another Runtime")
	case threads < 1:
		return 0, fmt.Errorf("a block must have at least 1 thread, and not %d", threads)
	}
	if err := k.rt.enter(); err != nil {
		return 0, err
	}
	defer k.rt.leave()
	if err := d.start(); err != nil {
		return 0, err
	}
	if err := k.module.enter(); err != nil {
		return 0, err
	}
	defer k.module.leave()
	if !k.module.suits(d) {
		return 0, k.module.unsuited(d)
	}
	if err := k.rt.heap.Space.Loss(d.index); err != nil {
		return 0, k.rt.reported(err)
	}
	f := &k.functions[d.index].Function
	oneBlock := Grid{Blocks: [3]int{1}, Threads: [3]int{threads}, SharedBytes: sharedBytes}
	if _, err := oneBlock.checkWithin(f.MaxThreads, f.MaxSharedBytes); err != nil {
		return 0, withSharedRemedy(err, f)
	}
	blocks, err := d.backend.Occupancy(f, threads, sharedBytes)
	return blocks, d.explainLoss(err)
}
