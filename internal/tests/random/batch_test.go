package random

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/unimem/unimem"
	. "github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/must"
)

// TestModelOfBatches is the part of TestModel that matters most where batches are graphs.
func TestModelOfBatches(t *testing.T) {
	check := modelCheck(t, func(m *model) map[string]func(*rapid.T) {
		return map[string]func(*rapid.T){
			"batch": m.batch, "make": m.alloc, "free": m.free, "hold": m.takeHold, "release": m.releaseHold,
			"touch": m.touch, "advise": m.advise, "": m.checkLimit,
		}
	})
	On(t, []string{"cuda", "cuda:0,cuda:0"}, unimem.Options{}, check)
	On(t, []string{"cuda"}, unimem.Options{MemoryLimit: 8 * BlockBytes}, check)
}

// A batchCall draws its arguments anew each time that it is recorded, and returns what it does to the model.
type batchCall func(*rapid.T, *unimem.Batch) (effect func())

// batch records the same kinds of calls several times, and submits each recording several times.
func (m *model) batch(t *rapid.T) {
	if m.HostLimit > 0 && !m.arePeers() {
		t.Skip("the batch could run out of room halfway")
	}
	st := m.anyStream(t)
	kinds := []batchCall{m.recordFill, m.recordScramble, m.recordAdd, m.recordAdd, m.recordFollow, m.recordDo(st)}
	calls := rapid.SliceOfN(rapid.IntRange(0, len(kinds)-1), 3, 7).Draw(t, "calls")
	b := st.NewBatch()
	for range rapid.IntRange(1, 3).Draw(t, "recordings") {
		b.Reset()
		var effects []func()
		for _, kind := range calls {
			effects = append(effects, kinds[kind](t, b))
		}
		for range rapid.IntRange(1, 4).Draw(t, "submissions") {
			must.Succeed(t, b.Submit())
			for _, effect := range effects {
				effect()
			}
			if rapid.Bool().Draw(t, "and touch") {
				m.touch(t)
			}
		}
	}
	must.Succeed(t, b.Close())
}

// short keeps the many launches of a batch quick. Half of the time it is the end of p, which may be a block's.
func (p pair) short(t *rapid.T) pair {
	n := min(len(p.plain), 3000)
	if rapid.Bool().Draw(t, "the end") {
		return p.slice(len(p.plain)-n, len(p.plain))
	}
	return p.slice(0, n)
}

// record has a thread block even for no elements, so that the calls stay the same.
func (m *model) record(t *rapid.T, b *unimem.Batch, kernel string, n int, args ...any) {
	must.Succeed(t, b.Launch(m.Kernels[kernel], unimem.Over(max(n, 1)), args...))
}

func (m *model) recordFill(t *rapid.T, b *unimem.Batch) func() {
	p, seed := m.part(t).short(t), seed(t)
	m.record(t, b, "fill", len(p.plain), maybeOut(t, p.shared), len(p.plain), seed)
	return func() { HostFill(p.plain, seed) }
}

func (m *model) recordScramble(t *rapid.T, b *unimem.Batch) func() {
	p, seed := m.part(t), seed(t)
	n := min(len(p.plain), 3000)
	m.record(t, b, "scramble", n, p.shared, n, seed)
	return func() { p.slice(0, n).scramblePlain(seed) }
}

func (m *model) recordAdd(t *rapid.T, b *unimem.Batch) func() {
	parts := m.addends(t)
	c, x, y := parts[0], parts[1], parts[2]
	c = c.slice(0, min(len(c.plain), 3000))
	m.record(t, b, "add", len(c.plain), maybeOut(t, c.shared), x.shared, unimem.In(y.shared), len(c.plain))
	return func() { c.addPlain(x, y) }
}

func (m *model) recordFollow(t *rapid.T, b *unimem.Batch) func() {
	p, seed := m.part(t).short(t), seed(t)
	var first unimem.Ptr[uint32]
	if len(p.plain) > 0 {
		first = unimem.PtrTo(&p.shared[0])
	}
	args := []any{first, len(p.plain), seed, unimem.Reaches(p.shared)}
	if rapid.Bool().Draw(t, "with no Reaches") {
		args = args[:3]
	}
	m.record(t, b, "scramble", len(p.plain), args...)
	return func() { p.scramblePlain(seed) }
}

func (m *model) recordDo(st *unimem.Stream) batchCall {
	return func(t *rapid.T, b *unimem.Batch) func() {
		p, seed := m.part(t).short(t), seed(t)
		must.Succeed(t, b.Do(m.Scrambler(st, len(p.plain), seed), p.shared))
		return func() { p.scramblePlain(seed) }
	}
}
