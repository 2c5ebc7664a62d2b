package micro

import (
	"errors"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/report"
	"github.com/unimem/unimem/internal/device/cuda"
)

const (
	// turnFloats is the size of a turn's input. Its result has the input twice.
	turnFloats = 256
	turnBytes  = turnFloats * harness.FloatBytes

	turnOnUnimem = "unimem"
	turnWithSync = "unimem with a Sync"
	turnByHand   = "by hand"
	turnAsGraph  = "by hand, as a graph"
)

// A turnTaker has the host write an input, a kernel copy it, and the host read the result.
type turnTaker struct {
	in, out []float32
	run     func() error // comes between the write and the read
}

func shortTurn(t *harness.Trial) error {
	var variants []harness.Variant[float64]
	for _, name := range []string{turnOnUnimem, turnWithSync} {
		// Each variant has its own Runtime, so that none learns from another's habits.
		side, err := openUnimem(t, unimem.Rolling)
		if err != nil {
			return err
		}
		shared, err := newUnimemTurn(side, name == turnWithSync)
		if err != nil {
			return err
		}
		variants = append(variants, shared.variant(t, name))
	}
	if t.HasGPU() {
		for _, pinning := range harness.Pinnings {
			plain, asGraph, err := openDriverTurns(t, pinning)
			if err != nil {
				return err
			}
			variants = append(variants, plain.variant(t, turnByHand), asGraph.variant(t, turnAsGraph))
		}
	}
	times, err := t.Times(variants...)
	if err != nil {
		return err
	}
	t.ReportRatioOnGPU(times, turnOnUnimem, turnByHand, report.AtMost(0.95))
	t.ReportRatioOnGPU(times, turnWithSync, turnByHand, nil)
	t.ReportRatioOnGPU(times, turnOnUnimem, turnAsGraph, nil)
	return nil
}

// variant gives the mean of a run's turns. Their median would hide whatever unimem does only now and then.
func (tn turnTaker) variant(t *harness.Trial, name string) harness.Variant[float64] {
	want, turns := harness.NewTotals(turnFloats), t.Turns/4
	return harness.Variant[float64]{Name: name, Run: func() (float64, error) {
		start := time.Now()
		for range turns {
			p := t.NewInputs().A
			harness.Fill(tn.in, 0, p)
			if err := tn.run(); err != nil {
				return 0, err
			}
			if err := want.Check(harness.Sum(tn.out), harness.Inputs{A: p, B: p}); err != nil {
				return 0, err
			}
		}
		return time.Since(start).Seconds() / float64(turns), nil
	}}
}

func newUnimemTurn(side *unimemSide, syncs bool) (tn turnTaker, err error) {
	if tn.in, err = side.floats(turnFloats); err != nil {
		return tn, err
	}
	tn.out, err = side.floats(2 * turnFloats)
	tn.run = func() error {
		err := side.Launch(side.copyTwice, unimem.Over(turnFloats), tn.out, tn.in, turnFloats)
		if syncs {
			return side.waitFor(err)
		}
		return err
	}
	return tn, err
}

func openDriverTurns(t *harness.Trial, pinning harness.Pinning) (plain, asGraph turnTaker, err error) {
	side, err := openDriver(t)
	if err != nil {
		return plain, asGraph, err
	}
	host, err := t.Pinned(side.Direct, pinning, 3*turnBytes)
	if err != nil {
		return plain, asGraph, err
	}
	deviceIn, err := side.Alloc(3 * turnBytes)
	if err != nil {
		return plain, asGraph, err
	}
	f, err := side.module.Function("copy_twice")
	if err != nil {
		return plain, asGraph, err
	}
	in, out, deviceOut, grid := host[:turnBytes], host[turnBytes:], deviceIn+turnBytes, unimem.Over(turnFloats)
	args := &[cuda.MaxArgs]uint64{uint64(deviceOut), uint64(deviceIn), turnFloats}
	stream := side.stream
	queue := func() error {
		return errors.Join(stream.Upload(deviceIn, in), stream.Launch(f.Handle, grid.Blocks[0], grid.Threads[0], args), stream.Download(out, deviceOut))
	}
	graph, err := side.CaptureGraph(stream, queue)
	plain = turnTaker{harness.Cast[float32](in), harness.Cast[float32](out), func() error { return errors.Join(queue(), stream.Sync()) }}
	asGraph = turnTaker{plain.in, plain.out, func() error { return errors.Join(stream.LaunchGraph(graph), stream.Sync()) }}
	return plain, asGraph, err
}
