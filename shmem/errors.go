package shmem

import (
	"errors"
	"fmt"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/errs"
)

// Errors wrap these values, or those of package unimem. Memory that is not symmetric gets
// [unimem.ErrNotShared], a full heap [unimem.ErrOutOfMemory], and a PE whose function has returned [unimem.ErrClosed].
var (
	// ErrAborted means that some PE has failed, and that the run cannot go on. The text says which and why.
	ErrAborted = errs.ErrAborted
	// ErrMismatch means that the PEs made different collective calls, or one with different arguments,
	// or that the call has failed on another PE for a reason that has no error value.
	ErrMismatch = errors.New("the PEs disagree")
)

var (
	errNoPE     = errors.New("the PE is nil; get one from Run")
	errReturned = fmt.Errorf("the PE is %w, since its function has returned", unimem.ErrClosed)
)

// These are sentence fragments, which the caller completes with a subject such as "the target".
const (
	errNotSymmetric = errs.NotShared("is not symmetric memory; allocate it with shmem.Make")
	errOtherRun     = errs.NotShared("belongs to another Run")
	errNotOwn       = errs.NotShared("is another PE's; pass this PE's own slice, and the other's rank")
	errFreed        = errs.NotShared("has been freed")
	errOverrun      = errs.NotShared("runs past the end of its allocation")
)

func failed(operation string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("shmem: %s: %w", operation, err)
}
