//go:build linux && amd64 && cgo

package engine

import (
	"errors"

	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/pager"
	"github.com/unimem/unimem/internal/policy"
)

// Intercepted work is what a C program has given to the GPU's driver by itself. The stream's back end knows how to queue
// it, from a kernel's description and parameters that stand for it.

// LaunchIntercepted queues a kernel or a graph that may reach some memory, which names nothing.
func (s *Stream) LaunchIntercepted(k pager.Kernel, params []byte, reach *heap.Footprint) error {
	rt, err := s.enter()
	if err != nil {
		return err
	}
	defer rt.leave()
	w := newWorkspace(s)
	defer workspaces.Put(w)
	err = s.submit(&w.claim, heap.Request{Footprint: reach, Purpose: policy.ToUse}, func() (launched bool, err error) {
		err = s.queue.Launch(k, &w.launch.grid, params, nil, w.claim.Implied())
		return err == nil, err
	})
	return s.explain(err, &footprint{})
}

// CopyIntercepted queues a copy or a fill of some bytes. It reports false, and queues nothing, if the device cannot
// have memory for all of them.
func (s *Stream) CopyIntercepted(k pager.Kernel, params []byte, accesses []mem.Access) (queued bool, err error) {
	rt, err := s.enter()
	if err != nil {
		return false, err
	}
	defer rt.leave()
	err = s.submitCopy(accesses, policy.ToPrepare, func(granted []mem.Access) error {
		return s.queue.Launch(k, &mem.Grid{}, params, granted, pager.Implied{})
	})
	if errors.Is(err, errInPlace) {
		return false, nil
	}
	return err == nil, rt.reported(err)
}

// Anchor is [heap.Heap.Anchor] for the allocation that has a span.
func (d *Device) Anchor(span mem.Span) (inPlace bool, err error) {
	l, err := borrow(span, "the memory", heap.Brief)
	if err != nil {
		return false, err
	}
	defer l.end()
	if err := d.start(); err != nil {
		return false, err
	}
	return l.rt.heap.Anchor(l.allocation, d.index)
}

// HostHasNewest reports whether no device has data of a span that the host lacks.
func (rt *Runtime) HostHasNewest(span mem.Span) bool {
	l, err := borrow(span, "the memory", heap.Brief)
	if err != nil {
		return false
	}
	defer l.end()
	return rt.heap.Space.NewestOn(span) == pager.Host
}

// GiveRoom is [heap.Heap.GiveRoom].
func (d *Device) GiveRoom(bytes int64) (evicted bool, err error) {
	if err := d.rt.enter(); err != nil {
		return false, err
	}
	defer d.rt.leave()
	return d.rt.heap.GiveRoom(d.index, bytes)
}
