package workloads

import "github.com/unimem/unimem/internal/bench/harness"

// A version is one way to run a workload.
type version struct {
	harness.Variant[measurement]
	byHand bool
	// figure is the name under which the table shows the version. If several have one figure, it shows the fastest.
	// A version with none is only a detail.
	figure string
	// fresh says that no other version runs on this one's memory before it, and preparing is then the seconds that it
	// took to get that memory.
	fresh     bool
	preparing float64
}

// A measurement is what one run of a version took and moved.
type measurement struct {
	seconds float64
	harness.Traffic
}

// An outcome is a version with its runs, of which the first is the warm-up.
type outcome struct {
	version
	runs []measurement
}

// runVersions has the versions take turns. Their first runs come in the order of the list.
func runVersions(t *harness.Trial, versions []version) ([]outcome, error) {
	var variants []harness.Variant[measurement]
	for _, v := range versions {
		variants = append(variants, v.Variant)
	}
	runs, err := harness.TakeTurns(t, 1+t.Runs, variants)
	if err != nil {
		return nil, err
	}
	outcomes := make([]outcome, len(versions))
	for i, v := range versions {
		outcomes[i] = outcome{v, runs[i]}
	}
	return outcomes, nil
}
