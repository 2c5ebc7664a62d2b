//go:build linux && amd64 && cgo

package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/unimem/unimem/internal/pager"
)

// Sync waits for the work that is on the stream now.
func (s *Stream) Sync() error { return Failed("sync", s.sync()) }

func (s *Stream) sync() error { return s.wait(context.Background()) }

// Wait is Sync, but gives up when ctx ends.
func (s *Stream) Wait(ctx context.Context) error {
	if ctx == nil {
		return Failed("wait", errNoContext)
	}
	err := s.wait(ctx)
	if err != nil && errors.Is(err, ctx.Err()) {
		return err
	}
	return Failed("wait", err)
}

func (s *Stream) wait(ctx context.Context) error {
	rt, err := s.enterRuntime()
	if err != nil {
		return err
	}
	defer rt.leave()
	check := s.beginPanicCheck()
	if err := s.await(ctx); err != nil {
		return rt.reported(err)
	}
	err = check.end(true)
	rt.heap.Tidy()
	return err
}

// await lets the stream's hooks, if it has any, end the wait early and act on its result.
func (s *Stream) await(ctx context.Context) error {
	if s.hooks == nil {
		return await(ctx, s.queue)
	}
	if ctx.Done() == nil {
		return s.hooks.Waited(s.hooks.Await(func(giveUp func() error) error { return awaitUnless(giveUp, s.queue) }))
	}
	return s.hooks.Waited(awaitUnless(func() error { return cmp.Or(ctx.Err(), s.hooks.Aborted()) }, s.queue))
}

// A goroutine that waits in C takes a thread. Those that find no place here poll instead.
var waitersInC = make(chan struct{}, 64)

// await waits for the work that is on q now.
func await(ctx context.Context, q *pager.Queue) error { return awaitUnless(ctx.Err, q) }

// awaitUnless returns the error of giveUp, if that has one before the work is done. It asks about once a millisecond.
func awaitUnless(giveUp func() error, q *pager.Queue) error { return awaitFence(giveUp, q, q.Tail()) }

func awaitFence(giveUp func() error, q *pager.Queue, fence pager.Fence) error {
	done, err := q.Wait(fence, 0)
	for nap := 50 * time.Microsecond; !done; nap = min(2*nap, 2*time.Millisecond) {
		if err := giveUp(); err != nil {
			return err
		}
		select {
		case waitersInC <- struct{}{}:
			done, err = q.Wait(fence, time.Millisecond)
			<-waitersInC
		default:
			time.Sleep(nap)
			done, err = q.Wait(fence, 0)
		}
	}
	return err
}
