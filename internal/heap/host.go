package heap

import (
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/pager"
	"github.com/unimem/unimem/internal/policy"
	"github.com/unimem/unimem/internal/sysmem"
)

// hostRoom is the account of the host's memory. A fault can neither fail nor wait for Go, so all memory that it may
// take has been promised beforehand: either to one chunk, or to the cache that the cached chunks share. The promises
// stay within the limit, and within what the machine can spare.
type hostRoom struct {
	limit   int64 // 0 for none
	reserve int64 // is left for the cache while a device has room instead

	turn sync.Mutex // see beginWithHost; it comes before all of the Heap's other locks

	// mu is held to promise more, and to change the cache's limit. Only sysmem's and the pager's locks come under it.
	mu       sync.Mutex
	toChunks atomic.Int64 // also those of regions that are being made or destroyed
	toCache  atomic.Int64
	cached   atomic.Int64 // the bytes of the cached chunks
}

// underLimit returns how much more the limit allows to be promised.
func (r *hostRoom) underLimit() int64 {
	if r.limit == 0 {
		return math.MaxInt64 / 2
	}
	return max(r.limit-r.toChunks.Load()-r.toCache.Load(), 0)
}

// available returns how much more can be promised as things are.
func (r *hostRoom) available() int64 { return min(r.underLimit(), sysmem.Spare()) }

// total returns how much could be promised if nothing were.
func (r *hostRoom) total() int64 { return r.available() + r.toChunks.Load() + r.toCache.Load() }

// promiseLocked adds bytes to an account, if margin more would fit too.
func (r *hostRoom) promiseLocked(account *atomic.Int64, bytes, margin int64) bool {
	if bytes+margin > r.underLimit() {
		return false
	}
	_, ok := sysmem.Promise(bytes+margin, func() { account.Add(bytes) })
	return ok
}

// full returns the error for a lack of room on the host.
func (r *hostRoom) full() error {
	spare := sysmem.Spare() + r.toCache.Load()
	if left := r.underLimit() + r.toCache.Load(); left < spare {
		return fmt.Errorf("%w: the host memory limit is %d MiB, of which %d MiB are free", errs.ErrOutOfMemory, r.limit>>20, left>>20)
	}
	return fmt.Errorf("%w: the machine has %d MiB to spare", errs.ErrOutOfMemory, spare>>20)
}

// promise promises bytes to chunks, if that leaves the cache at least keep. It waits for nothing, and so takes from the
// cache only what that has not used yet.
func (h *Heap) promise(bytes, keep int64) bool {
	r := &h.host
	r.mu.Lock()
	defer r.mu.Unlock()
	try := func() bool { return r.promiseLocked(&r.toChunks, bytes, max(keep-r.toCache.Load(), 0)) }
	if try() {
		return true
	}
	if r.toCache.Load() <= keep {
		return false
	}
	defer h.raiseCacheLocked(r.toCache.Load())
	h.lowerCacheLocked(keep, 0)
	return try()
}

// promiseCheaply makes room for a new region with the promises that nothing depends on: the pool's, and those of OnDevice
// memory that no transfer has needed on the host. New OnDevice memory leaves that room to others.
func (h *Heap) promiseCheaply(bytes int64, c class) bool {
	h.shrinkPool(0, doNotWait)
	isDear := func(ch *chunk) bool {
		return !ch.fixed() || h.claims.touch(ch.Span) || h.Space.Pinned(ch.region.Addr) || !h.idle(ch)
	}
	for h.cacheAnother(isDear) {
	}
	defer h.resizeCache()
	return c.fixedTo < policy.FirstDevice && h.promise(bytes, h.host.reserve)
}

// promiseByAllMeans makes room for a promise to chunks, in the order of what that costs. It caches no chunk for which
// needed is true.
func (h *Heap) promiseByAllMeans(bytes int64, needed func(*chunk) bool) error {
	reserve := h.host.reserve
	if h.promise(bytes, reserve) {
		return nil
	}
	if bytes > h.host.total() {
		return h.host.full()
	}
	defer h.resizeCache()
	h.shrinkPool(0, wait)
	h.trimCache(reserve, wait)
	// Caching a chunk is too much to do for the reserve alone, unless there is a cache to use that.
	for !h.promise(bytes, min(reserve, h.host.cached.Load())) {
		if !h.cacheAnother(needed) {
			return h.promiseFromCache(bytes)
		}
	}
	return nil
}

