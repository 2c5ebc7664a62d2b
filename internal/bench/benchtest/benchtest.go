// Package benchtest gives the tests of the benchmark cases sizes that are small enough to run often.
package benchtest

import (
	"testing"
	"time"

	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/report"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

// SliceMiB is the size of a slice. Goroutines share memory blocks at this size, and the last piece of a
// pipeline is short.
const SliceMiB = 20

// Setup has two runs. It skips the test if device is cuda and there is no GPU.
func Setup(t *testing.T, device string) *harness.Setup {
	t.Helper()
	setup, err := harness.NewSetup(harness.Options{Device: device, Runs: 2, SliceMiB: SliceMiB})
	if err != nil && device == "cuda" {
		testneed.Missing(t, "cuda", err)
	}
	must.Succeed(t, err)
	setup.HugeBytes = 96 * harness.MiB
	setup.Turns = 100
	setup.RereadTurns = 2
	setup.ChurnRounds = 300
	setup.LongKernel = 20 * time.Millisecond
	setup.MatrixRows = 100
	setup.HostOperations = 50
	setup.Iterations = 2
	setup.Allocations = 1000
	setup.TinyModel = true
	return setup
}

// Trial returns a trial with that Setup, which is closed when the test ends.
func Trial(t *testing.T, device string) *harness.Trial {
	t.Helper()
	trial := &harness.Trial{Setup: *Setup(t, device)}
	t.Cleanup(func() { must.Succeed(t, trial.Close()) })
	return trial
}

// Figures returns the result of a case that only reports.
func Figures(reportTo func(*harness.Trial)) report.Result {
	c := harness.Case{Measure: func(t *harness.Trial) error {
		reportTo(t)
		return nil
	}}
	return c.Run(&harness.Setup{}, nil)
}
