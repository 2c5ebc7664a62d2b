package heap

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"sort"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/policy"
	"github.com/unimem/unimem/internal/sysmem"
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
	resident  [mem.MaxDevices]int32 // how many chunks have their home on each device
	hostBound int32                 // how many migrate, and are advised to stay on the host
	hits      pendingHits
	thrash    thrashWatch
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
	spare, ok := sysmem.Promise(bytes, func() { h.regionBytes.Add(bytes) })
	if !ok {
		return nil, fmt.Errorf("%w: the machine has %d MiB to spare", errs.ErrOutOfMemory, spare>>20)
	}
	span, err := h.takeAddresses(c.zone, bytes)
	if err != nil {
		h.regionBytes.Add(-bytes)
		return nil, err
	}
	if err := h.Space.CreateRegion(span, c.slotSize.blockBytes()); err != nil {
		h.giveAddresses(span)
		h.regionBytes.Add(-bytes)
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
	h.regionBytes.Add(-r.Bytes)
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
