package heap

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/invariant"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/pager"
	"github.com/unimem/unimem/internal/policy"
	"github.com/unimem/unimem/internal/sysmem"
)

// This file makes chunks cached, and undoes that. host.go has the account that says when.

// A device that takes its memory from the host's would spare the machine nothing.
func (h *Heap) mayKeep(d *deviceState) bool { return d.discrete && (!d.fromHost || h.host.limit > 0) }

// keepers returns the devices that may keep the data of a class's cached chunks.
func (h *Heap) keepers(c class) (devices []*deviceState) {
	for _, d := range h.devices {
		allowed := c.zone == NoWindow && (c.fixedTo == policy.Nowhere || c.fixedTo == d.location())
		if allowed && h.mayKeep(d) && !h.lost(d) {
			devices = append(devices, d)
		}
	}
	return devices
}

// hasLostKeeperLocked reports whether some of the region is cached on a lost device, and so would lose what is put there.
func (h *Heap) hasLostKeeperLocked(r *region) bool {
	for i := 0; r.cachedBytes > 0 && i < len(r.chunks); i++ {
		if ch := &r.chunks[i]; ch.cached && h.lost(ch.home) {
			return true
		}
	}
	return false
}

// blameLoss adds to a lack of memory that a device which could have helped is lost.
func (h *Heap) blameLoss(err error) error {
	for _, d := range h.devices {
		if loss := h.Space.Loss(d.index); loss != nil && h.mayKeep(d) && errors.Is(err, errs.ErrOutOfMemory) {
			return fmt.Errorf("%w; %w", err, loss)
		}
	}
	return err
}

