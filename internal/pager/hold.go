package pager

// #cgo noescape um_hold_briefly
// #cgo nocallback um_hold_briefly
// #include "pager.h"
import "C"

import "github.com/unimem/unimem/internal/mem"

// Need is what the host does under a hold.
type Need C.enum_um_need

// Overwrite is Write by a caller that replaces every byte of the span.
const (
	Read      Need = C.UM_NEED_READ
	Write     Need = C.UM_NEED_WRITE
	Overwrite Need = C.UM_NEED_OVERWRITE
)

// Hold waits until the host can use a span with no fault, and keeps it so until Release.
func (s *Space) Hold(span mem.Span, need Need) error {
	return s.check(C.um_hold(s.c, C.uintptr_t(span.Addr), C.size_t(span.Bytes), C.enum_um_need(need)))
}

// HoldBriefly is Hold for a caller that soon releases. Of cached memory it may hold only the first bytes, as few as
// least. It returns what it has held.
func (s *Space) HoldBriefly(span mem.Span, least int64, need Need) (mem.Span, error) {
	bytes := C.size_t(span.Bytes)
	status := C.um_hold_briefly(s.c, C.uintptr_t(span.Addr), &bytes, C.size_t(least), C.enum_um_need(need))
	return mem.Span{Addr: span.Addr, Bytes: int64(bytes)}, s.check(status)
}

// HostHasAll reports whether the host can read a span with no fetch and no new memory.
func (s *Space) HostHasAll(span mem.Span) bool {
	return bool(C.um_host_has_all(s.c, C.uintptr_t(span.Addr), C.size_t(span.Bytes)))
}

// AwaitsProgram reports whether work on a span would wait for the function of a [Queue.External].
func (s *Space) AwaitsProgram(span mem.Span) bool {
	return bool(C.um_awaits_program(s.c, C.uintptr_t(span.Addr), C.size_t(span.Bytes)))
}

// Release undoes one Hold with the same arguments.
func (s *Space) Release(span mem.Span, need Need) {
	C.um_release(s.c, C.uintptr_t(span.Addr), C.size_t(span.Bytes), C.enum_um_need(need))
}

// Held reports whether any block that a span touches is held.
func (s *Space) Held(span mem.Span) bool {
	return bool(C.um_held(s.c, C.uintptr_t(span.Addr), C.size_t(span.Bytes)))
}

// WidelyHeld reports whether holds cover so much of a span in one chunk that work which reads and writes that span at
// a home gets ErrHeld.
func (s *Space) WidelyHeld(span mem.Span) bool {
	mayCover := span.Bytes > (C.UM_WIDELY_HELD_BLOCKS-1)*mem.HugePageBytes
	return mayCover && bool(C.um_widely_held(s.c, C.uintptr_t(span.Addr), C.size_t(span.Bytes)))
}

// StartUpload sends the dirty blocks inside a span to their home, as far as that needs no wait.
func (s *Space) StartUpload(span mem.Span) {
	C.um_start_upload(s.c, C.uintptr_t(span.Addr), C.size_t(span.Bytes))
}

// StartFetch asks for the blocks that a span touches, as far as that needs no wait.
func (s *Space) StartFetch(span mem.Span) {
	C.um_start_fetch(s.c, C.uintptr_t(span.Addr), C.size_t(span.Bytes))
}

// NewestOn returns a device that has data of the span which the host lacks, or else Host.
func (s *Space) NewestOn(span mem.Span) int {
	return int(C.um_newest_on(s.c, C.uintptr_t(span.Addr), C.size_t(span.Bytes)))
}

// Want starts to bring a span to the host, in the order of q if that is not nil. It reports whether
// OpenWanted will need no wait once q has got that far.
func (s *Space) Want(span mem.Span, need Need, q *Queue) bool {
	var queue *C.struct_um_queue
	if q != nil {
		queue = q.c
	}
	return bool(C.um_want(s.c, queue, C.uintptr_t(span.Addr), C.size_t(span.Bytes), need != Read))
}

// OpenWanted opens what Want asked for, so that the host takes no fault. It reports whether it is done.
func (s *Space) OpenWanted(span mem.Span, wait bool) (bool, error) {
	status := C.um_open_wanted(s.c, C.uintptr_t(span.Addr), C.size_t(span.Bytes), C.bool(wait))
	if status == C.UM_PENDING {
		return false, nil
	}
	return true, s.check(status)
}
