package workloads

import (
	"cmp"
	"errors"
	"io"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/device/cuda"
)

// A backend is a stream on which a workload runs, either the driver's or unimem's. Its methods return no errors,
// so that the workloads read like programs. It keeps the first error, and finish returns it.
type backend interface {
	launch(kernel string, grid unimem.Grid, args ...operand)
	// replay queues the work that queue does, which must be the same at every call with r, and must not wait. The
	// driver's backend captures it as a graph at the first call, and only launches that from then on.
	replay(r *recording, queue func())
	upload(a array[byte])
	// zero clears the array for the kernels that follow.
	zero(a array[byte])
	// download starts to bring an array to the host, and keep does so into another array's host memory.
	download(a array[byte])
	keep(dst, src array[byte])
	// mark returns a wait for the work so far. Only a backend's last maxMarks are good.
	mark() (wait func())
	// wait is for all of the backend's work.
	wait()
	read(r io.Reader, a array[byte])
	write(w io.Writer, a array[byte])

	// copies reports whether the host's arrays are apart from the device's.
	copies() bool
	failed() bool
	// finish waits for the work that the program has left, and is not timed.
	finish() error
}

const maxMarks = 256

// A recording is where a program keeps the graph of some work on its arrays.
type recording struct {
	graph    cuda.Graph
	captured bool
}

// maybeReplay is b.replay if inGraph is true, and otherwise just calls queue.
func maybeReplay(b backend, inGraph bool, r *recording, queue func()) {
	if inGraph {
		b.replay(r, queue)
	} else {
		queue()
	}
}

// backends has a backend for each goroutine of a program.
type backends []backend

// each gives every goroutine its backend and its share of n elements, and waits for the goroutines.
func (bs backends) each(n int, work func(b backend, s harness.Span)) error {
	return harness.InParallel(n, len(bs), func(g int, s harness.Span) error {
		work(bs[g], s)
		return nil
	})
}

func (bs backends) wait() {
	for _, b := range bs {
		b.wait()
	}
}

func (bs backends) finish() (err error) {
	for _, b := range bs {
		err = errors.Join(err, b.finish())
	}
	return err
}

// fetch is a download that is over when it returns.
func fetch(b backend, arrays ...array[byte]) {
	for _, a := range arrays {
		b.download(a)
	}
	b.wait()
}

type firstError struct{ err error }

func (f *firstError) note(err error) { f.err = cmp.Or(f.err, err) }
func (f *firstError) failed() bool   { return f.err != nil }
