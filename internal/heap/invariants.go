package heap

import (
	"errors"
	"fmt"
	"slices"

	"github.com/unimem/unimem/internal/invariant"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/policy"
)

// This file states what is true of the heap's bookkeeping whenever Heap.mu is free. Where invariant.Enabled is true,
// unlocking Heap.mu checks that, and panics at a violation. The checks ask neither the pager nor a device.
//
// A check walks the whole heap, so it is left out ever more often as the heap grows. The slots are checked apart from the
// regions and chunks, because they are far more numerous. Close checks everything once more.

type invariantChecks struct {
	regions, slots invariant.Throttle
	// unlisted are the regions that are not in Heap.regions, yet or any more, and whose chunks may have a home.
	unlisted []*region

	// These are kept between checks, so that a launch allocates nothing in any build.
	marks []bool
	list  []*region
}

// newMarks returns n false values, which last until the next call.
func (c *invariantChecks) newMarks(n int) []bool {
	c.marks = slices.Grow(c.marks[:0], n)[:n]
	clear(c.marks)
	return c.marks
}

func (h *Heap) startChecks() {
	h.mu.Lock()
	defer h.mu.Unlock()
	invariant.CheckOnUnlock[invariant.HeapMu](&h.mu, h.checkIfDueLocked)
}

// stopChecks makes a last, complete check. It comes before Close takes the heap apart.
func (h *Heap) stopChecks() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.checks.regions = invariant.Throttle{}
	h.checks.slots = invariant.Throttle{}
	invariant.CheckOnUnlock[invariant.HeapMu](&h.mu, func() error {
		invariant.CheckOnUnlock[invariant.HeapMu](&h.mu, nil)
		return h.checkIfDueLocked()
	})
}

func (h *Heap) checkIfDueLocked() error {
	return errors.Join(h.checks.regions.Run(h.checkRegionsLocked), h.checks.slots.Run(h.checkSlotsLocked))
}

// checkRegionsLocked checks all but the slots.
func (h *Heap) checkRegionsLocked() (items int, err error) {
	items = len(h.claims) * len(h.claims)
	for _, r := range h.regions {
		items += 1 + len(r.chunks)*(1+len(r.replicas))
		if err := r.checkChunks(); err != nil {
			return items, fmt.Errorf("the region at %#x: %w", r.Addr, err)
		}
	}
	return items, errors.Join(h.checkAddresses(), h.checkVacantLists(), h.checkPool(), h.checkDevices(), h.checkClaims(), h.checkDiscards(), h.checkLastImplied())
}

func (h *Heap) isListed(r *region) bool {
	i := h.regionAfter(r.Addr)
	return i < len(h.regions) && h.regions[i] == r
}

// checkAddresses checks that regions and gaps are in order, lie in their zones, and have no address in common.
func (h *Heap) checkAddresses() error {
	for z, gaps := range h.gaps {
		for i, gap := range gaps {
			if gap.Bytes <= 0 || !h.addressesOf(Zone(z)).Contains(gap) || (i > 0 && gaps[i-1].End() >= gap.Addr) {
				return fmt.Errorf("the gap %x of zone %d is empty, outside the zone, or not apart from the one before", gap, z)
			}
		}
	}
	var bytes int64
	for i, r := range h.regions {
		bytes += r.promisedBytes
		if i > 0 && h.regions[i-1].End() > r.Addr {
			return fmt.Errorf("the region at %#x does not follow the one before", r.Addr)
		}
		if !h.addressesOf(r.zone).Contains(r.Span) || mem.AnyOverlaps(h.gaps[r.zone], r.Span) {
			return fmt.Errorf("the region at %#x is outside its zone, or its addresses are free", r.Addr)
		}
		for _, replica := range r.replicas {
			if mem.AnyOverlaps(h.gaps[NoWindow], replica.addresses(r)) {
				return fmt.Errorf("the addresses of a replica of the region at %#x are free", r.Addr)
			}
		}
	}
	if counted := h.host.toChunks.Load(); counted < bytes {
		return fmt.Errorf("the regions have been promised %d bytes, but only %d are counted", bytes, counted)
	}
	return nil
}

// checkList checks that a list has exactly the heap's regions for which belongs is true, and each of them once.
func (h *Heap) checkList(name string, list []*region, belongs func(*region) bool) error {
	inList := h.checks.newMarks(len(h.regions))
	for _, r := range list {
		if !h.isListed(r) || inList[h.regionAfter(r.Addr)] {
			return fmt.Errorf("the region at %#x is in %s twice, or is not the heap's", r.Addr, name)
		}
		inList[h.regionAfter(r.Addr)] = true
	}
	for i, r := range h.regions {
		if inList[i] != belongs(r) {
			return fmt.Errorf("the region at %#x has %d free slots of %d, but being in %s is %t", r.Addr, len(r.free), len(r.slots), name, inList[i])
		}
	}
	return nil
}

