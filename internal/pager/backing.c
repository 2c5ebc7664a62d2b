// Slow work on the host's copy. To back a huge page is to give it memory. To fill a blank block is to back it and make
// it hold zeros. To pin a chunk is to register it with a driver, which makes transfers fast.
//
// Each takes up to milliseconds, so it is done outside the region's lock. A um_require function reserves the work with
// a mark, and returns it as an obstacle. um_wait_for_obstacle then does it, and takes the mark away.
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>

#include "region.h"

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

// A page that is partly backed may have some small pages, and counts as much as one that is backed.
enum um_page_state { UNBACKED, PARTLY_BACKED, BACKING, BACKED };

// MADV_COLLAPSE gives a huge page even where the system gives none to shared memory by itself. It needs one small page
// to start from, which the read provides. If it fails, the range simply has small pages.
// A transfer may be writing the byte that is read, which is no race since its value is dropped.
__attribute__((no_sanitize("thread"))) void um_back_huge_page(uintptr_t addr) {
    (void)*(volatile char *)addr;
    madvise((void *)addr, UM_HUGE_PAGE, MADV_COLLAPSE);
}

// Linux counts a page as resident once for each view that maps it. Those who limit the host's memory go by that figure,
// so the transfer view gives up its mapping of such pages after each use. The pages stay in the file, and stay pinned.
void um_unmap_pages(uintptr_t addr, size_t bytes) { madvise((void *)addr, bytes, MADV_DONTNEED); }

void um_back(struct um_region *r, size_t page) {
    uint8_t state = r->pages[page];
    do {
        for (; state == BACKING; state = r->pages[page]) sched_yield();
        if (state == BACKED) return;
    } while (!atomic_compare_exchange_weak(&r->pages[page], &state, BACKING));
    um_back_huge_page(r->base + page * UM_HUGE_PAGE + r->space->bytes);
    if (state == UNBACKED) *r->space->backed += UM_HUGE_PAGE;
    r->pages[page] = BACKED;
}

// Comes before a few pages of a large block are written, which the system then backs by itself.
void um_back_partly(struct um_region *r, size_t block) {
    if (um_is_cached(r, block)) return;
    uint8_t state = UNBACKED;
    if (atomic_compare_exchange_strong(&r->pages[block], &state, PARTLY_BACKED)) *r->space->backed += UM_HUGE_PAGE;
}

// The user's view maps a large block by small pages once a part of it has been open, until it is told otherwise.
void um_map_huge(const struct um_region *r, size_t block) {
    madvise((void *)um_start(r, block), UM_HUGE_PAGE, MADV_COLLAPSE);
}

bool um_backed(const struct um_region *r, size_t page) { return r->pages[page] != UNBACKED; }

// Unlike MADV_REMOVE, this works in a process that has locked its memory.
static bool punch_hole(const struct um_region *r, struct um_run run) {
    uintptr_t lo = um_start(r, run.lo), hi = um_start(r, run.hi);
    return fallocate(r->space->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, lo - r->space->base, hi - lo) == 0;
}

// Gives the blocks' memory back. If the system refuses, they are zeroed, since the next owner of the addresses relies
// on zeros.
static void erase(struct um_region *r, struct um_run run) {
    bool punched = run.lo == run.hi || punch_hole(r, run);
    for (size_t b = run.lo; b < run.hi; b++) {
        if (!punched && r->blocks[b].may_be_nonzero && !um_is_cached(r, b))
            memset((void *)um_transfer_view(r, um_start(r, b)), 0, (size_t)1 << r->block_shift);
        r->blocks[b].may_be_nonzero = false;
    }
}

// Gives back the huge pages [first, end), except for abandoned blocks. The pages must be neither pinned nor in use.
void um_release_pages(struct um_region *r, size_t first, size_t end) {
    struct um_run rest = um_blocks_of(r, first, end);
    for (size_t b = rest.lo; b < rest.hi; b++) {
        if (!r->blocks[b].abandoned) continue;
        erase(r, (struct um_run){rest.lo, b});
        rest.lo = b + 1;
    }
    erase(r, rest);
    for (size_t page = first; page < end; page++)
        if (atomic_exchange(&r->pages[page], UNBACKED) != UNBACKED) *r->space->backed -= UM_HUGE_PAGE;
}

