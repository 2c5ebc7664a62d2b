package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A goStream orders nothing, since each call's work has ended before the next call of its goroutine. It only says
// which Sync is to report a kernel's panic.
type goStream struct {
	rt     *goRuntime
	handle *Stream
	closed atomic.Bool

	timing    atomic.Int32 // see StreamCalls.timers
	stopwatch atomic.Int64 // a time.Duration
}

// enter begins a call, which must end with the Runtime's leave.
func (s *goStream) enter() error {
	switch {
	case s == nil:
		return errNoStream
	case s.closed.Load():
		return errStreamClosed
	}
	return s.rt.enter()
}

// perform prepares some work and runs it.
func (s *goStream) perform(prepare func(*goStream) (*goWork, error)) error {
	if err := s.enter(); err != nil {
		return err
	}
	defer s.rt.leave()
	w, err := prepare(s)
	if w == nil {
		return err
	}
	return s.run(w)
}

// run runs some work of the stream, and adds its time to the stopwatch.
func (s *goStream) run(w *goWork) error {
	if s.timing.Load() > 0 {
		defer func(start time.Time) { s.stopwatch.Add(int64(time.Since(start))) }(time.Now())
	}
	return w.run()
}

// runOn is for the calls whose stream may be nil.
func (w *goWork) runOn(st *Stream) error {
	if st == nil || st.inGo == nil {
		return w.run()
	}
	return st.inGo.run(w)
}

func (s *goStream) timers() *atomic.Int32 { return &s.timing }

func (s *goStream) readStopwatch() (time.Duration, error) {
	if err := s.enter(); err != nil {
		return 0, err
	}
	defer s.rt.leave()
	return time.Duration(s.stopwatch.Load()), nil
}

func (s *goStream) Do(f func(Native) error, args []any) error {
	return Failed("do", s.perform(func(s *goStream) (*goWork, error) { return s.prepareDo(f, args) }))
}

func (s *goStream) Sync() error { return Failed("sync", s.sync()) }

func (s *goStream) Wait(ctx context.Context) error {
	if ctx == nil {
		return Failed("wait", errNoContext)
	}
	return Failed("wait", s.sync())
}

func (s *goStream) sync() error {
	if err := s.enter(); err != nil {
		return err
	}
	defer s.rt.leave()
	return s.rt.panics.take(s)
}

func (s *goStream) NewBatch() *Batch {
	b := &Batch{inGo: &goBatch{stream: s}}
	if s != nil {
		b.stream = s.handle
	}
	return b
}

func (s *goStream) Close() error {
	switch {
	case s == nil:
		return Failed("close stream", errNoStream)
	case s.handle == s.handle.device.stream:
		return Failed("close stream", errDefaultStream)
	}
	if !s.closed.Swap(true) {
		s.rt.device.openStreams.Add(-1)
	}
	return nil
}

// keptPanics holds the first panic of each stream, until some call returns it.
type keptPanics struct {
	hasAny atomic.Bool // spares the calls mu for as long as no kernel has panicked

	mu     sync.Mutex
	panics []keptPanic // guarded by mu
}

type keptPanic struct {
	stream *goStream
	err    error
}

func (k *keptPanics) keep(s *goStream, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.hasAny.Store(true)
	if !slices.ContainsFunc(k.panics, func(p keptPanic) bool { return p.stream == s }) {
		k.panics = append(k.panics, keptPanic{s, err})
	}
}

// take returns the panic of a stream, or with nil those of all streams, and forgets it.
func (k *keptPanics) take(s *goStream) (err error) {
	if !k.hasAny.Load() {
		return nil
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.panics = slices.DeleteFunc(k.panics, func(p keptPanic) bool {
		isTaken := s == nil || p.stream == s
		if isTaken {
			p.stream.handle.noteTaken(p.err)
			err = errors.Join(err, p.err)
		}
		return isTaken
	})
	return err
}
