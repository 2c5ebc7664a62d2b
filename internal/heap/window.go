package heap

import (
	"fmt"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/pager"
)

// A Zone is a range of addresses to allocate from: a device's window, or the rest of the arena. A window is the
// 4 GiB that a device with 32-bit addresses can see. The windows are the arena's last addresses. They are never lent
// to other memory, because a WebAssembly module can write anywhere in its device's window.
type Zone uint8

// NoWindow is the rest of the arena.
const NoWindow Zone = 0

// WindowOf returns a device's window.
func WindowOf(device int) Zone { return Zone(device + 1) }

func (z Zone) full() error {
	if z == NoWindow {
		return fmt.Errorf("%w: no range of addresses that long is free", errs.ErrOutOfMemory)
	}
	return fmt.Errorf("%w: the window, of %d MiB, has no free range that long", errs.ErrOutOfMemory, (device.WindowEnd-device.WindowStart)>>20)
}

// WindowBase returns the address of a window's offset 0.
func (h *Heap) WindowBase(z Zone) uintptr {
	return h.arena.Base + uintptr(h.arena.Bytes) - uintptr(z)*device.WindowBytes
}

// ZoneAt returns the zone of one of the Heap's addresses.
func (h *Heap) ZoneAt(addr uintptr) Zone {
	if fromEnd := (h.WindowBase(NoWindow)-addr-1)/device.WindowBytes + 1; fromEnd <= uintptr(len(h.devices)) {
		return Zone(fromEnd)
	}
	return NoWindow
}

// addressesOf returns the addresses that a zone allocates from. Before the windows lie a huge page for the pager, one
// for the alarms of each device, and the frames of the cache.
func (h *Heap) addressesOf(z Zone) mem.Span {
	if z == NoWindow {
		return mem.Span{Addr: h.arena.Base, Bytes: h.arena.Bytes - int64(len(h.devices))*(device.WindowBytes+mem.HugePageBytes) - mem.HugePageBytes - pager.CacheAddresses}
	}
	return mem.Span{Addr: h.WindowBase(z) + device.WindowStart, Bytes: device.WindowEnd - device.WindowStart}
}

func (h *Heap) cacheAddresses() uintptr { return h.AlarmPage(len(h.devices) - 1).End() }

func (h *Heap) layOutZones() {
	for z := range Zone(len(h.devices) + 1) {
		h.gaps = append(h.gaps, mem.Gaps{h.addressesOf(z)})
	}
}

// attachDevice also tells a device that sees only its window where that window is.
func (h *Heap) attachDevice(d *deviceState) error {
	if err := d.Attach(h.arena.Memory); err != nil {
		return err
	}
	if confined, ok := d.Device.(device.Confined); ok {
		return confined.Confine(h.WindowBase(WindowOf(d.index)))
	}
	return nil
}

// Room returns how many of a zone's bytes are in no region, or in a pooled one.
func (h *Heap) Room(z Zone) (bytes int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, gap := range h.gaps[z] {
		bytes += gap.Bytes
	}
	for _, r := range h.pool.regions {
		if r.zone == z {
			bytes += r.Bytes
		}
	}
	return bytes
}
