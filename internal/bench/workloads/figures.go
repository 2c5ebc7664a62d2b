package workloads

import (
	"math"
	"slices"

	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/report"
)

// The names of a workload's figures.
const (
	pageableFigure = "pageable copies"
	pinnedFigure   = "pinned copies"
	bestFigure     = "best by hand"
	plainFigure    = "unimem"
	hintedFigure   = "unimem with hints"

	overBestFigure       = plainFigure + " / " + bestFigure
	hintedOverBestFigure = hintedFigure + " / " + bestFigure
	pageableOverFigure   = pageableFigure + " / " + plainFigure

	firstRun       = "first run: "
	firstRunFigure = firstRun + overBestFigure
)

// usualTarget bounds unimem's time over that of the best by hand.
var usualTarget = report.AtMost(1.10)

// A ratio is one figure's time over another's.
type ratio struct {
	numerator, denominator string
	target                 *report.Target
}

// compare runs the versions and reports their figures.
func compare(t *harness.Trial, versions []version, ratios ...ratio) error {
	outcomes, err := runVersions(t, versions)
	if err == nil {
		reportFigures(t, outcomes, ratios)
	}
	return err
}

func reportFigures(t *harness.Trial, outcomes []outcome, ratios []ratio) {
	times := reportTimes(t, outcomes)
	for _, r := range ratios {
		t.ReportRatioOnGPU(times, r.numerator, r.denominator, r.target)
	}
	reportFirstRuns(t, outcomes)
}

// reportTimes reports the steady state, and returns the times by the names of their figures.
func reportTimes(t *harness.Trial, outcomes []outcome) map[string]report.Samples {
	var figures []string
	candidates := map[string][]report.Samples{}
	for _, o := range outcomes {
		steady := o.runs[1:]
		seconds := report.Column(steady, func(m measurement) float64 { return m.seconds })
		if o.Name != o.figure {
			t.ReportDetail(o.Name, report.Seconds, seconds)
		}
		if o.figure != "" && !slices.Contains(figures, o.figure) {
			figures = append(figures, o.figure)
		}
		candidates[o.figure] = append(candidates[o.figure], seconds)
		if o.byHand {
			candidates[bestFigure] = append(candidates[bestFigure], seconds)
		} else {
			harness.ReportTraffic(t, o.Name, steady, func(m measurement) harness.Traffic { return m.Traffic })
		}
	}
	if candidates[bestFigure] != nil {
		figures = append(figures, bestFigure)
	}
	times := map[string]report.Samples{}
	for _, name := range figures {
		times[name] = report.Least(candidates[name]...)
		t.Report(name, report.Seconds, times[name], nil)
	}
	return times
}

// reportFirstRuns reports the warm-ups that ran on fresh memory, with the time to get that memory. The best of the
// baselines here need not be the best in the steady state.
func reportFirstRuns(t *harness.Trial, outcomes []outcome) {
	shared, best := 0.0, math.Inf(1)
	for _, o := range outcomes {
		seconds := o.preparing + o.runs[0].seconds
		switch {
		case o.Name == plainFigure:
			shared = seconds
		case o.byHand && o.fresh:
			t.ReportDetail(firstRun+o.Name, report.Seconds, report.Samples{seconds})
			best = min(best, seconds)
		}
	}
	t.Report(firstRun+plainFigure, report.Seconds, report.Samples{shared}, nil)
	if t.HasGPU() {
		t.Report(firstRun+bestFigure, report.Seconds, report.Samples{best}, nil)
		t.Report(firstRunFigure, report.Ratio, report.Samples{shared / best}, nil)
	}
}
