//go:build linux && amd64 && cgo

package engine

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/pager"
)

// A panicCheck spans one wait for a stream. It begins before the wait looks at what is queued.
type panicCheck struct {
	stream *Stream
	alarm  *alarm // nil if the stream has launched no translated kernel
	epoch  uint64 // all of whose work the wait covers, or 0
}

func (s *Stream) beginPanicCheck() panicCheck {
	c := panicCheck{stream: s, alarm: s.panics.alarm.Load()}
	if c.alarm == nil {
		return c
	}
	c.alarm.mu.Lock()
	defer c.alarm.mu.Unlock()
	if s.panics.alarm.Load() != c.alarm { // the stream has been closed, and its alarm given back
		return panicCheck{}
	}
	// A launch that is under way may have the old epoch, and yet come behind the wait.
	if ended := c.alarm.epoch.Add(1) - 1; s.panics.launching.Load() == 0 {
		c.epoch = ended
	}
	return c
}

// end returns the stream's panic, if it has one, and readies the alarm for the next. waited says that the wait succeeded.
func (c panicCheck) end(waited bool) (err error) {
	a := c.alarm
	if a == nil {
		return nil
	}
	if waited {
		defer a.Settle(c.epoch)
	}
	if !a.isClaimed() {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case c.stream.panics.alarm.Load() != a:
		return nil
	case a.isRaised():
		err = pager.PanicIn(a.Alarm.Alarm)
	case a.isClaimed() && c.stream.isIdle() && !a.isRaised():
		err = errPanicOverlapped
	default:
		return nil // a later kernel is just now writing its text, for a later wait
	}
	c.stream.noteTaken(err)
	// Later kernels may be running. None writes while Claimed is set, so that is cleared last.
	atomic.StoreUint32(&a.Raised, 0)
	clear(a.Text[:])
	atomic.StoreUint32(&a.Claimed, 0)
	return err
}

// Over PCIe, a GPU's compare-and-swap is not atomic with the host's stores. So one that has failed may put the 1 back into
// Claimed, after the host has cleared it. The thread that did so has panicked, and has left no text.
var errPanicOverlapped = fmt.Errorf("%c: where is not known, since it did so while the stream's last panic was being returned", errs.ErrPanicked)

// isIdle is false for a lost device, whose kernel may have been ended halfway through its report.
func (s *Stream) isIdle() bool {
	if s.panics.launching.Load() > 0 {
		return false
	}
	done, err := s.queue.Wait(s.queue.Tail(), 0)
	return done && err == nil
}

// beginPanicChecks appends one for each stream that has an alarm, also for those that are closed.
func (rt *Runtime) beginPanicChecks(pending []panicCheck) []panicCheck {
	for _, d := range rt.devices {
		d.alarms.mu.Lock()
		for _, a := range d.alarms.given {
			pending = append(pending, a.stream.beginPanicCheck())
		}
		d.alarms.mu.Unlock()
	}
	return pending
}

// endPanicChecks returns the panics of all the streams.
func endPanicChecks(pending []panicCheck, waited bool) error {
	var panics []error
	for _, c := range pending {
		if err := c.end(waited); err != nil {
			panics = append(panics, err)
		}
	}
	return errors.Join(panics...)
}
