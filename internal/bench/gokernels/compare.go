package gokernels

import (
	"fmt"
	"math"
	"time"

	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/report"
)

// A pass is what one version of a problem takes: a launch on resident data, and the bytes from filling to checking.
type pass struct{ seconds, bytes float64 }

func compareKernels(t *harness.Trial) error {
	if err := t.NeedRoom(4*t.SliceBytes, 4*t.SliceBytes); err != nil {
		return err
	}
	size, launches := sizes{min(t.SliceBytes, harness.GiB) / harness.FloatBytes, t.MatrixRows}, 10
	if !t.HasGPU() {
		size, launches = sizes{size.floats / 16, min(size.rows, 200)}, 1
	}
	logs := make(report.Samples, t.Runs)
	for _, p := range problems {
		err := t.Scope(func(t *harness.Trial) error {
			ratios, err := compare(t, p.name, func(s *side) problem { return p.make(s, size) }, launches)
			for i, ratio := range ratios {
				logs[i] += math.Log(ratio) / float64(len(problems))
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}
	t.Report("geometric mean of Go / C++", report.Ratio, report.Column(logs, math.Exp), t.OnGPU(report.AtMost(1.05)))
	return nil
}

// compare returns the times in Go over those in C++. Both versions work on the same slices.
func compare(t *harness.Trial, name string, newProblem func(*side) problem, launches int) (report.Samples, error) {
	s, err := openSide(t)
	if err != nil {
		return nil, err
	}
	p := newProblem(s)
	if s.err != nil {
		return nil, s.err
	}
	runs, err := harness.Interleave(t,
		harness.Variant[pass]{Name: "C++", Run: func() (pass, error) { return p.run(s, t.NewInputs(), p.inCpp, launches) }},
		harness.Variant[pass]{Name: "Go", Run: func() (pass, error) { return p.run(s, t.NewInputs(), p.inGo, launches) }})
	if err != nil {
		return nil, err
	}
	seconds := func(version int) report.Samples {
		return report.Column(runs[version], func(p pass) float64 { return p.seconds })
	}
	bytes := func(version int) report.Samples {
		return report.Column(runs[version], func(p pass) float64 { return p.bytes })
	}
	t.Report(name+" in C++", report.Seconds, seconds(0), nil)
	t.Report(name+" in Go", report.Seconds, seconds(1), nil)
	t.Report(name+": Go / C++", report.Ratio, seconds(1).Over(seconds(0)), t.OnGPU(report.AtMost(1.15)))
	t.ReportDetail(name+": moved by C++", report.Bytes, bytes(0))
	t.Report(name+": moved by Go, above C++", report.Bytes, bytes(1).Minus(bytes(0)), report.AtMost(0))
	return seconds(1).Over(seconds(0)), nil
}

func (p problem) run(s *side, in harness.Inputs, launch func() error, launches int) (pass, error) {
	repeat := func(n int) error {
		for range n {
			if err := launch(); err != nil {
				return err
			}
		}
		return s.Sync()
	}
	before := harness.TrafficIn(s.Stats())
	if err := p.fill(in); err != nil {
		return pass{}, err
	}
	// The first launches move the data, and wake the GPU up.
	if err := repeat(launches); err != nil {
		return pass{}, err
	}
	start := time.Now()
	if err := repeat(launches); err != nil {
		return pass{}, err
	}
	seconds := time.Since(start).Seconds() / float64(launches)
	err := p.check(in, 2*launches)
	return pass{seconds, harness.TrafficIn(s.Stats()).Since(before).Bytes()}, err
}

// check compares some elements from all over the result with the host's own, relative to the largest of them.
func (p problem) check(in harness.Inputs, launches int) error {
	const samples, tolerance = 101, 1e-4
	var largest, worst float64
	for sample := range samples {
		i := sample * (len(p.result) - 1) / (samples - 1)
		want := p.want(in, i, launches)
		largest, worst = max(largest, math.Abs(want)), max(worst, math.Abs(float64(p.result[i])-want))
	}
	if !(worst <= tolerance*largest) {
		return fmt.Errorf("wrong result: an element is off by %g, where the largest is %g", worst, largest)
	}
	return nil
}
