package gokernels

import (
	"fmt"
	"runtime"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/report"
)

// A burst of launches fits the driver's queue, so that no call waits for the GPU.
const launchesPerBurst, burstsPerRun = 200, 25

func launchOverhead(t *harness.Trial) error {
	s, err := openSide(t)
	if err != nil {
		return err
	}
	const n, amount = 256, 1000
	cpp, counters := s.kernel("increase"), slice[uint64](s, n)
	if s.err != nil {
		return s.err
	}
	inCpp := func() error { return s.Launch(cpp, unimem.Over(n), counters, amount, n) }
	inGo := func() error { return gpu.For(s.Runtime, n, increase{counters, amount}) }
	timed := func(launch func() error) func() (float64, error) {
		return func() (float64, error) {
			want := counters[n-1] + amount*launchesPerBurst*burstsPerRun
			bursts := make(report.Samples, burstsPerRun)
			for i := range bursts {
				start := time.Now()
				for range launchesPerBurst {
					if err := launch(); err != nil {
						return 0, err
					}
				}
				bursts[i] = time.Since(start).Seconds() / launchesPerBurst
				if err := s.Sync(); err != nil {
					return 0, err
				}
			}
			if counters[n-1] != want {
				return 0, fmt.Errorf("wrong result: the kernels counted to %d, not %d", counters[n-1], want)
			}
			return bursts.Median(), nil
		}
	}
	variants := [2]harness.Variant[float64]{{Name: "Launch", Run: timed(inCpp)}, {Name: "gpu.For", Run: timed(inGo)}}
	if err := t.Compare("gpu.For / Launch", t.OnGPU(report.AtMost(1)), variants); err != nil {
		return err
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err = timed(inGo)()
	runtime.ReadMemStats(&after)
	each := (after.Mallocs - before.Mallocs) / (launchesPerBurst * burstsPerRun) // which leaves out those of Sync
	t.Report("allocations of a gpu.For", report.Count, report.Samples{float64(each)}, report.AtMost(0))
	return err
}
