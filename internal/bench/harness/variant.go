package harness

import (
	"fmt"

	"github.com/unimem/unimem/internal/bench/report"
)

// A Variant is one way to do a case's work.
type Variant[T any] struct {
	Name string
	Run  func() (T, error)
}

// Interleave warms each variant up, then runs them in turn and returns each one's observations.
func Interleave[T any](t *Trial, variants ...Variant[T]) ([][]T, error) {
	rounds, err := TakeTurns(t, 1+t.Runs, variants)
	for i := range rounds {
		rounds[i] = rounds[i][1:]
	}
	return rounds, err
}

// Compare reports the seconds of two variants, and the second's over the first's under the name ratio.
func (t *Trial) Compare(ratio string, target *report.Target, variants [2]Variant[float64]) error {
	times, err := Interleave(t, variants[:]...)
	if err != nil {
		return err
	}
	for i, v := range variants {
		t.Report(v.Name, report.Seconds, times[i], nil)
	}
	t.Report(ratio, report.Ratio, report.Samples(times[1]).Over(times[0]), target)
	return nil
}

// Times is [Interleave] for variants that give seconds. It reports those, and returns them by name. Variants may share
// a name, which then stands for the fastest of them.
func (t *Trial) Times(variants ...Variant[float64]) (map[string]report.Samples, error) {
	runs, err := Interleave(t, variants...)
	if err != nil {
		return nil, err
	}
	var names []string
	times := map[string]report.Samples{}
	for i, v := range variants {
		if earlier, ok := times[v.Name]; ok {
			times[v.Name] = report.Least(earlier, runs[i])
		} else {
			times[v.Name] = runs[i]
			names = append(names, v.Name)
		}
	}
	for _, name := range names {
		t.Report(name, report.Seconds, times[name], nil)
	}
	return times, nil
}

// ReportRatioOnGPU reports one of the times over another. With no GPU there are no baselines, and it only says which
// target is not run. target may be nil.
func (t *Trial) ReportRatioOnGPU(times map[string]report.Samples, numerator, denominator string, target *report.Target) {
	name := numerator + " / " + denominator
	if err := t.NeedGPU(); err == nil {
		t.Report(name, report.Ratio, times[numerator].Over(times[denominator]), target)
	} else if target != nil {
		t.ReportNotRun(name, report.Ratio, target, err)
	}
}

// TakeTurns is [Interleave] with a given number of rounds and no warm-up. Each round starts with another
// variant, so that none always runs first.
func TakeTurns[T any](t *Trial, rounds int, variants []Variant[T]) ([][]T, error) {
	observed := make([][]T, len(variants))
	steps := rounds * len(variants)
	for step := range steps {
		i := (step + step/len(variants)) % len(variants)
		observation, err := variants[i].Run()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", variants[i].Name, err)
		}
		observed[i] = append(observed[i], observation)
		if t.progress != nil {
			t.progress(step+1, steps)
		}
	}
	return observed, nil
}
