package heap

import (
	"math"
	"slices"

	"github.com/unimem/unimem/internal/invariant"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/policy"
)

// The pool is the regions that hold no allocation, the one that has been empty the longest first. They keep their host
// and device memory, which is slow to get, for later allocations of the same class. Releasing a region waits for the
// work that is still queued on it, so the pool may be larger than policy.PoolBytes for a while.
type pool struct {
	regions []*region
	bytes   int64
}

// add puts a region that is too large to stay at the front. At the back it would push out all others before it left.
func (p *pool) add(r *region) {
	at := len(p.regions)
	if r.Bytes > policy.PoolBytes {
		at = 0
	}
	p.regions = slices.Insert(p.regions, at, r)
	p.bytes += r.Bytes
}

func (p *pool) remove(r *region) {
	p.regions = remove(p.regions, r)
	p.bytes -= r.Bytes
}

// exceeds reports whether the regions that are no larger than largest have more than bytes together.
func (p *pool) exceeds(bytes, largest int64) bool {
	if p.bytes <= bytes {
		return false
	}
	var sum int64
	for _, r := range p.regions {
		if r.Bytes <= largest {
			sum += r.Bytes
		}
		if sum > bytes {
			return true
		}
	}
	return false
}

// shrinkPool releases regions until the pool has at most bytes, and reports whether it released any. It leaves to
// later calls the regions that it cannot release in the given mode.
func (h *Heap) shrinkPool(bytes int64, mode waitMode) (released bool) {
	return h.shrinkPoolAmong(bytes, math.MaxInt64, mode)
}

// shrinkPoolAmong is shrinkPool, but counts and releases only the regions that are no larger than largest.
func (h *Heap) shrinkPoolAmong(bytes, largest int64, mode waitMode) (released bool) {
	for {
		again := h.releaseSurplus(bytes, largest, mode)
		if !again {
			return released
		}
		released = true
	}
}

// shrinkPoolFor comes before a new region is made. A loop that makes, launches and frees could run ahead of its kernels
// until memory is full, so such a loop has to wait for the regions that it has freed. But no goroutine should wait for
// the kernels of another. The sizes tell the two cases apart: a small allocation waits for nothing, and a large one
// waits only for regions of up to twice its size.
func (h *Heap) shrinkPoolFor(s slotSize) {
	h.shrinkPool(policy.PoolBytes, doNotWait)
	if s >= mem.HugePageBytes {
		h.shrinkPoolAmong(policy.PoolBytes, 2*s.regionBytes(), wait)
	}
}

// pinned reports whether releasing the region would unpin memory.
func (h *Heap) pinned(r *region) bool {
	return h.Space.Pinned(r.Addr) || slices.ContainsFunc(r.chunks, func(ch chunk) bool { return ch.inPlace != 0 })
}

func (h *Heap) allIdle(r *region) bool {
	for ch := range r.chunksAndReplicas(r.Span) {
		if !h.idle(ch) {
			return false
		}
	}
	return true
}

// releaseSurplus releases one of the regions that are no larger than largest, if those have more than bytes.
func (h *Heap) releaseSurplus(bytes, largest int64, mode waitMode) (released bool) {
	h.mu.Lock()
	surplus := h.pool.exceeds(bytes, largest)
	h.mu.Unlock()
	if !surplus {
		return false
	}
	may, endPermission := h.askGates(mode)
	defer endPermission()
	// This asks the driver about every stream, which is too slow to do under Heap.mu.
	mayBePinned := may.wait || h.canUnpinAtOnce(may)
	r := h.takeSurplus(bytes, largest, func(r *region) bool {
		return (mayBePinned || !h.pinned(r)) && (may.wait || h.allIdle(r))
	})
	if r == nil {
		return false
	}
	h.destroy(r)
	h.noteUnlisted(r, false)
	return true
}

// takeSurplus removes the first suitable region from all of the heap's lists. It returns nil if there is none,
// or if the surplus is gone.
func (h *Heap) takeSurplus(bytes, largest int64, suitableLocked func(*region) bool) *region {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.pool.exceeds(bytes, largest) {
		return nil
	}
	i := slices.IndexFunc(h.pool.regions, func(r *region) bool {
		return r.Bytes <= largest && !h.claims.touch(r.Span) && suitableLocked(r)
	})
	if i < 0 {
		return nil
	}
	r := h.pool.regions[i]
	h.deferred.forgetDiscards(r)
	h.pool.remove(r)
	h.unlistVacantLocked(r)
	i = h.regionAfter(r.Addr)
	h.regions = slices.Delete(h.regions, i, i+1)
	if invariant.Enabled {
		h.checks.unlisted = append(h.checks.unlisted, r)
	}
	return r
}
