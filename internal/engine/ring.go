//go:build linux && amd64 && cgo

package engine

import (
	"cmp"
	"context"

	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/pager"
	"github.com/unimem/unimem/internal/policy"
)

// A ring carries bytes between the host and memory that stays on a device, and leaves no copy of them on the host. It has
// two slots, each a pinned frame, so the host works on one while the other is transferred.
//
// Where the device cannot do a transfer, or the cache has no frame to lend, the bytes go through the host's copy instead.
// Even then they are only held to be copied. So a reader or a writer that blocks takes no room that others need.
type ring struct {
	loan      *loan
	stream    *Stream // may be nil if the ring has no frames
	slots     []ringSlot
	turn      int
	footprint heap.Footprint
	claim     heap.Claim
}

// A ringSlot carries one piece at a time, which lies within one huge page.
type ringSlot struct {
	frame  pager.Frame // or 0
	buffer []byte      // the frame's bytes, or else Go's memory
	piece  mem.Span    // that it has, or is to get
	fence  pager.Fence // of the transfer that uses the frame, or 0
}

const ringBufferBytes = 256 << 10

// openRing returns a ring for some bytes, which has frames only if device is not pager.Host.
func (l *loan) openRing(device int, span mem.Span) *ring {
	r := &ring{loan: l}
	if device != pager.Host {
		r.stream, _ = l.rt.devices[device].newStream() // whatever is wrong, the other way will meet it again
	}
	pages := int((span.End()-1)/mem.HugePageBytes - span.Addr/mem.HugePageBytes + 1)
	for i := 0; r.stream != nil && i < min(pages, policy.RingFrames); i++ {
		frame := l.rt.heap.LendFrame(device)
		if frame == 0 {
			break
		}
		r.slots = append(r.slots, ringSlot{frame: frame, buffer: frame.Bytes()})
	}
	if len(r.slots) == 0 {
		r.slots = []ringSlot{{buffer: make([]byte, min(span.Bytes, ringBufferBytes))}}
	}
	return r
}

// close waits for the transfers.
func (r *ring) close() (err error) {
	for i := 0; i < len(r.slots) && !r.loan.runtimeClosed; i++ {
		err = cmp.Or(err, r.wait(&r.slots[i]))
		if frame := r.slots[i].frame; frame != 0 {
			r.loan.rt.heap.Space.TakeBack(frame)
		}
	}
	if r.stream != nil {
		r.stream.close()
	}
	return err
}

func (r *ring) next() *ringSlot {
	r.turn++
	return &r.slots[r.turn%len(r.slots)]
}

func (r *ring) wait(slot *ringSlot) error {
	fence := slot.fence
	if fence == 0 {
		return nil
	}
	slot.fence = 0
	return awaitFence(context.Background().Err, r.stream.queue, fence)
}

// take makes the slot's piece as much of a span as fits, and returns the rest.
func (slot *ringSlot) take(span mem.Span) (rest mem.Span) {
	room := min(int64(len(slot.buffer)), mem.HugePageBytes-int64(span.Addr%mem.HugePageBytes))
	slot.piece = mem.Span{Addr: span.Addr, Bytes: min(span.Bytes, room)}
	return mem.Span{Addr: slot.piece.End(), Bytes: span.Bytes - slot.piece.Bytes}
}

// bytes returns the piece's place in the slot.
func (slot *ringSlot) bytes() []byte { return slot.buffer[:slot.piece.Bytes:slot.piece.Bytes] }

// start queues the transfer between a slot and its piece, and reports whether it could.
func (r *ring) start(slot *ringSlot, mode mem.Mode) bool {
	// The function of a Do may in turn be waiting for this call.
	if slot.frame == 0 || slot.piece.Bytes == 0 || r.loan.rt.heap.Space.AwaitsProgram(slot.piece) {
		return false
	}
	s := r.stream
	r.footprint.Named = append(r.footprint.Named[:0], mem.Access{Span: slot.piece, Mode: mode})
	err := s.submit(&r.claim, heap.Request{Footprint: &r.footprint, Purpose: policy.AsPlaced}, func() (launched bool, err error) {
		granted := r.claim.Named()
		if len(granted) != 1 || granted[0].Span != slot.piece || granted[0].Mode&(mem.InPlace|mem.Peer) != 0 {
			return false, errInPlace
		}
		return false, s.queue.CopyStaged(&granted[0], slot.frame)
	})
	if err == nil {
		slot.fence = s.queue.Tail()
	}
	return err == nil
}

// fill overwrites a span with what read gives it, until read fails. read reports how much of its buffer it has filled.
func (r *ring) fill(span mem.Span, read func([]byte) (int, error)) (readErr error) {
	for span.Bytes > 0 && readErr == nil {
		slot := r.next()
		if err := r.wait(slot); err != nil {
			return err
		}
		span = slot.take(span)
		var n int
		n, readErr = read(slot.bytes())
		if r.loan.runtimeClosed {
			return errRuntimeClosed
		}
		slot.piece.Bytes = int64(n)
		if err := r.send(slot); err != nil {
			return err
		}
	}
	return readErr
}

func (r *ring) send(slot *ringSlot) error {
	if slot.piece.Bytes == 0 || r.start(slot, mem.Writes) {
		return nil
	}
	return r.loan.copyIn(slot.piece, slot.bytes())
}

// drain gives a span to write, piece by piece, until write fails.
func (r *ring) drain(span mem.Span, write func([]byte) error) error {
	request := func(slot *ringSlot) {
		span = slot.take(span)
		if slot.piece.Bytes > 0 && !r.loan.rt.heap.Space.HostHasAll(slot.piece) && !r.loan.rt.checks.on() {
			r.start(slot, mem.Reads)
		}
	}
	for range r.slots {
		request(r.next())
	}
	for slot := r.next(); slot.piece.Bytes > 0; slot = r.next() {
		if err := r.receive(slot); err != nil {
			return err
		}
		if err := write(slot.bytes()); err != nil {
			return err
		}
		if r.loan.runtimeClosed {
			return errRuntimeClosed
		}
		request(slot)
	}
	return nil
}

// receive returns once a slot has its piece. If the device has failed, the host's copy may still have that. The checker
// too looks only at the host's copy.
func (r *ring) receive(slot *ringSlot) error {
	if slot.fence != 0 && r.wait(slot) == nil {
		return r.loan.rt.heap.Space.CheckDefined(slot.piece)
	}
	buffer := slot.bytes()
	return r.loan.inCheckedPieces(slot.piece, func(piece []byte) error {
		buffer = buffer[copy(buffer, piece):]
		return nil
	})
}
