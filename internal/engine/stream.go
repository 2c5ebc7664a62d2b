//go:build linux && amd64 && cgo

package engine

import (
	"errors"
	"sync/atomic"

	"github.com/unimem/unimem/internal/pager"
)

// A Stream is one of the pager's queues, for as long as the program has it open.
type Stream struct {
	device *Device
	inGo   *goStream // nil but on the go device
	queue  *pager.Queue
	closed atomic.Bool
	hooks  StreamHooks // nil but for a PE's stream
	graphs streamGraphs
	panics streamAlarm
	timing atomic.Int32 // see StreamCalls.timers

	takenPanic atomic.Pointer[error] // see TakenPanic
}

// enter begins a call that may queue work. It must end with the Runtime's leave.
func (s *Stream) enter() (*Runtime, error) {
	rt, err := s.enterRuntime()
	if err != nil {
		return nil, err
	}
	if err := s.device.start(); err != nil {
		rt.leave()
		return nil, err
	}
	return rt, nil
}

func (s *Stream) enterRuntime() (*Runtime, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	return s.device.rt, s.device.rt.enter()
}

func (s *Stream) check() error {
	switch {
	case s == nil || s.device == nil:
		return errNoStream
	case s.closed.Load():
		return errStreamClosed
	}
	return nil
}

// Queue returns the pager's queue, which is the stream's until it closes.
func (s *Stream) Queue() *pager.Queue { return s.queue }

// belongsTo checks a stream that may be nil.
func (s *Stream) belongsTo(rt *Runtime) error {
	if s == nil {
		return nil
	}
	if err := s.check(); err != nil || s.device.rt == rt {
		return err
	}
	return errForeignStream
}

// Close gives the stream's queue back to its device, without waiting.
func (s *Stream) Close() error {
	switch {
	case s == nil || s.device == nil:
		return Failed("close stream", errNoStream)
	case s == s.device.stream:
		return Failed("close stream", errDefaultStream)
	case s.hooks != nil:
		return Failed("close stream", errors.New("a PE's stream closes when shmem.Run returns"))
	}
	s.close()
	return nil
}

func (s *Stream) close() {
	if !s.closed.Swap(true) {
		s.device.queues.giveBack(s.queue)
	}
}
