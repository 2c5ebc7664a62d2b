package workloads

import (
	"context"
	"errors"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/bench/harness"
)

const (
	serviceClients = 16
	// A request has one of these many sizes, which are the powers of two from 4 KiB to 1 MiB.
	requestSizes   = 9
	smallestFloats = 4 << 10 / harness.FloatBytes
	largestFloats  = smallestFloats << (requestSizes - 1)
	largestBytes   = largestFloats * harness.FloatBytes
	// A request's answer is its input plus a resident table, which holds this pattern.
	tablePattern = harness.Pattern(0)
)

// A client sends one request at a time. It fills an input of a size with the pattern, and returns the answer's sum.
type client func(size int, p harness.Pattern) (float64, error)

// A demand is the requests that a service's clients send.
type demand struct {
	requests int // of each client in a run
	totals   [requestSizes]harness.Totals
	runs     int // of all versions
}

func newDemand(requests int) *demand {
	d := &demand{requests: requests}
	for size := range d.totals {
		d.totals[size] = harness.NewTotals(smallestFloats << size)
	}
	return d
}

func service(t *harness.Trial) error {
	const bytes = 16 * serviceClients * largestBytes
	if err := t.NeedRoom(bytes, bytes); err != nil {
		return err
	}
	d := newDemand(2 * t.Iterations)
	shared, err := openUnimemService(t, d)
	if err != nil {
		return err
	}
	versions := []version{shared}
	if t.HasGPU() {
		baselines, err := openDriverServices(t, d)
		if err != nil {
			return err
		}
		versions = append(versions, baselines...)
	}
	return compare(t, versions, ratio{plainFigure, bestFigure, usualTarget}, ratio{pageableFigure, plainFigure, nil})
}

// variant times the clients until each has had its last answer. rt is nil for a baseline.
func (d *demand) variant(name string, rt *unimem.Runtime, clients []client) harness.Variant[measurement] {
	return harness.Variant[measurement]{Name: name, Run: func() (measurement, error) {
		d.runs++
		return measure(rt, func() error {
			return harness.InParallel(0, len(clients), func(i int, _ harness.Span) error { return d.send(clients[i], i) })
		})
	}}
}

// send has the same sizes in every run. No two recent requests have the same pattern, so another's answer cannot pass.
func (d *demand) send(c client, index int) error {
	for i := range d.requests {
		number := index*d.requests + i
		size := int(mix(uint64(1+number)) % requestSizes)
		p := harness.Pattern((d.runs*serviceClients*d.requests + number) % (1 << 23)) // low enough for exact sums
		sum, err := c(size, p)
		if err != nil {
			return err
		}
		if err := d.totals[size].Check(sum, harness.Inputs{A: p, B: tablePattern}); err != nil {
			return err
		}
	}
	return nil
}

// A unimemService makes and frees a request's slices within that request.
type unimemService struct {
	rt    *unimem.Runtime
	add   *unimem.Kernel
	table []float32
}

func openUnimemService(t *harness.Trial, d *demand) (version, error) {
	rt, kernels, err := openUnimem(t, vectorAdd.kernels)
	if err != nil {
		return version{}, err
	}
	// A server's context can end, and waiting with such a one may cost more.
	ctx, cancel := context.WithCancel(context.Background())
	t.AtEnd(func() error {
		cancel()
		return nil
	})
	start := time.Now()
	s := unimemService{rt: rt, add: kernels["vector_add"]}
	if s.table, err = unimem.Make[float32](rt, largestFloats); err != nil {
		return version{}, err
	}
	harness.Fill(s.table, 0, tablePattern)
	var clients []client
	for range serviceClients {
		stream, err := rt.Devices()[0].NewStream()
		if err != nil {
			return version{}, err
		}
		clients = append(clients, func(size int, p harness.Pattern) (float64, error) {
			return s.request(ctx, stream, smallestFloats<<size, p)
		})
	}
	return version{Variant: d.variant(plainFigure, rt, clients), figure: plainFigure, fresh: true, preparing: time.Since(start).Seconds()}, nil
}

func (s unimemService) request(ctx context.Context, stream *unimem.Stream, n int, p harness.Pattern) (sum float64, err error) {
	var in, out []float32
	defer func() { err = errors.Join(err, unimem.Free(in), unimem.Free(out)) }()
	if in, err = unimem.Make[float32](s.rt, n); err != nil {
		return 0, err
	}
	if out, err = unimem.Make[float32](s.rt, n); err != nil {
		return 0, err
	}
	harness.Fill(in, 0, p)
	if err := stream.Launch(s.add, unimem.Over(n), out, in, s.table, n); err != nil {
		return 0, err
	}
	if err := stream.Wait(ctx); err != nil {
		return 0, err
	}
	return harness.Sum(out), nil
}
