package workloads

import (
	"errors"

	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/report"
)

// FirstRun times the vector add from before its allocations. Each run has a new Runtime, or new pinned memory.
func FirstRun(t *harness.Trial) error {
	if err := errors.Join(t.NeedGPU(), t.NeedRoom(3*t.SliceBytes, 3*t.SliceBytes)); err != nil {
		return err
	}
	add := addition(t.SliceBytes / 2 / harness.FloatBytes)
	for _, goroutines := range []int{1, harness.ManyGoroutines} {
		var variants []harness.Variant[float64]
		addVariant := func(name string, run func(*harness.Trial) (float64, error)) {
			variants = append(variants, harness.Variant[float64]{Name: harness.WithGoroutines(goroutines, name), Run: afresh(t, run)})
		}
		addVariant(plainFigure, func(t *harness.Trial) (float64, error) { return firstRunOnUnimem(t, add, goroutines) })
		for _, pinning := range harness.Pinnings {
			addVariant(string(pinning)+", pipelined", func(t *harness.Trial) (float64, error) { return firstRunByHand(t, add, goroutines, pinning) })
		}
		times, err := harness.Interleave(t, variants...)
		if err != nil {
			return err
		}
		for i, v := range variants {
			t.Report(v.Name, report.Seconds, times[i], nil)
		}
		t.Report(harness.WithGoroutines(goroutines, overBestFigure), report.Ratio, report.Samples(times[0]).Over(report.Least(times[1:]...)), report.AtMost(1))
	}
	return nil
}

// afresh releases what each run has made, so that the next one starts from nothing.
func afresh(t *harness.Trial, run func(*harness.Trial) (float64, error)) func() (float64, error) {
	return func() (seconds float64, err error) {
		err = t.Scope(func(own *harness.Trial) (err error) {
			seconds, err = run(own)
			return err
		})
		return seconds, err
	}
}

func firstRunOnUnimem(t *harness.Trial, f *formula, goroutines int) (float64, error) {
	rt, bs, err := openUnimemBackends(t, vectorAdd.kernels, false)
	if err != nil {
		return 0, err
	}
	r, err := newRunner(f.newProgram, unimemAllocator(rt), bs[:goroutines], rt)
	if err != nil {
		return 0, err
	}
	m, err := r.once(r.plain)
	return r.allocating + m.seconds, err
}

func firstRunByHand(t *harness.Trial, f *formula, goroutines int, pinning harness.Pinning) (float64, error) {
	t.BackingGoroutines = goroutines
	gpu, bs, err := openDriverBackends(t, vectorAdd.kernels)
	if err != nil {
		return 0, err
	}
	r, err := newRunner(f.newProgram, pinnedAllocator(t, gpu, pinning), bs[:goroutines], nil)
	if err != nil {
		return 0, err
	}
	m, err := r.once(r.pipelines()[0].run)
	return r.allocating + m.seconds, err
}
