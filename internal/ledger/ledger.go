// Package ledger keeps a Runtime's counters where "unimem stat" can read them from another process.
//
// A [Ledger] is a file in memory, with a [Record] for each device and each live allocation. The Runtime maps the
// file, and the pager counts straight into the records. A reader opens a [Process], finds the file among that
// process's descriptors in /proc, and copies it into a [Snapshot]. The Runtime takes no part in this and is never
// made to wait. The reader tells by a record's serial number whether the record was reused while it was copied.
package ledger

import (
	"fmt"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/unimem/unimem/internal/sysmem"
)

// A Ledger is the side that writes the counters.
type Ledger struct {
	fd     int
	memory []byte
	file   *file

	mu         sync.Mutex
	spare      []*Record // guarded by mu: the records of freed allocations
	serial     int64     // guarded by mu
	accessible int64     // guarded by mu: the bytes at the start of memory that may be touched
}

// Open makes an empty ledger.
func Open() (*Ledger, error) {
	fd, err := sysmem.SparseFile(fileName, fileBytes)
	if err != nil {
		return nil, err
	}
	l := &Ledger{fd: fd}
	err = unix.Fchmod(fd, 0o400)
	if err == nil {
		l.memory, err = sysmem.MapSparse(fd, fileBytes)
	}
	if err == nil {
		err = l.growFor(0)
	}
	if err != nil {
		l.Close()
		return nil, fmt.Errorf("map the counters: %w", err)
	}
	l.file = (*file)(unsafe.Pointer(&l.memory[0]))
	copy(l.file.magic[:], magic)
	return l, nil
}

// growFor makes the file accessible up to the end of the allocation's record with that index.
func (l *Ledger) growFor(index int64) error {
	needed := int64(unsafe.Offsetof(file{}.allocations)) + (index+1)*recordBytes
	if needed <= l.accessible {
		return nil
	}
	end := min((needed/growthBytes+1)*growthBytes, fileBytes)
	if err := unix.Mprotect(l.memory[l.accessible:end], unix.PROT_READ|unix.PROT_WRITE); err != nil {
		return err
	}
	l.accessible = end
	return nil
}

// Close unmaps the file. No Record may be used afterwards.
func (l *Ledger) Close() {
	_ = unix.Munmap(l.memory)
	_ = unix.Close(l.fd)
}

// HostBytes counts the host memory that has pages.
func (l *Ledger) HostBytes() *atomic.Int64 { return &l.file.hostBytes }

// SetHostLimit gives the Runtime's limit on HostBytes.
func (l *Ledger) SetHostLimit(bytes int64) { l.file.host[0].Store(bytes) }

// SetHostCache gives the size of the host's cache, and of the memory that shares it.
func (l *Ledger) SetHostCache(cache, cached int64) {
	l.file.host[1].Store(cache)
	l.file.host[2].Store(cached)
}

// SetDMA gives the bytes that kernels have copied into their scratchpads, and out of them.
func (l *Ledger) SetDMA(got, put int64) {
	l.file.dma[0].Store(got)
	l.file.dma[1].Store(put)
}

// AddDevice starts the record of the device with that index.
func (l *Ledger) AddDevice(index int, name string, limit int64) *Record {
	r := &l.file.devices[index]
	r.start(int64(index)+1, name, limit)
	return r
}

// AddAllocation starts the record of a new allocation. It returns nil if there are MaxAllocations already, or
// the system has no memory for another.
func (l *Ledger) AddAllocation(name string, bytes int64) *Record {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.takeRecordLocked()
	if r == nil {
		return nil
	}
	l.serial++
	r.start(l.serial, name, bytes)
	return r
}

// takeRecordLocked prefers a record that has been used before, which keeps the file small.
func (l *Ledger) takeRecordLocked() *Record {
	if last := len(l.spare) - 1; last >= 0 {
		r := l.spare[last]
		l.spare = l.spare[:last]
		return r
	}
	used := l.file.used.Load()
	if used >= MaxAllocations {
		return nil
	}
	if err := l.growFor(used); err != nil {
		return nil
	}
	l.file.used.Add(1)
	return &l.file.allocations[used]
}

// RemoveAllocation frees a record that nothing counts into any more.
func (l *Ledger) RemoveAllocation(r *Record) {
	r.Serial.Store(0)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.spare = append(l.spare, r)
}

// JoinGroup puts a new allocation into a group, whose launches from now on are the allocation's too. One addition thus
// counts a launch for any number of allocations. The record's own count starts below zero, by the group's earlier launches.
// The call must not overlap with CountLaunch.
func (l *Ledger) JoinGroup(r *Record, group int) {
	r.Launches.Store(-l.file.launches[group].Load())
	r.Group.Store(int64(group) + 1)
}

// CountLaunches counts launches for every allocation of a group.
func (l *Ledger) CountLaunches(group int, count int64) { l.file.launches[group].Add(count) }

// Counters returns those of an allocation that has joined a group, with the group's launches.
func (l *Ledger) Counters(r *Record) Counters {
	c := r.Load()
	c.Launches += l.file.launches[r.Group.Load()-1].Load()
	return c
}
