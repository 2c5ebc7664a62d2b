package heap

import (
	"github.com/unimem/unimem/internal/gate"
	"github.com/unimem/unimem/internal/pager"
)

// Some kernels wait for the host, so the heap must not wait for them; package gate tells why and how. Begin enters the
// gates for work that has a Concurrent argument, and EnterGates does so for package shmem. The heap asks the gates
// wherever it has a choice: a plan keeps chunks mapped in place, and memory that is no longer needed is released later.

// Queued tells the heap which queue a claim's work is on. It comes before End.
func (h *Heap) Queued(c *Claim, q *pager.Queue) { c.pass.Queued(q) }

// EnterGates is for a caller any of whose kernels may wait for the host, on any device. It returns when such
// a kernel may start. The caller must leave only after those kernels have finished.
func (h *Heap) EnterGates() gate.Pass {
	h.Space.ExpectWaitingKernels()
	pass := h.gates.Enter()
	pass.Wait()
	return pass
}

// A waitMode says what a call that gives memory back is prepared to wait for.
type waitMode struct {
	// wait allows it to wait for work, as long as none of that work may be waiting for the host.
	wait bool
	// lastResort has it disregard the kernels of other Runtimes, because the alternative is to fail.
	lastResort bool
	// paused is the caller's own pass, if it has one. The caller launches nothing meanwhile.
	paused gate.Pass
}

var (
	doNotWait  = waitMode{}
	wait       = waitMode{wait: true}
	lastResort = waitMode{wait: true, lastResort: true}
)

// A permission is what the gates leave of a waitMode.
type permission struct {
	wait  bool // for any work, and thus also to unpin
	unpin bool // if that takes no wait, which the pager can tell
}

// askGates keeps the permission valid until done is called. The caller must wait for no claim until then.
func (h *Heap) askGates(mode waitMode) (may permission, done func()) {
	tryClose := h.gates.TryClose
	switch {
	case mode.lastResort:
		tryClose = h.gates.Own().TryClose
	case mode.paused.Held():
		tryClose = mode.paused.TryClose
	}
	reopen, closed := tryClose()
	if !closed {
		return permission{}, func() {}
	}
	return permission{wait: mode.wait && !h.gates.Own().Occupied(), unpin: true}, reopen
}

// KernelsMayWait reports whether a kernel that may wait for the host is unfinished, or may start at any moment.
func (h *Heap) KernelsMayWait() bool { return h.gates.Occupied() }

// IfSafeToWait calls f, which may wait for all work on a device, unless some of that work may be waiting for the host.
// f must wait for no claim.
func (h *Heap) IfSafeToWait(f func()) {
	may, done := h.askGates(wait)
	defer done()
	if may.wait {
		f()
	}
}

func (h *Heap) canUnpinAtOnce(may permission) bool { return may.unpin && !h.Space.UnpinningWaits() }
