package bench

import (
	"errors"
	"time"
)

// firstRun times the vector add from before its allocations. Each run has a new Runtime, or new pinned memory.
func firstRun(t *trial) error {
	if err := errors.Join(t.needGPU(), t.needRoom(3*t.SliceBytes, 3*t.SliceBytes)); err != nil {
		return err
	}
	add := addition(t.SliceBytes / 2 / floatBytes)
	for _, goroutines := range []int{1, manyGoroutines} {
		byHand := func(t *trial) (float64, error) {
			gpu, c, err := t.openBareCrew(vectorAdd.kernels)
			if err != nil {
				return 0, err
			}
			return timeFromNothing(add, bareStore(gpu, gpu.HostAlloc), c[:goroutines], func(p program) pipeline { return p.pipelines()[0] })
		}
		shared := func(t *trial) (float64, error) {
			rt, c, err := t.openSharedCrew(vectorAdd.kernels, false)
			if err != nil {
				return 0, err
			}
			return timeFromNothing(add, sharedStore(rt), c[:goroutines], func(p program) pipeline { return pipeline{run: p.plain} })
		}
		err := t.compare(tripName(goroutines, "unimem / cuMemHostAlloc"), atMost(1), [2]variant[float64]{
			{tripName(goroutines, "cuMemHostAlloc, pipelined"), t.afresh(byHand)},
			{tripName(goroutines, "unimem"), t.afresh(shared)},
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// afresh gives each run a trial of its own, and so releases what the run has made.
func (t *trial) afresh(run func(*trial) (float64, error)) func() (float64, error) {
	return func() (float64, error) {
		own := &trial{Setup: t.Setup}
		value, err := run(own)
		return value, errors.Join(err, own.close())
	}
}

func timeFromNothing(f *formula, s *store, c crew, choose func(program) pipeline) (float64, error) {
	start := time.Now()
	r := runner{program: f.newProgram(s), crew: c}
	allocating := time.Since(start).Seconds()
	if s.err != nil {
		return 0, s.err
	}
	o, err := r.once(choose(r.program).run)
	return allocating + o.seconds, err
}
