package workloads

import (
	"errors"
	"fmt"
	"math"
	"runtime"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/bench/harness"
)

// An elementwise program fills some arrays, has a kernel make others of them, and sums those.
type elementwise struct {
	*formula
	in, out []array[float32]
	total   float64
}

// A formula says what an elementwise program computes.
type formula struct {
	kernel          string
	inputs, outputs int
	n               int
	// fill writes the inputs' elements of a span.
	fill func(in []array[float32], s harness.Span, input int)
	// want returns an output's element.
	want      func(output, i, input int) float32
	tolerance float64 // 0: the outputs are whole numbers, and so their sum is exact too
}

func (f *formula) newProgram(s *allocator) program {
	p := &elementwise{formula: f}
	for range f.inputs {
		p.in = append(p.in, newArray[float32](s, f.n))
	}
	for range f.outputs {
		p.out = append(p.out, newArray[float32](s, f.n))
	}
	return p
}

var vectorAdd = workload{
	name: "vector-add", summary: "the host fills two slices and sums what a kernel makes of them",
	kernels: []string{"vector_add"}, slices: 3, transferBound: true,
	prepare: func(t *harness.Trial) (func(*allocator) program, error) {
		return addition(t.SliceBytes / harness.FloatBytes).newProgram, nil
	},
}

func addition(n int) *formula {
	return &formula{
		kernel: "vector_add", inputs: 2, outputs: 1, n: n,
		fill: func(in []array[float32], s harness.Span, input int) {
			harness.Fill(in[0].host[s.Lo:s.Hi], s.Lo, harness.Pattern(1+input))
			harness.Fill(in[1].host[s.Lo:s.Hi], s.Lo, harness.Pattern(3+input))
		},
		want: func(_, i, input int) float32 { return harness.Pattern(1+input).At(i) + harness.Pattern(3+input).At(i) },
	}
}

func (p *elementwise) upload(b backend, s harness.Span) {
	for _, a := range p.in {
		b.upload(a.part(s).bytes())
	}
}

func (p *elementwise) launch(b backend, s harness.Span) {
	var args []operand
	for _, a := range p.out {
		args = append(args, a.part(s).out())
	}
	for _, a := range p.in {
		args = append(args, a.part(s))
	}
	b.launch(p.kernel, unimem.Over(s.Hi-s.Lo), append(args, scalar(s.Hi-s.Lo))...)
}

func (p *elementwise) download(b backend, s harness.Span) {
	for _, a := range p.out {
		b.download(a.part(s).bytes())
	}
}

func (p *elementwise) sum(s harness.Span) (total float64) {
	for _, a := range p.out {
		total += harness.Sum(a.host[s.Lo:s.Hi])
	}
	return total
}

func (p *elementwise) sumShares(bs backends, sumShare func(b backend, s harness.Span) float64) (err error) {
	p.total, err = harness.SumInParallel(p.n, len(bs), func(g int, s harness.Span) (float64, error) { return sumShare(bs[g], s), nil })
	return err
}

func (p *elementwise) plain(bs backends, input int) error {
	all := harness.Span{Lo: 0, Hi: p.n}
	err := bs.each(p.n, func(_ backend, s harness.Span) { p.fill(p.in, s, input) })
	p.upload(bs[0], all)
	p.launch(bs[0], all)
	p.download(bs[0], all)
	bs[0].wait()
	return errors.Join(err, p.sumShares(bs, func(_ backend, s harness.Span) float64 { return p.sum(s) }))
}

func (p *elementwise) pipelines() []pipeline {
	return []pipeline{
		{"a launch for each 8 MiB", func(bs backends, input int) error { return p.streamed(bs, input, harness.LargePiece) }},
		{"a launch for each 2 MiB", func(bs backends, input int) error { return p.streamed(bs, input, harness.SmallPiece) }},
		{"one launch, copies in pieces", p.phased},
	}
}

// streamed sums one piece while the next is on the link, which is then busy in both directions.
func (p *elementwise) streamed(bs backends, input, size int) error {
	return p.sumShares(bs, func(b backend, s harness.Span) (total float64) {
		var last harness.Span
		arrived := func() {}
		for _, piece := range s.Pieces(size) {
			p.fill(p.in, piece, input)
			p.upload(b, piece)
			p.launch(b, piece)
			p.download(b, piece)
			next := b.mark()
			arrived()
			total += p.sum(last)
			last, arrived = piece, next
		}
		arrived()
		return total + p.sum(last)
	})
}

// phased uploads each piece as soon as it is filled, and downloads each shortly before it is summed.
func (p *elementwise) phased(bs backends, input int) error {
	err := bs.each(p.n, func(b backend, s harness.Span) {
		for _, piece := range s.Pieces(harness.LargePiece) {
			p.fill(p.in, piece, input)
			p.upload(b, piece)
		}
	})
	bs.wait()
	p.launch(bs[0], harness.Span{Lo: 0, Hi: p.n})
	bs[0].wait()
	return errors.Join(err, p.sumShares(bs, func(b backend, s harness.Span) (total float64) {
		inOrder(b, s.Pieces(harness.SmallPiece), func(piece harness.Span) { p.download(b, piece) }, func(piece harness.Span) { total += p.sum(piece) })
		return total
	}))
}

// check also compares the total, which shows whether the timed reads saw what the arrays hold now.
func (p *elementwise) check(_ backend, input int) error {
	total, err := harness.SumInParallel(p.n, runtime.NumCPU(), func(_ int, s harness.Span) (float64, error) {
		for o, a := range p.out {
			for i := s.Lo; i < s.Hi; i++ {
				if got, want := a.host[i], p.want(o, i, input); !(math.Abs(float64(got-want)) <= p.tolerance) {
					return 0, fmt.Errorf("wrong result: element %d of output %d is %v, not %v", i, o, got, want)
				}
			}
		}
		return p.sum(s), nil
	})
	var rounding float64
	if p.tolerance > 0 {
		rounding = 1e-10 * total
	}
	if err == nil && !(math.Abs(total-p.total) <= rounding) {
		err = fmt.Errorf("wrong result: the outputs sum to %v, not %v", p.total, total)
	}
	return err
}

// OpenVectorAdd prepares the vector-add workload on unimem, with slices of so many bytes. It returns a function
// that times one run.
func OpenVectorAdd(t *harness.Trial, bytes int) (func() (float64, error), error) {
	rt, bs, err := openUnimemBackends(t, vectorAdd.kernels, false)
	if err != nil {
		return nil, err
	}
	r, err := newRunner(addition(bytes/harness.FloatBytes).newProgram, unimemAllocator(rt), bs, rt)
	return func() (float64, error) {
		m, err := r.once(r.plain)
		return m.seconds, err
	}, err
}
