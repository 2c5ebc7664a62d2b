package heap

import (
	"fmt"

	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/pager"
)

// AlarmPage returns the huge page that has a device's alarms. These pages come right behind the pager's own. They are in
// no region, so no launch implies them, nothing moves them, and no counter knows of them.
func (h *Heap) AlarmPage(device int) mem.Span {
	return mem.Span{Addr: h.addressesOf(NoWindow).End() + uintptr(1+device)*mem.HugePageBytes, Bytes: mem.HugePageBytes}
}

// OpenAlarms has a device use its alarm page in place, until the Heap closes. The device must have started. The caller
// makes one such call for a device at a time, and none after a success.
func (h *Heap) OpenAlarms(device int) (*pager.Alarms, error) {
	d, page := h.devices[device], h.AlarmPage(device)
	alarms, err := h.Space.OpenAlarms(device, page.Addr)
	if err == nil && d.discrete {
		err = d.MapInPlace(page.Addr, page.Bytes)
		d.mapsAlarms = err == nil
	}
	if err != nil {
		return nil, fmt.Errorf("%s: map host memory for panics: %w", d.name, err)
	}
	return alarms, nil
}

// closeAlarms comes once all work is over. A failure leaves a page pinned, which nothing uses again.
func (h *Heap) closeAlarms() {
	for _, d := range h.devices {
		if page := h.AlarmPage(d.index); d.mapsAlarms {
			_ = d.UnmapInPlace(page.Addr, page.Bytes)
		}
	}
}
