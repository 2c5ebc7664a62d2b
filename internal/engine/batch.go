//go:build linux && amd64 && cgo

package engine

import (
	"errors"
	"slices"
	"sync/atomic"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/invariant"
)

// A Batch is a list of prepared calls. This file records them. To submit them, batch_submit.go cuts the list into
// groups, batch_group.go decides which groups are worth a graph, and batch_graph.go builds and launches those.
type Batch struct {
	stream *Stream
	inGo   *goBatch // nil but on the go device
	// resetDue leaves a Reset to the next call. So Reset needs no lock, and cannot hang inside the function of a Do.
	resetDue   atomic.Bool
	submitting atomic.Int32 // see SubmitBatch

	mu     invariant.Mutex[invariant.BatchMu] // guards all below
	closed bool
	// calls has those of the last recording behind its end, for the next to be compared with, and to reuse.
	calls     []*call
	spare     *call // a call is prepared here, so that a failure changes nothing
	submitted bool  // since the last change of calls
	mayPanic  bool  // some call is of a translated kernel

	groups       []*group
	groupsStale  bool // some call has another kernel or footprint than when the groups were made
	groupedCalls int  // how many calls there were then
	groupedDos   bool // they were made with each Do inside a group
}

// A call is a prepared launch, or a Do.
type call struct {
	packer   packer // owns the memory of launch and external
	launch   launch
	external *externalWork // nil for a launch

	allocations    heap.Identities // of the named accesses. The footprint refers to them while it is submitted
	targetsVersion uint64          // of the kernel's module, when the footprint was built
}

func (c *call) footprint() *footprint {
	if c.external != nil {
		return &c.external.footprint
	}
	return &c.launch.footprint
}

// operation is what an error calls the call.
func (c *call) operation() string {
	if c.external != nil {
		return "do"
	}
	return "launch " + c.launch.kernel.name
}

// resembles reports whether two calls differ only in the sizes of their grids and in the values that they pass.
func (c *call) resembles(other *call) bool {
	f, g := c.footprint(), other.footprint()
	return c.work() == other.work() && f.Zones == g.Zones &&
		f.OnlyReadsZones == g.OnlyReadsZones && f.Relocatable == g.Relocatable && slices.Equal(f.Named, g.Named) && slices.Equal(f.Listed, g.Listed)
}

// NewBatch leaves it to the Batch's calls to check the stream.
func (s *Stream) NewBatch() *Batch { return &Batch{stream: s} }

// enter begins a call, which must end with leave.
func (b *Batch) enter() error {
	if b == nil {
		return errNoBatch
	}
	rt, err := b.stream.enter()
	if err != nil {
		return err
	}
	b.mu.Lock()
	if b.closed {
		b.mu.Unlock()
		rt.leave()
		return errBatchClosed
	}
	if b.resetDue.Load() {
		b.resetDue.Store(false)
		b.calls, b.mayPanic = b.calls[:0], false
	}
	return nil
}

func (b *Batch) leave() {
	b.mu.Unlock()
	b.stream.device.rt.leave()
}

// Launch checks a launch and records it.
func (b *Batch) Launch(k *Kernel, g *Grid, args []any) error {
	if k == nil || k.rt == nil {
		return Failed("launch", errNoKernel)
	}
	if err := b.launch(k, g, args); err != nil {
		return Failed("launch "+k.name, err)
	}
	return nil
}

func (b *Batch) launch(k *Kernel, g *Grid, args []any) error {
	if err := b.enter(); err != nil {
		return err
	}
	defer b.leave()
	if err := k.enterFor(b.stream); err != nil {
		return err
	}
	c := b.newCall()
	c.targetsVersion = k.module.targetsVersion.Load()
	err := c.launch.prepare(&c.packer, k, g, args, nil)
	k.module.leave()
	if err != nil || g.Blocks[0] == 0 {
		return err
	}
	return b.record(c)
}

// Do checks a Do and records it.
func (b *Batch) Do(f func(Native) error, args []any) error {
	err := b.enter()
	if err != nil {
		return Failed("do", err)
	}
	defer b.leave()
	c := b.newCall()
	if c.external, err = c.packer.prepareDo(f, args); err == nil {
		err = b.record(c)
	}
	return Failed("do", err)
}

func (b *Batch) newCall() *call {
	if b.spare == nil {
		b.spare = new(call)
	}
	c := b.spare
	c.packer.reset(b.stream)
	c.launch.kernel, c.external = nil, nil
	return c
}

// record appends the spare call, unless some of its memory has been freed.
func (b *Batch) record(c *call) error {
	var replaced *call
	if n := len(b.calls); n < cap(b.calls) {
		replaced = b.calls[:n+1][n]
	}
	h, f := b.stream.device.rt.heap, c.footprint()
	isAlike := replaced != nil && c.resembles(replaced)
	if isAlike && h.SurelyLive(&replaced.allocations) {
		c.allocations, replaced.allocations = replaced.allocations, c.allocations
	} else if err := h.Identify(&c.allocations, f.Named); err != nil {
		return b.stream.explain(err, f)
	}
	b.calls, b.spare = append(b.calls, c), replaced
	b.groupsStale = b.groupsStale || !isAlike
	b.submitted = false
	return nil
}

func (b *Batch) adopt(draft *Batch) error {
	if err := b.enter(); err != nil {
		return err
	}
	defer b.leave()
	before := len(b.calls)
	for _, c := range draft.calls {
		if err := b.record(c); err != nil {
			b.calls = b.calls[:before]
			return err
		}
	}
	b.mayPanic = b.mayPanic || draft.mayPanic
	return nil
}

// Reset forgets the calls.
func (b *Batch) Reset() {
	if b != nil {
		b.resetDue.Store(true)
	}
}

// Close releases the graphs, unless the Runtime's Close has.
func (b *Batch) Close() error {
	if b == nil {
		return Failed("close batch", errNoBatch)
	}
	if b.stream.Device() == nil {
		return Failed("close batch", errNoStream)
	}
	rt := b.stream.device.rt
	err := rt.enter()
	switch {
	case errors.Is(err, errs.ErrClosed):
		return nil
	case err != nil:
		return Failed("close batch", err)
	}
	b.mu.Lock()
	defer b.leave()
	b.keepGroups(0)
	b.closed, b.calls, b.spare = true, nil, nil
	return nil
}
