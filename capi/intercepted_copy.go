package main

// #include "core.h"
import "C"

import (
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/device/cuda"
	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/pager"
)

// A copy or a fill that names shared memory is done in one of two ways. Usually it runs on the program's stream, on the
// device's memory, as a kernel with those exact bytes would. The host does it instead, once the stream is idle, if the
// host has the data and would only get it back, or if the device has no memory for it.

// A transfer is such a copy or fill, checked.
type transfer struct {
	*cuda.Copy
	shared  [2]bool            // by cuda.Side, as is the next
	kinds   [2]cuda.MemoryKind // DeviceMemory where a side is shared
	ordered bool               // as a reach may be
}

var sides = []cuda.Side{cuda.From, cuda.To}

// newTransfer returns nil for a copy of no bytes.
func (l *library) newTransfer(c *C.struct_um_cuda_copy) (*transfer, error) {
	t := &transfer{Copy: (*cuda.Copy)(unsafe.Pointer(c))}
	if t.Empty() {
		return nil, nil
	}
	if err := t.Normalise(); err != nil {
		return nil, err
	}
	for _, side := range sides {
		span := t.Span(side)
		if t.shared[side] = l.shared.Overlaps(span); !t.shared[side] {
			t.kinds[side] = t.Kind(side)
			continue
		}
		l.mu.Lock()
		a, err := l.allocationOfLocked(span)
		l.mu.Unlock()
		if err != nil {
			return nil, err
		}
		t.ordered = t.ordered || a.ordersLaunches()
	}
	return t, nil
}

func (t *transfer) has(kind cuda.MemoryKind) bool {
	return t.kinds[cuda.From] == kind || t.kinds[cuda.To] == kind
}

// blocks reports whether CUDA's call would return only after the copy, or after the work before it.
func (t *transfer) blocks() bool {
	return t.has(cuda.PageableMemory) || (t.Synchronous() && t.has(cuda.PinnedMemory))
}

func (t *transfer) hostReaches(side cuda.Side) bool {
	return t.shared[side] || t.kinds[side] != cuda.DeviceMemory
}

//export um_go_intercepted_copy
func um_go_intercepted_copy(c *C.struct_um_cuda_copy, caller *C.struct_um_caller) C.int {
	return serve(func(l *library) error {
		if err := l.copyIntercepted(c, caller); err != nil {
			return fmt.Errorf("copy: %w", err)
		}
		return nil
	})
}

func (l *library) copyIntercepted(c *C.struct_um_cuda_copy, caller *C.struct_um_caller) error {
	w := workOf(&c.work)
	if err := w.Locate(); err != nil {
		return err
	}
	t, err := l.newTransfer(c)
	if t == nil {
		return err
	}
	if w.Captured() {
		if err := l.anchor(t, w.GPU()); err != nil {
			return err
		}
		return w.Run()
	}
	if !t.shared[cuda.From] && !t.shared[cuda.To] { // it is a part of a batch
		return w.Run()
	}
	s, err := l.streamFor(w, caller)
	if err != nil {
		return err
	}
	if s != nil && !l.suitsHost(t) {
		if queued, err := t.onDevice(s); queued || err != nil {
			return err
		}
	}
	if err := w.Await(); err != nil {
		return err
	}
	return l.transferOnHost(t)
}

// suitsHost reports whether the host has the source, can write the destination, and need not wait more than CUDA would.
func (l *library) suitsHost(t *transfer) bool {
	if !t.shared[cuda.From] || !t.hostReaches(cuda.To) {
		return false
	}
	return (*engine.Runtime)(l.rt).HostHasNewest(t.Span(cuda.From)) && (t.blocks() || t.Work().StreamIsIdle())
}

var copyKernel = sync.OnceValue(func() pager.Kernel { return pager.NewKernel("a copy", cuda.InterceptedCopy) })

func (t *transfer) onDevice(s *unimem.Stream) (queued bool, err error) {
	// Faults wait while the driver has the call. So it must not wait for kernels there, as it does with pageable memory.
	if t.has(cuda.PageableMemory) {
		if err := t.Work().Await(); err != nil {
			return false, err
		}
	}
	var accesses []mem.Access
	if t.shared[cuda.From] {
		accesses = append(accesses, mem.Access{Span: t.Span(cuda.From), Mode: mem.Reads})
	}
	if t.shared[cuda.To] {
		mode := mem.ReadsAndWrites // for the bytes between the rows
		if t.Dense(cuda.To) {
			mode = mem.Writes
		}
		accesses = append(accesses, mem.Access{Span: t.Span(cuda.To), Mode: mode})
	}
	queued, err = (*engine.Stream)(s).CopyIntercepted(copyKernel(), t.Work().Params(t.ordered), accesses)
	// With managed memory, CUDA's call is synchronous whatever the other side is. Ordered work needs no such wait.
	if queued && t.Synchronous() && (t.blocks() || !t.ordered) {
		err = t.Work().Await()
	}
	return queued, err
}

func (l *library) transferOnHost(t *transfer) error {
	switch {
	case !t.hostReaches(cuda.To):
		return t.Stage(cuda.From, l.copyRows)
	case !t.hostReaches(cuda.From) && t.Pattern() == nil:
		return t.Stage(cuda.To, l.copyRows)
	}
	return l.copyRows(t.Copy)
}

func (l *library) copyRows(c *cuda.Copy) (err error) {
	pattern := c.Pattern()
	var repeated []byte
	for to, from := range c.Rows() {
		if pattern == nil {
			err = l.copyBytes(to, from)
		} else {
			if repeated == nil {
				repeated = repeat(pattern, len(to))
			}
			err = l.fill(to, repeated)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// um_go_anchor is for a copy that the program puts into a graph by itself, or the address of a texture.
//
//export um_go_anchor
func um_go_anchor(c *C.struct_um_cuda_copy) C.int {
	return serve(func(l *library) error {
		ordinal := max(cuda.Current(), 0)
		t, err := l.newTransfer(c)
		if t == nil {
			return err
		}
		return l.anchor(t, ordinal)
	})
}

// anchor gives a transfer's shared memory a mapping that lasts.
func (l *library) anchor(t *transfer, ordinal int) error {
	d := l.gpuNumbered(ordinal)
	hostSides := 0
	for _, side := range sides {
		if !t.shared[side] {
			if t.hostReaches(side) {
				hostSides++
			}
			continue
		}
		if d == nil {
			return errLeftOut(ordinal)
		}
		inPlace, err := (*engine.Device)(d.Device).Anchor(t.Span(side))
		if err != nil {
			return unsupported{fmt.Errorf("a graph's copy, or a texture, needs %#x to stay on %s, but %w", t.Span(side).Addr, d, err)}
		}
		if inPlace {
			hostSides++
		}
	}
	// The driver's own thread would do that copy, and could not take its faults.
	if hostSides == len(sides) {
		return unsupported{errors.New("a graph cannot copy between the host's memory and shared memory that stays on the host")}
	}
	return nil
}
