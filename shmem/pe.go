//go:build linux && amd64 && cgo

package shmem

import (
	"fmt"
	"sync/atomic"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/invariant"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/pager"
	"github.com/unimem/unimem/internal/symmetric"
)

// A PE is one processing element. Any goroutine may use it until its function returns.
type PE struct {
	job           *job
	rank          int
	localRank     int // the number of its segment among those that this process maps
	barrierSlot   int // the index of the one that it writes
	segment       mem.Span
	device        jobDevice
	stream        *unimem.Stream
	queue         *pager.Queue
	mailbox       *symmetric.Mailbox
	barrierKernel pager.Kernel
	capacity      sharedCapacity

	// collectiveMu is held for a collective call, and comes before mu.
	collectiveMu invariant.Mutex[invariant.PECollectiveMu]
	barriers     uint64           // guarded by collectiveMu: how many it has come to, or has queued
	free         mem.Gaps         // guarded by collectiveMu: offsets, as addresses
	used         int64            // guarded by collectiveMu: no allocation has ever had an offset from this on
	modules      []*unimem.Module // guarded by collectiveMu

	// mu is read-locked by every other call, which thus keeps its memory.
	mu          invariant.RWMutex[invariant.PEMu]
	active      atomic.Bool // changes under mu: set from the start of its function to the end
	allocations []mem.Span  // guarded by mu: offsets, in order
	views       []int       // guarded by mu: the local ranks whose segments its Go code may touch

	finished atomic.Uint64 // a fence that the queue is known to be past
	history  history

	queuedBarrier atomic.Uint64 // the number of its last BarrierAsync
}

// Rank returns the PE's number, from 0. Those of one process are consecutive, in the order of MPI's ranks.
func (pe *PE) Rank() int { return pe.rank }

// Size returns the number of PEs in all processes.
func (pe *PE) Size() int { return len(pe.job.localRanks) }

// Runtime returns the Runtime that the PEs of this process share.
func (pe *PE) Runtime() *unimem.Runtime { return pe.job.rt }

// Stream returns the PE's stream. Only work on it may be given symmetric slices. Its Launch is
// [PE.Launch], and its Sync is the way to wait for the PE's kernels without the other PEs.
func (pe *PE) Stream() *unimem.Stream { return pe.stream }

func (pe *PE) setActive(active bool) {
	pe.collectiveMu.Lock()
	defer pe.collectiveMu.Unlock()
	pe.mu.Lock()
	defer pe.mu.Unlock()
	pe.active.Store(active)
}

// enter begins a call that is not collective, and synchronises. It must end with leave.
func (pe *PE) enter() error {
	if pe == nil || pe.job == nil {
		return errNoPE
	}
	pe.mu.RLock()
	err := pe.synchroniseLocked()
	if err != nil {
		pe.mu.RUnlock()
	}
	return err
}

func (pe *PE) synchroniseLocked() error {
	if !pe.active.Load() {
		return errReturned
	}
	if err := pe.job.aborted(); err != nil {
		return err
	}
	return pe.exchangeLocked()
}

func (pe *PE) leave() { pe.mu.RUnlock() }

// synchronise is a whole call that does nothing else.
func (pe *PE) synchronise() error {
	if pe != nil && pe.active.Load() && pe.job.inPlace && pe.job.cluster.Cause() == nil {
		return nil
	}
	err := pe.enter()
	if err == nil {
		pe.leave()
	}
	return err
}

// exchangeLocked writes back what the PE's Go code has stored in mirrored segments, and drops what it has fetched of them.
// It comes before an operation, for the stores that precede it, and after one that may learn of other PEs' stores.
func (pe *PE) exchangeLocked() error {
	if pe.job.inPlace {
		return nil
	}
	for _, localRank := range pe.views {
		if err := pe.job.memory.Exchange(localRank); err != nil {
			pe.job.cluster.Fail(fmt.Errorf("PE %d cannot write its stores back: %w", pe.rank, err))
			return pe.job.aborted()
		}
	}
	return nil
}

func (pe *PE) checkRank(rank int) error {
	if rank < 0 || rank >= pe.Size() {
		return fmt.Errorf("there is no PE %d; the ranks are 0 to %d", rank, pe.Size()-1)
	}
	return nil
}
