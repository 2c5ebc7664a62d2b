//go:build linux && amd64 && cgo

package shmem

import (
	"fmt"
	"slices"
	"sort"
	"unsafe"

	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/symmetric"
)

func inSomeHeap(span mem.Span) bool { return mem.Symmetric.Overlaps(span) }

// allocationAfter returns the index of the first allocation that ends after an offset.
func (pe *PE) allocationAfter(offset uintptr) int {
	return sort.Search(len(pe.allocations), func(i int) bool { return pe.allocations[i].End() > offset })
}

// findLocked returns the place of bytes in an allocation of any local PE. The error is a sentence fragment,
// which the caller completes with a subject.
func (pe *PE) findLocked(span mem.Span) (localRank int, offset int64, err error) {
	localRank = pe.localRank
	offset = int64(span.Addr - pe.segment.Addr)
	ok := uint64(offset) < uint64(pe.segment.Bytes)
	if !ok {
		localRank, offset, ok = pe.job.memory.Place(span.Addr)
	}
	switch {
	case !ok && inSomeHeap(span):
		return 0, 0, errOtherRun
	case !ok:
		return 0, 0, errNotSymmetric
	}
	switch i := pe.allocationAfter(uintptr(offset)); {
	case i == len(pe.allocations) || pe.allocations[i].Addr > uintptr(offset):
		return 0, 0, errFreed
	case !pe.allocations[i].Contains(mem.Span{Addr: uintptr(offset), Bytes: span.Bytes}):
		return 0, 0, errOverrun
	}
	return localRank, offset, nil
}

// findOwnLocked returns the offset of bytes that stand for the same on any PE.
func (pe *PE) findOwnLocked(span mem.Span, subject string) (int64, error) {
	localRank, offset, err := pe.findLocked(span)
	if err == nil && localRank != pe.localRank {
		err = errNotOwn
	}
	if err != nil {
		return 0, fmt.Errorf("%s %w", subject, err)
	}
	return offset, nil
}

// checkLocalLocked checks memory that may be of any kind.
func (pe *PE) checkLocalLocked(span mem.Span, subject string) error {
	if span.Bytes > 0 && inSomeHeap(span) {
		if _, _, err := pe.findLocked(span); err != nil {
			return fmt.Errorf("%s %w", subject, err)
		}
	}
	return nil
}

// Peer returns another PE's part of a symmetric slice, as nvshmem_ptr does. This PE's kernels and Go code
// may load and store it like its own. It fails for a PE on another machine, which only puts, gets and
// atomics reach.
func Peer[T any](pe *PE, s []T, rank int) ([]T, error) {
	addr, err := pe.peer(mem.SpanOf(s), rank)
	switch {
	case err != nil:
		return nil, failed("peer", err)
	case addr == 0:
		return make([]T, len(s)), nil
	}
	return unsafe.Slice((*T)(unsafe.Add(nil, addr)), len(s)), nil
}

func (pe *PE) peer(span mem.Span, rank int) (uintptr, error) {
	if err := pe.synchronise(); err != nil {
		return 0, err
	}
	if err := pe.checkRank(rank); err != nil || span.Bytes == 0 {
		return 0, err
	}
	pe.mu.Lock()
	defer pe.mu.Unlock()
	offset, err := pe.findOwnLocked(span, "the slice")
	localRank := int(pe.job.localRanks[rank])
	switch {
	case !pe.active.Load():
		return 0, errReturned
	case err != nil:
		return 0, err
	case localRank == symmetric.Remote:
		return 0, fmt.Errorf("PE %d is on another machine; use Put and Get", rank)
	case !slices.Contains(pe.views, localRank):
		pe.views = append(pe.views, localRank)
	}
	return pe.job.memory.Address(localRank, offset), pe.exchangeLocked()
}
