package model

import (
	"math"
	"math/rand/v2"
)

// candidates is how many of the likeliest tokens a Sampler picks from.
const candidates = 8

// A Sampler picks tokens at random, and the same ones for the same seed and logits.
type Sampler struct{ random *rand.Rand }

// NewSampler returns a Sampler for one text.
func NewSampler(seed uint64) Sampler { return Sampler{rand.New(rand.NewPCG(seed, 0))} }

// Sample picks one of the likeliest tokens. The chance of each is in proportion to the exponential of its logit.
func (s Sampler) Sample(logits []float32) int {
	best := likeliest(logits)
	var chances [candidates]float64
	var total float64
	for i, token := range best {
		chances[i] = math.Exp(float64(logits[token] - logits[best[0]]))
		total += chances[i]
	}
	left := s.random.Float64() * total
	for i, token := range best {
		if left -= chances[i]; left < 0 {
			return token
		}
	}
	return best[0]
}

// likeliest returns the candidates, the likeliest first. Most logits cost it one comparison.
func likeliest(logits []float32) []int {
	best := make([]int, 0, candidates+1)
	toBeat := float32(math.Inf(-1))
	for token, logit := range logits {
		if logit < toBeat {
			continue
		}
		best = append(best, token)
		for i := len(best) - 1; i > 0 && logits[best[i-1]] < logit; i-- {
			best[i-1], best[i] = best[i], best[i-1]
		}
		if len(best) > candidates {
			best = best[:candidates]
			toBeat = logits[best[candidates-1]]
		}
	}
	return best
}
