// Making and ending regions and the allocations in them, and the heap's questions about them.
#include <stdlib.h>
#include <sys/mman.h>

#include "checker.h"
#include "transfer.h"

_Static_assert(sizeof(struct um_block) + sizeof(um_flags) + sizeof(struct um_block_history) +
                       sizeof(struct um_page_masks) + sizeof(struct um_stamps) <
                   UM_HUGE_PAGE / 8192,
               "the bookkeeping of a large block stays under 256 bytes");

// The transfer view is open only where there are regions, since mlockall gives pages to all that is open.
static int protect_transfer_view(struct um_space *space, uintptr_t base, size_t bytes, int protection) {
    return mprotect((void *)(base + space->bytes), bytes, protection) ? UM_NO_MAPPINGS : UM_OK;
}

int um_region_create(struct um_space *space, uintptr_t base, size_t bytes, unsigned block_shift) {
    UM_TRY(protect_transfer_view(space, base, bytes, PROT_READ | PROT_WRITE));
    struct um_region *r = um_take_header();
    if (!r) return UM_NO_MEMORY;
    um_lock_region(r);
    r->base = base;
    r->bytes = bytes;
    r->block_shift = block_shift;
    r->block_count = bytes >> block_shift;
    r->bitmap_words = (r->block_count + 63) / 64;
    r->blocks = calloc(r->block_count, sizeof *r->blocks);
    r->flags = calloc(r->block_count, sizeof *r->flags);
    r->history = (struct um_history){.paging = &space->paging, .flags = r->flags, .block_count = r->block_count};
    r->history.blocks = calloc(r->block_count, sizeof *r->history.blocks);
    r->history.small = um_is_slab(r) ? calloc(r->block_count, sizeof *r->history.small) : NULL;
    r->masks = um_is_slab(r) ? NULL : calloc(r->block_count, sizeof *r->masks);
    r->stamps = calloc(r->block_count, sizeof *r->stamps);
    r->chunks = calloc((bytes + UM_CHUNK - 1) / UM_CHUNK, sizeof *r->chunks);
    r->pages = calloc(bytes / UM_HUGE_PAGE, sizeof *r->pages);
    r->bitmaps = calloc(UM_FLAGS * r->bitmap_words, sizeof *r->bitmaps);
    if (!r->blocks || !r->flags || !r->history.blocks || !r->stamps || !r->chunks || !r->pages || !r->bitmaps ||
        !(r->masks || r->history.small)) {
        um_recycle_header(r);
        return UM_NO_MEMORY;
    }
    r->space = space;
    r->last_user = &space->devices[0];
    um_publish(r, r);
    um_unlock_region(r);
    return UM_OK;
}

// The region must be retired whole, so that nobody else wants its lock while unpinning waits.
void um_region_destroy(struct um_space *space, uintptr_t base) {
    struct um_region *r = um_lock_when(space, base, SIZE_MAX, um_check_idle);
    um_publish(r, NULL);
    if (space->checker) um_release_shadow(r);
    um_return_all_frames(r);
    for (size_t i = 0; i * UM_CHUNK < r->bytes; i++) {
        struct um_attached_device *dev = r->chunks[i].pinned_by;
        if (dev) dev->ops->unpin(dev->ops, um_transfer_view(r, base + i * UM_CHUNK));
    }
    um_release_pages(r, 0, r->bytes / UM_HUGE_PAGE);
    // A small region's part of the transfer view stays open, since many small gaps would use up the process's mappings.
    // A failure to close a large one does no harm either.
    if (r->bytes >= UM_CHUNK) protect_transfer_view(space, base, r->bytes, PROT_NONE);
    um_recycle_header(r);
}

// Makes free blocks an allocation that reads as zeros. Work that is still queued on them stays ordered.
// Reports whether another thread had the region locked.
bool um_assign(struct um_space *space, uintptr_t addr, size_t bytes, struct um_counters *counters, bool upload_early) {
    struct um_region *r = um_region_at(space, addr);
    bool contended = !um_try_lock_region(r);
    if (contended) um_lock_region(r);
    struct um_run run = um_touched(r, addr, bytes);
    for (size_t b = run.lo; b < run.hi; b++) {
        r->blocks[b].bytes = UM_MIN((size_t)1 << r->block_shift, addr + bytes - um_start(r, b));
        r->blocks[b].counters = counters;
    }
    um_reset_history(&r->history, run, upload_early);
    if (space->checker) um_forgive_range(space, addr, bytes);
    um_mark(r, run, ALL_FLAGS, DIRTY | BLANK);
    um_unlock_region(r);
    return contended;
}

static void mark_free(struct um_region *r, struct um_run run) {
    for (size_t b = run.lo; b < run.hi; b++) {
        r->blocks[b].bytes = 0;
        r->blocks[b].counters = NULL;
    }
    um_mark_held(r, run, ALL_FLAGS, 0);
}

