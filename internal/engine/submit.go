//go:build linux && amd64 && cgo

package engine

import (
	"errors"
	"time"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/pager"
)

// A queueFunc puts work on a stream while a claim keeps the work's memory placed. It reports whether it has launched
// a kernel, which counts in the statistics. It is called again if the pager has refused the work for a passing reason.
type queueFunc func() (launched bool, err error)

// submit places what a request asks for on the stream's device, and calls queue. All work that names memory comes this way.
func (s *Stream) submit(c *heap.Claim, request heap.Request, queue queueFunc) error {
	if err := s.device.start(); err != nil {
		return err
	}
	const patience = 10 * time.Millisecond // with holds
	var firstRefusal time.Time
	rt := s.device.rt
	request.Device = s.device.index
	otherDevices := len(rt.devices) - 1
	for {
		switch err := s.submitOnce(c, request, queue); {
		case err == nil:
			return nil
		case errors.Is(err, pager.ErrHeld) && request.Hurried && rt.calls.isShut():
			// Close waits for this call, and has taken over the holds that would have ended by now.
			return errRuntimeClosed
		case errors.Is(err, pager.ErrHeld):
			// A call's hold ends soon, and the next placement allows for the program's.
			if firstRefusal.IsZero() {
				firstRefusal = time.Now()
			}
			time.Sleep(50 * time.Microsecond)
			request.Hurried = time.Since(firstRefusal) >= patience
		case otherDevices > 0 && errors.Is(err, errs.ErrDeviceLost) && rt.heap.Space.Loss(s.device.index) == nil:
			otherDevices-- // one has turned out to be lost, and the next placement does without it
		default:
			return err
		}
	}
}

func (s *Stream) submitOnce(c *heap.Claim, request heap.Request, queue queueFunc) (err error) {
	h := s.device.rt.heap
	if err := h.Begin(c, request); err != nil {
		return err
	}
	var launched bool
	defer func() { // the function of a Do may end its goroutine
		h.Queued(c, s.queue)
		h.End(c, launched)
		if s.closed.Load() {
			s.device.queues.noteLateWork(s.queue)
		}
	}()
	if f := request.Footprint; f.Recorded != nil { // under the claim, which keeps Free away
		if err := h.CheckIdentities(f.Recorded, f.Named); err != nil {
			return err
		}
	}
	if rt := s.device.rt; rt.checks.on() && !request.Checked {
		rt.forgiveWrites(c)
	}
	if s.timing.Load() > 0 {
		s.queue.StartStopwatch()
		defer s.queue.StopStopwatch()
	}
	launched, err = queue()
	return err
}

// explain readies an error of submit for the program.
func (s *Stream) explain(err error, f *footprint) error {
	if err == nil {
		return nil
	}
	return s.device.rt.reported(f.explain(err, s.device))
}
