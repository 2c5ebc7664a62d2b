//go:build linux && amd64 && cgo

package engine

import (
	"cmp"
	"errors"
	"math/bits"
	"slices"
	"time"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/schedule"
)

// A group is a stretch of a Batch's calls that can run as one graph. Building a graph takes about twice as long as
// making its calls. So a group gets one only when it is submitted with the same work as last time.
//
// A graph is only ever a faster way to make the calls. Whatever goes wrong before it is queued, the Batch makes them one
// by one instead, and that gives the error if there really is one.
type group struct {
	first, end   int // in the Batch's calls
	works        []work
	steps        []schedule.Step
	schedule     schedule.Schedule
	earlierOrder []schedule.Predecessors // memory for assign
	footprint    heap.Footprint          // of all its calls
	modules      []*Module               // in the order in which they are locked

	submissions int  // in a row with these works
	ordersVary  bool // those have not all had the same schedule
	failures    int  // of graphs for these works. Each doubles the submissions that the next graph waits for

	graph     *graph // nil, or possibly for earlier works
	graphFits bool
}

// A work is what a node of a graph runs, which cannot change once the graph is built. It has a kernel or a Do.
type work struct {
	kernel      *Kernel
	cooperative bool
	external    *externalWork
}

func (c *call) work() work {
	if c.external != nil {
		return work{external: c.external}
	}
	return work{kernel: c.launch.kernel, cooperative: c.launch.grid.Cooperative}
}

// assign makes the group stand for some calls.
func (g *group) assign(all []*call, first, end int, h *heap.Heap) {
	calls := all[first:end]
	g.first, g.end = first, end
	sameWorks := slices.EqualFunc(calls, g.works, func(c *call, w work) bool { return c.work() == w })
	if !sameWorks {
		g.takeWorks(calls)
	}
	g.earlierOrder = append(g.earlierOrder[:0], g.schedule.After...)
	g.takeFootprints(calls, h)
	g.ordersVary = sameWorks && (g.ordersVary || !slices.Equal(g.earlierOrder, g.schedule.After))
	g.graphFits = g.graph != nil && slices.Equal(g.graph.works, g.works) &&
		(g.graph.order == nil || slices.Equal(g.graph.order, g.schedule.After))
}

func (g *group) takeWorks(calls []*call) {
	g.works, g.modules = g.works[:0], g.modules[:0]
	for _, c := range calls {
		g.works = append(g.works, c.work())
		if c.external == nil {
			g.modules = append(g.modules, c.launch.kernel.module)
		}
	}
	slices.SortFunc(g.modules, func(a, b *Module) int { return cmp.Compare(a.serial, b.serial) })
	g.modules = slices.Compact(g.modules)
	g.submissions, g.failures = 0, 0
}

func (g *group) takeFootprints(calls []*call, h *heap.Heap) {
	all := heap.Footprint{Listed: g.footprint.Listed[:0], Relocatable: true, OnlyReadsZones: true}
	g.steps = g.steps[:0]
	for _, c := range calls {
		f := c.footprint()
		// A library may keep a workspace, and a kernel may use variables, of which no argument tells. A cooperative
		// kernel may need the whole device.
		alone := c.external != nil || c.launch.grid.Cooperative || !c.launch.function.Stateless || f.Implies()
		g.steps = append(g.steps, schedule.Step{Accesses: f.Named, Alone: alone})
		all.Zones |= f.Zones
		all.OnlyReadsZones = all.OnlyReadsZones && (f.Zones == 0 || f.OnlyReadsZones)
		all.Listed = append(all.Listed, f.Listed...)
		all.Relocatable = all.Relocatable && f.Relocatable
	}
	all.OnlyReadsZones = all.OnlyReadsZones && all.Zones != 0
	g.schedule.Make(g.steps)
	all.Named, all.Listed = g.schedule.Union, mergeAccesses(all.Listed)
	h.FoldListed(&all)
	g.footprint = all
}

// submitAsGraph reports false if it has queued nothing, and the calls are to be made one by one.
func (g *group) submitAsGraph(s *Stream, calls []*call, w *workspace) (queued bool, err error) {
	d := s.device
	// All of a graph waits for whatever one of its calls conflicts with. If that were a kernel that waits for the host,
	// the host could not read an earlier call's result first.
	if d.rt.heap.KernelsMayWait() {
		return false, nil
	}
	g.submissions++
	mayBuild := g.submissions >= 2<<g.failures
	if !g.graphFits && !mayBuild {
		return false, nil
	}
	// Asking at ever longer intervals lets a chain give way to branches once the GPU has a pause.
	asks := mayBuild && (!g.graphFits || (g.graph.order == nil && bits.OnesCount(uint(g.submissions)) == 1))
	branches := asks && !g.ordersVary && !g.schedule.IsChain() && s.becomesIdle()
	if !g.graphFits || branches {
		g.dropGraph(d)
		g.graph, g.graphFits = g.newGraph(branches), true
	}
	switch err := g.graph.submit(s, g, calls, w); {
	case err == nil:
		return true, nil
	case errors.Is(err, errs.ErrDeviceLost) && d.rt.heap.Space.Loss(d.index) != nil:
		return false, d.rt.reported(err)
	}
	g.dropGraph(d)
	g.submissions, g.failures = 0, min(g.failures+1, 16)
	return false, nil
}

// becomesIdle reports whether the GPU has nothing to do, after a short wait for the stream. The driver waits for all
// running kernels before it builds a graph with branches, and does not for a chain.
func (s *Stream) becomesIdle() bool {
	const patience = 20 * time.Millisecond
	done, err := s.queue.Wait(s.queue.Tail(), patience)
	return done && err == nil && !s.device.graphs.grapher.Busy()
}

func (g *group) newGraph(branches bool) *graph {
	made := &graph{works: slices.Clone(g.works)}
	if branches {
		made.order = slices.Clone(g.schedule.After)
	}
	return made
}

func (g *group) dropGraph(d *Device) {
	if g.graph != nil && g.graph.native != nil {
		d.graphs.release(g.graph.native, d.rt.heap)
	}
	g.graph, g.graphFits = nil, false
}
