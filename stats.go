package unimem

import "github.com/unimem/unimem/internal/mem"

// Stats say what has moved so far, and how much memory is in use now. They encode as JSON, so
// expvar.Func can publish them.
type Stats struct {
	BytesToDevice, BytesToHost int64 // counted when a transfer is queued
	ReadFaults, WriteFaults    int64 // host accesses that opened a block
	Launches                   int64 // kernels; for an allocation, those that used it
	Evictions                  int64 // chunks with data that gave up their device memory

	// Memory that is backed now. A Runtime's and a Device's include the pool of freed memory.
	// HostBytes is counted only for a Runtime.
	DeviceBytes, HostBytes int64

	// What finished kernels on wasm32 have copied into their scratchpads, and out of them. It is not
	// counted for an allocation.
	DMAGetBytes, DMAPutBytes int64
}

// Stats returns the totals over all devices. After Close it returns the last ones.
func (rt *Runtime) Stats() Stats { return Stats(rt.engine().Calls().Stats()) }

// Stats returns the device's share of its Runtime's. A fault counts for the device that has the
// block, or else for the one that used it last.
func (d *Device) Stats() Stats { return Stats(d.engine().Calls().Stats()) }

// StatsOf returns the counters of the whole allocation that s lies in. An empty s has none.
func StatsOf[T any](s []T) (Stats, error) {
	stats, err := memoryOf(s).StatsOf(mem.SpanOf(s))
	return Stats(stats), err
}
