package workloads

import (
	"errors"
	"math"
	"slices"
	"sync/atomic"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/bench/harness"
)

const (
	residualScale = 1 << 20
	// settledResidual is the mean change of a rank, times residualScale, at which the passes stop.
	settledResidual = 10
)

// A ranking is a graph, whose edges are those into a node, and what PageRank makes of it.
type ranking struct {
	graph
	fanouts, start, final []float32 // a node's share is its rank over its fanout
	residuals             []uint64
}

type pageRankProgram struct {
	inputs           *[inputCount]ranking
	mostPasses       int
	offsets, sources array[uint32]
	fanouts          array[float32]
	shares           [2]array[float32]
	residual         array[uint64] // one for each pass, of which the plain version uses the first
	passes           []recording   // as many

	residuals []uint64
	total     float64
}

var pageRank = workload{
	name: "pagerank", summary: "the host loads a graph, and reads a residual after each pass",
	kernels: []string{"rank_nodes"}, slices: 0.35,
	prepare: func(t *harness.Trial) (func(*allocator) program, error) {
		inputs := new([inputCount]ranking)
		for i := range inputs {
			inputs[i] = rankInGo(t, newGraph(t, i))
		}
		return func(s *allocator) program {
			nodes := inputs[0].nodes()
			return &pageRankProgram{
				inputs: inputs, mostPasses: t.Iterations,
				offsets: newArray[uint32](s, nodes+1), sources: newArray[uint32](s, len(inputs[0].edges)),
				fanouts: newArray[float32](s, nodes), shares: [2]array[float32]{newArray[float32](s, nodes), newArray[float32](s, nodes)},
				residual: newArray[uint64](s, t.Iterations+1), passes: make([]recording, t.Iterations+1),
			}
		}, nil
	},
}

func settled(residuals []uint64, nodes, mostPasses int) bool {
	n := len(residuals)
	return n == mostPasses || (n > 0 && residuals[n-1] < settledResidual*uint64(nodes))
}

func rankInGo(t *harness.Trial, g graph) ranking {
	r := ranking{graph: g, fanouts: make([]float32, g.nodes()), start: make([]float32, g.nodes())}
	for _, source := range g.edges {
		r.fanouts[source]++
	}
	for v := range r.start {
		r.fanouts[v] = max(r.fanouts[v], 1)
		r.start[v] = 1 / r.fanouts[v]
	}
	r.final = slices.Clone(r.start)
	for next := make([]float32, g.nodes()); !settled(r.residuals, g.nodes(), t.Iterations); r.final, next = next, r.final {
		var residual atomic.Uint64
		everyCore(t, g.nodes(), func(s harness.Span) { residual.Add(r.rankStep(next, s)) })
		r.residuals = append(r.residuals, residual.Load())
	}
	return r
}

// The conversions keep Go from fusing the operations.
func (r *ranking) rankStep(next []float32, s harness.Span) (residual uint64) {
	for v := s.Lo; v < s.Hi; v++ {
		var received float32
		for _, source := range r.neighbours(v) {
			received += r.final[source]
		}
		rank := 0.15 + float32(0.85*received)
		next[v] = rank / r.fanouts[v]
		residual += uint64(math.Abs(float64(rank-float32(r.final[v]*r.fanouts[v]))) * residualScale)
	}
	return residual
}

func (p *pageRankProgram) nodes() int    { return len(p.fanouts.host) }
func (p *pageRankProgram) settled() bool { return settled(p.residuals, p.nodes(), p.mostPasses) }

func (p *pageRankProgram) result() array[float32] { return p.shares[len(p.residuals)%2] }

func (p *pageRankProgram) pass(b backend, i int, residual array[uint64]) {
	b.launch("rank_nodes", unimem.Over(p.nodes()), p.shares[1-i%2].out(), residual, p.shares[i%2], p.fanouts, p.offsets, p.sources)
}

func (p *pageRankProgram) plain(bs backends, input int) (err error) {
	in, b, residual := &p.inputs[input], bs[0], p.residual.first(1)
	loaded := errors.Join(load(bs, p.sources, copyOf(in.edges)), load(bs, p.offsets, copyOf(in.offsets)),
		load(bs, p.fanouts, copyOf(in.fanouts)), load(bs, p.shares[0], copyOf(in.start)))
	for p.residuals = p.residuals[:0]; !p.settled(); {
		b.zero(residual.bytes())
		p.pass(b, len(p.residuals), residual)
		fetch(b, residual.bytes())
		p.residuals = append(p.residuals, residual.host[0])
	}
	fetch(b, p.result().bytes())
	p.total, err = harness.SumInParallel(p.nodes(), len(bs), func(_ int, s harness.Span) (float64, error) {
		return harness.Sum(p.result().host[s.Lo:s.Hi]), nil
	})
	return errors.Join(loaded, err)
}

func (p *pageRankProgram) pipelines() []pipeline {
	return []pipeline{
		{"a pass ahead of the check", func(bs backends, input int) error { return p.ahead(bs, input, false) }},
		{"a graph for each pass", func(bs backends, input int) error { return p.ahead(bs, input, true) }},
	}
}

// ahead starts each pass before it has seen whether the last one was enough. One too many only reads the result.
func (p *pageRankProgram) ahead(bs backends, input int, inGraphs bool) (err error) {
	in, b := &p.inputs[input], bs[0]
	loaded := errors.Join(loadInPieces(bs, p.sources, copyOf(in.edges)), loadInPieces(bs, p.offsets, copyOf(in.offsets)),
		loadInPieces(bs, p.fanouts, copyOf(in.fanouts)), loadInPieces(bs, p.shares[0], copyOf(in.start)))
	b.zero(p.residual.bytes())
	bs.wait()
	start := func(i int) (wait func()) {
		residual := p.residual.part(harness.Span{Lo: i, Hi: i + 1})
		maybeReplay(b, inGraphs, &p.passes[i], func() {
			p.pass(b, i, residual)
			b.download(residual.bytes())
		})
		return b.mark()
	}
	p.residuals = p.residuals[:0]
	for i, arrived := 0, start(0); !p.settled(); i++ {
		next := start(i + 1)
		arrived()
		p.residuals = append(p.residuals, p.residual.host[i])
		arrived = next
	}
	others := bs[1:]
	p.total, err = harness.SumInParallel(p.nodes(), len(others), func(g int, s harness.Span) (float64, error) {
		part := p.result().part(s)
		fetch(others[g], part.bytes())
		return harness.Sum(part.host), nil
	})
	return errors.Join(loaded, err)
}

func (p *pageRankProgram) check(_ backend, input int) error {
	in := &p.inputs[input]
	if want := harness.Sum(in.final); !(math.Abs(p.total-want) <= 1e-10*want) {
		return compareResults("total", []float64{p.total}, []float64{want})
	}
	return errors.Join(compareResults("residual", p.residuals, in.residuals), compareResults("share", p.result().host, in.final))
}
