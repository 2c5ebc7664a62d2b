//go:build linux && amd64 && cgo

package shmem

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/symmetric"
)

// Put stores src in PE rank's part of the symmetric slice dst, which must be as long. src may be any
// memory, and may be changed once Put returns. The data has arrived at the latest after [PE.Quiet] or a
// collective call. Put does not wait for kernels that write symmetric memory.
func Put[T any](pe *PE, dst, src []T, rank int) error {
	if len(dst) != len(src) {
		return failed("put", lengthError(len(dst), len(src)))
	}
	return failed("put", pe.move(symmetric.Put, mem.SpanOf(dst), mem.BytesOf(src), rank))
}

// Get fills dst, which may be any memory, from PE rank's part of the symmetric slice src, which must be as long.
func Get[T any](pe *PE, dst, src []T, rank int) error {
	if len(dst) != len(src) {
		return failed("get", lengthError(len(dst), len(src)))
	}
	return failed("get", pe.move(symmetric.Get, mem.SpanOf(src), mem.BytesOf(dst), rank))
}

func lengthError(dst, src int) error {
	return fmt.Errorf("the destination has %d elements and the source has %d", dst, src)
}

// Quiet completes the puts and the stores of this PE's Go code. It does not wait for kernels, which may
// be waiting for those.
func (pe *PE) Quiet() error {
	// Where the PEs share the host's memory, a later load could otherwise overtake a store.
	var fence atomic.Uint32
	fence.Add(1)
	return failed("quiet", pe.synchronise())
}

// direct returns another PE's bytes if they are plain memory, and if the call needs no more than a copy to
// or from Go memory. In that case it has entered. It keeps short the path that takes nanoseconds.
func (pe *PE) direct(remote mem.Span, local []byte, rank int) []byte {
	if pe == nil || !pe.active.Load() {
		return nil
	}
	j := pe.job
	if !j.inPlace || uint(rank) >= uint(len(j.localRanks)) || j.localRanks[rank] == symmetric.Remote || len(local) == 0 ||
		mem.SpanOf(local).End() > mem.Symmetric.Addr || j.cluster.Cause() != nil {
		return nil
	}
	offset := remote.Addr - pe.segment.Addr
	pe.mu.RLock()
	i := pe.allocationAfter(offset)
	if pe.active.Load() && i < len(pe.allocations) && pe.allocations[i].Contains(mem.Span{Addr: offset, Bytes: remote.Bytes}) {
		return j.memory.View(int(j.localRanks[rank]), int64(offset), remote.Bytes)
	}
	pe.mu.RUnlock()
	return nil
}

func (pe *PE) move(op symmetric.Op, remote mem.Span, local []byte, rank int) error {
	there := pe.direct(remote, local, rank)
	if there == nil {
		return pe.moveAny(op, remote, local, rank)
	}
	defer pe.leave() // the copy may fault, and that may be a panic
	offset := int64(remote.Addr - pe.segment.Addr)
	if op == symmetric.Put {
		pe.job.raceOrder.beforeStore(rank, offset, remote.Bytes)
		symmetric.Move(there, local)
	} else {
		symmetric.Move(local, there)
		pe.job.raceOrder.afterLoad(rank, offset, remote.Bytes)
	}
	return nil
}

// moveAny is apart, since its many returns would make move's defer a slow one.
func (pe *PE) moveAny(op symmetric.Op, remote mem.Span, local []byte, rank int) error {
	if err := pe.enter(); err != nil {
		return err
	}
	defer pe.leave()
	if err := pe.checkRank(rank); err != nil || len(local) == 0 {
		return err
	}
	remoteName, localName := "the destination", "the source"
	if op == symmetric.Get {
		remoteName, localName = localName, remoteName
	}
	offset, err := pe.findOwnLocked(remote, remoteName)
	if err != nil {
		return err
	}
	if err := pe.checkLocalLocked(mem.SpanOf(local), localName); err != nil {
		return err
	}
	if op == symmetric.Put {
		pe.job.raceOrder.beforeStore(rank, offset, remote.Bytes)
	}
	if err := pe.job.transfer(op, rank, offset, local, true); err != nil {
		return pe.explain(err)
	}
	if op == symmetric.Get {
		pe.job.raceOrder.afterLoad(rank, offset, remote.Bytes)
	}
	// The operation may have changed a part of a view that a system call keeps open.
	return pe.exchangeLocked()
}

// explain turns the error of an operation on a device or a remote PE into the call's.
func (pe *PE) explain(err error) error {
	pe.noteFailure(err)
	return cmp.Or(pe.job.aborted(), err)
}

