package unimem

import (
	"github.com/unimem/unimem/internal/engine"
)

// A Launcher is a [*Runtime], a [*Stream] or a [*Batch]. A function that launches its kernels on a Launcher can thus
// run them at once, or record them.
type Launcher interface {
	// Launch is [Stream.Launch].
	Launch(k *Kernel, g Grid, args ...any) error

	isLauncher()
}

func (*Runtime) isLauncher() {}
func (*Stream) isLauncher()  {}
func (*Batch) isLauncher()   {}

// A Batch records launches, and queues them all with one call. On a GPU, that makes many short kernels several times
// as fast. Submit a Batch again and again, or reset it and record each step anew: it is fast as long as the same
// kernels come in the same order, whatever their grids and arguments.
type Batch engine.Batch

func (b *Batch) engine() *engine.Batch { return (*engine.Batch)(b) }

// NewBatch returns an empty Batch, whose work will run on the stream.
func (s *Stream) NewBatch() *Batch { return (*Batch)(s.engine().Calls().NewBatch()) }

// Launch checks a launch as [Stream.Launch] does, and records it. It copies the values of the arguments, but not the
// elements of slices, and runs nothing. A launch that fails its checks leaves the Batch as it was.
func (b *Batch) Launch(k *Kernel, g Grid, args ...any) error {
	return b.engine().Launch(k.engine(), (*engine.Grid)(&g), args)
}

// Do checks the arguments as [Stream.Do] does, and records the call. [Batch.Submit] calls f, and returns its error.
//
// On a GPU, Submit may give f a private stream, capture the work that f queues there, and from then on repeat that work
// without calling f. So f must queue the same work whenever it is called, and only on the stream that it is given.
// If f fails during a capture, Submit calls it again with no capture, and returns the error of that call.
func (b *Batch) Do(f func(Native) error, args ...any) error {
	return b.engine().Calls().Do(forEngine(f), args)
}

// Submit queues the recorded calls, with the result that they would have if each were made now, in order. On a GPU,
// kernels that do not depend on each other may overlap. The Batch keeps its calls.
//
// If a slice has been freed or a Module closed since its call was recorded, Submit fails and nothing runs. After any other
// failure, the calls before the one that the error names have been queued.
func (b *Batch) Submit() error { return engine.SubmitBatch(b.engine()) }

// Reset forgets the recorded calls, and keeps what makes the next ones cheap. Work that has been submitted still runs.
func (b *Batch) Reset() { engine.ResetBatch(b.engine()) }

// Close releases the Batch without waiting: the work that has been submitted still runs. Closing again does nothing.
// A Batch that is left open lasts until its Runtime closes.
func (b *Batch) Close() error { return engine.CloseBatch(b.engine()) }
