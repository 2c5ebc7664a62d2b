package model

import (
	"fmt"
	"math"
	"slices"
)

// LogitsInGo returns the logits after each token of a text, computed with no kernel. It is slow, and is for checks.
func (m *Model) LogitsInGo(text []int) (logits [][]float32) {
	keys, values := make([][][]float32, m.Layers), make([][][]float32, m.Layers)
	for position, token := range text {
		x := slices.Clone(m.weights.embedding[token*m.Dim:][:m.Dim])
		for i, w := range m.weights.layers {
			in := normalised(x, w.attentionGains)
			keys[i] = append(keys[i], turned(product(w.key, in), position))
			values[i] = append(values[i], product(w.value, in))
			add(x, product(w.output, attended(turned(product(w.query, in), position), keys[i], values[i])))

			in = normalised(x, w.feedForwardGains)
			hidden := product(w.up, in)
			for j, gate := range product(w.gate, in) {
				hidden[j] *= gate / float32(1+math.Exp(float64(-gate)))
			}
			add(x, product(w.down, hidden))
		}
		logits = append(logits, product(m.weights.embedding, normalised(x, m.weights.finalGains)))
	}
	return logits
}

// CompareLogits returns an error if two results differ by more than the order of their additions explains.
func CompareLogits(got, want []float32) error {
	const tolerance = 1e-3 // a typical logit is about 1
	for token := range want {
		if !(math.Abs(float64(got[token]-want[token])) <= tolerance) {
			return fmt.Errorf("the logit of token %d is %v, not %v", token, got[token], want[token])
		}
	}
	return nil
}

func dot(a, b []float32) (sum float32) {
	for i, v := range b[:len(a)] {
		sum += a[i] * v
	}
	return sum
}

func add(to, from []float32) {
	for i, v := range from {
		to[i] += v
	}
}

func product(matrix, x []float32) (out []float32) {
	for row := range slices.Chunk(matrix, len(x)) {
		out = append(out, dot(row, x))
	}
	return out
}

func normalised(x, gains []float32) (out []float32) {
	scale := float32(1 / math.Sqrt(float64(dot(x, x))/float64(len(x))+1e-5))
	for i, v := range x {
		out = append(out, v*scale*gains[i])
	}
	return out
}

func turned(v []float32, position int) (out []float32) {
	for i := 0; i < len(v); i += 2 {
		sine, cosine := math.Sincos(float64(position) * math.Pow(10000, -float64(i%HeadSize)/HeadSize))
		x, y := float64(v[i]), float64(v[i+1])
		out = append(out, float32(x*cosine-y*sine), float32(x*sine+y*cosine))
	}
	return out
}

func attended(query []float32, keys, values [][]float32) []float32 {
	out := make([]float32, len(query))
	for head := 0; head < len(query); head += HeadSize {
		var weights []float64
		var total float64
		for p, key := range keys {
			weights = append(weights, math.Exp(float64(dot(query[head:][:HeadSize], key[head:]))/math.Sqrt(HeadSize)))
			total += weights[p]
		}
		for p, value := range values {
			for i := head; i < head+HeadSize; i++ {
				out[i] += float32(weights[p]/total) * value[i]
			}
		}
	}
	return out
}
