//go:build linux && amd64 && cgo

package engine

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/pager"
)

// deviceGraphs is what the graphs of all Batches on a device have in common.
type deviceGraphs struct {
	grapher device.Grapher // nil if the device has no graphs

	mu           sync.Mutex
	released     []device.Graph             // guarded by mu: those that could not be closed yet
	descriptions map[graphName]pager.Kernel // guarded by mu. The pager may read one until the Runtime closes
}

type graphName struct {
	name   string
	prints bool
}

// release closes a graph. While that could hang, it leaves the graph to a later call.
func (gs *deviceGraphs) release(native device.Graph, h *heap.Heap) {
	gs.mu.Lock()
	gs.released = append(gs.released, native)
	gs.mu.Unlock()
	gs.closeReleased(h)
}

func (gs *deviceGraphs) closeReleased(h *heap.Heap) {
	gs.mu.Lock()
	none := len(gs.released) == 0
	gs.mu.Unlock()
	if none {
		return
	}
	h.IfSafeToWait(func() {
		gs.mu.Lock()
		all := gs.released
		gs.released = nil
		gs.mu.Unlock()
		for _, native := range all {
			native.Close()
		}
	})
}

// describe returns the kernel that stands for a graph. The report of a loss gives its name.
func (gs *deviceGraphs) describe(d *Device, works []work) pager.Kernel {
	const mostNames, mostDescriptions = 8, 1024
	var (
		key   graphName
		names []string
	)
	for _, w := range works {
		name := "Batch.Do"
		if w.kernel != nil {
			name = w.kernel.name
			key.prints = key.prints || w.kernel.functions[d.index].Prints
		}
		if len(names) <= mostNames && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) > mostNames {
		names[mostNames] = "another"
	}
	key.name = strings.Join(names, " or ") + " of a Batch"

	gs.mu.Lock()
	defer gs.mu.Unlock()
	if _, known := gs.descriptions[key]; !known && len(gs.descriptions) >= mostDescriptions {
		key.name = "of a Batch"
	}
	if _, known := gs.descriptions[key]; !known {
		f := gs.grapher.GraphFunction()
		f.Prints = key.prints
		gs.descriptions[key] = pager.NewKernel(key.name, f)
	}
	return gs.descriptions[key]
}

// free comes once the Runtime's heap has closed.
func (gs *deviceGraphs) free() {
	for _, description := range gs.descriptions {
		description.Free()
	}
	gs.descriptions, gs.released = nil, nil
}

// streamGraphs are the graphs that may be unfinished on a stream. The pager takes each for one launch, but a graph with
// branches may take a place in the driver's queue for each node. Once that queue is full the driver blocks, under the
// pager's locks. So a submission waits for room beforehand.
type streamGraphs struct {
	mu       sync.Mutex
	launches []graphLaunch // guarded by mu; the oldest first
	nodes    int           // guarded by mu; of all launches
}

type graphLaunch struct {
	fence pager.Fence
	nodes int
}

const mostUnfinishedNodes = 4 * mostInGroup

func (gs *streamGraphs) add(fence pager.Fence, nodes int) {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	gs.launches = append(gs.launches, graphLaunch{fence, nodes})
	gs.nodes += nodes
}

// awaitRoom leaves it to the launch to find that the device is lost.
func (gs *streamGraphs) awaitRoom(q *pager.Queue, nodes int) {
	var last pager.Fence
	gs.mu.Lock()
	for gs.nodes+nodes > mostUnfinishedNodes {
		last = gs.launches[0].fence
		gs.nodes -= gs.launches[0].nodes
		gs.launches = slices.Delete(gs.launches, 0, 1)
	}
	gs.mu.Unlock()
	if !q.Past(last) {
		_ = awaitFence(context.Background().Err, q, last)
	}
}
