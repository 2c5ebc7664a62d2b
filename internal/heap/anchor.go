package heap

import (
	"errors"
	"fmt"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/policy"
)

// Anchor gives a borrowed allocation a mapping on a device that lasts until it is freed. That is for the driver's objects
// that remember what kind of memory an address had, such as a copy in a graph. A migrating allocation becomes OnDevice
// memory, together with the rest of its slab. Anchor reports whether the mapping is of the host's memory instead.
func (h *Heap) Anchor(a *Allocation, device int) (inPlace bool, err error) {
	d := h.devices[device]
	c := new(Claim)
	footprint := &Footprint{Named: []mem.Access{{Span: a.span}}}
	if err := h.Begin(c, Request{Footprint: footprint, Device: device, Purpose: policy.ToPrefetch}); err != nil {
		return false, err
	}
	defer h.End(c, false)
	h.mu.Lock()
	defer h.mu.Unlock()
	switch r := a.region; {
	case r.fixedTo != policy.Nowhere:
		if !r.chunks[0].mappedBy(d) {
			return false, fmt.Errorf("it is fixed to another device, to which %s has no peer access", d.name)
		}
		return r.fixedTo == policy.Host, nil
	case r.hostBound > 0:
		return false, errors.New("it is advised to stay on the host, or shares 2 MiB with memory that is")
	case int(r.resident[device]) < len(r.chunks):
		return false, fmt.Errorf("%w: %s has no room for all of its allocation", errs.ErrOutOfMemory, d.name)
	default:
		h.fixLocked(r, d)
		return false, nil
	}
}

// fixLocked changes the class of a region that is resident on d.
func (h *Heap) fixLocked(r *region, d *deviceState) {
	h.forgetListLocked()
	isVacant := len(r.free) > 0
	if isVacant {
		h.unlistVacantLocked(r)
	}
	r.fixedTo = d.location()
	r.thrash = thrashWatch{}
	if isVacant {
		h.vacant[r.class] = append(h.vacant[r.class], r)
	}
}
