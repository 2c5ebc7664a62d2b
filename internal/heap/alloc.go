package heap

import (
	"errors"
	"fmt"
	"slices"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/invariant"
	"github.com/unimem/unimem/internal/ledger"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/policy"
)

// Alloc returns memory that reads as zeros. bytes must be positive. The memory is fixed to a location,
// unless that is Nowhere.
func (h *Heap) Alloc(bytes int64, name string, fixed policy.Location, zone Zone) (uintptr, error) {
	var owner *deviceState
	if fixed >= policy.FirstDevice {
		owner = h.devices[fixed-policy.FirstDevice]
	}
	if owner != nil && !owner.discrete { // such a device has only the host's memory
		owner = nil
		fixed = policy.Host
	}
	addr, err := h.allocAndFix(bytes, name, fixed, zone, owner)
	if owner == nil || !errors.Is(err, errs.ErrOutOfMemory) || h.host.cached.Load() == 0 {
		return addr, err
	}
	// Cached memory takes room on the device that others could have, even in the pool.
	released := h.shrinkPool(0, wait)
	lacking := slotSizeFor(bytes).regionBytes() - h.roomToKeep(owner)
	if relieved := lacking <= h.host.total() && h.relieve(owner, lacking); !released && !relieved {
		return 0, err
	}
	return h.allocAndFix(bytes, name, fixed, zone, owner)
}

func (h *Heap) allocAndFix(bytes int64, name string, fixed policy.Location, zone Zone, owner *deviceState) (uintptr, error) {
	addr, err := h.alloc(bytes, name, fixed, zone)
	if errors.Is(err, errs.ErrOutOfMemory) && h.endQuarantine() {
		addr, err = h.alloc(bytes, name, fixed, zone)
	}
	if err != nil || fixed == policy.Nowhere {
		return addr, err
	}
	span := mem.Span{Addr: addr, Bytes: bytes}
	if err := h.fix(span, owner); err != nil {
		return 0, errors.Join(err, h.Free(span))
	}
	return addr, nil
}

// fix gives a new allocation the memory of its owner, which is nil for the host.
func (h *Heap) fix(span mem.Span, owner *deviceState) error {
	if owner != nil {
		if err := errors.Join(h.Space.Loss(owner.index), h.placeSpan(span, owner, policy.ToFix)); err != nil {
			return err
		}
	}
	// A device that pins may come to use this memory in place, and pinning waits for the kernels that devices of other
	// kinds run on the chunk. So the memory is pinned now, before there are any. A launch will meet a failure again.
	pinning := slices.IndexFunc(h.devices, func(d *deviceState) bool { return d.pins })
	otherKinds := slices.ContainsFunc(h.devices, func(d *deviceState) bool { return !d.pins })
	if pinning >= 0 && otherKinds && (owner == nil || (!owner.pins && h.host.cached.Load() == 0)) {
		_ = h.placeSpan(span, h.devices[pinning], policy.ToUse)
	}
	return nil
}

func (h *Heap) alloc(bytes int64, name string, fixed policy.Location, zone Zone) (uintptr, error) {
	if zone != NoWindow && bytes > device.WindowEnd-device.WindowStart {
		return 0, zone.full()
	}
	if bytes > h.arena.Bytes {
		return 0, fmt.Errorf("%w: that is more than the machine has", errs.ErrOutOfMemory)
	}
	record := h.ledger.AddAllocation(name, bytes)
	if record == nil {
		return 0, fmt.Errorf("%w: a Runtime can have %d allocations", errs.ErrOutOfMemory, ledger.MaxAllocations)
	}
	c := class{slotSizeFor(bytes), fixed, zone}
	if slot, ok := h.reuseSlot(c); ok {
		return h.fillSlot(slot, record), nil
	}
	r, err := h.releaseAndMakeRegion(c, bytes)
	if err != nil {
		h.ledger.RemoveAllocation(record)
		return 0, h.blameLoss(err)
	}
	h.mu.Lock()
	h.regions = slices.Insert(h.regions, h.regionAfter(r.Addr), r)
	h.vacant[c] = append(h.vacant[c], r)
	if invariant.Enabled {
		h.checks.unlisted = slices.DeleteFunc(h.checks.unlisted, func(other *region) bool { return other == r })
	}
	slot := h.takeSlotLocked(r)
	h.mu.Unlock()
	return h.fillSlot(slot, record), nil
}

