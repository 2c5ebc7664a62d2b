//go:build linux && amd64 && cgo

package engine

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/pager"
)

// A Device is a back end as one Runtime uses it.
type Device struct {
	rt           *Runtime
	index        int
	backend      heap.Device
	code         device.Code // the kind that it runs
	isGPU        bool
	discrete     bool            // it has memory of its own
	checker      device.Checker  // nil unless the back end checks its kernels
	confined     device.Confined // nil unless it sees only its window
	window       Window
	stream       *Stream     // the default one
	lossReported atomic.Bool // some call has returned the device's loss to the program
	startup      startup
	queues       queuePool
	graphs       deviceGraphs
	alarms       deviceAlarms
}

func newDevice(rt *Runtime, index int, opened heap.Device) (*Device, error) {
	can := opened.Capabilities()
	d := &Device{rt: rt, index: index, backend: opened, code: can.Code, isGPU: can.IsGPU, discrete: can.Discrete}
	d.checker = rt.checks.addDevice(opened.Device)
	d.confined, _ = opened.Device.(device.Confined)
	d.graphs.grapher, _ = opened.Device.(device.Grapher)
	d.graphs.descriptions = map[graphName]pager.Kernel{}
	zone := heap.WindowOf(index)
	d.window = Window{device: d, zone: zone, base: rt.heap.WindowBase(zone)}
	d.queues.device = d
	var err error
	d.stream, err = d.newStream()
	return d, err
}

// Info describes the device as it is now, without starting it.
func (d *Device) Info() DeviceInfo {
	if d.isNil() {
		return DeviceInfo{}
	}
	info := d.backend.Info()
	if d.confined != nil {
		info.Free = min(info.Free, d.rt.heap.Room(d.window.zone))
	}
	return DeviceInfo(info)
}

func (d *Device) String() string {
	if d.isNil() {
		return "<nil>"
	}
	return d.backend.Name
}

// IsGPU reports whether the device runs warps of threads, where the others run one thread on each core.
func (d *Device) IsGPU() bool { return d.isGPU }

// Backend returns the device's implementation.
func (d *Device) Backend() device.Device { return d.backend.Device }

// NewStream opens a stream for the program.
func (d *Device) NewStream() (*Stream, error) {
	if d.isNil() {
		return nil, Failed("new stream", errNoDevice)
	}
	if err := d.rt.enter(); err != nil {
		return nil, Failed("new stream", err)
	}
	defer d.rt.leave()
	if err := d.start(); err != nil {
		return nil, Failed("new stream", err)
	}
	s, err := d.newStream()
	if err != nil {
		return nil, Failed("new stream", d.rt.reported(err))
	}
	if d.queues.inUse()-1 > maxStreams { // the default stream does not count
		s.close()
		return nil, Failed("new stream", errTooManyStreams(d.String()))
	}
	return s, nil
}

func (d *Device) newStream() (*Stream, error) {
	q, err := d.queues.take()
	if err != nil {
		return nil, err
	}
	q.ClearStamp()
	return &Stream{device: d, queue: q}, nil
}

// explainLoss replaces a back end's error that says its device is lost with the pager's, which names the kernel that failed.
// It returns any other error as it is.
func (d *Device) explainLoss(err error) error {
	if errors.Is(err, errs.ErrDeviceLost) {
		return d.rt.reported(cmp.Or(d.rt.heap.Space.Probe(d.index), err))
	}
	return err
}

func (d *Device) sync() error { return d.syncUnless(context.Background().Err) }

func (d *Device) syncUnless(giveUp func() error) error {
	var few [8]*pager.Queue
	for _, q := range d.queues.appendActive(few[:0]) {
		if err := awaitUnless(giveUp, q); err != nil {
			return err
		}
	}
	d.queues.collectDrained()
	return nil
}

// runAndWait queues work on a stream of its own and waits for it, so that the wait is for no unrelated kernel.
func (d *Device) runAndWait(queue func(*Stream) error) error {
	s, err := d.newStream()
	if err != nil {
		return err
	}
	if err = queue(s); err == nil {
		err = await(context.Background(), s.queue)
	}
	return errors.Join(err, s.Close())
}
