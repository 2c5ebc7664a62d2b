package micro

import (
	"errors"
	"os"

	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/report"
)

// A ruleProgram pairs a rule of prediction with a program that the rule is made for.
type ruleProgram struct {
	rule string
	open func(*harness.Trial) (program, error)
}

var rulePrograms = []ruleProgram{
	{"streaks", openVectorAdd},
	{"write-runs", openVectorAdd},
	{"read-runs", openVectorAdd},
	{"fetch-ahead", openVectorAdd},
	{"upload-behind", openVectorAdd},
	{"taper", openVectorAdd},
	{"sweep", openVectorAdd},
	{"look-back", openLookingBack},
	{"back-off", openSixPasses},
	{"open-dirty", openNewSlice},
	{"scattered-writes", openScatteredWrites},
	{"gather", openScatteredWrites},
	{"lone-reads", openLoneReads},
	{"first-touch", openOneElement},
	{"fetch-behind-writer", counting{reads: true}.open},
	{"rewrites", counting{reads: true, writes: true}.open},
	{"defer-fences", counting{}.open},
	{"open-inputs", openTurns},
	{"push-results", openTurns},
}

func ruleGains(t *harness.Trial) error {
	if err := t.NeedDeviceMemory(); err != nil {
		return err
	}
	// Some rules act only at the ends of a slice, which weigh more in a short one.
	t.SliceBytes /= 4
	if err := t.NeedRoom(6*t.SliceBytes, 6*t.SliceBytes); err != nil {
		return err
	}
	for _, r := range rulePrograms {
		if err := t.Scope(r.compare); err != nil {
			return err
		}
	}
	return nil
}

// compare reports what the program costs without the rule, over what it costs with it.
func (r ruleProgram) compare(t *harness.Trial) error {
	with, err := r.openWithout(t, "")
	if err != nil {
		return err
	}
	without, err := r.openWithout(t, r.rule)
	if err != nil {
		return err
	}
	steps, err := harness.Interleave(t, harness.Variant[step]{Name: "with " + r.rule, Run: with}, harness.Variant[step]{Name: "without " + r.rule, Run: without})
	if err != nil {
		return err
	}
	t.ReportDetail("with "+r.rule, report.Seconds, report.Column(steps[0], step.time))
	reportRatio := func(name string, cost func(step) float64) {
		t.Report("without "+r.rule+": "+name, report.Ratio, report.Column(steps[1], cost).Over(report.Column(steps[0], cost)), nil)
	}
	// Every program ends with a read of what a kernel wrote, so no cost is zero.
	reportRatio("time", step.time)
	reportRatio("faults", step.faults)
	reportRatio("bytes", step.Bytes)
	return nil
}

// openWithout goes through the environment, since the rules are no part of unimem's API. A Runtime reads it when it opens.
func (r ruleProgram) openWithout(t *harness.Trial, rule string) (program, error) {
	const variable = "UNIMEM_PREDICT_OFF"
	alreadyOff := os.Getenv(variable)
	if err := os.Setenv(variable, alreadyOff+","+rule); err != nil {
		return nil, err
	}
	p, err := r.open(t)
	return p, errors.Join(err, os.Setenv(variable, alreadyOff))
}
