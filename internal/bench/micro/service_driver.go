package micro

import (
	"slices"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/device/cuda"
)

// A driverService has made all that its requests need beforehand. Its long kernel runs on the side's own stream.
type driverService struct {
	*driverSide
	sums  columnSums
	slots chan *requestSlot // the longest unused first, as unimem reuses streams
	total cuda.Address
	long  cuda.Launch
}

// A requestSlot serves one request at a time.
type requestSlot struct {
	stream              cuda.Stream
	in, out             []float32 // pinned
	deviceIn, deviceOut cuda.Address
	weigh               cuda.Launch
}

func openDriverService(t *harness.Trial, slots int, pinning harness.Pinning) (*driverService, error) {
	side, err := openDriver(t)
	if err != nil {
		return nil, err
	}
	weights := make([]float32, weightBytes/harness.FloatBytes)
	s := &driverService{driverSide: side, sums: fillWeights(weights), slots: make(chan *requestSlot, slots)}
	onDevice, err := side.Alloc(weightBytes)
	if err != nil {
		return nil, err
	}
	if err := side.stream.Upload(onDevice, harness.Cast[byte](weights)); err != nil {
		return nil, err
	}
	if s.total, err = side.newCounter(8); err != nil {
		return nil, err
	}
	if s.long, err = side.prepare("linger", oneThread, uint64(s.total), 0); err != nil {
		return nil, err
	}
	buffers, err := t.Pinned(side.Direct, pinning, slots*2*requestBytes)
	if err != nil {
		return nil, err
	}
	for host := range slices.Chunk(buffers, 2*requestBytes) {
		slot, err := side.newSlot(host, onDevice)
		if err != nil {
			return nil, err
		}
		s.slots <- slot
	}
	// Nothing else orders the slots' streams after the upload.
	return s, side.stream.Sync()
}

func (b *driverSide) newSlot(host []byte, weights cuda.Address) (*requestSlot, error) {
	stream, err := b.NewStream()
	if err != nil {
		return nil, err
	}
	device, err := b.Alloc(2 * requestBytes)
	if err != nil {
		return nil, err
	}
	floats := harness.Cast[float32](host)
	s := &requestSlot{stream: stream, in: floats[:requestFloats], out: floats[requestFloats:], deviceIn: device, deviceOut: device + requestBytes}
	s.weigh, err = b.prepareOn(stream, "weigh", unimem.Over(requestFloats), uint64(s.deviceOut), uint64(s.deviceIn), uint64(weights), requestFloats, weightRows)
	return s, err
}

func (s *driverService) request(p harness.Pattern) error {
	slot := <-s.slots
	defer func() { s.slots <- slot }()
	harness.Fill(slot.in, 0, p)
	if err := slot.stream.Upload(slot.deviceIn, harness.Cast[byte](slot.in)); err != nil {
		return err
	}
	if err := s.launch(slot.weigh); err != nil {
		return err
	}
	if err := slot.stream.Download(harness.Cast[byte](slot.out), slot.deviceOut); err != nil {
		return err
	}
	if err := slot.stream.Sync(); err != nil {
		return err
	}
	return s.sums.check(slot.out, p)
}

// linger queues nothing behind the kernel. unimem does, a fence, and what that costs is its own.
func (s *driverService) linger(d time.Duration) error {
	s.long.SetArg(1, uint64(d))
	return s.launch(s.long)
}

func (s *driverService) lingered() (time.Duration, error) {
	total, err := s.readCounter(s.total)
	return time.Duration(total), err
}
