package model

import (
	"math"
	"math/rand/v2"
	"sync"
)

// weights are the parameters. A matrix is stored row by row.
type weights struct {
	embedding  []float32 // a row for each token. It also turns the last vector into logits
	layers     []layerWeights
	finalGains []float32
}

type layerWeights struct {
	attentionGains, query, key, value, output []float32
	feedForwardGains, gate, up, down          []float32
}

// randomWeights cuts memory into the model's parameters, and fills them. A real program would read them from a file,
// straight into the same memory.
func randomWeights(c Config, memory []float32, seed uint64) weights {
	var filling sync.WaitGroup
	defer filling.Wait()
	take := func(n int, mean, spread float32) []float32 {
		part, random := memory[:n], rand.NewPCG(seed, uint64(len(memory)))
		memory = memory[n:]
		filling.Go(func() {
			for i := range part {
				part[i] = mean + spread*float32(int32(random.Uint64()))/(1<<31)
			}
		})
		return part
	}
	gains := func() []float32 { return take(c.Dim, 1, 0.1) }
	// With this spread, a product's elements are about as large as those of the vector.
	matrix := func(rows, columns int) []float32 {
		return take(rows*columns, 0, float32(math.Sqrt(3/float64(columns))))
	}

	w := weights{embedding: matrix(c.Vocabulary, c.Dim), finalGains: gains()}
	for range c.Layers {
		w.layers = append(w.layers, layerWeights{
			attentionGains: gains(), query: matrix(c.Dim, c.Dim), key: matrix(c.Dim, c.Dim), value: matrix(c.Dim, c.Dim), output: matrix(c.Dim, c.Dim),
			feedForwardGains: gains(), gate: matrix(c.Hidden, c.Dim), up: matrix(c.Hidden, c.Dim), down: matrix(c.Dim, c.Hidden),
		})
	}
	return w
}
