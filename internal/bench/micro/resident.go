package micro

import (
	"errors"
	"fmt"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/report"
)

// Enough that the first launch's latency and the last wait are lost in the total.
const addsPerRun = 20

var countingGrid = unimem.Grid{Blocks: [3]int{1024}, Threads: [3]int{256}}

// A residentAdd is a vector add whose data is made and checked on the device, and never leaves it.
type residentAdd struct {
	generate   func(harness.Inputs) error
	add        func() error
	sync       func() error
	countRight func(harness.Inputs) (uint64, error)
}

func residentKernel(t *harness.Trial) error {
	if err := t.NeedGPU(); err != nil {
		return err
	}
	if err := t.NeedRoom(3*t.SliceBytes, 6*t.SliceBytes); err != nil {
		return err
	}
	n := t.SliceBytes / harness.FloatBytes
	bare, err := openDriverAdd(t, n)
	if err != nil {
		return err
	}
	side, err := openUnimem(t, unimem.Rolling)
	if err != nil {
		return err
	}
	shared, err := side.newResidentAdd(n)
	if err != nil {
		return err
	}
	variants := [2]harness.Variant[float64]{
		{Name: "add on cuMemAlloc memory", Run: func() (float64, error) { return bare.time(t.NewInputs(), n) }},
		{Name: "add on unimem slices", Run: func() (float64, error) { return shared.time(t.NewInputs(), n) }},
	}
	return t.Compare("unimem / cuMemAlloc", report.AtMost(1.02), variants)
}

// time returns the seconds that one add takes.
func (r residentAdd) time(in harness.Inputs, n int) (float64, error) {
	if err := errors.Join(r.generate(in), r.sync()); err != nil {
		return 0, err
	}
	start := time.Now()
	for range addsPerRun {
		if err := r.add(); err != nil {
			return 0, err
		}
	}
	if err := r.sync(); err != nil {
		return 0, err
	}
	elapsed := time.Since(start)
	right, err := r.countRight(in)
	if err == nil && right != uint64(n) {
		err = fmt.Errorf("wrong result: %d of %d sums are right", right, n)
	}
	return elapsed.Seconds() / addsPerRun, err
}

func (s *unimemSide) newResidentAdd(n int) (residentAdd, error) {
	v, err := newVectors(n, s.floats)
	if err != nil {
		return residentAdd{}, err
	}
	count, err := unimem.Make[uint64](s.Runtime, 1)
	return residentAdd{
		generate: func(in harness.Inputs) error { return s.launchGenerate(v, in) },
		add:      func() error { return s.launchAdd(v) },
		sync:     s.Sync,
		countRight: func(in harness.Inputs) (uint64, error) {
			count[0] = 0
			if err := errors.Join(s.Launch(s.countRight, countingGrid, count, v.c, n, int(in.A), int(in.B)), s.Sync()); err != nil {
				return 0, err
			}
			return count[0], nil
		},
	}, err
}

func openDriverAdd(t *harness.Trial, n int) (residentAdd, error) {
	side, err := openDriver(t)
	if err != nil {
		return residentAdd{}, err
	}
	v, err := side.newDeviceVectors(n)
	if err != nil {
		return residentAdd{}, err
	}
	count, err := side.newCounter(8)
	// Both kernels take two pointers, the length and the patterns.
	launch := func(kernel string, grid unimem.Grid, first, second uint64, in harness.Inputs) error {
		l, err := side.prepare(kernel, grid, first, second, uint64(n), uint64(in.A), uint64(in.B))
		if err != nil {
			return err
		}
		return side.launch(l)
	}
	return residentAdd{
		generate: func(in harness.Inputs) error { return launch("generate", unimem.Over(n), uint64(v.a), uint64(v.b), in) },
		add:      func() error { return side.launch(v.add) },
		sync:     side.stream.Sync,
		countRight: func(in harness.Inputs) (uint64, error) {
			if err := errors.Join(side.stream.Zero(count, 8), launch("count_right", countingGrid, uint64(count), uint64(v.c), in)); err != nil {
				return 0, err
			}
			return side.readCounter(count)
		},
	}, err
}
