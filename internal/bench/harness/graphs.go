package harness

import (
	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/bench/report"
	"github.com/unimem/unimem/internal/engine"
)

// ReportGraphs adds details that say how a Batch has last run. One that cannot build a graph makes its calls one by
// one, and its results do not show that.
func (t *Trial) ReportGraphs(name string, b *unimem.Batch) {
	all, branching := (*engine.Batch)(b).Graphs()
	t.ReportDetail(name+": graphs", report.Count, report.Samples{float64(all)})
	t.ReportDetail(name+": graphs with branches", report.Count, report.Samples{float64(branching)})
}
