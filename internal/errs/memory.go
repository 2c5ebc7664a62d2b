package errs

import "errors"

// Each of these errors is a sentence fragment, which the caller completes with a subject such as "the slice".
var (
	ErrGoMemory = NotShared("is Go memory; allocate it with unimem.Make")
	ErrFreed    = NotShared("has been freed")
	ErrOverrun  = NotShared("runs past the end of its allocation")
	ErrPart     = errors.New("is part of an allocation; pass the slice that Make or Grow returned")
	ErrHeld     = errors.New("is held; release it first")
)

// NotShared is an ErrNotShared with a more exact text.
type NotShared string

func (e NotShared) Error() string { return string(e) }
func (e NotShared) Unwrap() error { return ErrNotShared }
