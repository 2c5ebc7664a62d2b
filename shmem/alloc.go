//go:build linux && amd64 && cgo

package shmem

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/symmetric"
	"github.com/unimem/unimem/internal/sysmem"
)

// Allocations are aligned as cudaMalloc's are.
func padded(bytes int64) int64 { return (bytes + 255) &^ 255 }

// Make is collective, and gives every PE n zeroed elements at the same place of its heap. All have them
// when it returns. The memory lives on the PE's device, and is never evicted. T may hold no Go pointers.
func Make[T any](pe *PE, n int) ([]T, error) {
	elem := reflect.TypeFor[T]()
	var addr uintptr
	err := pe.collective(func() (err error) {
		addr, err = pe.alloc(elem, int64(n))
		return err
	})
	switch {
	case err != nil:
		return nil, failed(fmt.Sprintf("make []%s of length %d", elem, n), err)
	case addr == 0:
		return make([]T, n), nil
	}
	return unsafe.Slice((*T)(unsafe.Add(nil, addr)), n), nil
}

func checkElement(elem reflect.Type) error {
	if kernel.HoldsPointers(elem) {
		return fmt.Errorf("%s holds Go pointers, which mean nothing to the collector or to another PE", elem)
	}
	return nil
}

// alloc returns 0 if the elements take no memory. Every PE's heap has had the same history, so each
// finds the same place.
func (pe *PE) alloc(elem reflect.Type, n int64) (uintptr, error) {
	j := pe.job
	size := int64(elem.Size())
	c := call{inMake, [3]int64{n, size}}
	problem := checkElement(elem)
	if n < 0 {
		problem = errors.New("the length is negative")
	}
	if err := pe.agree(c, problem); err != nil || n == 0 || size == 0 {
		return 0, err
	}
	var place mem.Span
	fits := n <= j.heapBytes/size
	if fits {
		place, fits = pe.free.Take(padded(n * size))
	}
	if !fits {
		return 0, fmt.Errorf("the symmetric heap of %d bytes is %w; free some, or raise HeapBytes or $NVSHMEM_SYMMETRIC_SIZE", j.heapBytes, unimem.ErrOutOfMemory)
	}
	pe.trimRuntime()
	err := pe.grow(c, int64(place.End()))
	if err == nil {
		err = pe.agree(c, pe.clear(place))
	}
	if err != nil {
		pe.free.Give(place)
		return 0, err
	}
	pe.mu.Lock()
	defer pe.mu.Unlock()
	pe.allocations = slices.Insert(pe.allocations, pe.allocationAfter(place.Addr), mem.Span{Addr: place.Addr, Bytes: n * size})
	return j.memory.Address(pe.localRank, int64(place.Addr)), nil
}

// leads reports whether the PE does what a collective call does once in each process.
func (pe *PE) leads() bool { return pe == pe.job.pes[0] }

// trimRuntime is for the time between two barriers, when no PE of the process launches.
func (pe *PE) trimRuntime() {
	if pe.leads() {
		pe.job.heap.TidyPaused(pe.job.pass)
	}
}

// grow has a barrier whenever the heap reaches further than before, since only the leader may look whether the
// devices have that memory already.
func (pe *PE) grow(c call, end int64) error {
	if end <= pe.used {
		return nil
	}
	var (
		undo    func() error
		problem error
	)
	if pe.leads() {
		undo, problem = pe.job.grow(end-max(pe.used, symmetric.HeaderBytes), end)
	}
	err := pe.agree(c, problem)
	if err != nil && undo != nil {
		err = errors.Join(err, undo())
	}
	return err
}

// grow gives all heaps memory up to end, of which fresh bytes have never been used. undo is nil if it has done nothing.
func (j *job) grow(fresh, end int64) (undo func() error, err error) {
	if !j.memory.Has(end) {
		undo, err = j.memory.Grow(end)
		if errors.Is(err, symmetric.ErrOtherProcess) {
			err = fmt.Errorf("%w: %w", unimem.ErrOutOfMemory, err)
		}
	}
	// The host gives its pages only as they are touched, so it has promised the same ones to every PE.
	onHost := j.inPlace || j.capabilities().MemoryFromHost
	if err == nil && onHost && fresh >= mem.HugePageBytes && sysmem.Spare() < fresh*int64(j.memory.LocalPEs) {
		err = fmt.Errorf("the host is %w", unimem.ErrOutOfMemory)
	}
	return undo, err
}

// clear zeroes a new allocation. The part that has never been used may need no writing.
func (pe *PE) clear(place mem.Span) (err error) {
	start, end := int64(place.Addr), int64(place.End())
	fresh := min(max(start, pe.used), end)
	pe.used = max(pe.used, end)
	if start < fresh {
		err = pe.job.memory.Zero(pe.localRank, start, fresh-start)
	}
	if fresh < end && err == nil {
		err = pe.job.memory.Prepare(pe.localRank, fresh, end-fresh)
	}
	return err
}

// Free is collective, and frees a slice from [Make], given with its original base and capacity.
func Free[T any](pe *PE, s []T) error {
	span := mem.SpanOf(s[:cap(s)])
	return failed("free", pe.collective(func() error {
		offset, problem := pe.wholeAllocation(span)
		if err := pe.agree(call{inFree, [3]int64{span.Bytes, max(offset-symmetric.HeaderBytes, 0)}}, problem); err != nil || span.Bytes == 0 {
			return err
		}
		pe.free.Give(mem.Span{Addr: uintptr(offset), Bytes: padded(span.Bytes)})
		pe.mu.Lock()
		defer pe.mu.Unlock()
		i := pe.allocationAfter(uintptr(offset))
		pe.allocations = slices.Delete(pe.allocations, i, i+1)
		return nil
	}))
}

func (pe *PE) wholeAllocation(span mem.Span) (offset int64, err error) {
	if span.Bytes == 0 {
		return 0, nil
	}
	pe.mu.RLock()
	defer pe.mu.RUnlock()
	if offset, err = pe.findOwnLocked(span, "the slice"); err != nil {
		return 0, err
	}
	if pe.allocations[pe.allocationAfter(uintptr(offset))] != (mem.Span{Addr: uintptr(offset), Bytes: span.Bytes}) {
		return 0, errors.New("the slice is part of an allocation; pass the one that Make returned")
	}
	return offset, nil
}

// FreeAll is collective, and frees every symmetric slice. The heap stays usable.
func (pe *PE) FreeAll() error {
	return failed("free all", pe.collective(func() error {
		if err := pe.agree(call{kind: inFreeAll}, nil); err != nil {
			return err
		}
		pe.mu.Lock()
		defer pe.mu.Unlock()
		pe.allocations = nil
		pe.free = pe.job.emptyHeap()
		return nil
	}))
}

func (j *job) emptyHeap() mem.Gaps {
	return mem.Gaps{{Addr: symmetric.HeaderBytes, Bytes: padded(j.heapBytes)}}
}
