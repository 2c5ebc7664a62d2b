//go:build linux && amd64 && cgo

package engine

import (
	"context"

	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/pager"
	"github.com/unimem/unimem/internal/policy"
)

// A ring carries bytes between the host and memory that stays on a device, and leaves no copy of them on the host. It has
// two pinned frames, so the host works on one while the other is transferred.
//
// Where the device cannot do a transfer, or the cache has no frame to lend, the bytes go through the host's copy instead.
// Even then they are only held to be copied. So a reader or a writer that blocks takes no room that others need.
type ring struct {
	loan      *loan
	stream    *Stream // nil if the ring has no frames
	slots     []ringSlot
	turn      int
	footprint heap.Footprint
	claim     heap.Claim
}

type ringSlot struct {
	buffer []byte
	frame  pager.Frame // 0 if the buffer is Go memory
	fence  pager.Fence // of the transfer that uses the frame, or 0
	piece  mem.Span    // that is being fetched
}

// openRing returns a ring for some bytes, which has frames only if device is not pager.Host.
func (l *loan) openRing(device int, span mem.Span) *ring {
	r := &ring{loan: l}
	if device != pager.Host {
		r.stream, _ = l.rt.devices[device].newStream() // whatever is wrong, the other way will meet it again
	}
	blocks := int((span.End()-1)/mem.HugePageBytes - span.Addr/mem.HugePageBytes + 1)
	for r.stream != nil && len(r.slots) < min(blocks, 2) {
		frame := l.rt.heap.LendFrame(device)
		if frame == 0 {
			break
		}
		r.slots = append(r.slots, ringSlot{buffer: frame.Bytes(), frame: frame})
	}
	if len(r.slots) == 0 {
		r.slots = []ringSlot{{buffer: make([]byte, min(span.Bytes, 256<<10))}}
	}
	return r
}

// close waits for the transfers.
func (r *ring) close() (err error) {
	for i := range r.slots {
		if slot := &r.slots[i]; slot.frame != 0 && !r.loan.runtimeClosed {
			if failure := r.wait(slot); err == nil {
				err = failure
			}
			r.loan.rt.heap.Space.TakeBack(slot.frame)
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

// firstPiece returns the first bytes of a span that fit a slot, and lie in one block.
func (slot *ringSlot) firstPiece(span mem.Span) mem.Span {
	span.Bytes = min(span.Bytes, int64(len(slot.buffer)), mem.HugePageBytes-int64(span.Addr%mem.HugePageBytes))
	return span
}

// start queues the transfer between a slot and a piece, and reports whether it could.
func (r *ring) start(slot *ringSlot, piece mem.Span, mode mem.Mode) bool {
	if slot.frame == 0 || r.loan.rt.heap.Space.AwaitsProgram(piece) { // which may in turn wait for this call
		return false
	}
	s := r.stream
	r.footprint.Named = append(r.footprint.Named[:0], mem.Access{Span: piece, Mode: mode})
	err := s.submit(&r.claim, heap.Request{Footprint: &r.footprint, Purpose: policy.AsPlaced}, func() (launched bool, err error) {
		granted := r.claim.Named()
		if len(granted) != 1 || granted[0].Mode&(mem.InPlace|mem.Peer) != 0 {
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
func (r *ring) fill(span mem.Span, read func([]byte) (int, error)) error {
	for span.Bytes > 0 {
		slot := r.next()
		if err := r.wait(slot); err != nil {
			return err
		}
		piece := slot.firstPiece(span)
		n, readErr := read(slot.buffer[:piece.Bytes:piece.Bytes])
		if r.loan.runtimeClosed {
			return errRuntimeClosed
		}
		if piece.Bytes = int64(n); n > 0 && !r.start(slot, piece, mem.Writes) {
			if err := r.loan.copyIn(piece, slot.buffer); err != nil {
				return err
			}
		}
		if readErr != nil {
			return readErr
		}
		span = mem.Span{Addr: piece.End(), Bytes: span.Bytes - piece.Bytes}
	}
	return nil
}

// drain gives a span to write, piece by piece, until write fails.
func (r *ring) drain(span mem.Span, write func([]byte) error) error {
	request := func(slot *ringSlot) {
		slot.piece = slot.firstPiece(span)
		span = mem.Span{Addr: slot.piece.End(), Bytes: span.Bytes - slot.piece.Bytes}
		if slot.piece.Bytes > 0 && !r.loan.rt.heap.Space.HostHasAll(slot.piece) {
			r.start(slot, slot.piece, mem.Reads)
		}
	}
	for range r.slots {
		request(r.next())
	}
	for slot := r.next(); slot.piece.Bytes > 0; slot = r.next() {
		if err := r.receive(slot); err != nil {
			return err
		}
		if err := write(slot.buffer[:slot.piece.Bytes:slot.piece.Bytes]); err != nil {
			return err
		}
		if r.loan.runtimeClosed {
			return errRuntimeClosed
		}
		request(slot)
	}
	return nil
}

// receive returns once a slot has its piece. If the device has failed, the host's copy may still have that.
func (r *ring) receive(slot *ringSlot) error {
	if slot.fence != 0 && r.wait(slot) == nil {
		return r.loan.rt.heap.Space.CheckDefined(slot.piece)
	}
	return r.loan.copyOut(slot.buffer, slot.piece)
}
