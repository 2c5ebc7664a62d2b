package gokernels

import (
	"fmt"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/report"
)

func forOnGo(t *harness.Trial) error {
	t.Device, t.Kind = "go", "go"
	if err := t.NeedRoom(2*t.CPUSliceBytes, 0); err != nil {
		return err
	}
	rt, err := unimem.Open(unimem.Options{Devices: []string{t.Device}})
	if err != nil {
		return err
	}
	t.AtEnd(rt.Close)
	s, n := &side{Runtime: rt}, t.CPUSliceBytes/harness.FloatBytes
	k := polynomial{slice[float32](s, n), slice[float32](s, n)}
	if s.err != nil {
		return s.err
	}
	timed := func(run func() error) func() (float64, error) {
		return func() (float64, error) {
			if err := t.NewInputs().A.FillAll(k.x); err != nil {
				return 0, err
			}
			start := time.Now()
			if err := run(); err != nil {
				return 0, err
			}
			elapsed := time.Since(start)
			var want [1]float32
			for i := 0; i < n; i += 997 {
				if polynomialInGo(k.x[i:i+1], want[:]); k.y[i] != want[0] {
					return 0, fmt.Errorf("wrong result: element %d is %v, not %v", i, k.y[i], want[0])
				}
			}
			return elapsed.Seconds(), nil
		}
	}
	byHand := func() error {
		return harness.InParallel(n, t.Cores, func(_ int, part harness.Span) error {
			polynomialInGo(k.x[part.Lo:part.Hi], k.y[part.Lo:part.Hi])
			return nil
		})
	}
	return t.Compare("gpu.For / loop by hand", report.AtMost(1.5), [2]harness.Variant[float64]{
		{Name: fmt.Sprintf("loop by hand on %d cores", t.Cores), Run: timed(byHand)},
		{Name: "gpu.For", Run: timed(func() error { return gpu.For(rt, n, k) })},
	})
}

//go:noinline
func polynomialInGo(xs, ys []float32) {
	for i, x := range xs {
		ys[i] = ((((x*0.5+1)*x+2)*x+3)*x+4)*x + 5
	}
}
