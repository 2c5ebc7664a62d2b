package godevice

import (
	"fmt"
	"runtime/debug"
	"unsafe"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/mem"
)

// takenBytes is the size of the blocks that all Heaps keep alive. The lock guards it.
var takenBytes int64

// mostBytes stands for the size of a machine that does not tell it.
const mostBytes = 1 << 46

// measuredBytes is the size from which it pays to ask the system how much memory is left.
const measuredBytes = 16 << 20

// Alloc returns memory that reads as zeros. bytes must be positive.
func (h *Heap) Alloc(bytes int64) (unsafe.Pointer, error) {
	if bytes > h.totalBytes {
		return nil, fmt.Errorf("%w: that is more than the machine has", errs.ErrOutOfMemory)
	}
	if left, ok := h.countLive(bytes); !ok {
		return nil, fmt.Errorf("%w: the host memory limit is %d MiB, of which %d MiB are free", errs.ErrOutOfMemory, h.limit>>20, left>>20)
	}
	size, class := sizeClass(bytes)
	b, memory := h.takeSpare(class)
	isSpare := b != nil
	if !isSpare {
		// Go ends a program whose heap cannot grow, so the room is checked first.
		if !isAvailable(size) || !h.reserve(size) {
			h.countLive(-bytes)
			return nil, fmt.Errorf("%w: the machine has not that much to spare; free other slices", errs.ErrOutOfMemory)
		}
		b = newBlock(h, size)
		memory = b.memory
	}
	a := &Allocation{block: b, span: mem.Span{Addr: uintptr(unsafe.Pointer(memory)), Bytes: bytes}}
	if isSpare {
		b.zero(a, memory)
	}
	h.publish(a, isSpare)
	return unsafe.Pointer(memory), nil
}

// countLive adds to liveBytes, unless that would pass the limit.
//
//go:norace
func (h *Heap) countLive(bytes int64) (left int64, ok bool) {
	lock()
	defer unlock()
	if left = h.limit - h.liveBytes; h.limit > 0 && bytes > left {
		return left, false
	}
	h.liveBytes += bytes
	return left, true
}

func isAvailable(size int64) bool {
	if size < measuredBytes {
		return true
	}
	if _, spare := Memory(); size <= spare {
		return true
	}
	debug.FreeOSMemory() // freed slices take room until they have been collected
	_, spare := Memory()
	return size <= spare
}

// reserve also counts memory that has not been touched, which the system takes for available.
//
//go:norace
func (h *Heap) reserve(size int64) bool {
	lock()
	defer unlock()
	if size > h.totalBytes-takenBytes {
		return false
	}
	takenBytes += size
	return true
}

//go:norace
func (h *Heap) takeSpare(class int) (*block, *uint64) {
	lock()
	defer unlock()
	b := h.spares[class]
	if b == nil {
		return nil, nil
	}
	h.spares[class], b.nextSpare = b.nextSpare, nil
	return b, b.memory
}

// publish lets Find see an allocation.
//
//go:norace
func (h *Heap) publish(a *Allocation, isInTable bool) {
	lock()
	defer unlock()
	a.block.allocation = a
	a.launches = -h.launchesOnAll
	if !isInTable {
		insert(a.block)
	}
}