// roomToKeep returns about how much more a device could keep, if it evicted all that it may.
func (h *Heap) roomToKeep(d *deviceState) int64 {
	var most int64
	if d.fromHost {
		most = sysmem.Spare() + d.record.DeviceBytes.Load()
	} else {
		most = d.Info().Memory
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	room := min(most, d.budget.Bytes(h.now))
	for _, r := range h.regions {
		for i := 0; r.resident[d.index] > 0 && i < len(r.chunks); i++ {
			if ch := &r.chunks[i]; ch.home == d && ch.fixed() {
				room -= ch.Bytes
			}
		}
	}
	return max(room, 0)
}

// newCachedRegion is for a region that the host has no ready room for. The devices keep all of it that they can, which
// leaves the host's room to the cache. The host is promised the rest.
func (h *Heap) newCachedRegion(c class, keepers []*deviceState) (*region, error) {
	var onDevices int64
	for _, d := range keepers {
		onDevices += h.roomToKeep(d)
	}
	full := func(err error) error {
		if !errors.Is(err, errs.ErrOutOfMemory) {
			return err
		}
		return fmt.Errorf("%w, and the devices have room for %d MiB", h.host.full(), onDevices>>20)
	}
	lacking := c.slotSize.regionBytes() - onDevices
	if lacking > 0 && (c.fixedTo != policy.Nowhere || lacking > h.host.available()+h.host.toCache.Load()) {
		return nil, full(errs.ErrOutOfMemory)
	}
	r, err := h.createRegion(c)
	if err != nil {
		return nil, err
	}
	h.noteUnlisted(r, true)
	defer h.resizeCache()
	if err := h.provideFor(r, keepers); err != nil {
		h.destroy(r)
		h.noteUnlisted(r, false)
		return nil, full(err)
	}
	return r, nil
}

// noteUnlisted tells the checks of a region whose chunks may have homes, while it is not in Heap.regions.
func (h *Heap) noteUnlisted(r *region, unlisted bool) {
	if !invariant.Enabled {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.checks.unlisted = slices.DeleteFunc(h.checks.unlisted, func(other *region) bool { return other == r })
	if unlisted {
		h.checks.unlisted = append(h.checks.unlisted, r)
	}
}

// provideFor caches the chunks of a new region, as far as the keepers have room, and promises the rest.
func (h *Heap) provideFor(r *region, keepers []*deviceState) error {
	rest := r.Bytes
	for _, d := range keepers {
		if rest == 0 {
			break
		}
		if h.StartDevice != nil && h.StartDevice(d.index) != nil {
			continue
		}
		for i := range r.chunks {
			ch := &r.chunks[i]
			h.mu.Lock()
			err := h.cacheLocked(ch, d, true)
			h.mu.Unlock()
			if err != nil && !errors.Is(err, errNoRoom) && !h.lost(d) {
				return err
			}
		}
		rest = r.Bytes - r.cachedBytes
	}
	switch {
	case rest == 0:
		return nil
	case r.fixedTo != policy.Nowhere:
		return errs.ErrOutOfMemory
	}
	if err := h.promiseByAllMeans(rest, nil); err != nil {
		return err
	}
	r.promisedBytes = rest
	return nil
}

// cacheLocked makes a chunk resident on d and cached, unless it is cached already. A new chunk is one that has not been
// promised anything yet. It returns errNoRoom if the chunk has to stay as it is.
func (h *Heap) cacheLocked(ch *chunk, d *deviceState, isNew bool) error {
	c := &Claim{exclusive: []mem.Span{ch.Span}}
	h.claims.add(c)
	defer h.endLocked(c)
	if err := h.giveHomeLocked(c, ch, d); err != nil || ch.cached {
		return err
	}
	h.forgetImpliedLocked()
	h.mu.Unlock()
	err := errNoRoom
	cache := func() { err = h.Space.Cache(ch.Addr) }
	if isNew {
		cache()
	} else {
		h.IfSafeToWait(cache)
	}
	h.mu.Lock()
	if err != nil {
		return err
	}
	ch.setCachedLocked(true)
	h.host.cached.Add(ch.Bytes)
	if !isNew {
		ch.region.promisedBytes -= ch.Bytes
		h.host.toChunks.Add(-ch.Bytes)
	}
	return nil
}

// giveHomeLocked is placeLocked for one chunk that is to be cached. It returns with the chunk claimed.
func (h *Heap) giveHomeLocked(c *Claim, ch *chunk, d *deviceState) error {
	for {
		p, err := h.planHomeLocked(ch, d)
		if err != nil && d.reserved == 0 {
			return err
		}
		exclusive := []mem.Span{ch.Span}
		if p != nil {
			exclusive = p.exclusiveSpans(true)
		}
		if !slices.Equal(exclusive, c.exclusive) {
			c.exclusive = exclusive
			h.changed.Broadcast()
		}
		// Room that other plans have reserved may soon hold chunks that can be evicted.
		if err != nil || h.claims.mustWait(c) {
			h.changed.Wait()
			continue
		}
		c.admitted = true
		if p == nil {
			return nil
		}
		err = h.carryOutLocked(c, p)
		c.exclusive = append(c.exclusive, ch.Span)
		if !errors.Is(err, errNoRoom) {
			return err
		}
		d.budget.RanOut(h.now(), d.record.DeviceBytes.Load())
		c.admitted = false
	}
}

// planHomeLocked returns nil if the chunk need not move.
func (h *Heap) planHomeLocked(ch *chunk, d *deviceState) (*plan, error) {
	switch {
	case ch.cached:
		return nil, nil
	case ch.inPlace != 0 || ch.concurrent || (ch.region.fixedTo != policy.Nowhere && ch.region.fixedTo != d.location()):
		return nil, errNoRoom
	case ch.home == d:
		return nil, nil
	}
	p := h.newPlanLocked(d, h.tick)
	if p.kernelAwaitsHost && ch.home != nil {
		return nil, errNoRoom
	}
	// The first try leaves out the victims that it would have to wait for.
	if !h.makeRoomLocked(&p, ch, policy.Always, policy.ToPrefetch) {
		p.candidates = nil
		if p.kernelAwaitsHost || !h.makeRoomLocked(&p, ch, policy.Always, policy.ToFix) {
			return nil, errNoRoom
		}
	}
	p.moves = []move{{chunk: ch, to: policy.Resident}}
	return &p, nil
}

func (ch *chunk) setCachedLocked(cached bool) {
	ch.cached = cached
	ch.region.remaps++
	if cached {
		ch.region.cachedBytes += ch.Bytes
	} else {
		ch.region.cachedBytes -= ch.Bytes
	}
}

// cacheAnother frees the promise of one chunk, and reports whether it could. needed may be nil.
func (h *Heap) cacheAnother(needed func(*chunk) bool) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	tried := map[*chunk]bool{}
	var full DeviceSet
	skip := func(ch *chunk) bool { return tried[ch] || (needed != nil && needed(ch)) }
	for {
		// A chunk that is claimed comes last, since the claim of a Do lasts for as long as the program likes.
		ch, d := h.nextToCacheLocked(full, func(ch *chunk) bool { return skip(ch) || h.claims.touch(ch.Span) })
		if ch == nil {
			ch, d = h.nextToCacheLocked(full, skip)
		}
		if ch == nil {
			return false
		}
		homeless := ch.home == nil
		switch err := h.cacheLocked(ch, d, false); {
		case err == nil:
			return true
		case homeless && ch.home == nil:
			full |= d.asSet()
		default:
			tried[ch] = true
		}
	}
}

// nextToCacheLocked returns the chunk that loses the least by being cached, and its keeper. OnDevice memory loses
// nothing, and a chunk that has a home at least displaces no other.
func (h *Heap) nextToCacheLocked(full DeviceSet, skip func(*chunk) bool) (best *chunk, keeper *deviceState) {
	if h.gates.Occupied() {
		return nil, nil
	}
	for _, r := range h.regions {
		if r.liveBytes == 0 || r.promisedBytes == 0 || (best != nil && best.home != nil && r.fixedTo == policy.Nowhere) {
			continue
		}
		keepers := h.keepers(r.class)
		withRoom := slices.IndexFunc(keepers, func(d *deviceState) bool { return !full.Has(d.index) && device.Started(d.Device) })
		for i := range r.chunks {
			ch := &r.chunks[i]
			wantsHost := ch.inPlace != 0 || ch.concurrent || ch.advice.Preference() == policy.Host
			hasKeeper := slices.Contains(keepers, ch.home)
			mayGetOne := ch.home == nil && best == nil && withRoom >= 0 && r.fixedTo == policy.Nowhere
			switch {
			case ch.cached || wantsHost || (!hasKeeper && !mayGetOne) || skip(ch) || h.Space.Held(ch.Span):
			case ch.fixed():
				return ch, ch.home
			case hasKeeper:
				best, keeper = ch, ch.home
			default:
				best, keeper = ch, keepers[withRoom]
			}
		}
	}
	return best, keeper
}

var errCachedAndHeld = fmt.Errorf("%w: it is held while only a device has room for it; release it, or make it with OnHost", errs.ErrOutOfMemory)

// uncache gives a cached chunk the promise that the caller has got for it, or else ends that promise.
func (h *Heap) uncache(ch *chunk) (err error) {
	defer h.resizeCache()
	h.mu.Lock()
	defer h.mu.Unlock()
	unused := ch.Bytes
	defer func() { h.host.toChunks.Add(-unused) }()
	if !h.isListed(ch.region) {
		return nil
	}
	defer h.endLocked(h.claimExclusiveLocked(ch.Span))
	if !ch.cached {
		return nil
	}
	h.mu.Unlock()
	const patience = 250 * time.Millisecond // with the holds of other calls
	err = h.Space.Uncache(ch.Addr)
	for start := time.Now(); errors.Is(err, pager.ErrHeld) && time.Since(start) < patience; {
		time.Sleep(100 * time.Microsecond)
		err = h.Space.Uncache(ch.Addr)
	}
	h.mu.Lock()
	if errors.Is(err, pager.ErrHeld) {
		return errCachedAndHeld
	}
	if err == nil {
		ch.setCachedLocked(false)
		ch.region.promisedBytes += ch.Bytes
		h.host.cached.Add(-ch.Bytes)
		unused = 0
	}
	return err
}

// relieve lets migrating chunks that d keeps be evicted again, up to so many bytes, as far as the host has room
// for them. It reports whether it has changed anything.
func (h *Heap) relieve(d *deviceState, bytes int64) (relieved bool) {
	var kept []*chunk
	h.mu.Lock()
	for _, r := range h.regions {
		for i := 0; r.cachedBytes > 0 && r.fixedTo == policy.Nowhere && i < len(r.chunks); i++ {
			if ch := &r.chunks[i]; ch.cached && ch.home == d {
				kept = append(kept, ch)
			}
		}
	}
	h.mu.Unlock()
	onDevice := func(ch *chunk) bool { return ch.home == nil || ch.home == d }
	for _, ch := range kept {
		if bytes <= 0 || h.promiseByAllMeans(ch.Bytes, onDevice) != nil {
			break
		}
		if h.uncache(ch) == nil {
			bytes -= ch.Bytes
			relieved = true
		}
	}
	return relieved
}