// releaseAndMakeRegion is newRegion, but releases pooled regions as far as that is needed.
func (h *Heap) releaseAndMakeRegion(c class, bytes int64) (*region, error) {
	h.shrinkPoolFor(c.slotSize)
	// Pooled regions would leave holes below a large new one, and a window has no addresses to spare for holes.
	if c.zone != NoWindow && bytes > policy.PoolBytes {
		h.shrinkPool(0, doNotWait)
	}
	r, err := h.newRegion(c)
	for _, mode := range []waitMode{wait, lastResort} {
		if !errors.Is(err, errs.ErrOutOfMemory) {
			break
		}
		released := h.shrinkPool(0, mode)
		if released {
			r, err = h.newRegion(c)
		}
	}
	return r, err
}

// reuseSlot takes a free slot of an existing region, if there is one. It passes over slots on which work is still
// queued, because their next owner would have to wait for that work.
func (h *Heap) reuseSlot(c class) (takenSlot, bool) {
	const mostLooks = 4 // at the slots of one region
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, r := range h.vacant[c] {
		if h.hasLostKeeperLocked(r) {
			continue
		}
		for range min(len(r.free), mostLooks) {
			if h.isQuarantinedLocked(&r.slots[r.free[0]]) {
				break // and so are those that were freed after it
			}
			if r.slots[r.free[0]].hadWork && !h.Space.Idle(r.slotSpan(r.free[0])) {
				r.free = append(r.free[1:], r.free[0])
				continue
			}
			if r.empty() {
				h.pool.remove(r)
			}
			return h.takeSlotLocked(r), true
		}
	}
	return takenSlot{}, false
}

// A takenSlot is no longer free, and has no allocation yet.
type takenSlot struct {
	region      *region
	index       int32
	uploadEarly bool
}

// takeSlotLocked takes the region's first free slot.
func (h *Heap) takeSlotLocked(r *region) takenSlot {
	slot := r.free[0]
	r.free = r.free[1:]
	if len(r.free) == 0 {
		h.unlistVacantLocked(r)
	}
	r.slots[slot].taken = true
	// With several devices, the home that reused memory has says nothing about which device will use it next.
	return takenSlot{r, slot, !h.replicates || r.fixedTo != policy.Nowhere}
}

// fillSlot makes an allocation, and returns its address. The pager is told without Heap.mu: other goroutines' faults and
// launches may keep the slab locked, and every call of the Runtime would queue up behind this one.
func (h *Heap) fillSlot(slot takenSlot, record *ledger.Record) uintptr {
	r := slot.region
	span := mem.Span{Addr: r.slotSpan(slot.index).Addr, Bytes: record.Bytes.Load()}
	contended := h.Space.Assign(span, record, slot.uploadEarly)
	h.mu.Lock()
	defer h.mu.Unlock()
	// Allocations that are made at the same time tend to be used at the same time, so a busy slab lets the next go first.
	if vacant := h.vacant[r.class]; contended && len(vacant) > 1 && vacant[0] == r {
		h.vacant[r.class] = append(slices.Delete(vacant, 0, 1), r)
	}
	r.slots[slot.index] = Allocation{span: span, region: r, record: record}
	h.slotsChangedLocked(r)
	h.ledger.JoinGroup(record, int(r.zone))
	r.liveBytes += span.Bytes
	record.DeviceBytes.Add(r.deviceBytesOfSlot())
	return span.Addr
}

func (h *Heap) unlistVacantLocked(r *region) {
	h.vacant[r.class] = remove(h.vacant[r.class], r)
	if len(h.vacant[r.class]) == 0 {
		delete(h.vacant, r.class)
	}
}
