package heap

import (
	"errors"
	"fmt"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/ledger"
	"github.com/unimem/unimem/internal/trace"
)

// This file changes the mappings of one chunk. Its methods are called without Heap.mu, on a chunk that the caller has
// to itself. Each first has the pager and the device do the slow part, and then locks Heap.mu to note the result.

// back gives an unmapped chunk memory on the plan's device, out of the room that the plan has reserved.
// It moves no data. The pager uploads that when some work needs it.
func (h *Heap) back(ch *chunk, p *plan) error {
	d := p.device
	if err := d.Back(ch.deviceAddr(), ch.Bytes); err != nil {
		return fmt.Errorf("%s: %w", d.name, err)
	}
	if ch.replica == nil {
		h.Space.SetHome(ch.Addr, d.index)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	p.reserveLocked(-ch.Bytes)
	ch.setHomeLocked(d)
	ch.visits.Moved(d.index)
	ch.concurrent = false
	return nil
}

func (h *Heap) mapPeer(ch *chunk, d *deviceState) error {
	if err := d.MapPeer(ch.Addr, ch.Bytes); err != nil {
		return fmt.Errorf("%s: %w", d.name, err)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	ch.peers |= d.asSet()
	return nil
}

// withoutHome waits for all work on the chunk and brings its data to the host. It then runs f, during which
// the pager takes the chunk to have no home.
func (h *Heap) withoutHome(ch *chunk, f func() error) error {
	h.Space.Vacate(ch.Addr)
	if ch.home != nil {
		defer h.Space.SetHome(ch.Addr, ch.home.index)
	}
	return f()
}

func (h *Heap) mapInPlace(ch *chunk, d *deviceState, cause trace.Cause) (err error) {
	pinAndMap := func() error {
		if err := h.Space.PinInPlace(ch.Addr, d.index); err != nil {
			return err
		}
		return d.MapInPlace(ch.Addr, ch.Bytes)
	}
	// One mapping serves all devices of a driver.
	if ch.inPlace&d.sameDriver == 0 {
		err = h.Space.TraceMove(ch.Addr, d.index, trace.MapInPlace, cause, func() error {
			if ch.home != nil && d.pins {
				return h.withoutHome(ch, pinAndMap)
			}
			return pinAndMap()
		})
	}
	if err != nil {
		return fmt.Errorf("%s: map host memory in place: %w", d.name, err)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	ch.inPlace |= d.asSet()
	ch.region.remaps++
	return nil
}

// unmapError names the device in a failure to unmap. A lost device does not count as a failure, so that what
// the host has of the chunk stays usable on other devices.
func unmapError(d *deviceState, err error) error {
	if err == nil || errors.Is(err, errs.ErrDeviceLost) {
		return nil
	}
	return fmt.Errorf("%s: %w", d.name, err)
}

// unmapInPlace ends every device's use of the host's copy.
func (h *Heap) unmapInPlace(ch *chunk) error {
	if ch.inPlace == 0 {
		return nil
	}
	return h.withoutHome(ch, func() (err error) {
		var done DeviceSet
		for d := range h.each(ch.inPlace) {
			if !done.Has(d.index) {
				err = errors.Join(err, unmapError(d, d.UnmapInPlace(ch.Addr, ch.Bytes)))
				done |= d.sameDriver
			}
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		ch.inPlace = 0
		ch.region.remaps++
		return err
	})
}

// unback takes a chunk's data to the host and frees its device memory. If p is not nil, the chunk is a victim
// of that plan, which gets the room.
// A device unmaps without waiting, so the work that uses the chunk must be over first.
func (h *Heap) unback(ch *chunk, p *plan) (err error) {
	d := ch.home
	switch {
	case d == nil:
		return nil
	case ch.replica != nil:
		h.Space.DropReplica(ch.Addr, ch.replica.shift, d.index)
	default:
		h.Space.Vacate(ch.Addr)
	}
	for peer := range h.each(ch.peers) {
		err = errors.Join(err, unmapError(peer, peer.UnmapPeer(ch.Addr, ch.Bytes)))
	}
	err = errors.Join(err, unmapError(d, d.Unback(ch.deviceAddr(), ch.Bytes)))
	h.mu.Lock()
	defer h.mu.Unlock()
	ch.clearHomeLocked()
	if p != nil {
		p.reserveLocked(ch.Bytes)
		ch.history.Displaced()
	}
	return err
}

// evict is unback for a chunk that is still wanted, so that it shows in the counters and the trace.
func (h *Heap) evict(ch *chunk, cause trace.Cause, p *plan) error {
	d := ch.home
	if d == nil || h.Space.Blank(ch.Addr) {
		return h.unback(ch, p)
	}
	h.mu.Lock()
	d.record.Evictions.Add(1)
	ch.countLocked(func(r *ledger.Record) { r.Evictions.Add(1) })
	h.mu.Unlock()
	return h.Space.TraceMove(ch.Addr, d.index, trace.Eviction, cause, func() error { return h.unback(ch, p) })
}

// release leaves a chunk with no mapping.
func (h *Heap) release(ch *chunk) error { return errors.Join(h.unback(ch, nil), h.unmapInPlace(ch)) }
