//go:build linux && amd64 && cgo

package engine

import (
	"bytes"
	"errors"
	"runtime"
	"sort"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/invariant"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/pager"
	"github.com/unimem/unimem/internal/policy"
	"github.com/unimem/unimem/internal/schedule"
)

// A graph runs the works of a group. To the heap and the pager it is one launch, on the footprints of all its calls.
// It is built in its first submission, under the claim, since only the claim says where the device finds the memory.
type graph struct {
	works []work
	order []schedule.Predecessors // nil for a chain, which suits every schedule

	native      device.Graph // nil until it is built
	description pager.Kernel
	params      []byte
	nodes       []node
	layout      heap.Layout // of the memory, when the work of any Do was captured
	hasCaptures bool
}

// A node is what the device's graph has now for a kernel.
type node struct {
	grid   mem.Grid
	params []byte
}

var (
	errTargetsChanged = errors.New("a module has been closed, or its variables point elsewhere")
	errMoved          = errors.New("the memory has moved since the capture")
	errUnfinished     = errors.New("the graph was never finished")
	errMayHang        = errors.New("a kernel may be waiting for the host")
)

func (r *graph) submit(s *Stream, g *group, calls []*call, w *workspace) error {
	s.graphs.awaitRoom(s.queue, len(calls))
	use := func(m *Module) *invariant.RWMutex[invariant.ModuleUse] { return &m.use }
	invariant.RLockAll[invariant.ModuleUse](g.modules, use)
	defer invariant.RUnlockAll[invariant.ModuleUse](g.modules, use)
	request := heap.Request{Footprint: &g.footprint, Purpose: policy.ToUse}
	for _, c := range calls {
		if c.external != nil {
			continue
		}
		if c.targetsVersion != c.launch.kernel.module.targetsVersion.Load() {
			return errTargetsChanged
		}
		request.Threads = max(request.Threads, c.launch.grid.Size())
	}
	return s.submit(&w.claim, request, func() (launched bool, err error) {
		for _, c := range calls { // under the claim, which keeps Free away
			if err := s.device.rt.heap.CheckIdentities(&c.allocations, c.footprint().Named); err != nil {
				return false, err
			}
		}
		if r.native == nil {
			err = r.build(s.device, g, calls, w)
		} else {
			err = r.update(s.device, g, calls, w)
		}
		if err == nil {
			err = s.queue.Launch(r.description, &mem.Grid{}, r.params, w.claim.Named(), w.claim.Implied())
		}
		if err == nil {
			s.noteGraph(g, calls)
		}
		return false, err // noteGraph has counted each call
	})
}

// shifts returns what Claim.Shift would for a call's own claim. A claim shifts all of an allocation's accesses or none.
func (g *group) shifts(c *call, claim *heap.Claim) func(int) uintptr {
	return func(i int) uintptr {
		union, addr := g.footprint.Named, c.footprint().Named[i].Addr
		return claim.Shift(sort.Search(len(union), func(j int) bool { return union[j].End() > addr }))
	}
}

func (n *node) take(l *launch, params []byte) device.Launch {
	n.grid, n.params = l.grid, append(n.params[:0], params...)
	return device.Launch{Kernel: l.function.description.Pointer(), Grid: n.grid, Params: n.params}
}

func (r *graph) build(d *Device, g *group, calls []*call, w *workspace) (err error) {
	if r.native, err = d.graphs.grapher.NewGraph(); err != nil {
		return err
	}
	runtime.LockOSThread() // for captures
	defer runtime.UnlockOSThread()
	r.nodes = make([]node, len(calls))
	for i, c := range calls {
		after := schedule.Predecessors{int32(i)}
		if r.order != nil {
			after = r.order[i]
		}
		if c.external == nil {
			params := w.shiftedParams(&c.launch, g.shifts(c, &w.claim))
			err = r.native.Add(r.nodes[i].take(&c.launch, params), after[:after.Len()])
		} else {
			r.hasCaptures = true
			err = r.native.Capture(func(stream uintptr) error {
				return d.rt.callDoFunction(c.external.function, Native{stream, c.external.shiftedAddresses(g.shifts(c, &w.claim))})
			}, after[:after.Len()])
		}
		if err != nil {
			return err
		}
	}
	r.layout = d.rt.heap.LayoutOf(&w.claim)
	r.description = d.graphs.describe(d, r.works)
	err = errMayHang
	d.rt.heap.IfSafeToWait(func() { r.params, err = r.native.Finish() })
	return err
}

// update changes the nodes whose launches differ from the last submission's. A captured copy remembers what kind of
// memory its addresses had, so it is good only while that memory stays where it is.
func (r *graph) update(d *Device, g *group, calls []*call, w *workspace) error {
	if r.params == nil { // the function of a Do has ended its goroutine in the middle of the build
		return errUnfinished
	}
	if r.hasCaptures && r.layout != d.rt.heap.LayoutOf(&w.claim) {
		return errMoved
	}
	for i, c := range calls {
		if c.external != nil {
			continue
		}
		n, params := &r.nodes[i], w.shiftedParams(&c.launch, g.shifts(c, &w.claim))
		if n.grid == c.launch.grid && bytes.Equal(n.params, params) {
			continue
		}
		if err := r.native.Update(i, n.take(&c.launch, params)); err != nil {
			return err
		}
	}
	return nil
}

// noteGraph comes right after a graph's launch, while its modules are locked and its memory is claimed.
func (s *Stream) noteGraph(g *group, calls []*call) {
	fence := s.queue.Tail()
	s.graphs.add(fence, len(calls))
	for _, m := range g.modules {
		m.noteGraph(s.queue, fence)
		m.noteLaunchOn(s.device)
	}
	s.device.rt.heap.CountCalls(s.device.index, len(calls), func(i int) *heap.Footprint { return &calls[i].footprint().Footprint })
}
