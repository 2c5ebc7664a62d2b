package workloads

import (
	"errors"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/bench/harness"
)

// A runner is a program and what it runs on.
type runner struct {
	program
	backends   backends
	rt         *unimem.Runtime // nil for a baseline
	allocating float64         // the seconds that it took to make the program's arrays
	runs       int
	versions   int
}

func newRunner(newProgram func(*allocator) program, s *allocator, bs backends, rt *unimem.Runtime) (*runner, error) {
	start := time.Now()
	p := newProgram(s)
	return &runner{program: p, backends: bs, rt: rt, allocating: time.Since(start).Seconds()}, s.err
}

// version takes a runner's versions to be listed in the order in which they are made.
func (r *runner) version(name, figure string, run func(backends, int) error) version {
	r.versions++
	return version{
		Variant: harness.Variant[measurement]{Name: name, Run: func() (measurement, error) { return r.once(run) }},
		byHand:  r.rt == nil, figure: figure, fresh: r.versions == 1, preparing: r.allocating,
	}
}

// once times a run on the next input, and checks its results.
func (r *runner) once(run func(backends, int) error) (measurement, error) {
	input := r.runs % inputCount
	r.runs++
	m, err := measure(r.rt, func() error { return run(r.backends, input) })
	if err = errors.Join(err, r.backends.finish()); err != nil {
		return m, err
	}
	return m, errors.Join(r.check(r.backends[0], input), r.backends.finish())
}

// measure times a run. rt is nil for a baseline.
func measure(rt *unimem.Runtime, run func() error) (measurement, error) {
	traffic := func() harness.Traffic {
		if rt == nil {
			return harness.Traffic{}
		}
		return harness.TrafficIn(rt.Stats())
	}
	before := traffic()
	start := time.Now()
	err := run()
	return measurement{time.Since(start).Seconds(), traffic().Since(before)}, err
}
