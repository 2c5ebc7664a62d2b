package pager

// #include "pager.h"
import "C"

import (
	"math/bits"
	"unsafe"

	"github.com/unimem/unimem/internal/ledger"
	"github.com/unimem/unimem/internal/mem"
)

// CreateRegion starts to track whole pages as free blocks of blockBytes, a power of two.
func (s *Space) CreateRegion(region mem.Span, blockBytes int64) error {
	shift := bits.TrailingZeros64(uint64(blockBytes))
	return s.check(C.um_region_create(s.c, C.uintptr_t(region.Addr), C.size_t(region.Bytes), C.unsigned(shift)))
}

// DestroyRegion waits for the work on a retired region and gives its host memory back. If that was pinned,
// it can wait for every kernel on the device.
func (s *Space) DestroyRegion(addr uintptr) { C.um_region_destroy(s.c, C.uintptr_t(addr)) }

// Assign makes free blocks an allocation that reads as zeros, and counts into record until Retire.
// Without uploadEarly, its first contents wait for a launch.
// It reports whether another thread had the region locked.
func (s *Space) Assign(a mem.Span, record *ledger.Record, uploadEarly bool) (contended bool) {
	return bool(C.um_assign(s.c, C.uintptr_t(a.Addr), C.size_t(a.Bytes), counters(record), C.bool(uploadEarly)))
}

// Retire frees an allocation's blocks, without waiting for the work on them. It reports whether there is none.
func (s *Space) Retire(a mem.Span) (idle bool, err error) {
	var isIdle C.bool
	status := C.um_retire(s.c, C.uintptr_t(a.Addr), C.size_t(a.Bytes), &isIdle)
	return bool(isIdle), s.check(status)
}

// Abandon retires all that is left of a region, for a Space that has stopped or a region that is empty.
// Blocks that are held keep their memory and their protection, until the user's view is unmapped.
func (s *Space) Abandon(region uintptr) { C.um_abandon(s.c, C.uintptr_t(region)) }

// Idle reports whether all work on a span of a region is over.
func (s *Space) Idle(span mem.Span) bool {
	return bool(C.um_idle(s.c, C.uintptr_t(span.Addr), C.size_t(span.Bytes)))
}

// Pinned reports whether any of a region is pinned for transfers.
func (s *Space) Pinned(region uintptr) bool { return bool(C.um_any_pinned(s.c, C.uintptr_t(region))) }

// Validity says where a block's newest data is.
type Validity uint32

// A lost block has neither.
const (
	OnHost Validity = C.UM_ON_HOST
	AtHome Validity = C.UM_AT_HOME
)

// InReplica is the validity of a device's replica.
func InReplica(device int) Validity { return C.UM_IN_FIRST_REPLICA << device }

// Survey returns the validity of each block that a span touches.
func (s *Space) Survey(span mem.Span, blockBytes int64) []Validity {
	size := uintptr(blockBytes)
	blocks := make([]Validity, (span.End()-1)/size-span.Addr/size+1)
	C.um_survey(s.c, C.uintptr_t(span.Addr), C.size_t(span.Bytes), (*C.uint32_t)(unsafe.Pointer(&blocks[0])))
	return blocks
}

// Discard makes the blocks that a span touches read as zeros.
func (s *Space) Discard(span mem.Span) error {
	return s.check(C.um_discard(s.c, C.uintptr_t(span.Addr), C.size_t(span.Bytes)))
}
