//go:build linux && amd64 && cgo

package shmem

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/errs"
)

// The first failure of any PE becomes the cluster's cause, and aborts the run. Every call looks at the cause, and every
// kernel that waits looks at its mailbox, to which watch passes the abort on.

// aborted returns nil while the run goes on.
func (j *job) aborted() error {
	if cause := j.cluster.Cause(); cause != nil {
		return fmt.Errorf("%w: %w", ErrAborted, cause)
	}
	return nil
}

// noteFailure aborts the run if a kernel of the PE has misused a call, or if err is the loss of its device.
func (pe *PE) noteFailure(err error) {
	switch misuse, aboutMemory := pe.mailbox.Misuse(); {
	case aboutMemory:
		pe.job.cluster.Fail(fmt.Errorf("PE %d: %s %w", pe.rank, pe.history.suspects(), errs.NotShared(misuse)))
	case misuse != "":
		pe.job.cluster.Fail(fmt.Errorf("PE %d: %s %s", pe.rank, pe.history.suspects(), misuse))
	case errors.Is(err, unimem.ErrDeviceLost) && pe.job.heap.Space.Loss(pe.device.index) != nil:
		pe.job.cluster.Fail(fmt.Errorf("PE %d: %w", pe.rank, err))
	}
}

// noteFailureIfActive is for a caller that may come after the PE has returned.
func (pe *PE) noteFailureIfActive(err error) {
	pe.mu.RLock()
	defer pe.mu.RUnlock()
	if pe.active.Load() {
		pe.noteFailure(err)
	}
}

// watch looks for kernels that have failed, since their PE may never ask, and passes an abort on to all kernels.
func (j *job) watch() (stop func()) {
	const period = 20 * time.Millisecond // trades how soon a failure is found against wake-ups
	stopped := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		j.markOwnGoroutine()
		ticker := time.NewTicker(period)
		defer ticker.Stop()
		for j.cluster.Cause() == nil {
			select {
			case <-stopped:
				if j.cluster.Cause() == nil {
					return
				}
			case <-j.cluster.Failed():
			case <-ticker.C:
				for _, pe := range j.pes {
					pe.queue.Past(pe.queue.Tail()) // asking is what finds a lost device
					pe.noteFailure(j.heap.Space.Loss(pe.device.index))
				}
			}
		}
		for _, pe := range j.pes {
			pe.mailbox.Abort()
		}
	})
	return func() {
		close(stopped)
		watching.Wait()
	}
}
