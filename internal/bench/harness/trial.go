// Package harness runs a benchmark case, and has what the cases share.
//
// A [Case] is a function of a [Trial]. The function checks that the machine has what it needs, opens what it
// measures, and hands its variants to [Interleave], which warms each one up and then runs them in turn in
// this one process. It reports the samples to the Trial as figures. A wrong result fails the case.
//
// Data that is meant to move must change with every run, or a stale copy would pass the check.
// [Trial.NewInputs] gives such data.
package harness

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/bench/report"
)

// A Case is one experiment.
type Case struct {
	Name    string
	Summary string
	Measure func(*Trial) error
}

// Progress is told how many of a case's steps are done. It is never called while a clock runs.
type Progress func(done, total int)

// Run runs the case, and releases what it has opened. progress may be nil.
func (c Case) Run(setup *Setup, progress Progress) report.Result {
	start := time.Now()
	t := &Trial{Setup: *setup, progress: progress}
	err := catchFaults(func() error { return c.Measure(t) })
	closeErr := t.Close()
	// Neither a collection nor the scavenger should run into the next case's figures.
	debug.FreeOSMemory()

	result := report.Result{Case: c.Name, Device: t.Device, Figures: t.figures, Seconds: time.Since(start).Seconds()}
	if reason, ok := errors.AsType[CannotRun](err); ok {
		result.NotRun = string(reason)
		err = nil
	}
	if err := errors.Join(err, closeErr); err != nil {
		result.Error = err.Error()
	}
	return result
}

// catchFaults turns a touch of a lost device's data into an error, so that the other cases still run.
func catchFaults(f func() error) (err error) {
	defer func() {
		switch p := recover().(type) {
		case nil:
		case runtime.Error:
			err = fmt.Errorf("%w, as after %w\n%s", p, unimem.ErrDeviceLost, debug.Stack())
		default:
			panic(p)
		}
	}()
	return f()
}

// A Trial is one case while it runs. Its Setup is a copy, which the case may change.
type Trial struct {
	Setup
	// BackingGoroutines is how many goroutines [Trial.HugePages] uses, which matters where it is timed. 0 is ManyGoroutines.
	BackingGoroutines int

	progress Progress
	figures  []report.Figure
	closers  []func() error
	patterns int // how many NewInputs has given out
}

// Report adds a figure. target may be nil.
func (t *Trial) Report(name string, unit report.Unit, s report.Samples, target *report.Target) {
	t.figures = append(t.figures, report.NewFigure(name, unit, s, target))
}

// ReportDetail adds a figure that the table shows only on request.
func (t *Trial) ReportDetail(name string, unit report.Unit, s report.Samples) {
	f := report.NewFigure(name, unit, s, nil)
	f.Detail = true
	t.figures = append(t.figures, f)
}

// ReportNotRun adds a figure that this machine cannot measure.
func (t *Trial) ReportNotRun(name string, unit report.Unit, target *report.Target, reason error) {
	t.figures = append(t.figures, report.Figure{Name: name, Unit: unit, Target: target, Verdict: report.NotRun, Reason: reason.Error()})
}

// AtEnd has Close call f.
func (t *Trial) AtEnd(f func() error) { t.closers = append(t.closers, f) }

// Close calls the functions given to AtEnd, the last one first.
func (t *Trial) Close() error {
	var err error
	for _, f := range slices.Backward(t.closers) {
		err = errors.Join(err, f())
	}
	t.closers = nil
	return err
}

// Scope runs a part of the case, and then releases what that part has opened. Its figures are kept.
func (t *Trial) Scope(part func(*Trial) error) error {
	own := &Trial{Setup: t.Setup, progress: t.progress}
	err := part(own)
	t.figures = append(t.figures, own.figures...)
	return errors.Join(err, own.Close())
}
