package engine

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/pager"
)

// A panicWatch spans one wait for a stream. It begins before the wait looks at what is queued.
type panicWatch struct {
	stream *Stream
	alarm  *alarm // nil if the stream has launched no translated kernel
	epoch  uint64 // all of whose work the wait covers, or 0
}

func (s *Stream) watchPanics() panicWatch {
	w := panicWatch{stream: s, alarm: s.panics.alarm.Load()}
	if w.alarm == nil {
		return w
	}
	w.alarm.mu.Lock()
	defer w.alarm.mu.Unlock()
	if s.panics.alarm.Load() == nil { // the stream has been closed, and its alarm given back
		return panicWatch{}
	}
	// A launch that is under way may have the old epoch, and yet come behind the wait.
	if ended := w.alarm.epoch.Add(1) - 1; s.panics.launching.Load() == 0 {
		w.epoch = ended
	}
	return w
}

// end returns the stream's panic, if it has one, and readies the alarm for the next. waited says that the wait succeeded.
func (w panicWatch) end(waited bool) (err error) {
	a := w.alarm
	if a == nil {
		return nil
	}
	if waited {
		defer a.Settle(w.epoch)
	}
	if !a.isClaimed() {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case w.stream.panics.alarm.Load() != a:
		return nil
	case a.isRaised():
		err = pager.PanicIn(a.Alarm.Alarm)
	case a.isClaimed() && w.stream.isIdle() && !a.isRaised():
		err = errPanicOverlapped
	default:
		return nil // a later kernel is just now writing its text, for a later wait
	}
	// Later kernels may be running. None writes while Claimed is set, so that is cleared last.
	atomic.StoreUint32(&a.Raised, 0)
	clear(a.Text[:])
	atomic.StoreUint32(&a.Claimed, 0)
	return err
}

// Over PCIe, a GPU's compare-and-swap is not atomic with the host's stores. So one that has failed may put the 1 back into
// Claimed, after the host has cleared it. The thread that did so has panicked, and has left no text.
var errPanicOverlapped = fmt.Errorf("%w: where is not known, since it did so while the stream's last panic was being returned", errs.ErrPanicked)

// isIdle is false for a lost device, whose kernel may have been ended halfway through its report.
func (s *Stream) isIdle() bool {
	if s.panics.launching.Load() > 0 {
		return false
	}
	done, err := s.queue.Wait(s.queue.Tail(), 0)
	return done && err == nil
}

// watchPanics appends a watch for each stream that has an alarm, also for those that are closed.
func (rt *Runtime) watchPanics(watches []panicWatch) []panicWatch {
	for _, d := range rt.devices {
		d.alarms.mu.Lock()
		for _, a := range d.alarms.given {
			watches = append(watches, a.stream.watchPanics())
		}
		d.alarms.mu.Unlock()
	}
	return watches
}

// endWatches returns the panics of all the streams.
func endWatches(watches []panicWatch, waited bool) error {
	var panics []error
	for _, w := range watches {
		if err := w.end(waited); err != nil {
			panics = append(panics, err)
		}
	}
	return errors.Join(panics...)
}
