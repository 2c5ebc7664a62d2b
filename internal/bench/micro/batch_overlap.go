package micro

import (
	"fmt"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/bench/harness"
)

const (
	independentChains = 4
	slowLaunches      = 10 // in each chain
	slowKernel        = 30 * time.Microsecond

	chainsOnAStream = "four chains on a stream"
	chainsInABatch  = "four chains in a Batch"
)

// slowGrid leaves nearly all of a GPU to other kernels.
var slowGrid = unimem.Grid{Blocks: [3]int{4}, Threads: [3]int{32}}

// overlap measures what a Batch gains by running independent kernels side by side.
func overlap(t *harness.Trial, side *unimemSide) (err error) {
	var (
		counts [independentChains]counters
		reads  [independentChains]func() (uint64, error)
	)
	for i := range counts {
		if counts[i], reads[i], err = side.newCounters(); err != nil {
			return err
		}
	}
	launchAll := func(l unimem.Launcher) error {
		for i := range slowLaunches {
			for _, count := range counts {
				if err := l.Launch(side.passOnSlowly, slowGrid, count[1-i%2], count[i%2], steadyAmount, int(slowKernel)); err != nil {
					return err
				}
			}
		}
		return nil
	}
	batch := side.newBatch()
	if err := launchAll(batch); err != nil {
		return err
	}
	c := &chain{read: func() (uint64, error) { return readAlike(reads[:]) }}
	times, err := t.Times(
		c.variant(t, chainsOnAStream, func(int) (int, error) { return slowLaunches * steadyAmount, side.waitFor(launchAll(side.Runtime)) }),
		c.variant(t, chainsInABatch, func(int) (int, error) { return slowLaunches * steadyAmount, side.waitFor(batch.Submit()) }),
	)
	if err != nil {
		return err
	}
	t.ReportRatioOnGPU(times, chainsInABatch, chainsOnAStream, nil)
	t.ReportGraphs(chainsInABatch, batch)
	return nil
}

// readAlike returns the count that all chains should have reached.
func readAlike(reads []func() (uint64, error)) (count uint64, err error) {
	for i, read := range reads {
		got, err := read()
		if err != nil {
			return 0, err
		}
		if i > 0 && got != count {
			return 0, fmt.Errorf("wrong result: one chain counted to %d, and another to %d", count, got)
		}
		count = got
	}
	return count, nil
}
