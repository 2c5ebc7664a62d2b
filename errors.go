package unimem

import (
	"github.com/unimem/unimem/internal/errs"
)

// Errors wrap these values, for [errors.Is].
var (
	// ErrOutOfMemory means that the host has too little memory, or a device for [OnDevice]. No data was lost.
	ErrOutOfMemory = errs.ErrOutOfMemory
	// ErrNoDevice means that a named device is unknown, absent or unfit.
	ErrNoDevice = errs.ErrNoDevice
	// ErrNoCompiler means that NVRTC is missing for cuda, or a C++ compiler for cpu and sim, or that the device
	// is go, which runs no C++.
	ErrNoCompiler = errs.ErrNoCompiler
	// ErrDeviceLost means that a kernel has failed, and that its device and the data that only the
	// device had are gone. Data that is valid on the host stays usable.
	ErrDeviceLost = errs.ErrDeviceLost
	// ErrClosed means that the Runtime, the Stream, the Batch or the Module has been closed.
	ErrClosed = errs.ErrClosed
	// ErrNotShared means that a slice does not lie in a live allocation of the Runtime. It may be Go
	// memory, as after append has moved it, or have been freed. It may also be outside the Window that it has to be in.
	ErrNotShared = errs.ErrNotShared
)
