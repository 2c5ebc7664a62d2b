// Package model is a Llama-style transformer with random weights.
//
// A text is a list of tokens, which are numbers. [Model.Forward] takes one token, and gives each token of the
// vocabulary a logit: a score for how likely it is to come next. A [Sampler] picks the next token from those.
package model

import (
	_ "embed"
	"fmt"

	"github.com/unimem/unimem"
)

// Source has the kernels.
//
//go:embed kernels.cu
var Source string

// A Model works on one text at a time. All its slices are shared, and last until its Runtime closes.
type Model struct {
	Config
	Kernels map[string]*unimem.Kernel
	Weights []float32 // all parameters, which weights cuts into parts
	Logits  []float32 // the result of Forward

	weights weights
	// For each layer, these have a row for each position so far. They are all that the model remembers of the text.
	keys, values [][]float32
	// The kernels pass these to each other, and the host never touches them.
	x, normalised, query, key, value, attended, gate, hidden []float32
}

// New compiles the kernels, and makes the weights from the seed.
func New(rt *unimem.Runtime, c Config, seed uint64) (*Model, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	module, err := rt.Compile(Source)
	if err != nil {
		return nil, err
	}
	m := &Model{Config: c, Kernels: map[string]*unimem.Kernel{}}
	for _, name := range []string{"embed", "normalise", "multiply", "multiply_add", "remember", "attend", "activate"} {
		if m.Kernels[name], err = module.Kernel(name); err != nil {
			return nil, err
		}
	}

	floats := func(n int) (s []float32) {
		if err == nil {
			s, err = unimem.Make[float32](rt, n)
		}
		return s
	}
	m.Weights, m.Logits = floats(c.Parameters()), floats(c.Vocabulary)
	m.x, m.normalised, m.attended = floats(c.Dim), floats(c.Dim), floats(c.Dim)
	m.query, m.key, m.value = floats(c.Dim), floats(c.Dim), floats(c.Dim)
	m.gate, m.hidden = floats(c.Hidden), floats(c.Hidden)
	for range c.Layers {
		m.keys = append(m.keys, floats(c.Context*c.Dim))
		m.values = append(m.values, floats(c.Context*c.Dim))
	}
	if err != nil {
		return nil, err
	}
	m.weights = randomWeights(c, m.Weights, seed)
	return m, nil
}

// Forward launches the kernels that compute m.Logits, for the token at a position of the text. Positions come in order,
// and position 0 starts a new text.
//
// On a Runtime or a Stream the kernels are queued at once. A Batch records them, until its Submit.
func (m *Model) Forward(l unimem.Launcher, token, position int) (err error) {
	if token < 0 || token >= m.Vocabulary || position < 0 || position >= m.Context {
		return fmt.Errorf("token %d at position %d: the model has %d tokens and %d positions", token, position, m.Vocabulary, m.Context)
	}
	launch := func(kernel string, grid unimem.Grid, args ...any) {
		if err == nil {
			err = l.Launch(m.Kernels[kernel], grid, args...)
		}
	}
	normalise := func(gains []float32) { launch("normalise", blocks(1), m.normalised, m.x, gains, m.Dim) }
	multiply := func(out, matrix, in []float32) {
		launch("multiply", warps(len(out)), out, matrix, in, len(out), len(in))
	}
	multiplyAdd := func(out, matrix, in []float32) {
		launch("multiply_add", warps(len(out)), out, matrix, in, len(out), len(in))
	}

	launch("embed", unimem.Over(m.Dim), m.x, m.weights.embedding, m.Dim, token)
	for i, w := range m.weights.layers {
		// Attention adds to x what the earlier tokens say. In a Batch these three products overlap, since none uses
		// another's result.
		normalise(w.attentionGains)
		multiply(m.query, w.query, m.normalised)
		multiply(m.key, w.key, m.normalised)
		multiply(m.value, w.value, m.normalised)
		launch("remember", unimem.Over(m.Dim/2), m.keys[i], m.values[i], m.query, m.key, m.value, m.Dim, position)
		launch("attend", blocks(m.Dim/HeadSize), m.attended, m.query, m.keys[i], m.values[i], m.Dim, position)
		multiplyAdd(m.x, w.output, m.attended)

		// The feed-forward network adds what it makes of x alone.
		normalise(w.feedForwardGains)
		multiply(m.gate, w.gate, m.normalised)
		multiply(m.hidden, w.up, m.normalised)
		launch("activate", unimem.Over(m.Hidden), m.hidden, m.gate, m.Hidden)
		multiplyAdd(m.x, w.down, m.hidden)
	}
	normalise(m.weights.finalGains)
	multiply(m.Logits, m.weights.embedding, m.normalised)
	return err
}

const (
	threadsInWarp = 32
	warpsInBlock  = 8
)

// blocks returns a grid of n thread blocks, and warps one of at least n warps.
func blocks(n int) unimem.Grid {
	return unimem.Grid{Blocks: [3]int{n}, Threads: [3]int{warpsInBlock * threadsInWarp}}
}

func warps(n int) unimem.Grid { return blocks((n + warpsInBlock - 1) / warpsInBlock) }
