package parallel

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/engine"
)

// A call is one use of a function of this package. It keeps its first error, and launches nothing after that.
type call struct {
	name   string
	target engine.Target
	on     unimem.Launcher // the target, or a draft if that is a Batch
	// inWarps chooses the kernels that suit a GPU.
	inWarps bool
	err     error
	// earlierPanic is what had been taken from the target, if that is a Stream, when the call began.
	earlierPanic *error

	loans []*engine.Scratch
	room  []byte // what is left of the scratch memory
}

// usesWarps is a variable so that tests can run a GPU's kernels on other devices.
var usesWarps = (*engine.Device).IsGPU

// begin starts a call, which must end with end.
func begin(name string, on unimem.Launcher) *call {
	c := &call{name: name, on: on}
	switch on := on.(type) {
	case *unimem.Runtime:
		c.target.Runtime = (*engine.Runtime)(on)
	case *unimem.Stream:
		c.target.Stream = (*engine.Stream)(on)
	case *unimem.Batch:
		c.target.Batch = (*engine.Batch)(on)
	}
	d := c.target.Device()
	if d == nil {
		c.err = errors.New("the Runtime, Stream or Batch is nil or zero; get one from Open, Device.Stream or NewBatch")
		return c
	}
	c.inWarps = usesWarps(d)
	if c.target.Stream != nil {
		c.earlierPanic = c.target.Stream.TakenPanic()
	}
	if c.target.Batch != nil {
		c.on = (*unimem.Batch)(engine.NewDraft(c.target.Batch))
	}
	return c
}

func (c *call) end() error {
	if draft, ok := c.on.(*unimem.Batch); ok && c.err == nil {
		c.err = engine.AdoptDraft(c.target.Batch, (*engine.Batch)(draft))
	}
	for _, loan := range c.loans {
		loan.GiveBack(c.err == nil)
	}
	if c.err != nil {
		return fmt.Errorf("parallel.%s: %w", c.name, c.err)
	}
	return nil
}

// refuse fails the call.
func (c *call) refuse(format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf(format, args...)
	}
}

func (c *call) borrow(bytes int, onHost bool) []byte {
	if c.err != nil || bytes == 0 {
		return nil
	}
	loan, err := c.target.Borrow(bytes, onHost)
	if err != nil {
		c.err = fmt.Errorf("get scratch memory: %w", err)
		return nil
	}
	c.loans = append(c.loans, loan)
	return loan.Bytes
}

// reserve gets all of the call's scratch memory, which is a sum of results of roomFor. It reports whether the call can go on.
func (c *call) reserve(bytes int) bool {
	c.room = c.borrow(bytes, false)
	return c.err == nil
}

// roomFor returns how much scratch memory n elements take. Each piece starts at a line of a GPU's cache.
func roomFor[T any](n int) int {
	const line = 128
	return (n*sizeOf[T]() + line - 1) &^ (line - 1)
}

// take returns a piece of what has been reserved. Its contents are undefined.
func take[T any](c *call, n int) []T {
	piece := c.room[:roomFor[T](n)]
	c.room = c.room[len(piece):]
	return elementsIn[T](piece, n)
}

// newResult returns an element that a kernel writes straight into the host's memory, for await.
func newResult[T any](c *call) []T {
	bytes := c.borrow(sizeOf[T](), true)
	if c.err != nil {
		return nil
	}
	return elementsIn[T](bytes, 1)
}

func elementsIn[T any](bytes []byte, n int) []T {
	if len(bytes) == 0 {
		return make([]T, n)
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&bytes[0])), n)
}

// await waits for the call's stream, and reads a result.
func await[T any](c *call, result []T) (v T) {
	if c.err != nil {
		return v
	}
	st := (*unimem.Stream)(c.target.Stream)
	if c.err = st.Sync(); c.err != nil {
		return v
	}
	if taken := c.target.Stream.TakenPanic(); taken != c.earlierPanic {
		c.err = *taken
		return v
	}
	// A touch would panic if another goroutine's kernel did so now, or if the Runtime closed.
	var read [1]T
	c.err = unimem.Copy(read[:], result, st)
	return read[0]
}

// run returns the length of a run, given what it is on a GPU.
func (c *call) run(onGPU int) int {
	if c.inWarps {
		return onGPU
	}
	return coreRun
}

type runner interface{ Run(t *gpu.Thread) }

// onCores gives each run a thread block of one thread, since a core takes whole blocks.
func onCores[K runner](c *call, runs int, k K) { launch(c, runs, 1, k) }

func onWarps[K runner](c *call, runs int, k K) { launch(c, pieces(runs, blockWarps), blockThreads, k) }

func onBlocks[K runner](c *call, runs int, k K) { launch(c, runs, blockThreads, k) }

func launch[K runner](c *call, blocks, threads int, k K) {
	if c.err == nil {
		c.err = gpu.Launch(c.on, unimem.Grid{Blocks: [3]int{blocks}, Threads: [3]int{threads}}, k)
	}
}

func forEach[K interface{ At(i int) }](c *call, n int, k K) {
	if c.err == nil {
		c.err = gpu.For(c.on, n, k)
	}
}
