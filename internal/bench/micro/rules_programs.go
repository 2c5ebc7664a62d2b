package micro

import (
	"errors"
	"fmt"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/bench/harness"
)

// openVectorAdd has many goroutines fill one slice and then the other, and sum what a kernel has made of them.
func openVectorAdd(t *harness.Trial) (program, error) {
	side, v, err := openUnimemVectors(t, unimem.Rolling, t.SliceBytes/harness.FloatBytes)
	want := harness.NewTotals(len(v.c))
	fill := func(data []float32, p harness.Pattern) error {
		return harness.InParallel(len(data), harness.ManyGoroutines, func(_ int, s harness.Span) error {
			harness.Fill(data[s.Lo:s.Hi], s.Lo, p)
			return nil
		})
	}
	return side.repeatable(func() error {
		in := t.NewInputs()
		if err := errors.Join(fill(v.a, in.A), fill(v.b, in.B), side.launchAdd(v)); err != nil {
			return err
		}
		total, err := v.sum(harness.ManyGoroutines)
		return errors.Join(err, want.Check(total, in))
	}), err
}

// A writer is a slice that the host writes, and that a kernel compares with the sum of two patterns.
type writer struct {
	*unimemSide
	data  []float32
	count []uint64 // of the elements that were right, over all launches so far
	want  uint64
}

func openWriter(t *harness.Trial) (w *writer, err error) {
	w = new(writer)
	if w.unimemSide, err = openUnimem(t, unimem.Rolling); err != nil {
		return w, err
	}
	if w.count, err = unimem.Make[uint64](w.Runtime, 1); err != nil {
		return w, err
	}
	w.data, err = w.floats(t.SliceBytes / harness.FloatBytes)
	return w, err
}

// launch expects all but so many elements to be right.
func (w *writer) launch(in harness.Inputs, spoilt int) error {
	w.want += uint64(len(w.data) - spoilt)
	return w.Launch(w.countRight, countingGrid, w.count, w.data, len(w.data), int(in.A), int(in.B))
}

func (w *writer) check() error { return checkCount(w.count[0], w.want) }

// openRewriter opens a program in which the host writes the sum of new patterns, and then launches.
func openRewriter(t *harness.Trial, write func(*writer, harness.Inputs) error) (program, error) {
	w, err := openWriter(t)
	return w.repeatable(func() error {
		in := t.NewInputs()
		if err := write(w, in); err != nil {
			return err
		}
		return errors.Join(w.launch(in, 0), w.check())
	}), err
}

func addPattern(data []float32, p harness.Pattern) {
	for i := range data {
		data[i] += p.At(i)
	}
}

// openLookingBack writes each element, and then adds to the one before it.
func openLookingBack(t *harness.Trial) (program, error) {
	return openRewriter(t, func(w *writer, in harness.Inputs) error {
		data := w.data
		for i := range data {
			data[i] = in.A.At(i)
			if i > 0 {
				data[i-1] += in.B.At(i - 1)
			}
		}
		data[len(data)-1] += in.B.At(len(data) - 1)
		return nil
	})
}

func openSixPasses(t *harness.Trial) (program, error) {
	return openRewriter(t, func(w *writer, in harness.Inputs) error {
		for range 5 {
			harness.Fill(w.data, 0, in.A)
		}
		addPattern(w.data, in.B)
		return nil
	})
}

// openNewSlice makes a slice for each run, and reads each element before it writes it.
func openNewSlice(t *harness.Trial) (program, error) {
	return openRewriter(t, func(w *writer, in harness.Inputs) (err error) {
		if err := unimem.Free(w.data); err != nil {
			return err
		}
		if w.data, err = w.floats(len(w.data)); err != nil {
			return err
		}
		addPattern(w.data, in.A)
		addPattern(w.data, in.B)
		return nil
	})
}

// openScatteredWrites changes a few elements before each launch. It spoils those that are right, and mends the others.
func openScatteredWrites(t *harness.Trial) (program, error) {
	const changes, stride = 32, 0x9E3779B1
	w, err := openWriter(t)
	in, i, spoilt := t.NewInputs(), 0, 0
	addPattern(w.data, in.A)
	addPattern(w.data, in.B)
	return w.repeatable(func() error {
		for range t.Iterations {
			for range changes {
				i = (i + stride) % len(w.data)
				if w.data[i] = -w.data[i]; w.data[i] < 0 {
					spoilt++
				} else {
					spoilt--
				}
			}
			if err := w.launch(in, spoilt); err != nil {
				return err
			}
		}
		return w.check()
	}), err
}

// openLoneReads reads one element after each launch that writes a chunk.
func openLoneReads(t *harness.Trial) (program, error) {
	side, err := openUnimem(t, unimem.Rolling)
	if err != nil {
		return nil, err
	}
	data, err := side.floats(min(t.SliceBytes, harness.ChunkBytes) / harness.FloatBytes)
	// The upload pins the chunk. Otherwise the rule first-touch would shorten the fetches too.
	harness.Fill(data, 0, t.NewInputs().A)
	return side.repeatable(func() error {
		for range t.Iterations {
			p, i := t.NewInputs().A, len(data)/3
			if err := side.launchPattern(data, p); err != nil {
				return err
			}
			if got := data[i]; got != p.At(i) {
				return fmt.Errorf("wrong result: element %d is %v, not %v", i, got, p.At(i))
			}
		}
		return nil
	}), err
}

// In counting, kernels add to a single number, which the host may read or write after each.
type counting struct{ reads, writes bool }

func (c counting) open(t *harness.Trial) (program, error) {
	side, err := openUnimem(t, unimem.Rolling)
	if err != nil {
		return nil, err
	}
	counter, err := unimem.Make[uint64](side.Runtime, 1)
	if err != nil {
		return nil, err
	}
	want := uint64(0)
	// The advice keeps the counter on the device, so that the rules have something to move.
	return side.repeatable(func() error {
		for range t.Turns / 4 {
			want += 3
			if err := side.Launch(side.increase, oneThread, counter, 3); err != nil {
				return err
			}
			if c.reads {
				if err := checkCount(counter[0], want); err != nil {
					return err
				}
			}
			if c.writes {
				want++
				counter[0] = want
			}
		}
		return checkCount(counter[0], want)
	}), unimem.Advise(counter, unimem.Prefer(side.Devices()[0]))
}

func openTurns(t *harness.Trial) (program, error) {
	side, err := openUnimem(t, unimem.Rolling)
	if err != nil {
		return nil, err
	}
	taker, err := newUnimemTurn(side, false)
	turns := taker.variant(t, turnOnUnimem)
	return side.repeatable(func() error {
		_, err := turns.Run()
		return err
	}), err
}
