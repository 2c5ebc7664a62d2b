package heap

import (
	"errors"
	"fmt"
	"slices"

	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/pager"
	"github.com/unimem/unimem/internal/policy"
)

// This file is about the work and the calls that meet cached chunks.

// A needsHostError names the cached chunks that a claim needs the host to have whole. beginWithHost sees to that.
type needsHostError struct {
	use    int // the first that has one
	chunks []*chunk
	// passing are those that are only on their way to the claim's device, which can keep them instead.
	passing map[*chunk]bool
}

func (*needsHostError) Error() string { return "cached memory is needed on the host" }

// lackOf returns nil for any other error.
func lackOf(err error) *needsHostError {
	lack, _ := err.(*needsHostError) //nolint:errorlint // it is never wrapped
	return lack
}

// checkCachedLocked returns a needsHostError if d cannot use some of a claim's cached chunks as they are.
func (h *Heap) checkCachedLocked(c *Claim, d *deviceState) error {
	var lack *needsHostError
	for i := range c.uses {
		u := &c.uses[i]
		r, required := u.allocation.region, u.requirement(d)
		if r.cachedBytes == 0 || (required != policy.MustHaveNoHome && int(r.resident[d.index]) == len(r.chunks)) {
			continue
		}
		chunks := r.chunksOf(u.Span)
		for j := range chunks {
			ch := &chunks[j]
			if !ch.cached {
				continue
			}
			facts := h.factsLocked(&plan{device: d}, ch, c.request.Purpose, required)
			if policy.Place(&facts).Refusal != policy.NeedsHost {
				continue
			}
			if lack == nil {
				lack = &needsHostError{use: i, passing: map[*chunk]bool{}}
			}
			passes, seen := lack.passing[ch]
			if !seen {
				lack.chunks = append(lack.chunks, ch)
			}
			moves := d.discrete && required == policy.AnyMapping && r.fixedTo == policy.Nowhere && !ch.advice.ReadMostly
			lack.passing[ch] = moves && (passes || !seen)
		}
	}
	if lack == nil {
		return nil
	}
	return lack
}

// needsHostOf reports whether caching a chunk could make work on d need it on the host again.
func (h *Heap) needsHostOf(f *Footprint, d *deviceState, ch *chunk) bool {
	needs := func(a mem.Access) bool { return a.Overlaps(ch.Span) && (ch.home != d || a.Mode&mem.Concurrent != 0) }
	return slices.ContainsFunc(f.Named, needs) || slices.ContainsFunc(f.Listed, needs) || (f.Zones.Has(ch.region.zone) && ch.home != d)
}

// beginWithHost is begin for a request that needs cached chunks on the host. It has no claim while it gets those. So such
// requests take turns, or each could keep undoing what the other has done, or take the room that the other needs.
//
// Beside a kernel that may wait for the host, a request must not wait for its turn. No chunk is then cached again.
func (h *Heap) beginWithHost(c *Claim, request Request) error {
	if !h.gates.Occupied() {
		h.host.turn.Lock()
		defer h.host.turn.Unlock()
	}
	for {
		err := h.begin(c, request)
		lack := lackOf(err)
		if lack == nil {
			return err
		}
		if err := h.supplyHost(request, lack); err != nil {
			return err
		}
	}
}

// supplyHost uncaches the chunks that a request needs on the host.
func (h *Heap) supplyHost(request Request, lack *needsHostError) error {
	d := h.devices[request.Device]
	for _, ch := range lack.chunks {
		err := h.promiseByAllMeans(ch.Bytes, func(other *chunk) bool { return h.needsHostOf(request.Footprint, d, other) })
		if err == nil {
			err = h.uncache(ch)
		}
		if err != nil {
			return &SpanError{lack.use, fmt.Errorf("must be in the host's memory for this work on %s: %w", d.name, err)}
		}
		h.mu.Lock()
		if lack.passing[ch] && h.isListed(ch.region) && ch.region.fixedTo == policy.Nowhere {
			_ = h.cacheLocked(ch, d, false) // or else it keeps its promise, and the plan places it as any other
		}
		h.mu.Unlock()
	}
	h.resizeCache()
	return nil
}