// Whether a chunk is as ready for transfers to and from a device as it can be made. A failure to pin is not tried
// again. A cached chunk uses frames, which are pinned already.
static bool pinned_for(const struct um_chunk *chunk, const struct um_attached_device *dev) {
    return !dev || dev->lost || chunk->pinned_by || chunk->cached || (chunk->pin_tried >> dev->index & 1);
}

bool um_pinned(const struct um_region *r, size_t block) {
    return pinned_for(um_chunk_of(r, block), um_chunk_of(r, block)->home);
}

int um_require_pinned_for(struct um_region *r, struct um_run run, struct um_attached_device *dev,
                          struct um_obstacle *obstacle) {
    UM_EACH_CHUNK(piece, r, run) {
        struct um_chunk *chunk = um_chunk_of(r, piece.lo);
        if (pinned_for(chunk, dev)) continue;
        if (chunk->pinning) return um_pause(obstacle, UM_NEVER);
        chunk->pinning = true;
        *obstacle = (struct um_obstacle){.kind = UM_PIN, .region = r, .block = piece.lo, .dev = dev};
        return UM_PENDING;
    }
    return UM_OK;
}

int um_require_pinned(struct um_region *r, struct um_run run, struct um_obstacle *obstacle) {
    UM_EACH_CHUNK(piece, r, run) UM_TRY(um_require_pinned_for(r, piece, um_chunk_of(r, piece.lo)->home, obstacle));
    return UM_OK;
}

// Pinned pages cannot be collapsed, so the whole chunk is backed first. If the deadline passes meanwhile, the next try
// goes on with the pages that are left.
void um_pin(struct um_region *r, size_t block, struct um_attached_device *dev, int64_t deadline) {
    struct um_run run = um_chunk_run(r, block);
    uintptr_t lo = um_start(r, run.lo), hi = um_start(r, run.hi), next = lo;
    do {
        um_back(r, (next - r->base) / UM_HUGE_PAGE);
        next += UM_HUGE_PAGE;
    } while (next < hi && um_now() < deadline);
    bool pinned = next == hi && dev->ops->pin && dev->ops->pin(dev->ops, um_transfer_view(r, lo), hi - lo) == UM_OK;
    if (r->space->limited) um_unmap_pages(um_transfer_view(r, lo), hi - lo);

    um_lock_region(r);
    struct um_chunk *chunk = um_chunk_of(r, block);
    chunk->pinning = false;
    if (next == hi) chunk->pin_tried |= 1u << dev->index;
    chunk->pinned_by = pinned ? dev : NULL;
    um_unlock_region(r);
}

// Makes the host's copy of the run's blank blocks hold their zeros, one block for each obstacle. The block's old
// contents may still be in use by work that was queued before it became blank.
int um_require_filled(struct um_region *r, struct um_run run, struct um_obstacle *obstacle) {
    UM_TRY(um_check_not_filling(r, run, obstacle));
    size_t b = um_find(r, run, BLANK);
    if (b == run.hi) return UM_OK;
    UM_TRY(um_check_transfers(r, um_one(b), obstacle));
    UM_TRY(um_check_uses(r, um_one(b), UM_USES_IN_PLACE, obstacle));
    UM_TRY(um_require_frame(r, b, obstacle));
    struct um_block *block = &r->blocks[b];
    *obstacle = (struct um_obstacle){
        .kind = UM_FILL, .region = r, .block = b, .zero_bytes = block->may_be_nonzero ? block->bytes : 0};
    block->may_be_nonzero = true;
    um_mark(r, um_one(b), 0, FILLING);
    return UM_PENDING;
}

void um_fill(struct um_region *r, size_t block, size_t zero_bytes) {
    uintptr_t start = um_start(r, block);
    bool cached = um_chunk_of(r, block)->cached;
    if (!cached) um_back(r, um_page_of(r, block));
    memset((void *)um_transfer_view(r, start), 0, zero_bytes);
    if (cached || r->space->limited) um_unmap_pages(um_transfer_view(r, start - start % UM_HUGE_PAGE), UM_HUGE_PAGE);

    um_lock_region(r);
    um_use_frame(r, block);
    um_mark(r, um_one(block), FILLING | BLANK, 0);
    um_unlock_region(r);
}
