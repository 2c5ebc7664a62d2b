//go:build linux && amd64 && cgo

package engine

import "sync/atomic"

// activeCalls counts the calls in progress, so that Close can wait for them. Unlike a read lock it may be
// entered again from inside.
type activeCalls struct {
	state   atomic.Int64 // the count, plus noNewCalls
	drained chan struct{}
}

const noNewCalls = 1 << 62

func (c *activeCalls) enter() bool {
	for {
		state := c.state.Load()
		if state >= noNewCalls {
			return false
		}
		if c.state.CompareAndSwap(state, state+1) {
			return true
		}
	}
}

func (c *activeCalls) leave() {
	if c.state.Add(-1) == noNewCalls {
		close(c.drained)
	}
}

func (c *activeCalls) isShut() bool { return c.state.Load() >= noNewCalls }

// shut turns new calls away and waits for the others. It may be called once.
func (c *activeCalls) shut() {
	if c.state.Add(noNewCalls) != noNewCalls {
		<-c.drained
	}
}