// promiseFromCache takes as much from the cache as a promise to chunks lacks, even its reserve. Other calls may take
// that room first, or give it back to the cache, so this tries again while the cache has enough.
func (h *Heap) promiseFromCache(bytes int64) error {
	const mostTries = 16 // held frames never go
	for range mostTries {
		left := h.host.available() + h.host.toCache.Load() - bytes
		h.trimCache(max(left, 0), wait)
		if h.promise(bytes, 0) {
			return nil
		}
		if left < 0 {
			break
		}
	}
	return h.host.full()
}

// setCacheLocked tells the pager and the ledger what has been promised to the cache.
func (h *Heap) setCacheLocked() {
	h.Space.LimitCache(h.host.toCache.Load())
	if h.host.cached.Load() > 0 {
		h.Space.BoundCache(h.host.toCache.Load() + sysmem.Spare()/2)
	}
	h.ledger.SetHostCache(h.host.toCache.Load(), h.host.cached.Load())
}

// lowerCacheLocked takes back the promise to the cache down to bytes, or to what the cache has used if that is more
// than excused. The promise always covers the frames that are held. Otherwise those would count among the few frames
// that the cache may have beyond its limit, and leave none for system calls and transfers.
func (h *Heap) lowerCacheLocked(bytes, excused int64) {
	if promised := h.host.toCache.Load(); promised > bytes {
		bytes -= bytes % mem.HugePageBytes
		if used := h.Space.LimitCache(bytes); used > max(bytes, excused) {
			bytes = used
		}
		h.host.toCache.Store(min(max(bytes, h.Space.HeldCache()), promised))
	}
	h.setCacheLocked()
}

// raiseCacheLocked promises the cache up to bytes, as far as policy.CacheShare allows.
func (h *Heap) raiseCacheLocked(bytes int64) {
	r := &h.host
	if promised := r.toCache.Load(); bytes > promised {
		share := policy.CacheShare(r.limit, promised+r.underLimit(), promised+sysmem.Spare())
		bytes = min(bytes, pager.MaxCacheBytes, share)
		if more := (bytes - promised) / mem.HugePageBytes * mem.HugePageBytes; more > 0 {
			r.promiseLocked(&r.toCache, more, 0)
		}
	}
	h.setCacheLocked()
}

// usefulCache returns the most that the cache can use.
func (r *hostRoom) usefulCache() int64 { return r.cached.Load() + policy.IdleCacheBytes }

// resizeCache comes after chunks have been cached, or promises have ended.
func (h *Heap) resizeCache() {
	h.host.mu.Lock()
	defer h.host.mu.Unlock()
	if h.host.cached.Load() > 0 {
		h.raiseCacheLocked(h.host.usefulCache())
	} else {
		h.setCacheLocked()
	}
}

// trimCache is lowerCacheLocked, but first has the cache give up memory, if the mode allows it to unpin.
func (h *Heap) trimCache(bytes int64, mode waitMode) {
	if h.host.toCache.Load() <= bytes {
		return
	}
	may, done := h.askGates(mode)
	defer done()
	var excused int64
	if may.wait || h.canUnpinAtOnce(may) {
		h.host.mu.Lock()
		h.Space.LimitCache(min(bytes, h.host.toCache.Load()))
		h.host.mu.Unlock()
		h.Space.TrimCache(may.wait)
		excused = pager.FaultAllowance // faults take that again at once
	}
	h.host.mu.Lock()
	defer h.host.mu.Unlock()
	h.lowerCacheLocked(bytes, excused)
}

// growCache promises the cache at least bytes, and caches other chunks than the needed ones if it must.
func (h *Heap) growCache(bytes int64, needed func(*chunk) bool) bool {
	r := &h.host
	try := func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		defer h.setCacheLocked()
		more := bytes - r.toCache.Load()
		return more <= 0 || r.promiseLocked(&r.toCache, more, 0)
	}
	if bytes > min(pager.MaxCacheBytes, r.total()) {
		return false
	}
	for !try() {
		if !h.shrinkPool(0, wait) && !h.cacheAnother(needed) {
			return false
		}
	}
	return true
}
