package micro

import (
	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/report"
	"github.com/unimem/unimem/internal/bytesize"
)

func launchOverhead(t *harness.Trial) error {
	if err := t.NeedGPU(); err != nil {
		return err
	}
	bare, err := openDriverLauncher(t)
	if err != nil {
		return err
	}
	side, err := openUnimem(t, unimem.Rolling)
	if err != nil {
		return err
	}
	chained, err := newChainLauncher(side)
	if err != nil {
		return err
	}
	timed := func(name string, l *launcher) harness.Variant[float64] {
		return harness.Variant[float64]{Name: name, Run: func() (float64, error) { return l.time(t) }}
	}
	const bareLaunch, chainName, aboveBare = "bare cuLaunchKernel", "Launch in a chain", ", above bare"
	variants := []harness.Variant[float64]{timed(bareLaunch, bare), timed(chainName, chained)}
	// The same launch again and again needs no fence, and so costs less than most programs' launches do.
	for _, bytes := range []int{smallSliceBytes, t.HugeBytes} {
		name := "Launch on " + bytesize.Format(bytes)
		if err := t.NeedRoom(bytes, bytes); err != nil {
			t.ReportNotRun(name+aboveBare, report.Seconds, nil, err)
			continue
		}
		repeated, err := newUnimemLauncher(side, bytes)
		if err != nil {
			return err
		}
		variants = append(variants, timed(name, repeated))
	}
	times, err := t.Times(variants...)
	if err != nil {
		return err
	}
	targets := map[string]*report.Target{chainName: report.AtMost(1e-6)}
	for _, v := range variants[1:] {
		t.Report(v.Name+aboveBare, report.Seconds, times[v.Name].Minus(times[bareLaunch]), targets[v.Name])
	}
	return nil
}
