package unimem

import (
	"io"

	"github.com/unimem/unimem/internal/mem"
)

// Hold keeps s readable and writable for code that cannot take a page fault: a C library's system calls, io_uring, or
// another driver. Go code and Go's own system calls need no hold.
//
// Hold waits until the host has the newest data. The hold lasts until release is called, even past [Runtime.Close].
// Holds may overlap, and calling release again does nothing. Hold fails with [ErrOutOfMemory] if the host has no room for
// all of s.
//
// A launch that uses a memory block with held bytes gives the right result, but is slower, and returns only when the
// kernel has finished with that block.
func Hold[T any](s []T) (release func(), err error) { return memoryOf(s).Hold(mem.SpanOf(s)) }

// ReadFull fills s with bytes from r, in the host's byte order, and uploads each piece while it reads the next. It
// returns the number of bytes read. As with [io.ReadFull], the error is io.EOF if there were no bytes, and
// io.ErrUnexpectedEOF if there were too few. An error of r is returned as it is.
//
// Into [OnDevice] memory, and memory that the host has no room for, it reads through a buffer of its own, and leaves no
// copy on the host.
//
// [Runtime.Close] does not wait for r. If the Runtime closes during the call, the error is [ErrClosed].
func ReadFull[T any](r io.Reader, s []T) (int64, error) {
	return memoryOf(s).ReadFull(r, mem.BytesOf(s))
}

// Write writes the bytes of s to w, and fetches the next pieces while it writes one. It returns the number of bytes
// written. An error of w is returned as it is.
//
// From [OnDevice] memory, and memory that the host has no room for, it writes through a buffer of its own, and leaves no
// copy on the host.
//
// [Runtime.Close] does not wait for w. If the Runtime closes during the call, the error is [ErrClosed].
func Write[T any](w io.Writer, s []T) (int64, error) { return memoryOf(s).Write(w, mem.BytesOf(s)) }
