package godevice

import (
	"runtime"
	"sync"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/policy"
)

// An Allocation is the result of one Alloc. The errors of its methods are sentence fragments, such as "has been freed".
type Allocation struct {
	block *block
	span  mem.Span

	// The lock guards these.
	isFreed    bool
	holds      int
	launches   int64 // to which the Heap's launchesOnAll are added
	lastLaunch int64 // the last that was counted, by the Heap's launches

	adviceMu sync.Mutex
	advice   map[int64]policy.Advice // by chunk
}

// Find returns the allocation at addr, which may have been freed. It returns nil for all other memory.
//
//go:norace
func Find(addr uintptr) *Allocation {
	lock()
	defer unlock()
	if b, _ := blockAt(addr); b != nil {
		return b.allocation
	}
	return nil
}

// Owner returns what NewHeap was given.
//
//go:norace
func (a *Allocation) Owner() any { return a.block.heap.owner }

// Check fails unless the allocation is live, and holds all of span.
func (a *Allocation) Check(span mem.Span) error {
	lock()
	defer unlock()
	return a.checkLocked(span)
}

//go:norace
func (a *Allocation) checkLocked(span mem.Span) error {
	switch {
	case a.isFreed || span.Addr >= a.span.End():
		return errs.ErrFreed
	case !a.span.Contains(span):
		return errs.ErrOverrun
	}
	return nil
}

// CheckFree returns the error that Free would.
//
//go:norace
func (a *Allocation) CheckFree(span mem.Span) error {
	lock()
	defer unlock()
	return a.checkFreeLocked(span)
}

//go:norace
func (a *Allocation) checkFreeLocked(span mem.Span) error {
	switch err := a.checkLocked(span); {
	case err != nil:
		return err
	case span != a.span:
		return errs.ErrPart
	case a.holds > 0:
		return errs.ErrHeld
	}
	return nil
}

// Free frees the allocation, which must be exactly span. Work that uses it goes on unharmed.
//
//go:norace
func (a *Allocation) Free(span mem.Span) error {
	b := a.block
	b.read.release() // what the caller has done comes before the block's next allocation
	lock()
	defer unlock()
	if err := a.checkFreeLocked(span); err != nil {
		return err
	}
	a.isFreed = true
	b.heap.liveBytes -= a.span.Bytes
	if b.isPointedAt {
		b.keepAsSpare()
	} else {
		b.drop()
	}
	return nil
}

// Hold keeps the allocation from being freed, and its memory alive even past Close, until release is called once.
func (a *Allocation) Hold(span mem.Span) (release func(), err error) {
	memory, err := a.addHold(span)
	if err != nil {
		return nil, err
	}
	return func() {
		a.removeHold()
		runtime.KeepAlive(memory)
	}, nil
}

//go:norace
func (a *Allocation) addHold(span mem.Span) (*uint64, error) {
	lock()
	defer unlock()
	if err := a.checkLocked(span); err != nil {
		return nil, err
	}
	a.holds++
	return a.block.memory, nil
}

//go:norace
func (a *Allocation) removeHold() {
	lock()
	defer unlock()
	a.holds--
}

// Launches returns how many launches have used the allocation.
//
//go:norace
func (a *Allocation) Launches() int64 {
	lock()
	defer unlock()
	return a.launches + a.block.heap.launchesOnAll
}
