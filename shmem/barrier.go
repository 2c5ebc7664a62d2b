//go:build linux && amd64 && cgo

package shmem

import (
	"fmt"
	"unsafe"

	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/symmetric"
)

// Every collective call is built from barriers. At a barrier each PE writes the call that it is in to its slot of a
// shared array, and reads all other slots until they show the same barrier. So a PE learns at no extra cost whether all
// agree on the call and its arguments. If all PEs are local, they share one array. Otherwise each process has its own,
// with one more slot, in which its progress thread answers for all other processes.

// collective runs f as the PE's only collective call, between two synchronisations and after its kernels.
func (pe *PE) collective(f func() error) error {
	if pe == nil || pe.job == nil {
		return errNoPE
	}
	pe.collectiveMu.Lock()
	defer pe.collectiveMu.Unlock()
	if err := pe.synchronise(); err != nil {
		return err
	}
	if err := pe.finishKernels(); err != nil {
		return err
	}
	if err := f(); err != nil {
		return err
	}
	return pe.synchronise()
}

// agree is a barrier that fails on all PEs if any has a problem, or another call.
func (pe *PE) agree(c call, problem error) error {
	if problem != nil {
		pe.noteFailure(problem)
		c = c.refusedFor(problem)
	}
	different, err := pe.barrier(c)
	theirs := callOf(&different)
	switch {
	case err != nil:
		return err
	case theirs.kind != c.kind:
		pe.job.cluster.Fail(disagreement(pe.rank, c, different))
		return pe.job.aborted()
	case problem != nil || theirs == c:
		return problem
	case theirs.args[0] != refused:
		return disagreement(pe.rank, c, different)
	case theirs.args[1] >= 0:
		return fmt.Errorf("the call failed on PE %d: %w", different.Rank, sharedErrors[theirs.args[1]])
	}
	return fmt.Errorf("%w: the call failed on PE %d", ErrMismatch, different.Rank)
}

// barrier waits for all PEs, and returns the call that differs most from this PE's.
func (pe *PE) barrier(c call) (symmetric.Call, error) {
	j := pe.job
	own := symmetric.Call{Rank: int64(pe.rank), Kind: int64(c.kind), Args: c.args}
	pe.barriers++
	j.raceOrder.beforeBarrier(pe.barriers)
	j.memory.BarrierSlots[pe.barrierSlot].Arrive(pe.barriers, own)
	different := own
	backoff := j.cluster.Backoff()
	w := wait{pe: pe, barrier: pe.barriers}
	defer w.end()
	for i := range j.memory.BarrierSlots {
		slot := &j.memory.BarrierSlots[i]
		theirs := slot.Arrived(pe.barriers)
		for theirs == nil {
			if j.cluster.Cause() != nil {
				return own, j.aborted()
			}
			if backoff.Long() {
				w.goesOn(c.String)
			}
			backoff.Pause()
			theirs = slot.Arrived(pe.barriers)
		}
		different = moreDifferent(&own, different, theirs)
		if different.Kind != own.Kind {
			break // the run is to be aborted, and the other PEs may never come
		}
	}
	j.raceOrder.afterBarrier(pe.barriers)
	return different, nil
}

// Barrier is collective. When it returns, all PEs have arrived, their kernels have finished, and their
// stores and puts are seen.
func (pe *PE) Barrier() error {
	return failed("barrier", pe.collective(func() error { return pe.agree(call{kind: inBarrier}, nil) }))
}

// BarrierAsync queues a [PE.Barrier] on the PE's stream, and returns at once. Other PEs may meet it with either call.
func (pe *PE) BarrierAsync() error {
	if pe == nil || pe.job == nil {
		return failed("barrier", errNoPE)
	}
	pe.collectiveMu.Lock()
	defer pe.collectiveMu.Unlock()
	return failed("barrier", streamHooks{pe}.Submit(engine.Work{Traits: kernel.Waits, Blocks: 1}, func() error {
		slots := pe.job.memory.BarrierSlots
		err := launchOne(pe.queue, pe.barrierKernel, uint64(mem.SpanOf(slots).Addr), uint64(len(slots)), uint64(pe.barrierSlot), pe.barriers+1,
			uint64(pe.rank), uint64(inBarrier), uint64(uintptr(unsafe.Pointer(pe.mailbox))))
		if err == nil {
			pe.barriers++
			pe.queuedBarrier.Store(pe.barriers)
		}
		return err
	}))
}
