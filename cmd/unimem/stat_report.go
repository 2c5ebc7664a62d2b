//go:build linux && amd64 && cgo

package main

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/unimem/unimem/internal/ledger"
	"github.com/unimem/unimem/internal/printable"
)

// A statReport is one line of the output of stat --json.
type statReport struct {
	PID      int            `json:"pid"`
	Command  string         `json:"command"`
	Time     time.Time      `json:"time"`
	Runtimes []runtimeStats `json:"runtimes"`
}

// jsonLine escapes the characters that a terminal would act on, since names come from another process.
func (r statReport) jsonLine() ([]byte, error) {
	encoded, err := json.Marshal(r)
	var line []byte
	for _, c := range string(encoded) {
		line = printable.AppendJSON(line, c)
	}
	return append(line, '\n'), err
}

// statCounters is ledger.Counters with the names of the output.
type statCounters struct {
	BytesToDevice int64 `json:"bytes_to_device"`
	BytesToHost   int64 `json:"bytes_to_host"`
	ReadFaults    int64 `json:"read_faults"`
	WriteFaults   int64 `json:"write_faults"`
	Launches      int64 `json:"launches"`
	Evictions     int64 `json:"evictions"`
	DeviceBytes   int64 `json:"device_bytes"`
}

type runtimeStats struct {
	statCounters
	HostBytes       int64             `json:"host_bytes"`
	HostLimit       int64             `json:"host_limit"` // 0 if it has none
	CachedBytes     int64             `json:"cached_bytes"`
	CacheBytes      int64             `json:"cache_bytes"`
	DMAGetBytes     int64             `json:"dma_get_bytes"`
	DMAPutBytes     int64             `json:"dma_put_bytes"`
	Devices         []deviceStats     `json:"devices"`
	LiveAllocations int               `json:"live_allocations"`
	Allocations     []allocationStats `json:"allocations"`
}

type deviceStats struct {
	Name  string `json:"name"`
	Limit int64  `json:"limit"` // 0 if it has none
	statCounters
}

type allocationStats struct {
	Name   string `json:"name"`
	Serial int64  `json:"serial"`
	Bytes  int64  `json:"bytes"`
	statCounters
}

// summarize adds up the devices' counters, and keeps the top allocations by bytes moved and then by size.
func summarize(s ledger.Snapshot, top int) runtimeStats {
	r := runtimeStats{
		HostBytes: s.HostBytes, DMAGetBytes: s.DMAGetBytes, DMAPutBytes: s.DMAPutBytes, LiveAllocations: len(s.Allocations),
		HostLimit: s.HostLimit, CachedBytes: s.CachedBytes, CacheBytes: s.CacheBytes,
		Devices: []deviceStats{}, Allocations: []allocationStats{},
	}
	for _, d := range s.Devices {
		r.Devices = append(r.Devices, deviceStats{d.Name, d.Bytes, statCounters(d.Counters)})
		r.add(d.Counters)
	}
	slices.SortFunc(s.Allocations, func(a, b ledger.Entry) int {
		return cmp.Or(
			cmp.Compare(b.BytesToDevice+b.BytesToHost, a.BytesToDevice+a.BytesToHost),
			cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Serial, b.Serial))
	})
	for _, a := range s.Allocations[:top] {
		r.Allocations = append(r.Allocations, allocationStats{a.Name, a.Serial, a.Bytes, statCounters(a.Counters)})
	}
	return r
}

func (c *statCounters) add(more ledger.Counters) {
	c.BytesToDevice += more.BytesToDevice
	c.BytesToHost += more.BytesToHost
	c.ReadFaults += more.ReadFaults
	c.WriteFaults += more.WriteFaults
	c.Launches += more.Launches
	c.Evictions += more.Evictions
	c.DeviceBytes += more.DeviceBytes
}
