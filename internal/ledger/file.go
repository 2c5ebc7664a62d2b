package ledger

import (
	"sync/atomic"

	"github.com/unimem/unimem/internal/mem"
)

const (
	fileName = "unimem-stats"
	// magic changes with the layout, which is private to one release.
	magic = "unimem stats 4"

	// MaxName is the longest name, in bytes.
	MaxName = mem.MaxName
	// MaxAllocations is how many can be live at once.
	MaxAllocations = 1 << 22
	maxDevices     = 16
	maxGroups      = 1 + maxDevices

	// growthBytes is how much more of the mapping becomes accessible at a time.
	growthBytes = 64 << 10
)

// A Record counts for one device or one allocation. It is the pager's struct um_counters.
type Record struct {
	BytesToDevice, BytesToHost, ReadFaults, WriteFaults, Launches atomic.Int64

	Evictions, DeviceBytes atomic.Int64
	Group                  atomic.Int64  // an allocation's group plus 1, or 0 if it has none; see JoinGroup
	Bytes                  atomic.Int64  // an allocation's size, or a device's limit: 0 if it has none
	Serial                 atomic.Int64  // counts from 1. It is 0 while the record is free, and is set last
	Name                   [MaxName]byte // padded with NULs
}

// Counters are a copy of a Record's counts.
type Counters struct {
	BytesToDevice, BytesToHost, ReadFaults, WriteFaults, Launches, Evictions, DeviceBytes int64
}

// Load reads each counter atomically, though not all at one instant.
func (r *Record) Load() Counters {
	return Counters{
		r.BytesToDevice.Load(), r.BytesToHost.Load(), r.ReadFaults.Load(), r.WriteFaults.Load(),
		r.Launches.Load(), r.Evictions.Load(), r.DeviceBytes.Load(),
	}
}

func (r *Record) start(serial int64, name string, bytes int64) {
	for _, counter := range []*atomic.Int64{&r.BytesToDevice, &r.BytesToHost, &r.ReadFaults, &r.WriteFaults, &r.Launches, &r.Evictions, &r.DeviceBytes, &r.Group} {
		counter.Store(0)
	}
	length := copy(r.Name[:], name)
	clear(r.Name[length:])
	r.Bytes.Store(bytes)
	r.Serial.Store(serial)
}

// A file is the layout of a ledger's file. The file is sparse, so only the records that have been used take memory.
// The rest of its mapping is kept inaccessible, or mlockall would make all of it resident.
type file struct {
	magic       [32]byte
	dma         [2]atomic.Int64 // the bytes copied into scratchpads, and out of them
	hostBytes   atomic.Int64
	host        [3]atomic.Int64         // see Snapshot: HostLimit, CacheBytes and CachedBytes
	used        atomic.Int64            // how many records of allocations have ever been used
	launches    [maxGroups]atomic.Int64 // those that used all allocations of a group
	devices     [maxDevices]Record
	allocations [MaxAllocations]Record
}
