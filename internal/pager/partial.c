// Moving a few pages of a large block. A write may dirty single pages, which are then all that is uploaded. A read may
// fetch a few pages, and leave the block invalid. pages.h has the masks that record them.
//
// Either splits the huge page in the user's view, which slows the host down. So predict.c asks for this only where the
// host has a habit of touching little, or where the chunk would have to be pinned first.
#include "transfer.h"

static size_t page_of(const struct um_region *r, size_t b, uintptr_t addr) {
    return (addr - um_start(r, b)) / UM_SMALL_PAGE;
}

// When external work ends, closing its blocks may fail. The work is queued by then, so such a block is treated as held,
// and is copied back. That is right only for a block that is open as a whole.
static bool in_external_use(const struct um_region *r, size_t b) { return um_in_external_use(r, um_one(b)); }

bool um_can_dirty_page(const struct um_region *r, size_t b, uintptr_t addr) {
    if (!r->masks || um_is(r, b, HELD | UPLOADED_EARLY) || !um_chunk_of(r, b)->home || in_external_use(r, b))
        return false;
    if (!um_is(r, b, PARTLY_DIRTY)) return um_is(r, b, CLEAN);
    const struct um_page_mask *dirty = &r->masks[b].dirty;
    return um_has_page(dirty, page_of(r, b, addr)) || um_count_pages(dirty) < (size_t)r->space->paging.max_dirty_pages;
}

// Opens one page for writing. The block must be ready for a write.
int um_dirty_page(struct um_region *r, size_t b, uintptr_t addr) {
    if (!um_is(r, b, PARTLY_DIRTY)) r->masks[b].dirty = (struct um_page_mask){0};
    UM_TRY(um_open_dirty_page(r, b, page_of(r, b, addr)));
    um_mark(r, um_one(b), STATE | COPIED_ANYWHERE, DIRTY | PARTLY_DIRTY);
    um_shorten_leases(r, um_one(b), true);
    return UM_OK;
}

// A block's pages are fetched only once. A read beyond them fetches the block.
bool um_can_fetch_pages(const struct um_region *r, size_t b, uintptr_t addr) {
    if (!r->masks || !um_is(r, b, INVALID) || addr >= um_end_of(r, b)) return false;
    if (um_chunk_of(r, b)->home->lost || in_external_use(r, b)) return false;
    return !um_is(r, b, PARTLY_FETCHED) || um_has_page(&r->masks[b].valid, page_of(r, b, addr));
}

// If the device has failed, this returns an obstacle. The caller's next try then fetches the block, and finds it lost.
static int request_pages(struct um_region *r, size_t b, size_t touched, struct um_obstacle *obstacle) {
    const struct um_paging *paging = &r->space->paging;
    size_t first = touched - UM_MIN(touched, (size_t)paging->fetched_pages_behind);
    size_t end = UM_MIN(first + paging->fetched_pages, UM_BLOCK_PAGES);
    struct um_fence fence;
    UM_TRY(um_begin_fetch_for_fault(r, b, &fence, obstacle));
    um_back_partly(r, b);
    struct um_transfer transfer = um_transfer_of_pages(r, b, first, end, UM_TO_HOST, UM_FOR_FAULT);
    bool queued = um_is(r, b, INVALID) && um_transfer(r, fence.queue, transfer) == UM_OK;
    int ended = um_end(fence.queue, NULL);
    if (ended || !queued) return um_pause(obstacle, 0);

    r->blocks[b].transfer = fence;
    r->blocks[b].may_be_nonzero = true;
    r->masks[b].valid = (struct um_page_mask){0};
    for (size_t page = first; page < end; page++) um_add_page(&r->masks[b].valid, page);
    um_mark(r, um_one(b), 0, PARTLY_FETCHED);
    return UM_OK;
}

// Fetches the pages around addr, and opens them for reading. The chunk need not be pinned.
int um_fetch_pages(struct um_region *r, size_t b, uintptr_t addr, struct um_obstacle *obstacle) {
    if (!um_is(r, b, PARTLY_FETCHED)) UM_TRY(request_pages(r, b, page_of(r, b, addr), obstacle));
    UM_TRY(um_check_fence(r->blocks[b].transfer, obstacle));
    if (um_fence_wait(r->blocks[b].transfer, 0) != UM_OK) return um_pause(obstacle, 0); // as in request_pages
    UM_TRY(um_accept_results(r, um_one(b)));
    UM_TRY(um_open_valid_pages(r, b));
    um_shorten_leases(r, um_one(b), false);
    return UM_OK;
}
