// Package errs holds the error values that every layer wraps and the root package exports.
package errs

import "errors"

// The root package documents what each value means to a caller.
var (
	ErrOutOfMemory = errors.New("out of memory")
	ErrNoDevice    = errors.New("no such device")
	ErrNoCompiler  = errors.New("no compiler")
	ErrDeviceLost  = errors.New("device lost")
	ErrClosed      = errors.New("closed")
	ErrNotShared   = errors.New("not shared memory")
	ErrPanicked    = errors.New("a kernel has panicked")
)

// ErrAborted is package shmem's.
var ErrAborted = errors.New("the run was aborted")

// NativeNeeds ends a sentence about what the portable build lacks, such as "cuBLAS needs".
const NativeNeeds = "Linux on x86-64, and a build with cgo"
