package micro

import (
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/report"
)

const (
	// Each launch of a chain adds an amount to the last one's result. The amount is steadyAmount, except in every
	// changeEvery'th launch. Go boxes the integers below 256 for free, which would flatter unimem.
	chainLaunches = 200
	changeEvery   = 5
	steadyAmount  = 1000
)

// The variants of the batch case.
const (
	bareOneByOne = "bare launches one by one"
	graphAgain   = "graph launched again"
	graphUpdated = "graph with a fifth updated"
	oneByOne     = "Launch one by one"
	batchAnew    = "Batch recorded anew"
	batchAgain   = "Batch submitted again"
)

// A chain is launches that each depend on the one before.
type chain struct {
	// read returns the count, and leaves the launches' memory on the device.
	read func() (uint64, error)
	want uint64
}

// amountAt returns what a launch of the chain adds, and chainTotal what all do.
func amountAt(launch, amount int) int {
	if launch%changeEvery == 0 {
		return amount
	}
	return steadyAmount
}

func chainTotal(amount int) int {
	return chainLaunches / changeEvery * (amount + (changeEvery-1)*steadyAmount)
}

// variant gives the median seconds of a run's repeats. The warm-up has at least two, so a Batch builds its graph there.
// run queues the launches, waits for them, and returns how much they should have added.
func (c *chain) variant(t *harness.Trial, name string, run func(amount int) (added int, err error)) harness.Variant[float64] {
	return harness.Variant[float64]{Name: name, Run: medianOf(max(t.Iterations/2, 2), func() (time.Duration, error) {
		amount := steadyAmount + int(t.NewInputs().A)
		start := time.Now()
		added, err := run(amount)
		elapsed := time.Since(start)
		if err != nil {
			return 0, err
		}
		c.want += uint64(added)
		got, err := c.read()
		if err != nil {
			return 0, err
		}
		return elapsed, checkCount(got, c.want)
	})}
}

func batchOfLaunches(t *harness.Trial) error {
	side, err := openUnimem(t, unimem.Rolling)
	if err != nil {
		return err
	}
	var variants []harness.Variant[float64]
	if t.HasGPU() {
		if variants, err = driverChains(t); err != nil {
			return err
		}
	}
	anew, again := side.newBatch(), side.newBatch()
	shared, err := unimemChains(t, side, anew, again)
	if err != nil {
		return err
	}
	times, err := t.Times(append(variants, shared...)...)
	if err != nil {
		return err
	}
	t.ReportRatioOnGPU(times, batchAnew, bareOneByOne, report.AtMost(0.5))
	t.ReportRatioOnGPU(times, batchAgain, graphAgain, report.AtMost(1.10))
	t.ReportRatioOnGPU(times, batchAnew, graphUpdated, nil)
	t.ReportGraphs(batchAnew, anew)
	t.ReportGraphs(batchAgain, again)
	return overlap(t, side)
}

func (s *unimemSide) newBatch() *unimem.Batch { return s.Devices()[0].Stream().NewBatch() }

// counters are the slices that a chain passes its count between. It is in the first after an even number of launches.
type counters [2][]uint64

func (s *unimemSide) newCounters() (c counters, read func() (uint64, error), err error) {
	var copied []uint64
	for _, slice := range []*[]uint64{&c[0], &c[1], &copied} {
		if *slice, err = unimem.Make[uint64](s.Runtime, 1); err != nil {
			return c, nil, err
		}
	}
	return c, func() (uint64, error) {
		if err := s.waitFor(s.Launch(s.copyFirst, oneThread, copied, c[0])); err != nil {
			return 0, err
		}
		return copied[0], nil
	}, nil
}

func unimemChains(t *harness.Trial, side *unimemSide, anew, again *unimem.Batch) (variants []harness.Variant[float64], err error) {
	count, read, err := side.newCounters()
	if err != nil {
		return nil, err
	}
	launchAll := func(l unimem.Launcher, amount int) error {
		for i := range chainLaunches {
			if err := l.Launch(side.passOn, oneThread, count[1-i%2], count[i%2], amountAt(i, amount)); err != nil {
				return err
			}
		}
		return nil
	}
	c := &chain{read: read}
	return []harness.Variant[float64]{
		c.variant(t, oneByOne, func(amount int) (int, error) {
			return chainTotal(amount), side.waitFor(launchAll(side.Runtime, amount))
		}),
		c.variant(t, batchAnew, func(amount int) (int, error) {
			anew.Reset()
			if err := launchAll(anew, amount); err != nil {
				return 0, err
			}
			return chainTotal(amount), side.waitFor(anew.Submit())
		}),
		c.variant(t, batchAgain, func(int) (int, error) { return chainTotal(steadyAmount), side.waitFor(again.Submit()) }),
	}, launchAll(again, steadyAmount)
}
