package heap

import (
	"errors"
	"slices"

	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/policy"
)

// Begin makes a footprint usable by a device, and keeps it so until End. The claim then says how the device finds it.
func (h *Heap) Begin(c *Claim, request Request) error {
	err := h.begin(c, request)
	if lackOf(err) != nil {
		err = h.beginWithHost(c, request)
	}
	c.pass.Wait()
	return err
}

func (h *Heap) begin(c *Claim, request Request) error {
	c.request = request
	d := h.devices[request.Device]
	h.mu.Lock()
	defer h.mu.Unlock()
	h.claims.add(c)
	err := h.placeLocked(c, d)
	if err != nil {
		h.endLocked(c)
		return err
	}
	c.named = slices.Grow(c.named[:0], len(c.request.Named))
	for i := range c.request.Named {
		c.named = h.appendGrantsLocked(c.named, &c.uses[i], d, c.request.Purpose)
	}
	if c.request.Implies() {
		h.grantImpliedLocked(c, d)
	}
	// The pass is taken only now, because it would keep the claim's own plan from unpinning. It is taken before Heap.mu
	// is unlocked, so that every later plan knows of the kernel.
	if c.concurrent {
		c.pass = d.gates.Enter()
	}
	return nil
}

// placeLocked returns once the claim is admitted and its plan has been carried out. Anything can change while it waits,
// so after each wait it looks up the allocations again and makes a new plan.
func (h *Heap) placeLocked(c *Claim, d *deviceState) error {
	var now policy.Tick // 0 until the policies have been told of the claim
	for {
		// Room that other plans have reserved may soon hold chunks that can be evicted.
		for c.request.Purpose == policy.ToFix && d.reserved > 0 {
			h.changed.Wait()
		}
		var p *plan
		err := h.resolveLocked(c, d)
		if err == nil && c.request.Purpose == policy.ToUse && h.host.cached.Load() > 0 {
			err = h.checkCachedLocked(c, d)
		}
		if err == nil && c.request.Purpose != policy.AsPlaced {
			if now == 0 && d.discrete {
				now = h.observeLocked(c, d)
			}
			p, err = h.planLocked(c, d, now)
		}
		if err != nil {
			return err
		}
		// Only a change wakes the others, or two claims that wait would keep waking each other.
		exclusive := p.exclusiveSpans(c.request.Purpose == policy.ToFix)
		if c.request.ByHost {
			exclusive = c.guardCachedLocked(exclusive)
		}
		if !slices.Equal(exclusive, c.exclusive) {
			c.exclusive = exclusive
			h.changed.Broadcast()
		}
		if h.claims.mustWait(c) {
			h.changed.Wait()
			continue
		}
		c.admitted = true
		if p == nil {
			return nil
		}

		err = h.carryOutLocked(c, p)
		switch {
		case errors.Is(err, errNoRoom):
			// Another program has the memory. The next plan stays within what there is.
			d.budget.RanOut(h.now(), d.record.DeviceBytes.Load())
		case errors.Is(err, errGateOccupied):
			// The next plan does without unpinning.
		default:
			return err
		}
		c.admitted = false
	}
}

// Expect gives a large span its home before the first launch, so that uploads can overlap with
// filling it. It does so only where there is no doubt about the device. The launch will meet a failure again.
func (h *Heap) Expect(span mem.Span) {
	if len(h.devices) > 1 || span.Bytes < mem.HugePageBytes {
		return
	}
	_ = h.placeSpan(span, h.devices[0], policy.ToPrepare)
}

// placeSpan places a span with no work to follow.
func (h *Heap) placeSpan(span mem.Span, d *deviceState, purpose policy.Purpose) error {
	c := new(Claim)
	err := h.Begin(c, Request{Footprint: &Footprint{Named: []mem.Access{{Span: span}}}, Device: d.index, Purpose: purpose})
	if err == nil {
		h.End(c, false)
	}
	return err
}
