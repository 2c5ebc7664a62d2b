package algorithms

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/parallel"
)

const bins = 256

// A bench has the slices of all problems. x is the input, and y takes a result or the values of a sort.
type bench struct {
	st           *unimem.Stream
	x, y, counts []uint32
	cores        int

	in   input
	sum  uint32
	kept int
}

// A problem is a function of package parallel, by its name.
type problem struct {
	name       string
	overCUB    float64 // the target
	run, check func(*bench) error
}

var (
	sum = problem{"Sum", 1.25, func(b *bench) (err error) {
		b.sum, err = parallel.Sum(b.st, b.x)
		return err
	}, (*bench).checkSum}
	scan   = problem{"Scan", 1.25, func(b *bench) error { return parallel.Scan(b.st, b.y, b.x) }, (*bench).checkScan}
	filter = problem{"Filter", 1.25, func(b *bench) (err error) {
		b.kept, err = parallel.Filter(b.st, b.y, b.x, isEven{})
		return err
	}, (*bench).checkFilter}
	histogram = problem{"Histogram", 1.25, func(b *bench) error { return parallel.Histogram(b.st, b.counts, b.x) }, (*bench).checkHistogram}
	sort      = problem{"Sort", 1.75, func(b *bench) error { return parallel.Sort(b.st, b.x) }, (*bench).checkSort}
	sortByKey = problem{"SortByKey", 1.75, func(b *bench) error { return parallel.SortByKey(b.st, b.x, b.y) }, (*bench).checkSortByKey}
)

func newBench(t *harness.Trial, device string, n int) (*bench, error) {
	rt, err := unimem.Open(unimem.Options{Devices: []string{device}})
	if err != nil {
		return nil, err
	}
	t.AtEnd(rt.Close)
	b := &bench{st: rt.Devices()[0].Stream(), cores: t.Cores}
	var errs [3]error
	b.x, errs[0] = unimem.Make[uint32](rt, n)
	b.y, errs[1] = unimem.Make[uint32](rt, n)
	b.counts, errs[2] = unimem.Make[uint32](rt, bins)
	return b, errors.Join(errs[:]...)
}

// prepare makes a new input on the device.
func (b *bench) prepare(p problem) error {
	b.in = input{b.in.seed + 1, math.MaxUint32}
	if p.name == histogram.name {
		b.in.mask = bins - 1
	}
	err := gpu.For(b.st, len(b.x), generate{b.in, b.x})
	if p.name == sortByKey.name {
		err = errors.Join(err, gpu.For(b.st, len(b.y), countUp{b.y}))
	}
	return errors.Join(err, b.st.Sync())
}

// measure returns the seconds of the last of some rounds of run, and checks that round's result.
func (b *bench) measure(p problem, rounds int, run func(*bench) error) (seconds float64, err error) {
	for range rounds {
		if err := b.prepare(p); err != nil {
			return 0, err
		}
		start := time.Now()
		if err := errors.Join(run(b), b.st.Sync()); err != nil {
			return 0, err
		}
		seconds = time.Since(start).Seconds()
	}
	if err := p.check(b); err != nil {
		return 0, fmt.Errorf("wrong result: %w", err)
	}
	return seconds, nil
}

// everywhere checks each index on all cores.
func (b *bench) everywhere(isRight func(i int) bool) error {
	return harness.InParallel(len(b.x), b.cores, func(_ int, part harness.Span) error {
		for i := part.Lo; i < part.Hi; i++ {
			if !isRight(i) {
				return fmt.Errorf("at element %d", i)
			}
		}
		return nil
	})
}

// total adds up a term for each index, on all cores.
func (b *bench) total(term func(i int) uint64) (total uint64) {
	sums := make([]uint64, b.cores)
	_ = harness.InParallel(len(b.x), b.cores, func(core int, part harness.Span) error { // it cannot fail
		var sum uint64
		for i := part.Lo; i < part.Hi; i++ {
			sum += term(i)
		}
		sums[core] = sum
		return nil
	})
	for _, sum := range sums {
		total += sum
	}
	return total
}

func (b *bench) checkSum() error {
	if want := uint32(b.total(func(i int) uint64 { return uint64(b.in.at(i)) })); b.sum != want {
		return fmt.Errorf("the sum is %d, not %d", b.sum, want)
	}
	return nil
}

func (b *bench) checkScan() error {
	return b.everywhere(func(i int) bool {
		if i == 0 {
			return b.y[0] == b.in.at(0)
		}
		return b.y[i] == b.y[i-1]+b.in.at(i)
	})
}

func (b *bench) checkFilter() error {
	kept, wrong := 0, uint32(0)
	for i := range b.x {
		// A branch here would be mispredicted half of the time.
		v := b.in.at(i)
		keeps := 1 - v%2
		wrong |= (b.y[kept] ^ v) * keeps
		kept += int(keeps)
	}
	if kept != b.kept || wrong != 0 {
		return fmt.Errorf("the %d elements are not the %d even ones", b.kept, kept)
	}
	return nil
}

func (b *bench) checkHistogram() error {
	var want [bins]uint32
	for i := range b.x {
		want[b.in.at(i)%bins]++
	}
	if !slices.Equal(b.counts, want[:]) {
		return fmt.Errorf("the counts are %v, not %v", b.counts, want)
	}
	return nil
}

// checkSort compares a hash that ignores order, since slices.Sort would take half a minute.
func (b *bench) checkSort() error {
	hash := func(v uint32) uint64 {
		h := uint64(v) * 0x9E3779B97F4A7C15
		return (h ^ h>>29) * h
	}
	if b.total(func(i int) uint64 { return hash(b.x[i]) - hash(b.in.at(i)) }) != 0 {
		return errors.New("the elements have changed")
	}
	return b.everywhere(func(i int) bool { return i == 0 || b.x[i-1] <= b.x[i] })
}

// checkSortByKey relies on each value being its key's first index. Pairs that rise strictly are then all there, once each.
func (b *bench) checkSortByKey() error {
	pair := func(i int) uint64 { return uint64(b.x[i])<<32 | uint64(b.y[i]) }
	return b.everywhere(func(i int) bool {
		return int(b.y[i]) < len(b.y) && b.x[i] == b.in.at(int(b.y[i])) && (i == 0 || pair(i-1) < pair(i))
	})
}
