//go:build linux

// Package trace writes what a Runtime does as a timeline in Chrome's JSON trace format, which Perfetto opens.
//
// The pager notes each fault, transfer and kernel as an [Event] in a buffer of its own, since a fault handler
// cannot run Go. A [Recorder] has a goroutine that drains that buffer at short intervals.
// The events then pass through three stages:
//
//   - A timeline gives each event a track, which is a row of the viewer, and a start and an end. Work that was queued
//     on a device waits there until a later event says when the device reached the fence behind it.
//   - An encoder turns the result into JSON. It is written by hand, so that an event allocates nothing.
//   - An output appends the JSON to the file, which all Runtimes of the process share. A regular file is valid
//     JSON after every write, so a crash leaves a trace that can be opened.
package trace

import (
	"fmt"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// period is the time between drains. With a longer one the source must hold more, and a crash loses more.
	period = 20 * time.Millisecond
	// batch is how many events are drained and written at once. They and their text stay in cache.
	batch = 1024
)

// A Recorder writes the events of one Runtime.
type Recorder struct {
	path   string
	source Source
	out    *output

	// Only the goroutine of run uses these, and Stop once that goroutine has ended.
	timeline *timeline
	events   []Event
	err      error

	stop, stopped chan struct{}
	once          sync.Once
}

// Start records the source's events until Stop. devices has the name for each Event.Device.
// The first Recorder of a process to use a file empties it, and the others add to it. A stream, such as
// /dev/stderr, is never emptied.
func Start(path string, devices []string, source Source) (*Recorder, error) {
	out, err := acquire(path)
	if err != nil {
		return nil, writeError(path, err)
	}
	r := &Recorder{
		path: path, source: source, out: out,
		timeline: newTimeline(&out.scale, devices), events: make([]Event, batch),
		stop: make(chan struct{}), stopped: make(chan struct{}),
	}
	r.flush()
	if r.err != nil {
		_ = out.release()
		return nil, r.err
	}
	go r.run()
	return r, nil
}

// Stop writes the remaining events and returns the first error of any write. The source is not
// used after it returns.
func (r *Recorder) Stop() error {
	r.once.Do(func() {
		close(r.stop)
		<-r.stopped
		for r.drain() > 0 {
		}
		r.timeline.finish(now())
		r.flush()
		r.fail(r.out.release())
	})
	return r.err
}

func (r *Recorder) run() {
	defer close(r.stopped)
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			// A short batch has emptied the source. Going on after it would write a busy program's events one by one.
			for r.drain() == batch {
			}
		case <-r.stop:
			return
		}
	}
}

// drain writes one batch and returns its size.
func (r *Recorder) drain() int {
	n, dropped := r.source.Drain(r.events)
	for i := range n {
		r.timeline.add(&r.events[i])
	}
	if dropped > 0 {
		r.timeline.drop(dropped, now())
	}
	r.flush()
	return n
}

// flush writes what the timeline has encoded. After an error it writes nothing more, since a trace that ends early
// misleads less than one with a gap.
func (r *Recorder) flush() {
	if text := r.timeline.take(); len(text) > 0 && r.err == nil {
		r.fail(r.out.add(text))
	}
}

func (r *Recorder) fail(err error) {
	if err != nil && r.err == nil {
		r.err = writeError(r.path, err)
	}
}

func writeError(path string, err error) error {
	return fmt.Errorf("write the trace to %q: %w", path, withoutPath(err))
}

// now reads the clock of Events.
func now() int64 {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &t)
	return t.Nano()
}
