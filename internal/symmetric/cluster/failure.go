package cluster

import (
	"fmt"

	"github.com/unimem/unimem/internal/errs"
)

// ErrAborted is the value that package shmem exports under the same name.
var ErrAborted = errs.ErrAborted

// Fail ends the run in all processes, unless it has failed before.
func (c *Cluster) Fail(cause error) {
	if c.record(cause) {
		c.tellNeighbours(failurePacket, cause.Error())
	}
}

// noteFailureElsewhere records a failure that another process has reported, and has told the others of.
func (c *Cluster) noteFailureElsewhere(cause string) { c.record(&otherProcessError{cause}) }

// An otherProcessError is a failure of another process, of which only the text arrives here.
type otherProcessError struct{ text string }

func (e *otherProcessError) Error() string { return e.text }
func (e *otherProcessError) Unwrap() error { return ErrAborted }

// record reports whether cause is the first failure.
func (c *Cluster) record(cause error) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cause.Load() != nil {
		return false
	}
	c.cause.Store(&cause)
	close(c.failed)
	return true
}

// lose is Fail for a process that will never answer.
func (c *Cluster) lose(cause error) {
	c.Fail(cause)
	c.closeLost.Do(func() { close(c.lost) })
}

// loseMember takes a sentence fragment, of which the member is the subject.
func (c *Cluster) loseMember(member int, happened string) {
	pes := fmt.Sprintf("PE %d", c.firstRanks[member])
	if last := c.firstRanks[member+1] - 1; last > c.firstRanks[member] {
		pes = fmt.Sprintf("PEs %d to %d", c.firstRanks[member], last)
	}
	c.lose(&otherProcessError{fmt.Sprintf("process %d, with %s, %s", member, pes, happened)})
}

// Cause returns the first failure, or nil.
func (c *Cluster) Cause() error {
	if cause := c.cause.Load(); cause != nil {
		return *cause
	}
	return nil
}

// Failed is closed once there is a Cause.
func (c *Cluster) Failed() <-chan struct{} { return c.failed }

// Lost reports whether a process is gone.
func (c *Cluster) Lost() bool {
	select {
	case <-c.lost:
		return true
	default:
		return false
	}
}
