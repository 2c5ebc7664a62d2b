package godevice

import (
	"math/bits"
	"math/rand/v2"
	"runtime"
	"unsafe"
	"weak"

	"github.com/unimem/unimem/internal/mem"
)

// A block is one object of Go's heap, which holds one allocation at a time.
type block struct {
	heap     *Heap
	span     mem.Span
	weak     weak.Pointer[uint64]
	priority uint32 // in the table

	read, written mark // by work that has ended

	// The lock guards all below.
	memory      *uint64     // nil once the collector may take the object
	allocation  *Allocation // the last that the block has had
	isPointedAt bool        // some Ptr has pointed into it
	nextSpare   *block
	left, right *block // in the table
}

// Blocks come in eight sizes for each power of two, so that one often fits a later allocation.
const sizeClasses = 64 * 8

// sizeClass returns the size of the block for an allocation, and a number for that size.
func sizeClass(bytes int64) (size int64, class int) {
	last := uint64(max(bytes, 128) - 1)
	shift := bits.Len64(last) - 4
	return int64((last>>shift + 1) << shift), shift*8 + int(last>>shift&7)
}

// newBlock returns a block that is not in the table yet. Its memory is made of words, which align it for every type.
func newBlock(h *Heap, size int64) *block {
	words := make([]uint64, size/8)
	b := &block{heap: h, span: mem.SpanOf(words), weak: weak.Make(&words[0]), priority: rand.Uint32(), memory: &words[0]}
	runtime.AddCleanup(&words[0], forget, b)
	return b
}

// forget runs some time after the collector has taken a block's object.
func forget(b *block) {
	lock()
	defer unlock()
	remove(b)
}

// blockAt returns the block that holds addr and its object, or else two nils. It needs the lock.
//
//go:norace
func blockAt(addr uintptr) (*block, *uint64) {
	b := blockFrom(addr)
	if b == nil || addr < b.span.Addr {
		return nil, nil
	}
	if b.memory != nil {
		return b, b.memory
	}
	if memory := b.weak.Value(); memory != nil {
		return b, memory
	}
	return nil, nil
}

// NotePointer is told of each address that a Ptr is given. It reports whether that is some Heap's, allocated or not.
//
//go:norace
func NotePointer(addr uintptr) bool {
	lock()
	defer unlock()
	b, memory := blockAt(addr)
	if b == nil {
		return false
	}
	b.isPointedAt = true
	if b.memory == nil && !b.heap.isShut { // it has been freed, and must be kept after all
		b.memory = memory
		takenBytes += b.span.Bytes
		b.keepAsSpare()
	}
	return true
}

// keepAsSpare offers the block to later allocations. It needs the lock.
//
//go:norace
func (b *block) keepAsSpare() {
	_, class := sizeClass(b.span.Bytes)
	b.nextSpare, b.heap.spares[class] = b.heap.spares[class], b
}

// drop leaves the block's object to the collector. It needs the lock.
//
//go:norace
func (b *block) drop() {
	b.memory, b.nextSpare = nil, nil
	takenBytes -= b.span.Bytes
}

// zero clears a spare block, once the work on its earlier allocation has ended.
func (b *block) zero(a *Allocation, memory *uint64) {
	work := Work{Uses: []Use{{Span: b.span, Writes: true, Allocation: a}}}
	c := &claim{heap: b.heap, work: &work}
	lock()
	c.enqueueAndWait()
	unlock()
	c.run(func() { clear(unsafe.Slice(memory, b.span.Bytes/8)) })
}