// Frees an open block of a slab, unlocks the slab, and only then closes the block. Closing interrupts every running
// thread, which takes too long for the slab's other allocations to wait. The caller keeps the block from being moved or
// assigned until it returns.
static int retire_and_unlock(struct um_region *r, size_t b) {
    struct um_block block = r->blocks[b];
    um_flags flags = r->flags[b];
    um_assume_protection(r, um_one(b), 0);
    mark_free(r, um_one(b));
    um_unlock_region(r);
    if (mprotect((void *)um_start(r, b), (size_t)1 << r->block_shift, PROT_NONE) == 0) return UM_OK;

    um_lock_region(r);
    r->blocks[b].bytes = block.bytes;
    r->blocks[b].counters = block.counters;
    um_mark(r, um_one(b), 0, flags & ~PROTECTION);
    um_assume_protection(r, um_one(b), flags & PROTECTION);
    um_unlock_region(r);
    return UM_NO_MAPPINGS;
}

// idle is set to what um_idle would give.
int um_retire(struct um_space *space, uintptr_t addr, size_t bytes, bool *idle) {
    struct um_obstacle unused;
    um_trim_mappings();
    struct um_region *r = um_lock_when(space, addr, bytes, um_check_not_filling);
    struct um_run run = um_touched(r, addr, bytes);
    *idle = um_check_idle(r, run, &unused) == UM_OK;
    int status = um_any(r, run, HELD) ? UM_HELD : UM_OK;
    if (status == UM_OK && um_is_slab(r)) {
        um_learn_freeing(&r->history, run.lo);
        bool is_one_open_block = run.hi == run.lo + 1 && um_is(r, run.lo, READABLE);
        if (*idle && is_one_open_block && !um_is_cached(r, run.lo)) return retire_and_unlock(r, run.lo);
    }
    if (status == UM_OK) status = um_lower(r, run, 0, 0);
    if (status == UM_OK) mark_free(r, run);
    um_unlock_region(r);
    return status;
}

// Retires all that is left of a region. Blocks that are held stay usable for as long as the user's view is mapped.
void um_abandon(struct um_space *space, uintptr_t base) {
    struct um_region *r = um_lock_when(space, base, SIZE_MAX, um_check_not_filling);
    um_close(r, um_whole(r), HELD);
    UM_EACH_RUN(held, r, um_whole(r), HELD, 0) {
        for (size_t b = held.lo; b < held.hi; b++) r->blocks[b].abandoned = true;
        um_assume_protection(r, held, 0);
    }
    mark_free(r, um_whole(r));
    um_unlock_region(r);
}

bool um_idle(struct um_space *space, uintptr_t addr, size_t bytes) {
    struct um_obstacle unused;
    struct um_region *r = um_lock_at(space, addr);
    bool idle = um_check_idle(r, um_touched_within(r, addr, bytes), &unused) == UM_OK;
    um_unlock_region(r);
    return idle;
}

bool um_any_pinned(struct um_space *space, uintptr_t region) {
    struct um_region *r = um_lock_at(space, region);
    bool pinned = false;
    for (size_t i = 0; i * UM_CHUNK < r->bytes; i++) pinned = pinned || r->chunks[i].pinned_by;
    um_unlock_region(r);
    return pinned;
}

_Static_assert(COPIED(0) == UM_IN_FIRST_REPLICA, "a survey passes these flags on as they are");

// Unfinished work may still change the host's copy, so that is not compared meanwhile.
static bool home_has_same_snapshot(struct um_region *r, size_t b) {
    struct um_obstacle unused;
    return um_is(r, b, SNAPPED) && um_check_uses(r, um_one(b), UM_CHANGES, &unused) == UM_OK &&
           um_compare_snapshot(r, b) == UM_SAME;
}

void um_survey(struct um_space *space, uintptr_t addr, size_t bytes, uint32_t *validity) {
    struct um_region *r = um_lock_at(space, addr);
    struct um_run run = um_touched(r, addr, bytes);
    for (size_t b = run.lo; b < run.hi; b++) {
        struct um_attached_device *home = um_chunk_of(r, b)->home;
        bool arrived = um_is(r, b, ARRIVING) && um_fence_wait(r->blocks[b].transfer, 0) == UM_OK;
        bool still_on_host = um_is(r, b, INTACT) && um_is(r, b, INVALID | ARRIVING) && home->lost;
        bool on_host = arrived || still_on_host || um_is(r, b, DIRTY | CLEAN);
        bool at_home = (um_is(r, b, CLEAN | INVALID | ARRIVING) || home_has_same_snapshot(r, b)) && !home->lost;
        if (um_is(r, b, BLANK) && um_lacks_frame(r, b) && !home->lost) { // only the home has memory for its zeros
            on_host = false;
            at_home = true;
        }
        *validity++ = (on_host ? UM_ON_HOST : 0) | (at_home ? UM_AT_HOME : 0) | (r->flags[b] & COPIED_ANYWHERE);
    }
    um_unlock_region(r);
}
