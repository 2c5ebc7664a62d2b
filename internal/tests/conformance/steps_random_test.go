package conformance

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/unimem/unimem/internal/testkit/testmode"
)

// A modelWarp runs each statement for all of its active lanes at once, and joins them after each branch and loop.
type modelWarp struct {
	s, v          [32]uint32
	counters      [3]uint32 // of the loops, by depth
	broke, jumped uint32    // the lanes that have left the innermost loop, and those that have left its body
}

// A statement is C++, and what it does to a modelWarp.
type statement struct {
	text string
	run  func(w *modelWarp, active uint32)
}

func (w *modelWarp) each(active uint32, f func(t uint32)) {
	for t := range uint32(32) {
		if (active&^w.jumped)>>t&1 == 1 {
			f(t)
		}
	}
}

// randomTest returns a condition, and the function that gives the lanes for which it holds.
func randomTest(r *rand.Rand, loops int) (string, func(w *modelWarp, active uint32) uint32) {
	n, depth := 1+r.Uint32N(31), r.IntN(max(loops, 1))
	tests := []struct {
		text  string
		holds func(w *modelWarp, t uint32) bool
	}{
		{fmt.Sprint("t < ", n), func(_ *modelWarp, t uint32) bool { return t < n }},
		{fmt.Sprint("t >= ", n), func(_ *modelWarp, t uint32) bool { return t >= n }},
		{"v & 4", func(w *modelWarp, t uint32) bool { return w.v[t]&4 != 0 }},
		{fmt.Sprintf("(t + i%d) %% 3 == 0", depth), func(w *modelWarp, t uint32) bool { return (t+w.counters[depth])%3 == 0 }},
	}
	test := tests[r.IntN(3+min(loops, 1))]
	return test.text, func(w *modelWarp, active uint32) (lanes uint32) {
		w.each(active, func(t uint32) { lanes |= bit[uint32](test.holds(w, t)) << t })
		return lanes
	}
}

func randomStatements(r *rand.Rand, depth, loops int) statement {
	parts := tabulate(1+r.IntN(3), func(int) statement { return randomStatement(r, depth, loops) })
	text := strings.Join(tabulate(len(parts), func(i int) string { return parts[i].text }), "\n")
	return statement{"{\n" + text + "\n}", func(w *modelWarp, active uint32) {
		for _, part := range parts {
			part.run(w, active)
		}
	}}
}

func randomStatement(r *rand.Rand, depth, loops int) statement {
	n := 1 + r.Uint32N(31)
	switch kind := r.IntN(8); {
	case kind < 2 && depth < 3:
		test, lanes := randomTest(r, loops)
		body := randomStatements(r, depth+1, loops)
		return statement{"if (" + test + ") " + body.text, func(w *modelWarp, active uint32) { body.run(w, lanes(w, active)) }}
	case kind < 4 && depth < 3:
		return randomLoop(r, depth, loops)
	case kind == 4 && loops > 0:
		test, lanes := randomTest(r, loops)
		// If the compiler could prove the test, the statements before it would become a branch's other side, or lie
		// behind the loop. Those have no order, on a GPU either. So the test is compared with an argument that is 1.
		return statement{"if (!!(" + test + ") == one) " + [2]string{"continue;", "break;"}[n%2], func(w *modelWarp, active uint32) {
			leaving := lanes(w, active)
			w.jumped |= leaving
			w.broke |= leaving * (n % 2)
		}}
	case kind == 5:
		return statement{fmt.Sprintf("v += s[t ^ %d];", n), func(w *modelWarp, active uint32) {
			w.each(active, func(t uint32) { w.v[t] += w.s[t^n] })
		}}
	}
	return statement{fmt.Sprintf("s[t] = 3 * s[(t + %d) %% 32] + v;", n), func(w *modelWarp, active uint32) {
		before := w.s
		w.each(active, func(t uint32) { w.s[t] = 3*before[(t+n)%32] + w.v[t] })
	}}
}

func randomLoop(r *rand.Rand, depth, loops int) statement {
	spread, body := 1+r.Uint32N(3), randomStatements(r, depth+1, loops+1)
	text := fmt.Sprintf("for (unsigned i%d = 0; i%[1]d < 2 + t %% %d; i%[1]d++) %[3]s", loops, spread, body.text)
	return statement{text, func(w *modelWarp, active uint32) {
		broke, jumped := w.broke, w.jumped
		w.broke = 0
		for i := range 2 + spread {
			var lanes uint32
			w.counters[loops], w.jumped = i, jumped|w.broke
			w.each(active, func(t uint32) { lanes |= bit[uint32](i < 2+t%spread) << t })
			body.run(w, lanes)
		}
		w.broke, w.jumped = broke, jumped
	}}
}

// CUDA does not promise these results, so no GPU is asked. They are those of a warp that never stays apart needlessly.
func TestRandomKernelsRunInStep(t *testing.T) {
	r := rand.New(rand.NewPCG(testmode.Seed(t), 0))
	bodies := tabulate(16, func(int) statement { return randomStatements(r, 0, 0) })
	var text strings.Builder
	for i, body := range bodies {
		fmt.Fprintf(&text, "__global__ void k%d(unsigned *out, unsigned one) {\n__shared__ volatile unsigned s[32];\n"+
			"unsigned t = threadIdx.x, v = 5 * t;\ns[t] = t;\n%s\nout[t] = s[31 - t] + v;\n}\n", i, body.text)
	}
	f := newFixture(t, "cpu", text.String())
	for i, body := range bodies {
		var w modelWarp
		w.each(^uint32(0), func(t uint32) { w.s[t], w.v[t] = t, 5*t })
		body.run(&w, ^uint32(0))
		out := zeros[uint32](f, 32)
		f.run(fmt.Sprint("k", i), grid(1, 32), out, 1)
		for lane, got := range out {
			if want := w.s[31-lane] + w.v[lane]; got != want {
				t.Errorf("lane %d gives %d, want %d, for\n%s", lane, got, want, body.text)
				break
			}
		}
	}
}
