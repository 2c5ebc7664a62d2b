package micro

import (
	"errors"

	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/device/cuda"
)

// openCopyRoutes returns the round trip's baselines. They share their device memory.
func openCopyRoutes(t *harness.Trial, n int) ([]namedRoute, error) {
	bare, err := openDriver(t)
	if err != nil {
		return nil, err
	}
	pinnedVectors := func(p harness.Pinning) (vectors, error) {
		return newVectors(n, func(n int) ([]float32, error) {
			memory, err := t.Pinned(bare.Direct, p, n*harness.FloatBytes)
			return harness.Cast[float32](memory), err
		})
	}
	huge, err := pinnedVectors(harness.PinnedHugePages)
	if err != nil {
		return nil, err
	}
	pinned, err := pinnedVectors(harness.HostAlloc)
	if err != nil {
		return nil, err
	}
	pageable, err := newVectors(n, t.HugeFloats)
	if err != nil {
		return nil, err
	}
	device, err := bare.newDeviceVectors(n)
	if err != nil {
		return nil, err
	}
	downloaders := make([]downloader, harness.ManyGoroutines)
	for i := range downloaders {
		if downloaders[i], err = bare.newDownloader(); err != nil {
			return nil, err
		}
	}
	return []namedRoute{
		{pageableRoute, wholeCopies{pageable, bare, device}},
		{pinnedRoute, wholeCopies{huge, bare, device}},
		{pipelinedRoute, pipelinedCopies{pinned, bare, device, downloaders}},
		{pipelinedHugeRoute, pipelinedCopies{huge, bare, device, downloaders}},
	}, nil
}

// wholeCopies moves each slice in one piece, between the host's phases.
type wholeCopies struct {
	vectors
	bare   *driverSide
	device deviceVectors
}

func (r wholeCopies) launch(int) error {
	stream := r.bare.stream
	return errors.Join(
		stream.Upload(r.device.a, harness.Cast[byte](r.a)),
		stream.Upload(r.device.b, harness.Cast[byte](r.b)),
		r.bare.launch(r.device.add),
		stream.Download(harness.Cast[byte](r.c), r.device.c),
		stream.Sync(),
	)
}

// pipelinedCopies uploads each piece as soon as it is filled, and downloads each while the one before it is summed.
// The host reads a piece faster soon after its transfer, so queuing all downloads at once would be slower.
type pipelinedCopies struct {
	vectors
	bare        *driverSide
	device      deviceVectors
	downloaders []downloader // one for each goroutine
}

// A downloader has at most two downloads under way.
type downloader struct {
	stream   cuda.Stream
	arrivals [2]cuda.Event
}

func (b *driverSide) newDownloader() (r downloader, err error) {
	r.stream, err = b.NewStream()
	for i := 0; i < len(r.arrivals) && err == nil; i++ {
		r.arrivals[i], err = b.NewEvent()
	}
	return r, err
}

func on(s harness.Span, device cuda.Address) cuda.Address {
	return device + cuda.Address(s.Lo*harness.FloatBytes)
}

func (r pipelinedCopies) fill(goroutines int, in harness.Inputs) error {
	return harness.InParallel(len(r.a), goroutines, func(_ int, s harness.Span) error {
		return errors.Join(r.fillAndUpload(r.a, r.device.a, s, in.A), r.fillAndUpload(r.b, r.device.b, s, in.B))
	})
}

func (r pipelinedCopies) fillAndUpload(host []float32, device cuda.Address, s harness.Span, values harness.Pattern) error {
	for _, p := range s.Pieces(harness.LargePiece) {
		harness.Fill(host[p.Lo:p.Hi], p.Lo, values)
		if err := r.bare.stream.Upload(on(p, device), harness.Cast[byte](host[p.Lo:p.Hi])); err != nil {
			return err
		}
	}
	return nil
}

// launch waits, since nothing else orders the downloaders' streams after the kernel.
func (r pipelinedCopies) launch(int) error {
	return errors.Join(r.bare.launch(r.device.add), r.bare.stream.Sync())
}

func (r pipelinedCopies) sum(goroutines int) (float64, error) {
	return harness.SumInParallel(len(r.c), goroutines, func(g int, s harness.Span) (total float64, err error) {
		own, pieces := r.downloaders[g], s.Pieces(harness.SmallPiece)
		download := func(i int) error {
			if i == len(pieces) {
				return nil
			}
			p := pieces[i]
			return errors.Join(own.stream.Download(harness.Cast[byte](r.c[p.Lo:p.Hi]), on(p, r.device.c)), own.stream.Record(own.arrivals[i%2]))
		}
		if err := download(0); err != nil {
			return 0, err
		}
		for i, p := range pieces {
			if err := errors.Join(download(i+1), own.arrivals[i%2].Sync()); err != nil {
				return 0, err
			}
			total += harness.Sum(r.c[p.Lo:p.Hi])
		}
		return total, nil
	})
}
