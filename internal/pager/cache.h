// The host's cache of the chunks that it has no room for.
//
// Such a chunk is cached. It always has a home, which keeps its data, and it never gets pages of its own in the memory
// file. Instead each of its huge pages borrows a frame for as long as the host uses it. A frame is a huge page of the
// memory file that is backed and pinned once, and the user's view maps it in place of the chunk's own page. So the
// frames are pinned buffers that the program works in directly: taking one away copies nothing on the host, and
// unpins nothing, which would wait for every kernel.
//
// A block with no frame is closed, and is invalid, blank, lost or free. So a launch never needs a frame. Only fetching
// a block and filling a blank one do, and they meet the obstacle UM_ROOM while none is free.
//
//   frames.c     has the frames, and counts them against the limit
//   write_back.c frees frames, by writing their blocks back to the device
//   caching.c    makes a chunk cached, and undoes that
#ifndef UNIMEM_PAGER_CACHE_H
#define UNIMEM_PAGER_CACHE_H

#include "lock.h"
#include "pager.h"

struct um_frame {
    _Atomic(struct um_region *) region; // that has borrowed it, or NULL; written under that region's lock
    size_t page;                        // of that region, whose lock guards this
    _Atomic int64_t used;               // when the host last asked for one of its blocks
    atomic_bool held;                   // it cannot be freed: one of its blocks is held, or it has been lent
    struct um_attached_device *pinned_by;
    struct um_frame *next; // in one of the cache's lists

    // The region's lock guards these; see um_keep_frames_until.
    struct um_fence last_copy;
    bool other_copies; // on other queues may be unfinished too
};

struct um_cache {
    uintptr_t base;          // of the frames, in the transfer view
    struct um_frame *frames; // UM_MAX_FRAMES of them

    struct um_lock lock;               // guards the rest. What is atomic may be read without it
    struct um_frame *free, *unbacked;  // the second has those of the frames that were made and have no memory now
    struct um_attached_device *pinner; // pins new frames, for all devices of its driver; may be NULL
    _Atomic size_t limit;              // set by package heap
    _Atomic size_t most;               // likewise: what the machine could bear, if a deadlock asks for more
    _Atomic size_t made, backed, free_count, held;

    // These need no lock.
    atomic_bool failed;         // a frame could not be opened or freed, and no caller has been told yet
    atomic_bool awaited;        // any kernel may be waiting for the host
    _Atomic size_t hand;        // the frames give up their blocks in turn
    _Atomic int64_t stalled;    // since when no frame could be freed, or 0
    _Atomic uintptr_t favoured; // a thread that has the frames to itself until favoured_until; see um_favour_thread
    _Atomic int64_t favoured_until;
};

static inline uintptr_t um_frame_address(const struct um_cache *c, const struct um_frame *f) {
    return c->base + (f - c->frames) * UM_HUGE_PAGE;
}

// What a hold asks of the cache. Held frames cannot be freed, so each kind may bring their number only so far.
enum um_hold_kind {
    UM_OPTIONAL_HOLD, // the caller can do without: half of the limit
    UM_LASTING_HOLD,  // the program's own: the limit
    UM_BRIEF_HOLD,    // the least that a call needs to go on: UM_EXTRA_FRAMES more, so lasting holds do not starve it
};

#endif