// Larger pieces save little time, and each call that needs one allocates it.
const pieceBytes = 1 << 20

// transfer completes a Put or a Get between a place of a PE and memory of any kind, whose views have been exchanged.
// If spins is set, it keeps the core for a while as it waits for a remote PE.
func (j *job) transfer(op symmetric.Op, rank int, offset int64, local []byte, spins bool) error {
	span := mem.SpanOf(local)
	localRank := int(j.localRanks[rank])
	if _, shared := heap.ArenaIndex(span.Addr); shared {
		return j.inPieces(op, rank, offset, local, spins, func(piece []byte, at int64) error {
			if op == symmetric.Put {
				return errors.Unwrap(unimem.Copy(piece, local[at:][:len(piece)], nil))
			}
			return errors.Unwrap(unimem.Copy(local[at:][:len(piece)], piece, nil))
		})
	}
	if !j.inPlace && inSomeHeap(span) {
		if bufferRank, bufferOffset, ok := j.memory.Place(span.Addr); ok {
			return j.transferOnDevice(op, rank, offset, local, bufferRank, bufferOffset, spins)
		}
	}
	switch {
	case localRank == symmetric.Remote:
		return j.transferRemote(op, rank, offset, local, spins)
	case op == symmetric.Put:
		return j.memory.Write(localRank, offset, local)
	}
	return j.memory.Read(local, localRank, offset)
}

// transferOnDevice is for a call whose own side, local, is itself in a segment, at bufferRank and bufferOffset.
func (j *job) transferOnDevice(op symmetric.Op, rank int, offset int64, local []byte, bufferRank int, bufferOffset int64, spins bool) error {
	switch localRank := int(j.localRanks[rank]); {
	case localRank != symmetric.Remote && op == symmetric.Put:
		return j.memory.Copy(localRank, offset, bufferRank, bufferOffset, int64(len(local)))
	case localRank != symmetric.Remote:
		return j.memory.Copy(bufferRank, bufferOffset, localRank, offset, int64(len(local)))
	}
	return j.inPieces(op, rank, offset, local, spins, func(piece []byte, at int64) error {
		if op == symmetric.Put {
			return j.memory.Read(piece, bufferRank, bufferOffset+at)
		}
		return j.memory.Write(bufferRank, bufferOffset+at, piece)
	})
}

// inPieces transfers through Go memory, which stage fills before a Put, or empties after a Get.
func (j *job) inPieces(op symmetric.Op, rank int, offset int64, local []byte, spins bool, stage func(piece []byte, at int64) error) (err error) {
	buffer := make([]byte, min(len(local), pieceBytes))
	for at := int64(0); at < int64(len(local)) && err == nil; at += pieceBytes {
		piece := buffer[:min(int64(len(local))-at, pieceBytes)]
		if op == symmetric.Put {
			err = stage(piece, at)
		}
		if err == nil {
			err = j.transfer(op, rank, offset+at, piece, spins)
		}
		if err == nil && op == symmetric.Get {
			err = stage(piece, at)
		}
	}
	return err
}

func (j *job) transferRemote(op symmetric.Op, rank int, offset int64, local []byte, spins bool) error {
	o := symmetric.Operation{Op: op, Rank: int64(rank), Offset: offset, Bytes: int64(len(local))}
	// A word may be a flag, which MPI does not promise to load or store once and whole.
	if (o.Bytes == 4 || o.Bytes == 8) && offset%o.Bytes == 0 {
		return j.transferRemoteWord(o, local, spins)
	}
	for len(local) > 0 {
		o.Bytes = min(int64(len(local)), j.cluster.MostBytes())
		if _, err := j.cluster.Do(o, local[:o.Bytes], spins); err != nil {
			return err
		}
		local = local[o.Bytes:]
		o.Offset += o.Bytes
	}
	return nil
}

// transferRemoteWord does a Put as an atomic swap, and a Get as an atomic fetch.
func (j *job) transferRemoteWord(o symmetric.Operation, local []byte, spins bool) error {
	var word [8]byte
	if o.Op == symmetric.Put {
		copy(word[:], local)
		o.Op = symmetric.Swap
		o.Value = binary.NativeEndian.Uint64(word[:])
		_, err := j.cluster.Do(o, nil, spins)
		return err
	}
	o.Op = symmetric.Fetch
	value, err := j.cluster.Do(o, nil, spins)
	if err != nil {
		return err
	}
	binary.NativeEndian.PutUint64(word[:], value)
	copy(local, word[:])
	return nil
}
