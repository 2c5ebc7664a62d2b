//go:build linux && amd64 && cgo

package engine

import (
	"context"
	"sync/atomic"
	"time"
)

// This is the native side of Time. submitOnce runs the stopwatch of the stream's queue.

func (s *Stream) timers() *atomic.Int32 { return &s.timing }

func (s *Stream) readStopwatch() (time.Duration, error) {
	rt, err := s.enter()
	if err != nil {
		return 0, err
	}
	defer rt.leave()
	if !s.queue.Past(s.queue.StopwatchFence()) {
		if err := s.await(context.Background()); err != nil {
			return 0, rt.reported(err)
		}
	}
	total, err := s.queue.ReadStopwatch()
	return total, rt.reported(err)
}
