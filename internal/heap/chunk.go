package heap

import (
	"iter"

	"github.com/unimem/unimem/internal/ledger"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/policy"
)

// A chunk is the part of a region that is placed as one. Either it has a home, whose memory peers may map too, or
// discrete devices use it in place, or nobody has mapped it. Only a chunk of a fixed allocation can have a home and
// be used in place at once.
//
// A chunk's mappings change only under both Heap.mu and an exclusive claim, so either is enough to read them.
type chunk struct {
	mem.Span
	region  *region
	replica *replica // set if this is not the region's own chunk, but a copy of the one with this Span

	home       *deviceState
	peers      DeviceSet // the devices that have mapped the home's memory
	inPlace    DeviceSet // the discrete devices that have mapped the host's memory
	cached     bool      // the host has not been promised room for it, so it must keep its home
	concurrent bool      // it has been in a Concurrent argument since it last had a home

	advice    policy.Advice // merged from all allocations that share the chunk
	history   policy.History
	visits    policy.Visits
	thrashing bool  // it went to the host and back in the last turn; see policy.Thrash
	planned   int64 // the id of the last plan that considered it
}

func (ch *chunk) mappedBy(d *deviceState) bool {
	return ch.home == d || (ch.peers | ch.inPlace).Has(d.index)
}

func (ch *chunk) mappedByOtherThan(d *deviceState) bool {
	return (ch.home != nil && ch.home != d) || ch.inPlace&^d.asSet() != 0
}

// fixed reports whether the chunk must keep its home.
func (ch *chunk) fixed() bool {
	return ch.cached || (ch.replica == nil && ch.home != nil && ch.region.fixedTo == ch.home.location() && ch.region.liveBytes > 0)
}

// shareOfSlot returns how many of the chunk's bytes count for each allocation in it.
func (ch *chunk) shareOfSlot() int64 { return min(ch.Bytes, int64(ch.region.slotSize)) }

// deviceBytesOfSlot returns how much device memory counts for each allocation of the region.
func (r *region) deviceBytesOfSlot() (bytes int64) {
	for ch := range r.chunksAndReplicas(r.Span) {
		if ch.home != nil {
			bytes += ch.shareOfSlot()
		}
	}
	return bytes
}

// deviceAddr returns the address at which the chunk's home has its memory.
func (ch *chunk) deviceAddr() uintptr {
	if ch.replica != nil {
		return ch.Addr + ch.replica.shift
	}
	return ch.Addr
}

func (r *region) chunkIndex(addr uintptr) int { return int(int64(addr-r.Addr) / mem.ChunkBytes) }

func (r *region) chunksOf(span mem.Span) []chunk { return r.within(r.chunks, span) }

func (r *region) within(chunks []chunk, span mem.Span) []chunk {
	return chunks[r.chunkIndex(span.Addr) : r.chunkIndex(span.End()-1)+1]
}

// chunksAndReplicas yields the chunks that span touches, and their replicas.
func (r *region) chunksAndReplicas(span mem.Span) iter.Seq[*chunk] {
	return func(yield func(*chunk) bool) {
		for i := r.chunkIndex(span.Addr); i <= r.chunkIndex(span.End()-1); i++ {
			if !yield(&r.chunks[i]) {
				return
			}
			for _, replica := range r.replicas {
				if !yield(&replica.chunks[i]) {
					return
				}
			}
		}
	}
}

// countLocked calls add with the record of each allocation in the chunk.
func (ch *chunk) countLocked(add func(*ledger.Record)) {
	for i := range ch.region.slots {
		if record := ch.region.slots[i].record; record != nil {
			add(record)
		}
	}
}

// setHomeLocked gives a home to a chunk that has none.
func (ch *chunk) setHomeLocked(d *deviceState) {
	ch.home = d
	ch.countHomeLocked(1)
}

// clearHomeLocked takes a chunk's home away, and with it the mappings of the home's peers.
func (ch *chunk) clearHomeLocked() {
	ch.countHomeLocked(-1)
	ch.home = nil
	ch.peers = 0
}

// countHomeLocked adds the chunk to all that counts device memory, or with a sign of -1 subtracts it.
func (ch *chunk) countHomeLocked(sign int64) {
	ch.region.remaps++
	if ch.replica == nil {
		ch.region.flushHitsLocked()
		ch.region.resident[ch.home.index] += int32(sign)
	}
	ch.home.record.DeviceBytes.Add(sign * ch.Bytes)
	ch.countLocked(func(r *ledger.Record) { r.DeviceBytes.Add(sign * ch.shareOfSlot()) })
}
