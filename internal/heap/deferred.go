package heap

import (
	"maps"

	"github.com/unimem/unimem/internal/gate"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/policy"
)

// deferredWork is what calls have put off, because doing it at once would have meant waiting for a device.
// The calls that have just waited anyway, such as Sync, catch up on it with Tidy or TidyAll.
type deferredWork struct {
	arriving  pendingSet[mem.Span] // prefetched to the host, and not yet open for the program to touch without a fault
	discarded pendingSet[*chunk]   // with memory to give back
}

// A pendingSet keeps an item until its work is done, and not just begun. A second Sync, which also promises that the
// work is done, thus finds the item while the first is busy with it. Each item has the number of its latest addition,
// which tells whether it has been added again meanwhile.
type pendingSet[K comparable] struct {
	items     map[K]int64
	additions int64
}

func (t *pendingSet[K]) add(item K) {
	if t.items == nil {
		t.items = map[K]int64{}
	}
	t.additions++
	t.items[item] = t.additions
}

func (t *pendingSet[K]) has(item K) bool { return t.items[item] != 0 }

// work calls do for each item, and drops those that are done. do may unlock Heap.mu for a while.
func (t *pendingSet[K]) work(do func(K) (done bool)) {
	if len(t.items) == 0 {
		return
	}
	for item, addition := range maps.Clone(t.items) {
		if !t.has(item) {
			continue
		}
		done := do(item)
		if done && t.items[item] == addition {
			delete(t.items, item)
		}
	}
}

func (c *deferredWork) forgetArrivals(freed mem.Span) {
	maps.DeleteFunc(c.arriving.items, func(s mem.Span, _ int64) bool { return freed.Contains(s) })
}

func (c *deferredWork) forgetDiscards(r *region) {
	maps.DeleteFunc(c.discarded.items, func(ch *chunk, _ int64) bool { return ch.region == r })
}

// SettleLater has Tidy open a span of a borrowed allocation that the pager has been additions to Want.
func (h *Heap) SettleLater(span mem.Span) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.deferred.arriving.add(span)
}

// Discard makes whole blocks of a borrowed allocation read as zeros. Tidy gives their memory back.
func (h *Heap) Discard(a *Allocation, span mem.Span) error {
	if err := h.Space.Discard(span); err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for ch := range a.region.chunksAndReplicas(span) {
		h.deferred.discarded.add(ch)
	}
	return nil
}

// Tidy does the deferred work that takes no wait, and trims the pool.
func (h *Heap) Tidy() { h.tidy(doNotWait) }

// TidyAll also waits for the work that keeps discarded memory from being given back, unless a kernel may be
// waiting for the host.
func (h *Heap) TidyAll() { h.tidy(wait) }

// TidyPaused is Tidy for the holder of a pass from [Heap.EnterGates], and gives back what has been kept only because of
// that pass. The caller must launch nothing meanwhile.
func (h *Heap) TidyPaused(pass gate.Pass) { h.tidy(waitMode{paused: pass}) }

func (h *Heap) tidy(mode waitMode) {
	h.mu.Lock()
	h.deferred.arriving.work(func(span mem.Span) bool {
		h.mu.Unlock()
		defer h.mu.Lock()
		return h.settle(span)
	})
	h.deferred.discarded.work(func(ch *chunk) bool { return h.reclaimLocked(ch, mode) })
	h.mu.Unlock()
	mode.wait = false // nobody is promised the pool's memory
	h.shrinkPool(policy.PoolBytes, mode)
	h.trimCache(h.host.usefulCache(), mode)
}

// settle opens a prefetched span if its data has arrived. Whoever touches the span will meet a failure again.
func (h *Heap) settle(span mem.Span) (done bool) {
	a, err := h.Borrow(span, Brief)
	if err != nil {
		return true
	}
	defer h.Return(a, Brief)
	done, _ = h.Space.OpenWanted(span, false)
	return done
}

func (h *Heap) reclaimLocked(ch *chunk, mode waitMode) (done bool) {
	if !mode.wait && h.claims.touch(ch.Span) {
		return false
	}
	c := h.claimExclusiveLocked(ch.Span)
	defer h.endLocked(c)
	if !h.deferred.discarded.has(ch) {
		return true // done meanwhile, or its region is gone
	}
	fixed := ch.fixed()
	h.mu.Unlock()
	defer h.mu.Lock()
	may, endPermission := h.askGates(mode)
	defer endPermission()
	return h.reclaim(ch, fixed, may)
}

// reclaim gives back the memory of a chunk that has discarded blocks: its device memory if all blocks are blank,
// and the host's pages of the blank ones. A chunk that cannot be unmapped keeps its memory, which changes no result.
func (h *Heap) reclaim(ch *chunk, fixed bool, may permission) (done bool) {
	blank := h.Space.Blank(ch.Addr)
	if ch.region.isSlab() && !blank {
		return true // its one huge page is still in use
	}
	if !may.wait && !h.idle(ch) {
		return false
	}
	if !may.wait && ch.inPlace != 0 && !h.canUnpinAtOnce(may) {
		return false
	}
	if blank && !fixed {
		if err := h.unback(ch, nil); err != nil {
			return true
		}
	}
	// A device that has pages mapped in place would go on using them after the host has given them back.
	if err := h.unmapInPlace(ch); err != nil {
		return true
	}
	if ch.replica != nil {
		return true // it has no pages on the host
	}
	if !may.unpin && h.Space.Pinned(ch.region.Addr) {
		return false
	}
	return h.Space.Reclaim(ch.Addr, may.wait)
}
