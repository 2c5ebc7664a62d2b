package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unsafe"
)

// ErrLayout means that a file of counters is not laid out as this release does it.
var ErrLayout = errors.New("its counters are from another release of unimem")

// errNotReady means that Open is still making the file.
var errNotReady = errors.New("the ledger is not ready")

const (
	fileBytes   = int64(unsafe.Sizeof(file{}))
	recordBytes = int64(unsafe.Sizeof(Record{}))
	// readBatch is how many records are read at once. In a smaller batch, fewer change while it is read.
	readBatch = 512
)

// An Entry is a copy of a live Record.
type Entry struct {
	Counters
	Serial, Bytes int64
	Name          string
}

// A Snapshot is a copy of a ledger, though not of one instant. It leaves out an allocation that was
// made or freed while it was being read.
type Snapshot struct {
	HostBytes                int64
	Devices, Allocations     []Entry
	DMAGetBytes, DMAPutBytes int64
	// HostLimit is 0 if there is none. CachedBytes is the memory that only the devices have room for, and CacheBytes
	// is how much of that the host may have at once.
	HostLimit, CacheBytes, CachedBytes int64
}

// readSnapshot trusts nothing in the file. It reads the file rather than mapping it, since a mapping would fill the
// file's holes, and would crash this process if the file shrank.
func readSnapshot(f io.ReaderAt, size int64) (Snapshot, error) {
	if size == 0 {
		return Snapshot{}, errNotReady
	}
	if size != fileBytes {
		return Snapshot{}, ErrLayout
	}
	var label [len(file{}.magic)]byte
	var hostBytes, used [1]int64
	var dma [2]int64
	var host [3]int64
	var launches [maxGroups]int64
	if err := errors.Join(
		readAt(f, label[:], int64(unsafe.Offsetof(file{}.magic))),
		readAt(f, hostBytes[:], int64(unsafe.Offsetof(file{}.hostBytes))),
		readAt(f, host[:], int64(unsafe.Offsetof(file{}.host))),
		readAt(f, dma[:], int64(unsafe.Offsetof(file{}.dma))),
		readAt(f, launches[:], int64(unsafe.Offsetof(file{}.launches))),
		readAt(f, used[:], int64(unsafe.Offsetof(file{}.used))),
	); err != nil {
		return Snapshot{}, err
	}
	text := unpad(label[:])
	if text == "" {
		return Snapshot{}, errNotReady
	}
	if text != magic || used[0] < 0 || used[0] > MaxAllocations {
		return Snapshot{}, ErrLayout
	}
	devices, err := readEntries(f, int64(unsafe.Offsetof(file{}.devices)), maxDevices, nil)
	if err != nil {
		return Snapshot{}, err
	}
	allocations, err := readEntries(f, int64(unsafe.Offsetof(file{}.allocations)), used[0], launches[:])
	return Snapshot{hostBytes[0], devices, allocations, dma[0], dma[1], host[0], host[1], host[2]}, err
}

// readEntries returns the live records among count that start at offset. A record may be reused while it is read,
// and a read copies its bytes in no known order. So each record is read three times. Serial numbers are never
// reused, so if the first and the third read show the same one, the second shows a single allocation.
func readEntries(f io.ReaderAt, offset, count int64, launchesByGroup []int64) ([]Entry, error) {
	var entries []Entry
	var before, during, after [readBatch]Record
	for first := int64(0); first < count; first += readBatch {
		n := min(count-first, readBatch)
		for _, records := range [][]Record{before[:n], during[:n], after[:n]} {
			if err := readAt(f, records, offset+first*recordBytes); err != nil {
				return nil, err
			}
		}
		for i := range n {
			if serial := before[i].Serial.Load(); serial != 0 && serial == after[i].Serial.Load() {
				r := &during[i]
				counters := r.Load()
				if group := r.Group.Load() - 1; group >= 0 && group < int64(len(launchesByGroup)) {
					counters.Launches += launchesByGroup[group]
				}
				counters.Launches = max(counters.Launches, 0) // the allocation may be newer than what was read of its group
				entries = append(entries, Entry{counters, serial, r.Bytes.Load(), unpad(r.Name[:])})
			}
		}
	}
	return entries, nil
}

func readAt[T byte | int64 | Record](f io.ReaderAt, into []T, offset int64) error {
	memory := unsafe.Slice((*byte)(unsafe.Pointer(&into[0])), len(into)*int(unsafe.Sizeof(into[0])))
	if _, err := f.ReadAt(memory, offset); err != nil {
		return fmt.Errorf("read its counters: %w", err)
	}
	return nil
}

func unpad(padded []byte) string {
	text, _, _ := bytes.Cut(padded, []byte{0})
	return string(text)
}