func (h *Heap) checkVacantLists() error {
	all := h.checks.list[:0]
	for c, list := range h.vacant {
		if len(list) == 0 || slices.ContainsFunc(list, func(r *region) bool { return r.class != c }) {
			return fmt.Errorf("the vacant list of %+v is empty, or has a region of another class", c)
		}
		all = append(all, list...)
	}
	h.checks.list = all
	return h.checkList("a vacant list", all, func(r *region) bool { return len(r.free) > 0 })
}

func (h *Heap) checkPool() error {
	var bytes int64
	for _, r := range h.pool.regions {
		bytes += r.Bytes
	}
	if bytes != h.pool.bytes {
		return fmt.Errorf("the pool has %d bytes, but counts %d", bytes, h.pool.bytes)
	}
	return h.checkList("the pool", h.pool.regions, (*region).empty)
}

// checkChunks checks the mappings of each chunk, and the region's sums of them.
func (r *region) checkChunks() error {
	var (
		resident  [mem.MaxDevices]int32
		hostBound int32
		cached    int64
	)
	for ch := range r.chunksAndReplicas(r.Span) {
		if err := ch.checkMappings(); err != nil {
			return fmt.Errorf("the chunk at %#x %w", ch.Addr, err)
		}
		if ch.replica == nil && ch.home != nil {
			resident[ch.home.index]++
		}
		if ch.advice.Preference() == policy.Host && r.fixedTo == policy.Nowhere {
			hostBound++
		}
		if ch.cached {
			cached += ch.Bytes
		}
	}
	if cached != r.cachedBytes || cached+r.promisedBytes != r.Bytes {
		return fmt.Errorf("%d bytes are cached, but %d are counted as that and %d as promised", cached, r.cachedBytes, r.promisedBytes)
	}
	if resident != r.resident {
		return fmt.Errorf("the resident chunks are %d, but are counted as %d", resident, r.resident)
	}
	if hostBound != r.hostBound {
		return fmt.Errorf("%d chunks prefer the host, but %d are counted", hostBound, r.hostBound)
	}
	return nil
}

func (ch *chunk) checkMappings() error {
	switch fixed := ch.region.fixedTo; {
	case ch.replica != nil && (ch.peers != 0 || ch.inPlace != 0 || (ch.home != nil && ch.home != ch.replica.device)):
		return errors.New("is a replica's, but is mapped other than on the replica's device")
	case ch.cached && (ch.home == nil || ch.inPlace != 0 || ch.replica != nil):
		return errors.New("is cached, but has no home or is used in place")
	case ch.home == nil && ch.peers != 0:
		return errors.New("has peers, but no home")
	case ch.home == nil || ch.replica != nil:
		return nil
	case !ch.home.discrete:
		return errors.New("has a home that has no memory of its own")
	case (ch.peers | ch.inPlace).Has(ch.home.index) || ch.peers&ch.inPlace != 0:
		return errors.New("is mapped in two ways by one device")
	case fixed == policy.Nowhere && ch.inPlace != 0:
		return errors.New("migrates, but has a home and is used in place at once")
	case fixed != policy.Nowhere && fixed != ch.home.location():
		return errors.New("has its home elsewhere than it is fixed to")
	}
	return nil
}

// checkDevices checks each device's memory against the chunks, and against the device's limit.
func (h *Heap) checkDevices() error {
	var used [mem.MaxDevices]int64
	for _, regions := range [][]*region{h.regions, h.checks.unlisted} {
		for _, r := range regions {
			for ch := range r.chunksAndReplicas(r.Span) {
				if ch.home != nil {
					used[ch.home.index] += ch.Bytes
				}
			}
		}
	}
	moving := slices.ContainsFunc(h.claims, func(c *Claim) bool { return c.admitted && len(c.exclusive) > 0 })
	for _, d := range h.devices {
		switch bytes, counted := used[d.index], d.record.DeviceBytes.Load(); {
		case bytes != counted:
			return fmt.Errorf("the chunks on %s have %d bytes, but the ledger counts %d", d.name, bytes, counted)
		case d.reserved < 0 || (d.reserved > 0 && !moving):
			return fmt.Errorf("%d bytes of %s are reserved by no plan", d.reserved, d.name)
		case d.budget.Limit > 0 && bytes+d.reserved > d.budget.Limit:
			return fmt.Errorf("%s has %d bytes in use and %d reserved, which is over its limit of %d", d.name, bytes, d.reserved, d.budget.Limit)
		}
	}
	return nil
}

func (h *Heap) checkClaims() error {
	for i, c := range h.claims {
		for _, earlier := range h.claims[:i] {
			if c == earlier {
				return errors.New("a claim is listed twice")
			}
			if c.admitted && earlier.admitted && c.conflictsWith(earlier) {
				return fmt.Errorf("two admitted claims conflict; they have %x and %x to themselves", earlier.exclusive, c.exclusive)
			}
		}
	}
	return nil
}

