package algorithms

import (
	"slices"
	"time"

	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/report"
)

func againstGo(t *harness.Trial) error {
	t.Device, t.Kind = "cpu", "cpu"
	if err := t.NeedRoom(2*t.CPUSliceBytes, 0); err != nil {
		return err
	}
	for _, device := range []string{"go", "cpu"} {
		if err := compareOnHost(t, device, t.CPUSliceBytes/4, sum, "a loop", sumInLoop); err != nil {
			return err
		}
		// slices.Sort takes about a hundred times as long for an element as a sum does.
		if err := compareOnHost(t, device, t.CPUSliceBytes/4/16, sort, "slices.Sort", sortInGo); err != nil {
			return err
		}
	}
	return nil
}

func compareOnHost(t *harness.Trial, device string, n int, p problem, baselineName string, baseline func(*bench) error) error {
	return t.Scope(func(t *harness.Trial) error {
		b, err := newBench(t, device, n)
		if err != nil {
			return err
		}
		return t.Compare(device+": "+p.name+" / "+baselineName, report.AtMost(1), [2]harness.Variant[float64]{
			{Name: device + ": " + baselineName, Run: func() (float64, error) { return b.measureInGoMemory(p, baseline) }},
			{Name: device + ": " + p.name, Run: func() (float64, error) { return b.measure(p, 1, p.run) }},
		})
	})
}

func sumInLoop(b *bench) error {
	var sum uint32
	for _, v := range b.x {
		sum += v
	}
	b.sum = sum
	return nil
}

func sortInGo(b *bench) error {
	slices.Sort(b.x)
	return nil
}

// measureInGoMemory spares a baseline the faults that its first touch of shared memory would take.
func (b *bench) measureInGoMemory(p problem, run func(*bench) error) (float64, error) {
	if err := b.prepare(p); err != nil {
		return 0, err
	}
	own := *b
	own.x = slices.Clone(b.x)
	start := time.Now()
	if err := run(&own); err != nil {
		return 0, err
	}
	seconds := time.Since(start).Seconds()
	return seconds, p.check(&own)
}
