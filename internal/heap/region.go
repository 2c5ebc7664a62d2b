package heap

import (
	"errors"
	"math/bits"
	"slices"
	"sort"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/policy"
)

// A slotSize is the size of a region's slots. Below a huge page it is a power of two: each slot is then one memory
// block, and the region is a slab of one huge page. From there up, a region is a single slot of whole huge pages,
// each of which is a block.
type slotSize int64

const smallestSlot = 4096

func slotSizeFor(bytes int64) slotSize {
	if bytes < mem.HugePageBytes {
		return slotSize(max(smallestSlot, int64(1)<<bits.Len64(uint64(bytes-1))))
	}
	return slotSize((bytes + mem.HugePageBytes - 1) / mem.HugePageBytes * mem.HugePageBytes)
}

func (s slotSize) regionBytes() int64 { return max(int64(s), mem.HugePageBytes) }
func (s slotSize) blockBytes() int64  { return min(int64(s), mem.HugePageBytes) }

// A class is what the allocations of one region have in common.
type class struct {
	slotSize slotSize
	fixedTo  policy.Location // where they are fixed, or Nowhere if they migrate
	zone     Zone
}

// A region is a range of addresses that is created, pooled and released as one.
type region struct {
	mem.Span
	class
	slots     []Allocation
	free      []int32    // the free slots, the one that has been free the longest first
	liveBytes int64      // of its allocations
	heldLoans int        // likewise
	runs      []mem.Span // what liveRuns has found; empty when it must look again
	chunks    []chunk
	replicas  []*replica
	remaps    int64 // counts the changes of its chunks' homes, and of their use in place

	// These sum up the chunks, so that a launch on resident data need not look at each.
	resident                   [mem.MaxDevices]int32 // how many chunks have their home on each device
	hostBound                  int32                 // how many migrate, and are advised to stay on the host
	promisedBytes, cachedBytes int64                 // of the chunks that the host has been promised room for, and of the others
	hits                       pendingHits
	thrash                     thrashWatch
}

func (r *region) empty() bool { return len(r.free) == len(r.slots) }

func (r *region) isSlab() bool { return len(r.slots) > 1 }

func (r *region) slotSpan(slot int32) mem.Span {
	return mem.Span{Addr: r.Addr + uintptr(slot)*uintptr(r.slotSize), Bytes: int64(r.slotSize)}
}

func (r *region) slotAt(addr uintptr) int32 { return int32((addr - r.Addr) / uintptr(r.slotSize)) }

// regionAfter returns the index of the first region that ends after addr.
func (h *Heap) regionAfter(addr uintptr) int {
	return sort.Search(len(h.regions), func(i int) bool { return h.regions[i].End() > addr })
}

// newRegion makes a region that the heap does not list yet.
func (h *Heap) newRegion(c class) (*region, error) {
	bytes := c.slotSize.regionBytes()
	if !h.promise(bytes, h.host.reserve) && !h.promiseCheaply(bytes, c) {
		if keepers := h.keepers(c); len(keepers) > 0 {
			r, err := h.newCachedRegion(c, keepers)
			if err == nil || !errors.Is(err, errs.ErrOutOfMemory) || !h.promise(bytes, 0) {
				return r, err
			}
		} else if err := h.promiseByAllMeans(bytes, nil); err != nil {
			return nil, err
		}
	}
	r, err := h.createRegion(c)
	if err != nil {
		h.host.toChunks.Add(-bytes)
		return nil, err
	}
	r.promisedBytes = bytes
	return r, nil
}

// createRegion makes a region whose chunks are neither promised room nor cached.
func (h *Heap) createRegion(c class) (*region, error) {
	bytes := c.slotSize.regionBytes()
	span, err := h.takeAddresses(c.zone, bytes)
	if err != nil {
		return nil, err
	}
	if err := h.Space.CreateRegion(span, c.slotSize.blockBytes()); err != nil {
		h.giveAddresses(span)
		return nil, err
	}
	r := &region{Span: span, class: c, slots: make([]Allocation, bytes/int64(c.slotSize))}
	for slot := range int32(len(r.slots)) {
		r.free = append(r.free, slot)
	}
	for offset := int64(0); offset < bytes; offset += mem.ChunkBytes {
		part := mem.Span{Addr: span.Addr + uintptr(offset), Bytes: min(mem.ChunkBytes, bytes-offset)}
		r.chunks = append(r.chunks, chunk{Span: part, region: r})
	}
	return r, nil
}

func (h *Heap) takeAddresses(zone Zone, bytes int64) (mem.Span, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	span, ok := h.gaps[zone].Take(bytes)
	if !ok {
		return span, zone.full()
	}
	return span, nil
}

func (h *Heap) giveAddresses(span mem.Span) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.gaps[h.ZoneAt(span.Addr)].Give(span)
}

// destroy waits for the work on a region that nobody else can reach, and releases its memory.
func (h *Heap) destroy(r *region) {
	h.Space.Abandon(r.Addr)
	var err error
	for ch := range r.chunksAndReplicas(r.Span) {
		err = errors.Join(err, h.release(ch))
	}
	h.Space.DestroyRegion(r.Addr)
	h.host.toChunks.Add(-r.promisedBytes)
	if h.host.cached.Add(-r.cachedBytes) > 0 || r.cachedBytes > 0 {
		h.resizeCache()
	}
	// After a failure a device may still have the addresses mapped, so they are never used again.
	if err == nil {
		h.retireAddresses(r)
		for _, replica := range r.replicas {
			h.giveAddresses(replica.addresses(r))
		}
	}
}

func remove[T comparable](s []T, v T) []T {
	i := slices.Index(s, v)
	return slices.Delete(s, i, i+1)
}
