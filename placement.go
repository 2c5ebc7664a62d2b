package unimem

import (
	"unsafe"

	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/mem"
)

// A Location is a place for data: a [*Device], or [Host].
type Location interface {
	location() engine.Location
}

// Host is the host's memory as a Location.
var Host Location = host{}

type host struct{}

func (host) String() string { return "host" }

func (host) location() engine.Location      { return engine.Host }
func (d *Device) location() engine.Location { return d.engine() }

func unwrapLocation(l Location) engine.Location {
	if l == nil {
		return nil
	}
	return l.location()
}

func wrapLocation(l engine.Location) Location {
	switch l := l.(type) {
	case nil:
		return nil
	case *engine.Device:
		return (*Device)(l)
	}
	return Host
}

// Prefetch moves the memory blocks that s touches to a device or to the host ahead of time. That side then uses them
// with no fault and no transfer. Data that is [ReadMostly] is copied instead, and stays readable where it was.
//
// If st is a stream of the device that takes part in the transfer, the transfer is queued on st, and is complete once
// st has been waited for. With any other stream, or with nil, Prefetch waits for the transfer.
//
// A prefetch to a device evicts other data if it needs the room, and moves as much of s as fits. It leaves held
// blocks on the host. Data that prefers the host stays there too, and is mapped so that kernels use it in place.
func Prefetch[T any](s []T, to Location, st *Stream) error {
	return memoryOf(s).Prefetch(mem.SpanOf(s), unwrapLocation(to), st.engine())
}

// Advice tells [Advise] how some data is used. It changes speed, never results.
type Advice struct{ advice engine.Advice }

// ReadMostly says whether the data is rarely written. If it is, each device that only reads it keeps a replica, which
// is a read-only copy. [Prefetch] then copies the data instead of moving it, and a preference from [Prefer] has no
// effect.
func ReadMostly(on bool) Advice { return Advice{engine.ReadMostly(on)} }

// Prefer says where the data should live. With [Host], kernels use the data in the host's memory, across the link.
// With a device, the data is the last to be evicted from that device, and stays there even if the host and kernels
// keep taking turns on it.
func Prefer(l Location) Advice { return Advice{engine.Prefer(unwrapLocation(l))} }

// NoPreference undoes [Prefer].
func NoPreference() Advice { return Advice{engine.NoPreference()} }

// Advise applies each advice in turn to the chunks of 32 MiB that s touches, within its allocation.
// It moves nothing by itself: the next launch or prefetch follows it.
func Advise[T any](s []T, advice ...Advice) error {
	return memoryOf(s).Advise(mem.SpanOf(s), convertAll(advice, func(a Advice) engine.Advice { return a.advice }))
}

// Discard makes s read as zeros, on the host and in later kernels, and transfers nothing. Kernels that were launched
// earlier still see the old contents. st may be nil.
//
// Discard also frees memory: the host's for each memory block that s covers whole, and the device's for each such
// chunk. That happens once a wait finds the memory unused, and at the latest in [Runtime.Sync]. Host memory that a
// GPU has pinned is kept for as long as some kernel may be waiting for the host: during shmem.Run, and while a kernel
// with a [Concurrent] argument runs.
//
// A block that s covers only in part is zeroed on the side that has its newest data. If that is the device of st, the
// zeroing is queued on st. Otherwise Discard waits for the work that uses the block.
func Discard[T any](s []T, st *Stream) error { return memoryOf(s).Discard(mem.SpanOf(s), st.engine()) }

// An Extent is a run of elements whose placement and advice are the same.
type Extent struct {
	Start, End int // as in s[Start:End]

	// OnHost and OnDevices say who has the newest data, or will when the queued work is done. After a
	// kernel's failure it can be nobody.
	OnHost    bool
	OnDevices []*Device // in memory of their own, replicas included

	InPlace []*Device // devices that use the host's memory, as cpu and go always do
	Peers   []*Device // devices that use another's memory

	ReadMostly bool     // as advised
	Preferred  Location // as advised, or nil
}

// Where returns the extents of s, in order. It moves nothing and waits for nothing. An element that
// lies in two blocks counts with the first.
func Where[T any](s []T) ([]Extent, error) {
	extents, err := memoryOf(s).Where(mem.SpanOf(s), unsafe.Sizeof(s[0]))
	return convertAll(extents, func(e engine.Extent) Extent {
		return Extent{
			Start: e.Start, End: e.End, OnHost: e.OnHost,
			OnDevices: wrapDevices(e.OnDevices), InPlace: wrapDevices(e.InPlace), Peers: wrapDevices(e.Peers),
			ReadMostly: e.ReadMostly, Preferred: wrapLocation(e.Preferred),
		}
	}), err
}
