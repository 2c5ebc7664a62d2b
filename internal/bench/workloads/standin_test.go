package workloads

import (
	"testing"

	"github.com/unimem/unimem/examples/decode/model"
	"github.com/unimem/unimem/internal/bench/benchtest"
	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/report"
)

func TestBaselinesOnStandIn(t *testing.T) {
	// The stand-in takes the first source whose kernels' names are all in the code, so the longer names come first.
	benchtest.OnStandIn(t, []string{workloadSource, indirectSource(), model.Source}, func(setup *harness.Setup) {
		var results []report.Result
		for _, c := range Cases() {
			r := c.Run(setup, nil)
			results = append(results, r)
			want := map[string]float64{overBestFigure: 1.10, firstRunFigure: 0}
			switch c.Name {
			case "file":
				want[overBestFigure] = 0
			case "decode":
				want[overBestFigure], want[plainFigure+" / "+bareOneByOneFigure] = 1.05, 0.70
				benchtest.WantCount(t, r, plainFigure+": graphs with branches", 1)
			}
			benchtest.WantFigures(t, r, want)
		}
		summary, _ := Summarise(results)
		benchtest.WantFigures(t, summary, map[string]float64{overBestFigure: 1.03, pageableOverFigure: 0, firstRunFigure: 0})
		if _, err := Chart(setup, results); err != nil || len(compared(results)) != len(results) {
			t.Errorf("the chart shows %d of %d workloads, and gives %v", len(compared(results)), len(results), err)
		}
		firstRun := harness.Case{Name: "first-run", Measure: FirstRun}.Run(setup, nil)
		benchtest.WantFigures(t, firstRun, map[string]float64{"1 goroutine: " + overBestFigure: 1, "8 goroutines: huge pages, pipelined": 0})
	})
}
