package workloads

import (
	"math"
	"slices"

	"github.com/unimem/unimem/internal/bench/report"
)

// compared returns the results of the workloads that ran beside their baselines.
func compared(results []report.Result) []report.Result {
	return slices.DeleteFunc(slices.Clone(results), func(r report.Result) bool {
		_, ok := r.Figure(overBestFigure)
		return !ok
	})
}

// Summarise returns the geometric means over the eight workloads that are written against a backend, if all of them
// have run on a GPU.
func Summarise(results []report.Result) (report.Result, bool) {
	results = compared(results)
	summary := report.Result{Case: "geometric mean of the workloads"}
	var workloads []report.Result
	for _, w := range all {
		i := slices.IndexFunc(results, func(r report.Result) bool { return r.Case == w.name })
		if i < 0 {
			return report.Result{}, false
		}
		workloads = append(workloads, results[i])
		summary.Seconds += results[i].Seconds
	}
	summary.Device = workloads[0].Device
	summary.Figures = []report.Figure{
		geometricMean(workloads, overBestFigure, report.AtMost(1.03)),
		geometricMean(workloads, hintedOverBestFigure, nil),
		geometricMean(workloads, pageableOverFigure, nil),
		geometricMean(workloads, firstRunFigure, nil),
	}
	return summary, true
}

// geometricMean has a sample for each run, which is the mean of that run's samples of the named ratio.
func geometricMean(results []report.Result, name string, target *report.Target) report.Figure {
	var means report.Samples
	for _, r := range results {
		f, _ := r.Figure(name)
		if means == nil {
			means = slices.Repeat(report.Samples{1}, len(f.Samples))
		}
		means = means.Pair(f.Samples, func(mean, ratio float64) float64 { return mean * math.Pow(ratio, 1/float64(len(results))) })
	}
	return report.NewFigure(name, report.Ratio, means, target)
}
