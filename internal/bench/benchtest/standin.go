package benchtest

import (
	"testing"

	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/report"
	"github.com/unimem/unimem/internal/device/cuda/cudatest"
	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/testkit"
)

// OnStandIn runs a test in a child, on the CUDA driver that needs no GPU, so that the baselines run too. That driver
// can run only the given sources. It is slow, so the Setup has one run and the least sizes.
func OnStandIn(t *testing.T, sources []string, test func(*harness.Setup)) {
	var environment []string
	if !testkit.IsChild(t) {
		var all []kernel.Source
		for _, text := range sources {
			all = append(all, kernel.Source{Text: text})
		}
		environment = cudatest.Build(t, all...).Environment()
	}
	testkit.Isolated(t, func() {
		setup := Setup(t, "cuda")
		setup.Runs = 1
		setup.SliceBytes = harness.MiB
		setup.HugeBytes = 4 * harness.MiB
		test(setup)
		if used := cudatest.Used(); used.DeviceBytes != 0 || used.PinnedBytes != 0 || used.Graphs != 0 {
			t.Errorf("the cases have left %+v", used)
		}
	}, environment...)
}

// WantFigures fails the test unless the case has succeeded, and has measured these figures. Each must have the bound
// as its target, where 0 stands for none.
func WantFigures(t *testing.T, r report.Result, bounds map[string]float64) {
	t.Helper()
	t.Log(r.Table(true))
	if r.Error != "" || r.NotRun != "" {
		t.Errorf("%s has not succeeded", r.Case)
		return
	}
	for name, want := range bounds {
		f, ok := r.Figure(name)
		if !ok || (f.Target == nil) != (want == 0) || (f.Target != nil && f.Target.Bound != want) {
			t.Errorf("%s lacks the figure %q with the bound %v", r.Case, name, want)
		}
	}
}

// WantCount fails the test unless a figure has that value.
func WantCount(t *testing.T, r report.Result, name string, want float64) {
	t.Helper()
	if f, ok := r.Figure(name); !ok || f.Median != want {
		t.Errorf("%s: %s is %v, want %v", r.Case, name, f.Samples, want)
	}
}
