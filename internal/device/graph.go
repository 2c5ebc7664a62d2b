package device

import (
	"unsafe"

	"github.com/unimem/unimem/internal/mem"
)

// A Grapher is a device that can run many kernels for the price of one launch.
type Grapher interface {
	NewGraph() (Graph, error)
	// GraphFunction returns the function whose launch runs a graph. Its parameters are those that [Graph.Finish] gave.
	GraphFunction() Function
	// Captures reports whether [Graph.Capture] works.
	Captures() bool
	// Busy reports whether any stream has unfinished work.
	Busy() bool
}

// A Graph is a number of nodes, each of which starts when some earlier ones have finished. A node names those by their
// positions, counted from 1. One goroutine at a time may use a Graph. After an error, it can only be closed.
type Graph interface {
	// Add adds a kernel.
	Add(launch Launch, after []int32) error
	// Capture adds the work that f puts on a stream, as one node. The caller has locked its thread, which is ready for
	// the driver's calls meanwhile.
	Capture(f func(stream uintptr) error, after []int32) error
	// Finish comes after the last node. It may wait for all work on the device, above all if the nodes are no chain.
	Finish() (params []byte, err error)
	// Update gives the kernel at an index, counted from 0, another grid and other parameters. The launches of the graph
	// that are queued already keep the old ones. Whether the grid is cooperative cannot change.
	Update(index int, launch Launch) error
	// Close lets the queued launches finish. It may wait for all work on the device. The device's Close also closes its graphs.
	Close()
}

// A Launch is a kernel as a node of a graph.
type Launch struct {
	Kernel unsafe.Pointer // a struct um_kernel
	Grid   mem.Grid
	Params []byte
}
