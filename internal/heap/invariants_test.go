package heap

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/unimem/unimem/internal/device/cpu"
	"github.com/unimem/unimem/internal/invariant"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/policy"
	"github.com/unimem/unimem/internal/testkit/must"
)

// A sample is a heap with one of each thing that the invariants speak of.
type sample struct {
	*Heap
	sim                 *deviceState
	slab, large, pooled *region // the large one has two chunks, which are resident
}

func newSample(t *testing.T) *sample {
	sim, err := cpu.Open(true)
	must.Succeed(t, err)
	h, err := Open([]Device{{sim, "sim"}}, Options{Paging: policy.Rolling, MemoryLimit: 4 * mem.ChunkBytes})
	must.Succeed(t, err)
	t.Cleanup(func() { must.Succeed(t, h.Close()) })
	alloc := func(bytes int64) mem.Span {
		addr, err := h.Alloc(bytes, "", policy.Nowhere, NoWindow)
		must.Succeed(t, err)
		return mem.Span{Addr: addr, Bytes: bytes}
	}
	alloc(100)
	must.Succeed(t, h.placeSpan(alloc(2*mem.ChunkBytes), h.devices[0], policy.ToUse))
	must.Succeed(t, h.Free(alloc(mem.HugePageBytes)))
	return &sample{Heap: h, sim: h.devices[0], slab: h.regions[0], large: h.regions[1], pooled: h.regions[2]}
}

func (s *sample) checkAllLocked() error {
	_, ofRegions := s.checkRegionsLocked()
	_, ofSlots := s.checkSlotsLocked()
	return errors.Join(ofRegions, ofSlots)
}

// set changes a field, and returns what changes it back.
func set[T any](field *T, value T) (undo func()) {
	old := *field
	*field = value
	return func() { *field = old }
}

func TestEachBrokenInvariantIsFound(t *testing.T) {
	s := newSample(t)
	first := &s.large.chunks[0]
	mover := &Claim{exclusive: []mem.Span{first.Span}, admitted: true}
	for _, c := range []struct {
		want    string
		corrupt func() (undo func())
	}{
		{"does not follow the one before", func() func() { return set(&s.regions, []*region{s.large, s.slab, s.pooled}) }},
		{"its addresses are free", func() func() { return set(&s.gaps[NoWindow], mem.Gaps{first.Span}) }},
		{"not apart from the one before", func() func() { return set(&s.gaps[NoWindow], slices.Repeat(s.gaps[NoWindow], 2)) }},
		{"being in a vacant list is false", func() func() { return set(&s.vacant, nil) }},
		{"a region of another class", func() func() { return set(&s.slab.fixedTo, policy.Host) }},
		{"the pool has 2097152 bytes, but counts 1", func() func() { return set(&s.pool.bytes, 1) }},
		{"being in the pool is false", func() func() { return set(&s.pool, pool{}) }},
		{"in the pool twice", func() func() { return set(&s.pool, pool{[]*region{s.pooled, s.pooled}, 2 * s.pooled.Bytes}) }},
		{"the resident chunks are [2 ", func() func() { return set(&s.large.resident[0], 1) }},
		{"0 chunks prefer the host, but 1", func() func() { return set(&s.large.hostBound, 1) }},
		{"has peers, but no home", func() func() { return set(&s.slab.chunks[0].peers, 2) }},
		{"mapped in two ways", func() func() { return set(&first.peers, 1) }},
		{"has a home and is used in place", func() func() { return set(&first.inPlace, 2) }},
		{"reserved by no plan", func() func() { return set(&s.sim.reserved, 1) }},
		{"over its limit", func() func() { return set(&s.sim.budget.Limit, mem.ChunkBytes) }},
		{"the chunks on sim have", func() func() { return set(&s.checks.unlisted, []*region{s.large}) }},
		{"slot 0 has 67108864 bytes on devices", func() func() { return set(&s.large.slots[0].record, s.slab.slots[0].record) }},
		{"two admitted claims conflict", func() func() {
			return set(&s.claims, claims{mover, {exclusive: []mem.Span{s.large.Span}, admitted: true}})
		}},
		{"has outlived its region", func() func() {
			return set(&s.deferred.discarded.items, map[*chunk]int64{{region: &region{}}: 1})
		}},
		{"is free twice", func() func() { return set(&s.slab.free[0], s.slab.free[1]) }},
		{"both free and in use", func() func() { return set(&s.slab.free[0], 0) }},
		{"neither free nor in use", func() func() { return set(&s.slab.free, s.slab.free[1:]) }},
		{"the allocations have 100 bytes, but 99", func() func() { return set(&s.slab.liveBytes, 99) }},
		{"has loans, but no allocation", func() func() { return set(&s.slab.slots[1].loans[Brief], 1) }},
		{"returned more often than borrowed", func() func() { return set(&s.slab.slots[0].loans[Brief], -1) }},
		{"0 loans are Held, but 1", func() func() { return set(&s.held, 1) }},
	} {
		s.mu.Lock()
		undo := c.corrupt()
		broken := s.checkAllLocked()
		undo()
		mended := s.checkAllLocked()
		s.mu.Unlock()
		must.Succeed(t, mended)
		if broken == nil || !strings.Contains(broken.Error(), c.want) {
			t.Errorf("the check gave %v, and should say %q", broken, c.want)
		}
	}
}

func TestAnOperationOnABrokenHeapPanicsOnlyWhereInvariantsAreEnabled(t *testing.T) {
	s := newSample(t)
	defer set(&s.pool.bytes, 1)()
	defer func() {
		message := fmt.Sprint(recover())
		if strings.Contains(message, "broken invariant: the pool has") != invariant.Enabled {
			t.Errorf("Enabled is %t, and the panic is %s", invariant.Enabled, message)
		}
	}()
	s.Room(NoWindow)
}
