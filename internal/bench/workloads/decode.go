package workloads

import (
	"errors"
	"fmt"
	"slices"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/examples/decode/model"
	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/report"
)

const (
	oneByOneFigure     = "unimem with no Batch"
	recordedOnceFigure = "unimem recorded once"
	bareOneByOneFigure = "bare launches one by one"

	// A text starts with a prompt of so many tokens, whose logits are checked against Go's.
	promptTokens = 3
)

// A forward runs the model on one token, and returns the logits, which are good until its next call.
type forward func(token, position int) ([]float32, error)

// A text is what a run of the model gives.
type text struct {
	tokens []int
	logits [promptTokens + 1][]float32 // after each token of the prompt, and after the last token
}

// A decoding is what all versions of the decode workload must agree on.
type decoding struct {
	model   *model.Model
	prompts [inputCount][]int
	inGo    [inputCount][][]float32 // the prompts' logits
	first   [inputCount]*text       // of any version
}

// decode runs the model of examples/decode. Its weights are resident, and are not timed.
func decode(t *harness.Trial) error {
	config := model.Standard
	if t.TinyModel {
		config = model.Tiny
	}
	config.Context = promptTokens + t.Iterations
	bytes := config.Parameters() * harness.FloatBytes
	if err := t.NeedRoom(2*bytes, 3*bytes); err != nil {
		return err
	}
	rt, err := unimem.Open(unimem.Options{Devices: []string{t.Device}})
	if err != nil {
		return err
	}
	t.AtEnd(rt.Close)
	m, err := model.New(rt, config, 1)
	if err != nil {
		return err
	}
	d := newDecoding(t, m)
	var baselines []version
	if t.HasGPU() {
		if baselines, err = openDriverDecoders(t, d); err != nil {
			return err
		}
	}
	if err := errors.Join(unimem.Prefetch(m.Weights, rt.Devices()[0], nil), rt.Sync()); err != nil {
		return err
	}
	batch := rt.Devices()[0].Stream().NewBatch()
	versions, err := d.unimemVersions(rt, batch)
	if err != nil {
		return err
	}
	err = compare(t, append(versions, baselines...),
		ratio{plainFigure, bestFigure, report.AtMost(1.05)}, ratio{plainFigure, bareOneByOneFigure, report.AtMost(0.70)},
		ratio{recordedOnceFigure, bestFigure, report.AtMost(1.05)}, ratio{recordedOnceFigure, bareOneByOneFigure, report.AtMost(0.70)},
		ratio{oneByOneFigure, bareOneByOneFigure, nil})
	t.ReportGraphs(plainFigure, batch)
	return err
}

func newDecoding(t *harness.Trial, m *model.Model) *decoding {
	d := &decoding{model: m}
	everyCore(t, inputCount, func(s harness.Span) {
		for input := s.Lo; input < s.Hi; input++ {
			for i := range promptTokens {
				d.prompts[input] = append(d.prompts[input], int(mix(uint64(1+input*promptTokens+i))%uint64(m.Vocabulary)))
			}
			d.inGo[input] = m.LogitsInGo(d.prompts[input])
		}
	})
	return d
}

func (d *decoding) unimemVersions(rt *unimem.Runtime, batch *unimem.Batch) ([]version, error) {
	m, w := d.model, d.newWriter(rt)
	inBatch := func(token, position int) ([]float32, error) {
		batch.Reset()
		if err := m.Forward(batch, token, position); err != nil {
			return nil, err
		}
		return m.Logits, batch.Submit()
	}
	oneByOne := func(token, position int) ([]float32, error) { return m.Logits, m.Forward(rt, token, position) }
	recordedOnce, err := recordOnce(rt, m)
	return []version{
		{Variant: w.variant(plainFigure, inBatch), figure: plainFigure, fresh: true},
		{Variant: w.variant(recordedOnceFigure, recordedOnce), figure: recordedOnceFigure},
		{Variant: w.variant(oneByOneFigure, oneByOne), figure: oneByOneFigure},
	}, err
}

// A writer generates texts on one copy of the model's cache. Its runs alternate between the prompts, so whatever a
// run leaves in that cache is wrong for the next.
type writer struct {
	*decoding
	rt   *unimem.Runtime // nil for the baselines
	runs int
}

func (d *decoding) newWriter(rt *unimem.Runtime) *writer { return &writer{decoding: d, rt: rt} }

func (w *writer) variant(name string, f forward) harness.Variant[measurement] {
	return harness.Variant[measurement]{Name: name, Run: func() (measurement, error) {
		input := w.runs % inputCount
		w.runs++
		got := &text{tokens: slices.Clone(w.prompts[input])}
		for i := range got.logits {
			got.logits[i] = slices.Repeat([]float32{1}, w.model.Vocabulary) // written, so that the run takes no page faults
		}
		m, err := measure(w.rt, func() error { return w.write(got, f) })
		if err != nil {
			return m, err
		}
		return m, w.check(got, input)
	}}
}

// write continues a prompt until the text fills the model's context.
func (w *writer) write(out *text, f forward) error {
	sampler, last := model.NewSampler(1), w.model.Context-1
	for position := range w.model.Context {
		logits, err := f(out.tokens[position], position)
		if err != nil {
			return err
		}
		if position < promptTokens || position == last {
			copy(out.logits[min(position, promptTokens)], logits)
		}
		if position == len(out.tokens)-1 {
			out.tokens = append(out.tokens, sampler.Sample(logits))
		}
	}
	return nil
}

func (d *decoding) check(got *text, input int) error {
	if d.first[input] == nil {
		d.first[input] = got
	}
	first := d.first[input]
	for i, want := range append(slices.Clip(d.inGo[input]), first.logits[promptTokens]) {
		if err := model.CompareLogits(got.logits[i], want); err != nil {
			return fmt.Errorf("wrong result: in set %d of the logits, %w", i, err)
		}
	}
	return compareResults("token", got.tokens, first.tokens)
}
