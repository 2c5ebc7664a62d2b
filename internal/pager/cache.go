package pager

// #include "pager.h"
import "C"

import (
	"fmt"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/mem"
)

// cache.h describes cached chunks, and the frames in which the host has their blocks.
const (
	// CacheAddresses is how many bytes of addresses the frames take.
	CacheAddresses = C.UM_MAX_FRAMES * mem.HugePageBytes
	// FaultAllowance is how much faults may take, however low the cache's limit is.
	FaultAllowance = C.UM_EXTRA_FRAMES * mem.HugePageBytes
	// CacheAllowance is how far the cache may exceed its limit, when holds take nearly all of that.
	CacheAllowance = 2 * FaultAllowance
	// MaxCacheBytes is the largest limit.
	MaxCacheBytes = CacheAddresses - CacheAllowance
)

// ErrNoRoom means that a hold needs more of the cache than its limit and other holds leave.
var ErrNoRoom = fmt.Errorf("%w: the host has no room to hold that much; hold less at a time, or raise the host memory limit", errs.ErrOutOfMemory)

// OpenCache gives the cache its addresses, which no region may have. Its limit is 0 at first. limited says that the
// program has limited its host memory.
func (s *Space) OpenCache(addr uintptr, limited bool) error {
	if limited {
		C.um_space_limit(s.c)
	}
	return s.check(C.um_open_cache(s.c, C.uintptr_t(addr)))
}

// LimitCache sets how much memory the cache may take from now on. It returns how much it has, which may be more.
func (s *Space) LimitCache(bytes int64) (backed int64) {
	return int64(C.um_limit_cache(s.c, C.size_t(bytes/mem.HugePageBytes))) * mem.HugePageBytes
}

// HeldCache returns how much of the cache's memory is held or lent, and so cannot be given up.
func (s *Space) HeldCache() int64 { return int64(C.um_held_frames(s.c)) * mem.HugePageBytes }

// BoundCache sets how much memory the cache may take in all where it must pass its limit to end a deadlock.
func (s *Space) BoundCache(bytes int64) { C.um_bound_cache(s.c, C.size_t(bytes/mem.HugePageBytes)) }

// TrimCache brings the cache down to its limit, as far as holds allow. It unpins. Without wait, it also leaves the blocks
// that cannot go back until a kernel has finished.
func (s *Space) TrimCache(wait bool) { C.um_trim_cache(s.c, C.bool(wait)) }

// ExpectWaitingKernels says that from now on any kernel may wait for the host, even without a Concurrent argument.
func (s *Space) ExpectWaitingKernels() { C.um_expect_waiting_kernels(s.c) }

// Cache writes a chunk's data back to its home, and gives up its pages on the host. It waits for the work on the chunk,
// and unpins. The chunk must not be mapped in place. The error is ErrHeld if a block is held.
func (s *Space) Cache(chunk uintptr) error { return s.check(C.um_cache_chunk(s.c, C.uintptr_t(chunk))) }

// Uncache undoes Cache, and has the same error.
func (s *Space) Uncache(chunk uintptr) error {
	return s.check(C.um_uncache_chunk(s.c, C.uintptr_t(chunk)))
}

// A Frame is a pinned huge page that the cache has lent. It stays mapped for as long as the user's view does.
type Frame uintptr

// Bytes returns the frame's memory.
func (f Frame) Bytes() []byte {
	return mem.BytesAt(mem.Span{Addr: uintptr(f), Bytes: mem.HugePageBytes})
}

// LendFrame returns a frame for transfers to and from a device, or else 0. tooManyHeld says that the reason is that half
// of the cache is held already.
func (s *Space) LendFrame(device int) (frame Frame, tooManyHeld bool) {
	var refused C.bool
	frame = Frame(C.um_lend_frame(s.c, C.int(device), &refused))
	return frame, bool(refused)
}

// TakeBack ends the loan of a frame that no transfer is using.
func (s *Space) TakeBack(f Frame) { C.um_take_back_frame(s.c, C.uintptr_t(f)) }
