package symmetric

// #include "layout.h"
import "C"

import (
	"fmt"
	"sync/atomic"
	"unsafe"
)

// The limits and sizes of layout.h.
const (
	MaxPEs      = C.UNIMEM_MAX_PES
	Remote      = C.UNIMEM_REMOTE // the local rank of a PE that is not local, and more than any other
	HeaderBytes = C.UNIMEM_HEADER_BYTES
)

// The second half of a header is two buffers, for collective calls.
const (
	BufferBytes = HeaderBytes / 4
	InBuffer    = HeaderBytes - 2*BufferBytes
	OutBuffer   = HeaderBytes - BufferBytes
)

// An Op is an operation on a segment. All after Get are atomics.
type Op uint64

// Each is the unimem_op of its name.
const (
	Put         Op = C.UNIMEM_PUT
	Get         Op = C.UNIMEM_GET
	Fetch       Op = C.UNIMEM_FETCH
	Swap        Op = C.UNIMEM_SWAP
	CompareSwap Op = C.UNIMEM_COMPARE_SWAP
	Add         Op = C.UNIMEM_ADD
	And         Op = C.UNIMEM_AND
	Or          Op = C.UNIMEM_OR
	Xor         Op = C.UNIMEM_XOR
)

// An Operation is an Op on some bytes of a PE's segment.
type Operation struct {
	Op                  Op
	Rank, Offset, Bytes int64
	Value, Expected     uint64 // of an atomic
}

// Self is a struct unimem_pe, which tells a module's kernels about their PE.
type Self struct {
	Segment, Stride, HeapBytes, Mailbox uint64
	Rank, Size, LocalRank, Wide         int32
	LocalRanks                          [MaxPEs]uint8
}

// A Request is a struct unimem_request: an operation on a remote PE that a kernel has handed to the host.
type Request struct {
	posted, done atomic.Uint64
	Operation
	Local   int64
	_       [7]uint64
	Payload [C.UNIMEM_PAYLOAD_BYTES]byte
}

// Finish lets the kernel go on, with the result of an atomic.
func (r *Request) Finish(result uint64) {
	r.Value = result
	r.done.Store(r.posted.Load())
}

// A Mailbox is a struct unimem_mailbox: the host memory through which a PE's kernels and the host talk.
type Mailbox struct {
	aborted, misuse atomic.Uint64
	detail          uint64
	_               [13]uint64
	requests        [C.UNIMEM_REQUESTS]Request
}

// Abort ends the threads of the PE's kernels that wait, now or later.
func (m *Mailbox) Abort() { m.aborted.Store(1) }

// Posted returns the request with a ticket, or nil if there is none yet.
func (m *Mailbox) Posted(ticket uint64) *Request {
	if r := &m.requests[ticket%C.UNIMEM_REQUESTS]; r.posted.Load() == ticket+1 {
		return r
	}
	return nil
}

// Misuse says what a kernel did wrong, and whether that was to name memory that is not symmetric. The text is a sentence
// fragment, of which the kernel is the subject. It is empty if no kernel has done wrong.
func (m *Mailbox) Misuse() (what string, aboutMemory bool) {
	switch m.misuse.Load() {
	case C.UNIMEM_BAD_RANK:
		return fmt.Sprintf("named PE %d, which does not exist", int64(m.detail)), false
	case C.UNIMEM_NOT_SYMMETRIC:
		return fmt.Sprintf("named memory at %#x that is not all in its PE's symmetric heap", m.detail), true
	case C.UNIMEM_NOT_ALIGNED:
		return fmt.Sprintf("named an element at %#x, which is not aligned to its size", m.detail), false
	case C.UNIMEM_BAD_COMPARISON:
		return fmt.Sprintf("named the comparison %d, which is no NVSHMEM_CMP value", int64(m.detail)), false
	case C.UNIMEM_BAD_SIGNAL_OP:
		return fmt.Sprintf("named the operation %d, which is no NVSHMEM_SIGNAL value", int64(m.detail)), false
	}
	return "", false
}

// A Call describes a PE's collective call. All PEs must give the same Kind and Args.
type Call struct {
	Rank, Kind int64
	Args       [3]int64
}

// A BarrierSlot is where one PE shows its latest collective calls to all others. It is two of struct unimem_arrival,
// for even and for odd calls.
type BarrierSlot [2]struct {
	seq  atomic.Uint64
	call Call
	_    [2]uint64
}

// Arrive shows the seq-th call, counted from 1.
func (s *BarrierSlot) Arrive(seq uint64, call Call) {
	s[seq%2].call = call
	s[seq%2].seq.Store(seq)
}

// Arrived returns the seq-th call, or nil if it has not come yet.
func (s *BarrierSlot) Arrived(seq uint64) *Call {
	if s[seq%2].seq.Load() != seq {
		return nil
	}
	return &s[seq%2].call
}

// Latest returns how many calls have come.
func (s *BarrierSlot) Latest() uint64 { return max(s[0].seq.Load(), s[1].seq.Load()) }

// Each of these fails to compile unless Go and C agree.
var (
	_ [C.sizeof_struct_unimem_pe]byte          = [unsafe.Sizeof(Self{})]byte{}
	_ [C.sizeof_struct_unimem_request]byte     = [unsafe.Sizeof(Request{})]byte{}
	_ [C.sizeof_struct_unimem_mailbox]byte     = [unsafe.Sizeof(Mailbox{})]byte{}
	_ [2 * C.sizeof_struct_unimem_arrival]byte = [unsafe.Sizeof(BarrierSlot{})]byte{}
)
