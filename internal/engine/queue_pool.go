//go:build linux && amd64 && cgo

package engine

import (
	"slices"
	"time"

	"github.com/unimem/unimem/internal/invariant"
	"github.com/unimem/unimem/internal/pager"
)

// A queuePool has the queues of one device. A server opens and closes a stream for each request, so a closed stream's
// queue is kept for the next. A queue goes through four states:
//
//   - It is in use while a stream has it.
//   - It is draining from the stream's Close until its work is known to be over. New work would wait for the old.
//   - It is idle then, and is the first choice for a new stream.
//   - It is parked once it has been idle for a while, so that a burst of streams leaves no threads behind.
//
// Only queues in the first two states can have work, so a wait for the device costs nothing for the others.
type queuePool struct {
	device *Device

	mu       invariant.Mutex[invariant.QueuePoolMu]
	used     []*pager.Queue       // guarded by mu, as is all below
	usedAt   map[*pager.Queue]int // the index of each in used
	draining []*pager.Queue       // the longest closed first
	idle     []*pager.Queue       // the longest idle first
	parked   []*pager.Queue

	neverParks bool // set by KeepQueues
	parking    bool // a call of parkIdle is due
	unused     int  // how many of idle have been there since that call was planned
}

const (
	// parkingPeriod is how long a queue is idle, at least, before it is parked. It is parked within twice that time.
	parkingPeriod = 500 * time.Millisecond
	// keptIdle is how many idle queues are never parked, so that a rare request still finds one ready.
	keptIdle = 4
)

// KeepQueues has the device park no queue, so that no timer ever calls its driver. It comes before any stream is closed.
func (d *Device) KeepQueues() {
	d.queues.mu.Lock()
	defer d.queues.mu.Unlock()
	d.queues.neverParks = true
}

func (p *queuePool) take() (*pager.Queue, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	q, err := p.findLocked()
	if err != nil {
		return nil, err
	}
	if p.usedAt == nil {
		p.usedAt = map[*pager.Queue]int{}
	}
	p.usedAt[q] = len(p.used)
	p.used = append(p.used, q)
	return q, nil
}

func (p *queuePool) findLocked() (*pager.Queue, error) {
	space, index := p.device.rt.heap.Space, p.device.index
	if err := space.Loss(index); err != nil {
		return nil, err
	}
	if last := len(p.idle) - 1; last >= 0 {
		q := p.idle[last]
		p.idle = p.idle[:last]
		p.unused = min(p.unused, last)
		return q, nil
	}
	for i, q := range p.draining {
		drained, err := q.Wait(q.Tail(), 0)
		if err != nil {
			return nil, err
		}
		if drained {
			p.draining = slices.Delete(p.draining, i, i+1)
			return q, nil
		}
	}
	last := len(p.parked) - 1
	if last < 0 {
		return space.OpenQueue(index)
	}
	q := p.parked[last]
	if err := q.Unpark(); err != nil {
		return nil, err
	}
	p.parked = p.parked[:last]
	return q, nil
}

// giveBack does not call the pager, since a stream may be closed after its Runtime.
func (p *queuePool) giveBack(q *pager.Queue) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i, last := p.usedAt[q], len(p.used)-1
	p.used[i] = p.used[last]
	p.usedAt[p.used[i]] = i
	p.used = p.used[:last]
	delete(p.usedAt, q)
	p.draining = append(p.draining, q)
	p.planParkingLocked()
}

// noteLateWork is for work that was queued while its stream was being closed. The queue may have passed for drained.
func (p *queuePool) noteLateWork(q *pager.Queue) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, list := range []*[]*pager.Queue{&p.idle, &p.parked} {
		if i := slices.Index(*list, q); i >= 0 {
			*list = slices.Delete(*list, i, i+1)
			p.draining = append(p.draining, q)
		}
	}
	p.unused = min(p.unused, len(p.idle))
	p.planParkingLocked()
}

func (p *queuePool) inUse() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.used)
}

// appendActive appends the queues that may have work.
func (p *queuePool) appendActive(queues []*pager.Queue) []*pager.Queue {
	p.mu.Lock()
	defer p.mu.Unlock()
	return append(append(queues, p.used...), p.draining...)
}

// collectDrained makes the draining queues idle whose work is over.
func (p *queuePool) collectDrained() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.draining = slices.DeleteFunc(p.draining, func(q *pager.Queue) bool {
		if drained, _ := q.Wait(q.Tail(), 0); !drained {
			return false
		}
		p.idle = append(p.idle, q) // also on a lost device, whose default stream goes on reporting that
		return true
	})
}

func (p *queuePool) planParkingLocked() {
	if p.parking || p.neverParks || len(p.idle)+len(p.draining) <= keptIdle {
		return
	}
	p.parking = true
	p.unused = len(p.idle)
	time.AfterFunc(parkingPeriod, p.parkIdle)
}

// parkIdle parks the queues that no stream has taken for a whole period.
func (p *queuePool) parkIdle() {
	rt := p.device.rt
	if !rt.calls.enter() {
		return
	}
	defer rt.leave()
	if rt.heap.Space.Loss(p.device.index) != nil {
		return // its queues cannot be parked, and it opens no more
	}
	p.collectDrained()
	for p.parkOne() {
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.parking = false
	p.planParkingLocked()
}

// parkOne reports false if no queue is due. It takes the lock for one queue, so that new streams do not wait for all.
func (p *queuePool) parkOne() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.unused == 0 || len(p.idle) <= keptIdle {
		return false
	}
	q := p.idle[0]
	p.idle = p.idle[1:]
	p.unused--
	if q.Park() {
		p.parked = append(p.parked, q)
	} else {
		p.draining = append(p.draining, q) // somebody is just now looking at one of its fences
	}
	return true
}
