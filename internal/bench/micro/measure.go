package micro

import (
	"errors"
	"time"

	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/report"
	"github.com/unimem/unimem/internal/mem"
)

// blockBytes is the size of a large slice's memory blocks, which are what a fault moves.
const blockBytes = mem.HugePageBytes

// A step is what one action of the host took and moved.
type step struct {
	seconds float64
	harness.Traffic
}

func (s step) time() float64   { return s.seconds }
func (s step) faults() float64 { return float64(s.ReadFaults + s.WriteFaults) }

// A program does its work once more with each call, checks the result, and returns what that took and moved.
type program func() (step, error)

// measure waits for the device before and after, so that it counts all that the action sets off and nothing else.
func (s *unimemSide) measure(action func() error) (step, error) {
	if err := s.Sync(); err != nil {
		return step{}, err
	}
	before, start := s.traffic(), time.Now()
	err := action()
	elapsed := time.Since(start)
	err = errors.Join(err, s.Sync())
	return step{elapsed.Seconds(), s.traffic().Since(before)}, err
}

// repeatable makes a program that measures all of the action.
func (s *unimemSide) repeatable(action func() error) program {
	return func() (step, error) { return s.measure(action) }
}

// medianOf returns a run that gives the median seconds of so many timings.
func medianOf(timings int, once func() (time.Duration, error)) func() (float64, error) {
	return func() (float64, error) {
		times := make(report.Samples, timings)
		for i := range times {
			elapsed, err := once()
			if err != nil {
				return 0, err
			}
			times[i] = elapsed.Seconds()
		}
		return times.Median(), nil
	}
}
