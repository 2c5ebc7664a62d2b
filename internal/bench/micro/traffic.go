package micro

import (
	"errors"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/report"
)

// openForTraffic makes two inputs of the usual size, and a slice for their sum.
func openForTraffic(t *harness.Trial, sumBytes int) (side *unimemSide, v vectors, err error) {
	if err := t.NeedDeviceMemory(); err != nil {
		return nil, v, err
	}
	bytes := 2*t.SliceBytes + sumBytes
	if err := t.NeedRoom(bytes, bytes); err != nil {
		return nil, v, err
	}
	if side, err = openUnimem(t, unimem.Rolling); err != nil {
		return nil, v, err
	}
	floats := func(bytes int) (s []float32) {
		if err == nil {
			s, err = side.floats(bytes / harness.FloatBytes)
		}
		return s
	}
	v = vectors{floats(t.SliceBytes), floats(t.SliceBytes), floats(sumBytes)}
	return side, v, err
}

// openOneElement reads results that are fresh: the host has never touched the chunk in which the element lies. For that,
// each run's result starts one chunk further into a longer slice.
func openOneElement(t *harness.Trial) (program, error) {
	const chunkFloats = harness.ChunkBytes / harness.FloatBytes
	side, v, err := openForTraffic(t, t.SliceBytes+t.Runs*harness.ChunkBytes)
	// The element lies well inside a block, since a read near a block's end fetches less.
	results, i, run := v.c, len(v.a)/3, 0
	return func() (step, error) {
		in := t.NewInputs()
		v.c = results[run*chunkFloats:][:len(v.a)]
		run++
		if err := errors.Join(side.launchGenerate(v, in), side.launchAdd(v)); err != nil {
			return step{}, err
		}
		return side.measure(func() error { return in.CheckElements(v.c[i:i+1], i) })
	}, err
}

func oneElement(t *harness.Trial) error {
	read, err := openOneElement(t)
	if err != nil {
		return err
	}
	steps, err := harness.Interleave(t, harness.Variant[step]{Name: "read one element", Run: read})
	if err != nil {
		return err
	}
	t.Report("moved to read one element", report.Bytes, report.Column(steps[0], step.Bytes), report.AtMost(blockBytes))
	t.Report("time to read one element", report.Seconds, report.Column(steps[0], step.time), t.OnGPU(report.AtMost(0.5e-3)))
	return nil
}

func relaunch(t *harness.Trial) error {
	side, v, err := openForTraffic(t, t.SliceBytes)
	if err != nil {
		return err
	}
	steps, err := harness.Interleave(t, harness.Variant[step]{Name: "launch again", Run: func() (step, error) {
		in := t.NewInputs()
		if err := errors.Join(v.fill(harness.ManyGoroutines, in), side.launchAdd(v)); err != nil {
			return step{}, err
		}
		again, err := side.measure(func() error { return side.launchAdd(v) })
		if err != nil {
			return step{}, err
		}
		return again, v.checkElements(in)
	}})
	if err != nil {
		return err
	}
	t.Report("moved by a second launch", report.Bytes, report.Column(steps[0], step.Bytes), report.AtMost(0))
	return nil
}
