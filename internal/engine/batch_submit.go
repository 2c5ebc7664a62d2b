//go:build linux && amd64 && cgo

package engine

import (
	"slices"

	"github.com/unimem/unimem/internal/mem"
)

// Submit queues the calls.
func (b *Batch) Submit() error { return Failed("submit", b.submit()) }

func (b *Batch) submit() error {
	if err := b.enter(); err != nil {
		return err
	}
	defer b.leave()
	if err := b.checkCalls(); err != nil {
		return errBeforeSubmit(err)
	}
	if b.mayPanic {
		if err := b.stream.enterAlarm(); err != nil {
			return err
		}
		defer b.stream.leaveAlarm()
	}
	b.regroup()
	b.submitted = true
	w := newWorkspace(b.stream)
	defer workspaces.Put(w)
	next := 0
	for _, g := range b.groups {
		if err := b.replay(next, g.first, w); err != nil {
			return err
		}
		next = g.first
		queued, err := g.submitAsGraph(b.stream, b.calls[g.first:g.end], w)
		if err != nil {
			return err
		}
		if queued {
			next = g.end
		}
	}
	return b.replay(next, len(b.calls), w)
}

// callError returns nil for nil.
func (b *Batch) callError(index int, err error) error {
	if err == nil {
		return nil
	}
	return errOfBatchCall(index, b.calls[index].operation(), err)
}

// checkCalls finds what has been freed or closed since the calls were recorded, and brings their footprints up to date.
func (b *Batch) checkCalls() error {
	h := b.stream.device.rt.heap
	for i, c := range b.calls {
		if err := h.CheckIdentities(&c.allocations, c.footprint().Named); err != nil {
			return b.callError(i, b.stream.explain(err, c.footprint()))
		}
		if k := c.launch.kernel; k != nil && c.targetsVersion != k.module.targetsVersion.Load() {
			if err := b.enterModuleOf(c); err != nil {
				return b.callError(i, err)
			}
			k.module.leave()
		}
	}
	return nil
}

// enterModuleOf begins a launch, which must end with the Module's leave.
func (b *Batch) enterModuleOf(c *call) error {
	m := c.launch.kernel.module
	if err := m.enter(); err != nil {
		return err
	}
	if version := m.targetsVersion.Load(); version != c.targetsVersion {
		c.targetsVersion = version
		c.launch.buildFootprint(&c.packer, m.targets)
		b.groupsStale = true
	}
	return nil
}

// replay makes the calls from first up to end, one by one.
func (b *Batch) replay(first, end int, w *workspace) error {
	for i := first; i < end; i++ {
		if err := b.replayOne(b.calls[i], w); err != nil {
			return b.callError(i, err)
		}
	}
	return nil
}

func (b *Batch) replayOne(c *call, w *workspace) error {
	if c.external != nil {
		c.external.footprint.Recorded = &c.allocations
		return b.stream.submitDo(c.external, &w.claim)
	}
	if err := b.enterModuleOf(c); err != nil {
		return err
	}
	defer c.launch.kernel.module.leave()
	c.launch.footprint.Recorded = &c.allocations
	return b.stream.submitLaunch(&c.launch, w)
}

const (
	// Fewer calls than this go as fast one by one.
	fewestInGroup = 3
	// The time that it takes to order the calls of a group can grow with the square of their number.
	mostInGroup = 1024
)

// regroup finds the stretches of calls that can each be one graph.
func (b *Batch) regroup() {
	d := b.stream.device
	// A trace times each kernel, and the hooks must see each.
	if d.graphs.grapher == nil || d.rt.trace != nil || b.stream.hooks != nil {
		return
	}
	// A Do that is recorded anew has a new function. Capturing that costs more than calling it once.
	withDos := b.submitted && d.graphs.grapher.Captures() && slices.ContainsFunc(b.calls, func(c *call) bool { return c.external != nil })
	if !b.groupsStale && withDos == b.groupedDos && len(b.calls) == b.groupedCalls {
		return
	}
	b.groupsStale, b.groupedDos, b.groupedCalls = false, withDos, len(b.calls)
	count := 0
	for first := 0; first < len(b.calls); {
		end := first
		for end < min(first+mostInGroup, len(b.calls)) && b.calls[end].mayJoinGroup(withDos) {
			end++
		}
		if end-first >= fewestInGroup {
			if count == len(b.groups) {
				b.groups = append(b.groups, new(group))
			}
			b.groups[count].assign(b.calls, first, end, d.rt.heap)
			count++
		}
		first = max(end, first+1)
	}
	b.keepGroups(count)
}

// A kernel with a Concurrent argument may wait for the host, and the host must then not wait for its neighbours' memory.
func (c *call) mayJoinGroup(withDos bool) bool {
	isConcurrent := func(a mem.Access) bool { return a.Mode&mem.Concurrent != 0 }
	return (c.external == nil || withDos) && !slices.ContainsFunc(c.footprint().Named, isConcurrent)
}

// keepGroups releases all groups but the first ones.
func (b *Batch) keepGroups(count int) {
	for _, g := range b.groups[count:] {
		g.dropGraph(b.stream.device)
	}
	b.groups = slices.Delete(b.groups, count, len(b.groups))
}

// Graphs returns how many graphs the Batch has for its present calls, and how many of those have branches.
func (b *Batch) Graphs() (all, branching int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, g := range b.groups {
		if g.graphFits {
			all++
			branching += min(len(g.graph.order), 1)
		}
	}
	return all, branching
}
