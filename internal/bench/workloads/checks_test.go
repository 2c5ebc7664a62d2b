package workloads

import (
	"slices"
	"strings"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/examples/decode/model"
	"github.com/unimem/unimem/internal/bench/benchtest"
	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/testkit/must"
)

func wantWrongResult(t *testing.T, v harness.Variant[measurement]) {
	t.Helper()
	if _, err := v.Run(); err == nil || !strings.Contains(err.Error(), "wrong result") {
		t.Errorf("with %s, got %v", v.Name, err)
	}
}

func TestDecodeCatchesAStalePosition(t *testing.T) {
	trial := benchtest.Trial(t, "cpu")
	rt, err := unimem.Open(unimem.Options{Devices: []string{trial.Device}})
	must.Succeed(t, err)
	trial.AtEnd(rt.Close)
	config := model.Tiny
	config.Context = promptTokens + 1
	m, err := model.New(rt, config, 1)
	must.Succeed(t, err)
	w := newDecoding(trial, m).newWriter(rt)
	stuckAt := func(name string, last int) harness.Variant[measurement] {
		return w.variant(name, func(token, position int) ([]float32, error) {
			return m.Logits, m.Forward(rt, token, min(position, last))
		})
	}
	_, err = stuckAt("right", config.Context).Run()
	must.Succeed(t, err)
	wantWrongResult(t, stuckAt("a position that sticks in the prompt", 1))
	wantWrongResult(t, stuckAt("a position that sticks after the prompt", promptTokens-1))
}

func TestServiceCatchesAnEarlierAnswer(t *testing.T) {
	d := newDemand(3)
	var answers []float64
	adds := func(size int, p harness.Pattern) (sum float64, _ error) {
		for i := range smallestFloats << size {
			sum += float64(p.At(i) + tablePattern.At(i))
		}
		answers = append(answers, sum)
		return sum, nil
	}
	_, err := d.variant("right", nil, []client{adds}).Run()
	must.Succeed(t, err)
	repeats := func(int, harness.Pattern) (float64, error) {
		defer func() { answers = slices.Delete(answers, 0, 1) }()
		return answers[0], nil
	}
	wantWrongResult(t, d.variant("the last run's answers", nil, []client{repeats}))
}
