//go:build linux && amd64 && cgo

package engine

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/unimem/unimem/internal/pager"
)

// An alarm is where the translated kernels of one stream report a panic. A stream gets one with its first such kernel,
// and the address stays the same from then on, so a Batch can record it. The alarm outlives the stream, until the
// stream's work is over and any panic has been taken. It thus never belongs to a queue's next owner.
type alarm struct {
	pager.Alarm
	// epoch is what new work is stamped with. Each wait begins a new one, and settles the old one when it is over.
	epoch atomic.Uint64
	mu    sync.Mutex // held to take a panic, and to take the alarm from its stream. It comes after deviceAlarms.mu

	// The device's alarms.mu guards these.
	stream *Stream
	last   pager.Fence // behind all of the stream's work, if isLast is set
	isLast bool
}

// streamAlarm is a stream's part in this.
type streamAlarm struct {
	alarm atomic.Pointer[alarm]
	// launching counts the calls that may be about to queue a kernel with the alarm's address.
	launching atomic.Int32
}

// deviceAlarms gives out the alarms of one device.
type deviceAlarms struct {
	mu      sync.Mutex
	page    *pager.Alarms // guarded by mu, as is all below; nil until the first alarm is needed
	given   []*alarm      // the oldest first
	spare   []*alarm
	sweepAt int // the length of given at which it is next worth looking for spare alarms
}

// needAlarm returns the stream's alarm, within a call for which the device has started.
func (s *Stream) needAlarm() (*alarm, error) {
	if a := s.panics.alarm.Load(); a != nil {
		return a, nil
	}
	d := s.device
	d.alarms.mu.Lock()
	defer d.alarms.mu.Unlock()
	if a := s.panics.alarm.Load(); a != nil {
		return a, nil
	}
	a, err := d.alarms.findLocked(d)
	if err != nil {
		return nil, err
	}
	a.stream, a.isLast = s, false
	d.alarms.given = append(d.alarms.given, a)
	s.panics.alarm.Store(a)
	return a, nil
}

func (as *deviceAlarms) findLocked(d *Device) (a *alarm, err error) {
	if as.page == nil {
		if as.page, err = d.rt.heap.OpenAlarms(d.index); err != nil {
			return nil, d.rt.reported(cmp.Or(d.rt.heap.Space.Probe(d.index), err)) // a lost device only fails to pin
		}
	}
	if len(as.spare) == 0 && len(as.given) >= as.sweepAt {
		as.sweepLocked()
	}
	if last := len(as.spare) - 1; last >= 0 {
		a, as.spare = as.spare[last], as.spare[:last]
		return a, nil
	}
	if len(as.given) == pager.AlarmsOfDevice {
		return nil, fmt.Errorf("thousands of closed streams of %s have unfinished work, or panics that no call has returned; call the Runtime's Sync", d)
	}
	a = &alarm{Alarm: as.page.At(len(as.given))}
	a.epoch.Store(1)
	return a, nil
}

// sweepLocked takes back the alarms that nothing needs any more.
func (as *deviceAlarms) sweepLocked() {
	as.given = slices.DeleteFunc(as.given, func(a *alarm) bool {
		if !a.isDoneLocked() {
			return false
		}
		a.mu.Lock()
		defer a.mu.Unlock()
		a.Settle(a.epoch.Add(1) - 1)
		a.stream.panics.alarm.Store(nil)
		a.stream = nil
		as.spare = append(as.spare, a)
		return true
	})
	as.sweepAt = min(2*len(as.given), pager.AlarmsOfDevice)
}

func (a *alarm) isDoneLocked() bool {
	s := a.stream
	if !s.closed.Load() || s.panics.launching.Load() > 0 || a.isClaimed() {
		return false
	}
	if !a.isLast { // the queue's next owner may keep it busy for ever
		a.last, a.isLast = s.queue.Tail(), true
	}
	return s.queue.Past(a.last) && !a.isClaimed()
}

func (a *alarm) isClaimed() bool { return atomic.LoadUint32(&a.Claimed) != 0 }
func (a *alarm) isRaised() bool  { return atomic.LoadUint32(&a.Raised) != 0 }

// enterAlarm comes before translated kernels are queued on a stream that has its alarm. leaveAlarm follows a success.
func (s *Stream) enterAlarm() error {
	s.panics.launching.Add(1)
	if s.closed.Load() { // since the call began, so the alarm may be another stream's by now
		s.leaveAlarm()
		return errStreamClosed
	}
	a := s.panics.alarm.Load()
	s.queue.Stamp(a.Alarm, a.epoch.Load())
	return nil
}

func (s *Stream) leaveAlarm() { s.panics.launching.Add(-1) }
