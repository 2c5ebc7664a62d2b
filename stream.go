package unimem

import (
	"context"
	"time"

	"github.com/unimem/unimem/internal/engine"
)

// A Stream runs work on one device, in order. Work on different streams may overlap. But if one piece of work writes
// memory that another uses, the two run in the order of the calls that queued them. Goroutines may share a Stream.
type Stream engine.Stream

func (s *Stream) engine() *engine.Stream { return (*engine.Stream)(s) }

// Launch queues k on the stream, and normally returns before the kernel has run. The program still gets the result
// that it would get had the kernel finished inside the call. A launch that fails its checks has changed nothing.
//
// Each argument goes to the next parameter of the kernel, except for a [Reaches]. A pointer parameter takes:
//
//   - a slice from [Make], or a part of one, which may be marked with [In], [Out] or [Concurrent];
//   - a [Ptr];
//   - nil or an empty slice, which the kernel sees as NULL.
//
// The element type must be the parameter's. Besides that, a []uint16 goes to a pointer to a half-precision type, a
// slice of scalars to a pointer to a vector type such as float4, and any slice to void*.
//
// Any other parameter takes a Go value of its kind and size. An int also goes to any numeric parameter that can hold
// its value, and a float64 also goes to a float. A struct, alone or as the element of a slice, must have fields of
// the same offsets, sizes and kinds as the kernel's. [Window] and [Ptr32] say which parameters take those.
func (s *Stream) Launch(k *Kernel, g Grid, args ...any) error {
	return s.engine().Launch(k.engine(), (*engine.Grid)(&g), args)
}

// Device returns the device that the stream runs on.
func (s *Stream) Device() *Device { return (*Device)(s.engine().Device()) }

// Sync waits for the work that has been queued on the stream. A program needs no Sync to read a result, since
// touching the result waits for it. The difference is in how a kernel's failure arrives: Sync returns an error, and
// the touch panics.
func (s *Stream) Sync() error { return s.engine().Calls().Sync() }

// Wait is Sync, but returns ctx.Err() if ctx ends first. That abandons the wait, not the work. If the work
// is done already, Wait does not look at ctx.
//
// A server should Wait before it touches the result of a long kernel: a goroutine that waits in a
// page fault keeps its processor busy, and inside copy it also holds up the garbage collector.
func (s *Stream) Wait(ctx context.Context) error { return s.engine().Calls().Wait(ctx) }

// Time calls f, waits for the stream as Sync does, and returns how long the device took for the work that was queued
// on the stream while f ran. That includes moving the data which the work needs, and waiting for conflicting work of
// other streams. It leaves out the stream's earlier work, and the time in which f kept the stream idle.
//
// If f fails, Time returns f's error without waiting. Calls of Time may nest.
func (s *Stream) Time(f func() error) (time.Duration, error) { return s.engine().Time(f) }

// Close ends the use of the stream without waiting: the work on it still runs, and [Runtime.Sync]
// waits for it. Closing again does nothing. A default stream cannot be closed.
func (s *Stream) Close() error { return engine.CloseStream(s.engine()) }