// guardCachedLocked is for a claim that is ByHost. The pager is not told of its cached parts, so the claim itself keeps
// conflicting work off them. Those that it writes are appended to exclusive.
func (c *Claim) guardCachedLocked(exclusive []mem.Span) []mem.Span {
	c.readOnly = c.readOnly[:0]
	for _, u := range c.uses {
		for _, s := range u.allocation.stretchesLocked(u.Span) {
			switch {
			case !s.Cached:
			case u.Mode&mem.Writes != 0:
				exclusive = append(exclusive, s.Span)
			default:
				c.readOnly = append(c.readOnly, s.Span)
			}
		}
	}
	return exclusive
}

// InPlaceParts returns the accesses of an admitted claim that is ByHost, but for their cached parts.
func (h *Heap) InPlaceParts(c *Claim) (parts []mem.Access) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, u := range c.uses {
		for _, s := range u.allocation.stretchesLocked(u.Span) {
			if !s.Cached {
				parts = append(parts, mem.Access{Span: s.Span, Mode: u.Mode | mem.InPlace})
			}
		}
	}
	return parts
}

// Hold is [pager.Space.Hold] for a borrowed allocation, and enlarges the cache if that is too small for the span.
func (h *Heap) Hold(a *Allocation, span mem.Span, need pager.Need) error {
	err := h.Space.Hold(span, need)
	if !errors.Is(err, pager.ErrNoRoom) {
		return err
	}
	var bytes int64
	for _, stretch := range h.Stretches(a, span) {
		if stretch.Cached {
			bytes += int64((stretch.End()-1)/mem.HugePageBytes-stretch.Addr/mem.HugePageBytes+1) * mem.HugePageBytes
		}
	}
	// The first size is enough if nothing else is held, and the second whatever is.
	for _, size := range []int64{bytes, bytes + h.host.toCache.Load()} {
		if size <= h.host.toCache.Load() || !errors.Is(err, pager.ErrNoRoom) {
			continue
		}
		if !h.growCache(size, func(ch *chunk) bool { return ch.Overlaps(span) }) {
			break
		}
		err = h.Space.Hold(span, need)
	}
	return err
}

// A Stretch is some bytes whose chunks are alike in what keeps their data.
type Stretch struct {
	mem.Span
	Keeper int // the device that they cannot leave, or pager.Host if there is none
	Cached bool
}

// Stretches cuts a span of a borrowed allocation. The result may be out of date at once.
func (h *Heap) Stretches(a *Allocation, span mem.Span) []Stretch {
	h.mu.Lock()
	defer h.mu.Unlock()
	return a.stretchesLocked(span)
}

func (a *Allocation) stretchesLocked(span mem.Span) (stretches []Stretch) {
	chunks := a.region.chunksOf(span)
	for i := range chunks {
		ch := &chunks[i]
		s := Stretch{span.Within(ch.Span), pager.Host, ch.cached}
		if ch.fixed() {
			s.Keeper = ch.home.index
		}
		if last := len(stretches) - 1; last >= 0 && stretches[last].Keeper == s.Keeper && stretches[last].Cached == s.Cached {
			stretches[last].Bytes += s.Bytes
		} else {
			stretches = append(stretches, s)
		}
	}
	return stretches
}

// LendFrame is [pager.Space.LendFrame], and enlarges the cache a little if the host has room for that.
func (h *Heap) LendFrame(device int) pager.Frame {
	// Another transfer may take the room that this one has added.
	for {
		frame, tooManyHeld := h.Space.LendFrame(device)
		if !tooManyHeld || !h.enlargeCache() {
			return frame
		}
	}
}

// enlargeCache makes room for one more lent frame, and reports whether the cache has grown.
func (h *Heap) enlargeCache() bool {
	h.host.mu.Lock()
	defer h.host.mu.Unlock()
	before := h.host.toCache.Load()
	h.raiseCacheLocked(before + policy.RingBytes)
	return h.host.toCache.Load() > before
}
