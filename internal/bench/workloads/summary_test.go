package workloads

import (
	"encoding/xml"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/unimem/unimem/internal/bench/benchtest"
	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/report"
	"github.com/unimem/unimem/internal/testkit/must"
)

func TestSummaryIsOfAllWorkloads(t *testing.T) {
	results := resultsWith(4, 1, 1, 4, 1, 4, 1, 4)
	summary, ok := Summarise(append(results, report.Result{Case: "launch"}))
	if f, _ := summary.Figure(overBestFigure); !ok || math.Abs(f.Median-2) > 1e-9 || f.Verdict != report.Missed {
		t.Errorf("got\n%s", summary.Table(true))
	}
	if summary, ok := Summarise(results[1:]); ok {
		t.Errorf("seven workloads gave\n%s", summary.Table(true))
	}
}

func TestChart(t *testing.T) {
	chart, err := Chart(&harness.Setup{Hardware: "<b> & co"}, resultsWith(1.5))
	must.Succeed(t, err)
	var svg struct {
		Texts []string `xml:"text"`
		Bars  []struct {
			Width string `xml:"width,attr"`
		} `xml:"rect"`
	}
	must.Succeed(t, xml.Unmarshal(chart, &svg))
	if !strings.HasPrefix(svg.Texts[1], "<b> & co") || !slices.Contains(svg.Texts, "… 8.00× (8 s)") || svg.Bars[len(svg.Bars)-1].Width != "180.0" {
		t.Errorf("got\n%s", chart)
	}
	if _, err := Chart(&harness.Setup{}, []report.Result{{Case: "launch"}}); err == nil {
		t.Error("drew a chart of nothing")
	}
}

func TestEachFigureIsTheFastestOfItsVersions(t *testing.T) {
	r := resultsWith(1.5)[0]
	for name, want := range map[string]float64{
		pinnedFigure: 2, bestFigure: 1, overBestFigure: 1.5,
		// The baselines that ran on used memory do not count, and the others' first runs include their allocations.
		firstRun + plainFigure: 12, firstRun + bestFigure: 24, firstRunFigure: 0.5,
	} {
		if f, _ := r.Figure(name); f.Median != want {
			t.Errorf("%s is %v, want %v", name, f.Median, want)
		}
	}
}

// resultsWith makes up the workloads' results, in which unimem takes these times the best.
func resultsWith(ratios ...float64) (results []report.Result) {
	for i, ratio := range ratios {
		var outcomes []outcome
		add := func(name string, v version, first, steady float64) {
			v.Name = name
			outcomes = append(outcomes, outcome{v, []measurement{{seconds: first}, {seconds: steady}}})
		}
		add(plainFigure, version{figure: plainFigure, fresh: true, preparing: 2}, 10, ratio)
		add(hintedFigure, version{figure: hintedFigure, fresh: true}, 1, 1)
		add(pageableFigure, version{byHand: true, figure: pageableFigure, fresh: true, preparing: 4}, 20, 8)
		add("pipelined", version{byHand: true, fresh: true, preparing: 30}, 1, 1)
		add("pinned one way", version{byHand: true, figure: pinnedFigure}, 3, 3)
		add("pinned another way", version{byHand: true, figure: pinnedFigure}, 2, 2)
		result := benchtest.Figures(func(t *harness.Trial) { reportFigures(t, outcomes, all[i].ratios()) })
		result.Case = all[i].name
		results = append(results, result)
	}
	return results
}
