package workloads

import (
	"math/bits"
	"slices"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/bench/harness"
)

const (
	stepsBetweenSamples = 10 // even, so that each sample is of the first grid
	sampleCells         = 128
)

// A plate is a square grid, of which the host reads a few cells in the middle now and then.
type plate struct {
	shift, samples int
	want           [inputCount][]float32
	digests        map[int]uint64 // by input: of the whole grid, after the first run of any version
}

type jacobiProgram struct {
	*plate
	grids  [2]array[float32]
	kept   array[float32] // where the pipeline leaves the samples
	digest array[uint64]
	seen   []float32

	tenSteps, allSteps recording
}

var jacobi = workload{
	name: "jacobi", summary: "a stencil that the host samples every ten steps",
	kernels: []string{"relax", "scan_table"}, slices: 0.5,
	prepare: func(t *harness.Trial) (func(*allocator) program, error) {
		p := &plate{shift: (bits.Len(uint(t.SliceBytes/4/harness.FloatBytes)) - 1) / 2, samples: t.Iterations, digests: map[int]uint64{}}
		everyCore(t, inputCount, func(s harness.Span) {
			for input := s.Lo; input < s.Hi; input++ {
				p.want[input] = p.relaxInGo(input)
			}
		})
		return func(s *allocator) program {
			cells := 1 << (2 * p.shift)
			grids := [2]array[float32]{newArray[float32](s, cells), newArray[float32](s, cells)}
			return &jacobiProgram{plate: p, grids: grids, kept: newArray[float32](s, p.samples*sampleCells), digest: newArray[uint64](s, 1)}
		}, nil
	},
}

func (p *plate) probe() harness.Span {
	side := 1 << p.shift
	lo := side/2*side + side/2 - sampleCells/2
	return harness.Span{Lo: lo, Hi: lo + sampleCells}
}

// relaxInGo needs only the cells that can reach the probe in time.
func (p *plate) relaxInGo(input int) (samples []float32) {
	side := 1 << p.shift
	width := min(side, 2*p.samples*stepsBetweenSamples+sampleCells+2)
	corner := (side - width) / 2
	now := make([]float32, width*width)
	for y := range width {
		harness.Fill(now[y*width:][:width], (corner+y)*side+corner, harness.Pattern(input))
	}
	next := slices.Clone(now)
	for step := 1; step <= p.samples*stepsBetweenSamples; step++ {
		for y := 1; y < width-1; y++ {
			for i := y*width + 1; i < (y+1)*width-1; i++ {
				next[i] = 0.25 * ((now[i-1] + now[i+1]) + (now[i-width] + now[i+width]))
			}
		}
		now, next = next, now
		if step%stepsBetweenSamples == 0 {
			samples = append(samples, now[width/2*width+width/2-sampleCells/2:][:sampleCells]...)
		}
	}
	return samples
}

func (p *jacobiProgram) advance(b backend) {
	for step := range stepsBetweenSamples {
		now, next := p.grids[step%2], p.grids[1-step%2]
		b.launch("relax", unimem.Over(len(now.host)), next.out(), now, scalar(p.shift))
	}
}

func heat(input int) func([]float32, int) {
	return func(part []float32, first int) { harness.Fill(part, first, harness.Pattern(input)) }
}

func (p *jacobiProgram) plain(bs backends, input int) error {
	err := load(bs, p.grids[0], heat(input))
	probe := p.grids[0].part(p.probe())
	p.seen = p.seen[:0]
	for range p.samples {
		p.advance(bs[0])
		fetch(bs[0], probe.bytes())
		p.seen = append(p.seen, probe.host...)
	}
	return err
}

func (p *jacobiProgram) pipelines() []pipeline {
	return []pipeline{
		{"samples queued, and read at the end", p.queued(func(b backend) { p.sampleAll(b, false) })},
		{"a graph for ten steps", p.queued(func(b backend) { p.sampleAll(b, true) })},
		{"one graph for all steps", p.queued(func(b backend) { b.replay(&p.allSteps, func() { p.sampleAll(b, false) }) })},
	}
}

// queued never leaves the GPU waiting for the host.
func (p *jacobiProgram) queued(queue func(backend)) func(backends, int) error {
	return func(bs backends, input int) error {
		err := loadInPieces(bs, p.grids[0], heat(input))
		bs.wait()
		queue(bs[0])
		bs[0].wait()
		p.seen = append(p.seen[:0], p.kept.host...)
		return err
	}
}

func (p *jacobiProgram) sampleAll(b backend, inGraphs bool) {
	for i := range p.samples {
		maybeReplay(b, inGraphs, &p.tenSteps, func() { p.advance(b) })
		b.keep(p.kept.part(harness.Span{Lo: i * sampleCells, Hi: (i + 1) * sampleCells}).bytes(), p.grids[0].part(p.probe()).bytes())
	}
}

// Few cells reach the samples, so check also has all runs of all versions agree on the whole grid.
// A kernel reads it, since a grid that had come to the host would spare unimem's next run its fetches.
func (p *jacobiProgram) check(b backend, input int) error {
	if err := compareResults("sampled cell", p.seen, p.want[input]); err != nil {
		return err
	}
	words := array[uint32]{harness.Cast[uint32](p.grids[0].host), p.grids[0].device}
	b.zero(p.digest.bytes())
	scanTable(b, p.digest, words)
	fetch(b, p.digest.bytes())
	if _, ok := p.digests[input]; !ok {
		p.digests[input] = p.digest.host[0]
	}
	return compareResults("digest", p.digest.host, []uint64{p.digests[input]})
}
