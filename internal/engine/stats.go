//go:build linux && amd64 && cgo

package engine

import (
	"slices"
	"time"

	"github.com/unimem/unimem/internal/ledger"
	"github.com/unimem/unimem/internal/mem"
)

// addDevice needs statsMu.
func (s *Stats) addDevice(d *Device) {
	s.add(d.counters())
	if d.confined != nil {
		got, put := d.confined.DMABytes()
		s.DMAGetBytes += got
		s.DMAPutBytes += put
	}
}

func (s *Stats) add(c ledger.Counters) {
	s.BytesToDevice += c.BytesToDevice
	s.BytesToHost += c.BytesToHost
	s.ReadFaults += c.ReadFaults
	s.WriteFaults += c.WriteFaults
	s.Launches += c.Launches
	s.Evictions += c.Evictions
	s.DeviceBytes += c.DeviceBytes
}

// Stats returns the totals over all devices, also after Close.
func (rt *Runtime) Stats() (s Stats) {
	if rt == nil || rt.heap == nil {
		return s
	}
	rt.statsMu.RLock()
	defer rt.statsMu.RUnlock()
	for _, d := range rt.devices {
		s.addDevice(d)
	}
	if rt.finalStats == nil {
		s.HostBytes = rt.heap.HostBytes()
	}
	return s
}

// Stats returns the device's share.
func (d *Device) Stats() (s Stats) {
	if d.isNil() {
		return s
	}
	d.rt.statsMu.RLock()
	defer d.rt.statsMu.RUnlock()
	s.addDevice(d)
	return s
}

// StatsOf returns the counters of the allocation that a span lies in.
func StatsOf(span mem.Span) (stats Stats, err error) {
	err = withLoan("stats", span, nil, func(l loan) error {
		stats.add(l.rt.heap.AllocationCounters(l.allocation))
		return nil
	})
	return stats, err
}

// counters needs statsMu.
func (d *Device) counters() ledger.Counters {
	if d.rt.finalStats != nil {
		return d.rt.finalStats[d.index]
	}
	return d.rt.heap.Counters(d.index)
}

// dmaPeriod trades how far unimem stat lags against wake-ups of an idle program.
const dmaPeriod = 100 * time.Millisecond

// publishDMA copies the totals of DMA to the ledger, now and then until Close. The workers of wasm32 count
// them, and have no ledger.
func (rt *Runtime) publishDMA() {
	rt.statsMu.RLock()
	defer rt.statsMu.RUnlock()
	if rt.finalStats != nil || !slices.ContainsFunc(rt.devices, func(d *Device) bool { return d.confined != nil }) {
		return
	}
	var s Stats
	for _, d := range rt.devices {
		s.addDevice(d)
	}
	rt.heap.SetDMA(s.DMAGetBytes, s.DMAPutBytes)
	time.AfterFunc(dmaPeriod, rt.publishDMA)
}

func (rt *Runtime) freezeStats() {
	rt.statsMu.Lock()
	defer rt.statsMu.Unlock()
	final := make([]ledger.Counters, len(rt.devices))
	for i, d := range rt.devices {
		final[i] = d.counters()
		final[i].DeviceBytes = 0
	}
	rt.finalStats = final
}
