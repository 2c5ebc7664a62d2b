package main

import (
	"io"
	"strings"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/examples/decode/model"
	"github.com/unimem/unimem/examples/internal/exampletest"
	"github.com/unimem/unimem/internal/testkit/must"
)

func TestLogitsAreThoseOfPlainGo(t *testing.T) {
	exampletest.On(t, exampletest.Single, func(t *testing.T, rt *unimem.Runtime) {
		m, err := model.New(rt, model.Tiny, seed)
		must.Succeed(t, err)
		// The first text has more positions than attention has warps. The second finds the first in the cache.
		for _, c := range []struct {
			text    []int
			forward func(token, position int) error
		}{
			{[]int{0, 100, 7, 7, 42, 3, 99, 15, 64, 1}, inBatch(m, rt.Devices()[0].Stream().NewBatch())},
			{[]int{5, 6}, func(token, position int) error { return m.Forward(rt, token, position) }},
		} {
			for position, want := range m.LogitsInGo(c.text) {
				must.Succeed(t, c.forward(c.text[position], position))
				if err := model.CompareLogits(m.Logits, want); err != nil {
					t.Fatalf("at position %d of %v: %v", position, c.text, err)
				}
			}
		}
		exampletest.WantError(t, m.Forward(rt, m.Vocabulary, 0), "the model has 101 tokens")
		exampletest.WantError(t, m.Forward(rt, 0, m.Context), "and 16 positions")
	})
}

func TestABatchChangesNoToken(t *testing.T) {
	exampletest.On(t, exampletest.Discrete, func(t *testing.T, _ *unimem.Runtime) {
		c := model.Tiny
		c.Context = 4
		var plain, batched strings.Builder
		must.Succeed(t, run(c, false, &plain))
		must.Succeed(t, run(c, true, &batched))
		exampletest.WantLines(t, plain.String(), `^(\d+ ){4}$`, "^4 tokens, .* each$")
		exampletest.WantLines(t, batched.String(), "^"+strings.Split(plain.String(), "\n")[1]+"$")
	})
}

func TestBadFlags(t *testing.T) {
	exampletest.Open(t, "cpu")
	for message, change := range map[string]func(*model.Config){
		"multiple of 64": func(c *model.Config) { c.Dim = 100 },
		"multiple of 4":  func(c *model.Config) { c.Hidden = 6 },
		"must be from 1": func(c *model.Config) { c.Context = 0 },
	} {
		c := model.Tiny
		change(&c)
		exampletest.WantError(t, run(c, true, io.Discard), message)
	}
}

func TestSamplerPicksAmongTheLikeliest(t *testing.T) {
	logits := make([]float32, 100)
	for token := 5; token < 85; token += 10 {
		logits[token] = 0.1
	}
	logits[45] = 2
	sampler, picks := model.NewSampler(seed), map[int]int{}
	for range 1000 {
		picks[sampler.Sample(logits)]++
	}
	// Token 45 has a chance of e² ÷ (e² + 7 × 1.105), which is 0.49.
	if len(picks) != 8 || picks[5] == 0 || picks[75] == 0 || picks[45] < 430 || picks[45] > 550 {
		t.Errorf("the tokens were picked this often: %v", picks)
	}
	if got := sampler.Sample([]float32{-3}); got != 0 {
		t.Errorf("of one token, got %d", got)
	}
}
