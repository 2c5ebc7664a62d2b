package godevice

import (
	"sync"

	"github.com/unimem/unimem/internal/goroutines"
)

// A claim is work that is running, or waiting to. Claims wait only for earlier ones, so none waits for ever.
type claim struct {
	heap      *Heap
	work      *Work
	goroutine goroutines.ID // of external work
	keptAlive []*uint64     // the memory of each use, which may be freed meanwhile

	// The lock guards all below.
	earlier, later *claim
	awaited        int       // how many earlier claims conflict with it
	mayRun         sync.Cond // awaited has become 0
}

// newestClaim is the end of the list of all claims. The lock guards it.
var newestClaim *claim

// begin returns when the work may run.
//
//go:norace
func (c *claim) begin() error {
	lock()
	defer unlock()
	if err := c.work.checkLocked(); err != nil {
		return err
	}
	for i, use := range c.work.Uses {
		c.keptAlive[i] = use.Allocation.block.memory
	}
	if c.work.IsLaunch {
		c.countLaunch()
	}
	if c.work.IsExternal {
		c.heap.externals++
	}
	c.enqueueAndWait()
	return nil
}

// countLaunch needs the lock.
//
//go:norace
func (c *claim) countLaunch() {
	h := c.heap
	h.launches++
	if c.work.UsesAll {
		h.launchesOnAll++
		return
	}
	for _, use := range c.work.Uses {
		if a := use.Allocation; a.lastLaunch != h.launches {
			a.lastLaunch = h.launches
			a.launches++
		}
	}
}

// enqueueAndWait needs the lock, and releases it while it waits.
//
//go:norace
func (c *claim) enqueueAndWait() {
	for other := newestClaim; other != nil; other = other.earlier {
		if c.awaits(other) {
			c.awaited++
		}
	}
	if c.earlier = newestClaim; c.earlier != nil {
		c.earlier.later = c
	}
	newestClaim = c
	c.mayRun.L = &mu
	for c.awaited > 0 {
		c.mayRun.Wait()
	}
}

// run calls f and ends the claim, even if f ends its goroutine.
func (c *claim) run(f func()) {
	defer c.end()
	c.acquireMarks()
	defer c.releaseMarks()
	f()
}

//go:norace
func (c *claim) end() {
	lock()
	defer unlock()
	for other := c.later; other != nil; other = other.later {
		if other.awaits(c) {
			if other.awaited--; other.awaited == 0 {
				other.mayRun.Signal()
			}
		}
	}
	if c.earlier != nil {
		c.earlier.later = c.later
	}
	if c.later != nil {
		c.later.earlier = c.earlier
	} else {
		newestClaim = c.earlier
	}
	if c.work.IsExternal {
		c.heap.externals--
	}
}

// awaits reports whether c conflicts with an earlier claim.
//
//go:norace
func (c *claim) awaits(earlier *claim) bool {
	if c.work.UsesAll && earlier.touches(c.heap) || earlier.work.UsesAll && c.touches(earlier.heap) {
		return true
	}
	for _, theirs := range earlier.work.Uses {
		for _, ours := range c.work.Uses {
			if !theirs.Concurrent && (theirs.Writes || ours.Writes) && theirs.Overlaps(ours.Span) {
				return true
			}
		}
	}
	return false
}

// touches reports whether the claim has any memory of h, other than Concurrent uses.
//
//go:norace
func (c *claim) touches(h *Heap) bool {
	for _, use := range c.work.Uses {
		if use.Allocation.block.heap == h && !use.Concurrent {
			return true
		}
	}
	return c.work.UsesAll && c.heap == h
}

// acquireMarks tells the race detector that the work follows the earlier work that conflicts with it. Marks are by
// block, so the detector also takes work on different parts of one allocation for ordered, unless the two overlap in time.
//
//go:norace
func (c *claim) acquireMarks() {
	if c.work.UsesAll {
		c.heap.anyWork.acquire()
	}
	for _, use := range c.work.Uses {
		b := use.Allocation.block
		b.heap.workOnAll.acquire()
		b.written.acquire()
		if use.Writes {
			b.read.acquire()
		}
	}
}

//go:norace
func (c *claim) releaseMarks() {
	if c.work.UsesAll {
		c.heap.anyWork.release()
		c.heap.workOnAll.release()
	}
	for _, use := range c.work.Uses {
		b := use.Allocation.block
		b.heap.anyWork.release()
		if use.Writes {
			b.written.release()
		} else {
			b.read.release()
		}
	}
}
