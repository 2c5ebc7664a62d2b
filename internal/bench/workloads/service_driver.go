package workloads

import (
	"errors"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/device/cuda"
)

// A driverClient has a stream, and buffers for the largest request, which it reuses.
type driverClient struct {
	stream  cuda.Stream
	add     uintptr
	in, out array[float32]
	table   cuda.Address
	graphs  [requestSizes]cuda.Graph
}

// openDriverServices returns a version on pageable memory, and on each kind of pinned memory one with graphs and one
// without.
func openDriverServices(t *harness.Trial, d *demand) ([]version, error) {
	gpu, functions, err := openDriver(t, vectorAdd.kernels)
	if err != nil {
		return nil, err
	}
	var versions []version
	open := func(name, figure string, s *allocator) ([]*driverClient, error) {
		start := time.Now()
		clients, err := newDriverClients(gpu, functions["vector_add"], s)
		v := d.variant(name, nil, requestsOf(clients, (*driverClient).queue))
		versions = append(versions, version{Variant: v, byHand: true, figure: figure, fresh: true, preparing: time.Since(start).Seconds()})
		return clients, err
	}
	if _, err := open(pageableFigure, pageableFigure, driverAllocator(gpu, t.HugePages)); err != nil {
		return nil, err
	}
	for _, pinning := range harness.Pinnings {
		clients, err := open(pinning.Name(pinnedFigure), pinnedFigure, pinnedAllocator(t, gpu, pinning))
		for _, c := range clients {
			err = errors.Join(err, c.captureGraphs(gpu))
		}
		if err != nil {
			return nil, err
		}
		v := d.variant(pinning.Name("a graph for each size"), nil, requestsOf(clients, (*driverClient).launchGraph))
		versions = append(versions, version{Variant: v, byHand: true})
	}
	return versions, nil
}

// newDriverClients cuts the table and all buffers from one array.
func newDriverClients(gpu *cuda.Direct, add uintptr, s *allocator) (clients []*driverClient, err error) {
	memory := newArray[float32](s, (1+2*serviceClients)*largestFloats)
	if s.err != nil {
		return nil, s.err
	}
	buffer := func(i int) array[float32] {
		return memory.part(harness.Span{Lo: i * largestFloats, Hi: (i + 1) * largestFloats})
	}
	table := buffer(0)
	harness.Fill(table.host, 0, tablePattern)
	for i := range serviceClients {
		c := &driverClient{add: add, in: buffer(1 + 2*i), out: buffer(2 + 2*i), table: table.device}
		if c.stream, err = gpu.NewStream(); err != nil {
			return nil, err
		}
		clients = append(clients, c)
	}
	// Nothing else orders the other streams after the upload.
	stream := clients[0].stream
	return clients, errors.Join(stream.Upload(table.device, table.bytes().host), stream.Sync())
}

// requestsOf returns clients that queue each request's work in the given way.
func requestsOf(all []*driverClient, queue func(c *driverClient, size int) error) (clients []client) {
	for _, c := range all {
		clients = append(clients, func(size int, p harness.Pattern) (float64, error) {
			n := smallestFloats << size
			harness.Fill(c.in.host[:n], 0, p)
			if err := errors.Join(queue(c, size), c.stream.Sync()); err != nil {
				return 0, err
			}
			return harness.Sum(c.out.host[:n]), nil
		})
	}
	return clients
}

func (c *driverClient) queue(size int) error {
	n := smallestFloats << size
	in, out, grid := c.in.first(n).bytes(), c.out.first(n).bytes(), unimem.Over(n)
	return errors.Join(
		c.stream.Upload(in.device, in.host),
		c.stream.Launch(c.add, grid.Blocks[0], grid.Threads[0], &[cuda.MaxArgs]uint64{uint64(out.device), uint64(in.device), uint64(c.table), uint64(n)}),
		c.stream.Download(out.host, out.device),
	)
}

func (c *driverClient) captureGraphs(gpu *cuda.Direct) (err error) {
	for size := range c.graphs {
		if c.graphs[size], err = gpu.CaptureGraph(c.stream, func() error { return c.queue(size) }); err != nil {
			return err
		}
	}
	return nil
}

func (c *driverClient) launchGraph(size int) error { return c.stream.LaunchGraph(c.graphs[size]) }
