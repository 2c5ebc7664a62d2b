package heap

import (
	"fmt"
	"iter"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/gate"
	"github.com/unimem/unimem/internal/ledger"
	"github.com/unimem/unimem/internal/policy"
)

// A deviceState is what the heap knows of one device.
type deviceState struct {
	device.Device
	name       string
	index      int
	discrete   bool // see device.Capabilities, for these three
	fromHost   bool
	pins       bool
	itemises   bool      // its checker, or the trace, must be told of each implied allocation by itself
	reaches    DeviceSet // the others whose memory it can use as a peer
	sameDriver DeviceSet // those with which it has one mapping for each address, itself included
	gates      gate.Set  // those that its kernels enter if they may wait for the host
	record     *ledger.Record
	mapsAlarms bool // see OpenAlarms

	budget   policy.Budget // guarded by Heap.mu
	reserved int64         // guarded by Heap.mu: room that plans in progress will fill
}

// addDevice adds the device with that index, which must be the next.
func (h *Heap) addDevice(devices []Device, index int, limit int64) {
	opened := devices[index]
	can := opened.Capabilities()
	d := &deviceState{
		Device:   opened.Device,
		name:     opened.Name,
		index:    index,
		discrete: can.Discrete,
		fromHost: can.MemoryFromHost,
		pins:     can.PinsHostMemory,
		gates:    h.gates.Own(),
	}
	if d.pins && can.Driver != nil {
		d.gates = d.gates.With(can.Driver)
		h.gates = h.gates.With(can.Driver)
	}
	if d.discrete {
		d.budget.Limit = limit
	}
	// For a device that takes its memory from the host's, what is free now says little.
	if d.discrete && limit == 0 && !d.fromHost && device.Started(d.Device) {
		d.budget.Limit = policy.DefaultLimit(d.Info().Free)
	}
	for i, other := range devices {
		if i == index || can.SharesDriver(other.Capabilities()) {
			d.sameDriver |= 1 << i
		}
		if i != index && d.Reaches(other.Device) {
			d.reaches |= 1 << i
		}
		if i != index && d.discrete && other.Capabilities().Discrete {
			h.replicates = true
		}
	}
	h.devices = append(h.devices, d)
}

// Start must have succeeded before anything is placed on a device that is a [device.Starter]. It gives such a device
// its default limit, by what is free now.
func (h *Heap) Start(index int) error {
	d := h.devices[index]
	starter, ok := d.Device.(device.Starter)
	if !ok {
		return nil
	}
	if err := starter.Start(); err != nil {
		return fmt.Errorf("%s: %w", d.name, err)
	}
	free := d.Info().Free
	h.mu.Lock()
	defer h.mu.Unlock()
	if d.budget.Limit == 0 {
		d.budget.Limit = policy.DefaultLimit(free)
		d.record.Bytes.Store(d.budget.Limit)
	}
	return nil
}

func (d *deviceState) location() policy.Location {
	return policy.FirstDevice + policy.Location(d.index)
}
func (d *deviceState) asSet() DeviceSet { return 1 << d.index }

// A DeviceSet has a bit for each device's index.
type DeviceSet uint16

// Has reports whether the device is in the set.
func (s DeviceSet) Has(device int) bool { return s>>device&1 != 0 }

func (h *Heap) each(s DeviceSet) iter.Seq[*deviceState] {
	return func(yield func(*deviceState) bool) {
		for _, d := range h.devices {
			if s.Has(d.index) && !yield(d) {
				return
			}
		}
	}
}

func (h *Heap) lost(d *deviceState) bool { return h.Space.Loss(d.index) != nil }
