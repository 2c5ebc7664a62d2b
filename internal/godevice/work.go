package godevice

import (
	"github.com/unimem/unimem/internal/goroutines"
	"github.com/unimem/unimem/internal/mem"
)

// Work describes a launch, a Do, a copy or a discard. Run does not change it, so it may run many times.
type Work struct {
	Uses    []Use
	UsesAll bool // it may read and write all of the Heap, through stored pointers
	// IsLaunch is set if the work counts among the launches.
	IsLaunch bool
	// IsExternal is set if the work is a function of the program, which could call unimem. See [Heap.IsInsideExternal].
	IsExternal bool
}

// A Use is some bytes, at least one, that work reads and may write.
type Use struct {
	mem.Span
	Allocation *Allocation
	Writes     bool
	Concurrent bool // no later work waits on account of these bytes
}

// A UseError says which use cannot be made.
type UseError struct {
	Index int
	Err   error // a sentence fragment
}

func (e *UseError) Error() string { return e.Err.Error() }
func (e *UseError) Unwrap() error { return e.Err }

// Check returns a *UseError unless each use lies in its allocation, and that is live.
func (w *Work) Check() error {
	lock()
	defer unlock()
	return w.checkLocked()
}

func (w *Work) checkLocked() error {
	for i, use := range w.Uses {
		if err := use.Allocation.checkLocked(use.Span); err != nil {
			return &UseError{i, err}
		}
	}
	return nil
}

// Run checks the work, waits for all earlier work that conflicts with it, and calls f. Its error is that of Check.
func (h *Heap) Run(w *Work, f func()) error {
	c := &claim{heap: h, work: w, keptAlive: make([]*uint64, len(w.Uses))}
	if w.IsExternal {
		c.goroutine = goroutines.Current()
	}
	if err := c.begin(); err != nil {
		return err
	}
	c.run(f)
	return nil
}

// IsInsideExternal reports whether the calling goroutine is running external work of the Heap. More work could then wait
// for itself.
//
//go:norace
func (h *Heap) IsInsideExternal() bool {
	lock()
	externals := h.externals
	unlock()
	if externals == 0 {
		return false
	}
	caller := goroutines.Current()
	lock()
	defer unlock()
	for c := newestClaim; c != nil; c = c.earlier {
		if c.heap == h && c.goroutine == caller {
			return true
		}
	}
	return false
}