func (h *Heap) checkDiscards() error {
	for ch := range h.deferred.discarded.items {
		if !h.isListed(ch.region) {
			return fmt.Errorf("the discarded chunk at %#x has outlived its region", ch.Addr)
		}
	}
	return nil
}

// checkLastImplied checks that a claim which repeats the last one gets what it would get by a look at every region.
func (h *Heap) checkLastImplied() error {
	last := &h.lastImplied
	for _, access := range h.lastList.listed {
		if _, err := h.findLocked(access.Span); (err == nil) != mem.AnyOverlaps(h.lastList.uses, access.Span) {
			return fmt.Errorf("the uses that are kept for a list are wrong about the bytes %x", access.Span)
		}
	}
	for _, r := range h.regions {
		if !last.scope.zones.Has(r.zone) || len(r.liveRuns()) == 0 {
			continue
		}
		// A fault since then may have started thrash handling, and also keeps the next claim from repeating.
		held := r.heldLoans > 0 && r.fixedTo == policy.Nowhere
		if held || (!r.settledOn(last.device) && last.faults == h.faults()) {
			return fmt.Errorf("the region at %#x is held or has moved, but a claim may repeat the last", r.Addr)
		}
		for _, run := range r.liveRuns() {
			first, end := mem.Span{Addr: run.Addr, Bytes: 1}, mem.Span{Addr: run.End() - 1, Bytes: 1}
			if !mem.AnyOverlaps(last.granted.Accesses, first) || !mem.AnyOverlaps(last.granted.Accesses, end) {
				return fmt.Errorf("the allocations %x are missing from what a claim may repeat", run)
			}
		}
	}
	return nil
}

// checkSlotsLocked checks the allocations, and the loans of them.
func (h *Heap) checkSlotsLocked() (items int, err error) {
	held := 0
	for _, r := range h.regions {
		items += len(r.slots) + len(r.chunks)
		if err := h.checkSlotsOf(r); err != nil {
			return items, fmt.Errorf("the region at %#x: %w", r.Addr, err)
		}
		before := held
		for i := range r.slots {
			held += r.slots[i].loans[Held]
		}
		if held-before != r.heldLoans {
			return items, fmt.Errorf("%d loans of the region at %#x are Held, but %d are counted", held-before, r.Addr, r.heldLoans)
		}
	}
	if held != h.held {
		return items, fmt.Errorf("%d loans are Held, but %d are counted", held, h.held)
	}
	return items, nil
}

func (h *Heap) checkSlotsOf(r *region) error {
	free := h.checks.newMarks(len(r.slots))
	for _, slot := range r.free {
		if free[slot] {
			return fmt.Errorf("slot %d is free twice", slot)
		}
		free[slot] = true
	}
	var liveBytes int64
	deviceBytes := r.deviceBytesOfSlot()
	for i := range r.slots {
		a := &r.slots[i]
		slot := r.slotSpan(int32(i))
		switch {
		case a.region == nil && a.loans != [2]int{}:
			return fmt.Errorf("slot %d has loans, but no allocation", i)
		case a.region == nil && free[i] != a.taken:
		case a.region == nil:
			bytes := h.bytesBeingFreedAt(slot.Addr)
			if bytes == 0 {
				return fmt.Errorf("slot %d is neither free nor in use", i)
			}
			liveBytes += bytes
		case free[i]:
			return fmt.Errorf("slot %d is both free and in use", i)
		case a.region != r || a.span.Addr != slot.Addr || !slot.Contains(a.span):
			return fmt.Errorf("slot %d has an allocation that lies elsewhere", i)
		case a.loans[Brief] < 0 || a.loans[Held] < 0:
			return fmt.Errorf("slot %d has been returned more often than borrowed", i)
		case a.record.DeviceBytes.Load() != deviceBytes:
			return fmt.Errorf("slot %d has %d bytes on devices, but the ledger counts %d", i, deviceBytes, a.record.DeviceBytes.Load())
		default:
			liveBytes += a.span.Bytes
		}
	}
	if liveBytes != r.liveBytes {
		return fmt.Errorf("the allocations have %d bytes, but %d are counted", liveBytes, r.liveBytes)
	}
	return nil
}

// bytesBeingFreedAt returns the size of the allocation at addr that Free has cleared and is now retiring, or 0.
// Only the claim of that Free still knows it.
func (h *Heap) bytesBeingFreedAt(addr uintptr) int64 {
	for _, c := range h.claims {
		if c.admitted && len(c.exclusive) == 1 && c.exclusive[0].Addr == addr {
			return c.exclusive[0].Bytes
		}
	}
	return 0
}
