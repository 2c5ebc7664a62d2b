//go:build linux && amd64 && cgo

package shmem

import (
	"cmp"
	"errors"
	"unsafe"

	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/symmetric"
)

// streamHooks are a PE as its stream sees it. They make a launch on the stream, and a wait for it, calls of the PE:
// each synchronises, and fails once the run is aborted. engine.StreamHooks describes the methods.
type streamHooks struct{ *PE }

func (h streamHooks) Admit(span mem.Span) error {
	h.mu.RLock()
	defer h.mu.RUnlock()
	if !h.active.Load() {
		return errOtherRun
	}
	_, _, err := h.findLocked(span)
	return err
}

func (h streamHooks) Submit(work engine.Work, queue func() error) error {
	if err := h.synchronise(); err != nil {
		return err
	}
	waits := work.Traits&kernel.Waits != 0
	if err := h.checkCapacity(work); err != nil {
		return err
	}
	ordered := len(work.Ordered) > 0 || work.Everything
	if ordered {
		h.forgetFinished()
	}
	waits = h.history.add(work.Kernel, waits)
	if ordered {
		end, err := h.job.launches.begin(launch{h.PE, work, waits})
		if err != nil {
			return err
		}
		defer end()
	}
	h.job.raceOrder.beforeLaunch()
	if err := queue(); err != nil {
		h.noteFailureIfActive(err)
		return cmp.Or(h.job.aborted(), err)
	}
	// Without this wait, a fault would wait for the kernel, the kernel for another PE, and that one for the collector.
	if ordered {
		return h.finishKernels()
	}
	return nil
}

func (h streamHooks) Aborted() error {
	if !h.active.Load() {
		return nil
	}
	return h.job.aborted()
}

// A deadlock is reported only if the stream is held up by a barrier.
func waitsForStream() string { return "waits for a barrier on its stream" }

func (h streamHooks) Await(forStream func(giveUp func() error) error) error {
	w := wait{pe: h.PE}
	looks := 0
	defer w.end()
	return forStream(func() error {
		looks++
		if looks > 1 { // the first look takes no time
			w.goesOn(waitsForStream)
		}
		return h.Aborted()
	})
}

func (h streamHooks) Waited(err error) error {
	h.job.raceOrder.afterStreamWait()
	h.noteFailureIfActive(err)
	if problem := h.synchronise(); !errors.Is(problem, errReturned) {
		return cmp.Or(problem, err)
	}
	return err
}

// Self describes the PE to its kernels. It also serves the C library, for kernels that nvcc has compiled.
func (h streamHooks) Self() symmetric.Self {
	self := symmetric.Self{
		Segment: uint64(h.segment.Addr), Stride: uint64(h.segment.Bytes), HeapBytes: uint64(padded(h.job.heapBytes)),
		Mailbox: uint64(uintptr(unsafe.Pointer(h.mailbox))), Rank: int32(h.rank), Size: int32(h.Size()), LocalRank: int32(h.localRank),
	}
	if h.capacity.sharers < h.job.memory.LocalPEs {
		self.Wide = 1
	}
	copy(self.LocalRanks[:], h.job.localRanks)
	return self
}
