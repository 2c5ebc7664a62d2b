package heap

import (
	"maps"
	"slices"

	"github.com/unimem/unimem/internal/pager"
)

// A kernel with a Concurrent argument may be waiting for the host. Until it has finished, the heap does
// nothing optional that waits for it, and ending a mapping in place waits for every kernel of a GPU.

// signals are the ends of such kernels, by queue.
type signals map[*pager.Queue]pager.Fence

// Queued tells the heap which queue a claim's work is on. It comes before End.
func (h *Heap) Queued(c *Claim, q *pager.Queue) {
	if c.concurrent {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.signals[q] = q.Tail()
	}
}

// Signal has the heap take every kernel for such a one, until end is called.
func (h *Heap) Signal() (end func()) {
	h.signallers.Add(1)
	return func() { h.signallers.Add(-1) }
}

func (h *Heap) signallingLocked() bool {
	maps.DeleteFunc(h.signals, (*pager.Queue).Past)
	return len(h.signals) > 0 || h.signallers.Load() > 0 || slices.ContainsFunc(h.claims, func(c *Claim) bool { return c.concurrent && c.admitted })
}
