package workloads

import (
	"slices"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/bench/harness"
)

const (
	clusters   = 32
	dimensions = 8
	// The points repeat, so that the host can check quickly. Their number is prime, so that no two blocks are alike.
	distinctPoints = 8191
	// A thread takes enough points that its block's totals cost little to add up.
	pointsOfThread = 32
)

type clustering struct {
	distinct []float32
	want     []uint64 // the totals of each pass. The centres are rounded, and would hide a few wrong points
}

type kMeansProgram struct {
	inputs          *[inputCount]clustering
	passes          int
	points, centres array[float32]
	totals          array[uint64] // for each cluster, its points' coordinates and their number
	history         []uint64
	pass            recording
}

var kMeans = workload{
	name: "k-means", summary: "the host moves the centres after each pass",
	kernels: []string{"assign_points"}, slices: 0.25,
	prepare: func(t *harness.Trial) (func(*allocator) program, error) {
		n, inputs := t.SliceBytes/4/harness.FloatBytes/dimensions, new([inputCount]clustering)
		for i := range inputs {
			inputs[i] = clusterInGo(n, t.Iterations, i)
		}
		return func(s *allocator) program {
			return &kMeansProgram{
				inputs: inputs, passes: t.Iterations, points: newArray[float32](s, n*dimensions),
				centres: newArray[float32](s, clusters*dimensions), totals: newArray[uint64](s, clusters*(dimensions+1)),
			}
		}, nil
	},
}

func clusterInGo(n, passes, seed int) clustering {
	c := clustering{distinct: make([]float32, distinctPoints*dimensions)}
	for i := range c.distinct {
		c.distinct[i] = float32(mix(uint64(seed+1)<<32+uint64(i)) % 256)
	}
	centres := slices.Clone(c.distinct[:clusters*dimensions])
	for range passes {
		totals := make([]uint64, clusters*(dimensions+1))
		for i := range distinctPoints {
			point, times := c.distinct[i*dimensions:][:dimensions], uint64((n-i+distinctPoints-1)/distinctPoints)
			ours := totals[nearest(point, centres)*(dimensions+1):]
			for d, x := range point {
				ours[d] += times * uint64(x)
			}
			ours[dimensions] += times
		}
		moveCentres(centres, totals)
		c.want = append(c.want, totals...)
	}
	return c
}

func nearest(point, centres []float32) (best int) {
	least := float32(1e30)
	for c := range clusters {
		var distance float32
		for d, x := range point {
			distance += (x - centres[c*dimensions+d]) * (x - centres[c*dimensions+d])
		}
		if distance < least {
			least, best = distance, c
		}
	}
	return best
}

func moveCentres(centres []float32, totals []uint64) {
	for c := range clusters {
		ours := totals[c*(dimensions+1):]
		for d := 0; d < dimensions && ours[dimensions] > 0; d++ {
			centres[c*dimensions+d] = float32(ours[d] / ours[dimensions])
		}
	}
}

func (c *clustering) fill(part []float32, first int) {
	for at := first % len(c.distinct); len(part) > 0; at = 0 {
		part = part[copy(part, c.distinct[at:]):]
	}
}

// iterate has nothing to overlap, since each side needs all of the other's result.
func (p *kMeansProgram) iterate(b backend, input int, inGraph bool) {
	n := len(p.points.host) / dimensions
	copy(p.centres.host, p.inputs[input].distinct)
	p.history = p.history[:0]
	for range p.passes {
		maybeReplay(b, inGraph, &p.pass, func() {
			b.upload(p.centres.bytes())
			b.zero(p.totals.bytes())
			b.launch("assign_points", unimem.Over((n+pointsOfThread-1)/pointsOfThread), p.totals, p.points, p.centres, scalar(n))
			b.download(p.totals.bytes())
		})
		b.wait()
		moveCentres(p.centres.host, p.totals.host)
		p.history = append(p.history, p.totals.host...)
	}
}

func (p *kMeansProgram) plain(bs backends, input int) error {
	err := load(bs, p.points, p.inputs[input].fill)
	p.iterate(bs[0], input, false)
	return err
}

func (p *kMeansProgram) pipelines() []pipeline {
	return []pipeline{{"points in pieces", p.inPieces(false)}, {"a graph for a pass", p.inPieces(true)}}
}

func (p *kMeansProgram) inPieces(inGraph bool) func(backends, int) error {
	return func(bs backends, input int) error {
		err := loadInPieces(bs, p.points, p.inputs[input].fill)
		bs.wait()
		p.iterate(bs[0], input, inGraph)
		return err
	}
}

func (p *kMeansProgram) check(_ backend, input int) error {
	return compareResults("total", p.history, p.inputs[input].want)
}
