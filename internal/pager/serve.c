// Serving a fault in a region. predict.c says what would be worth doing. This file does what the fault needs, and as
// much of the rest as is safe and takes no wait.
#include "serve.h"

// Whether a block can be opened with no transfer now, and with none later that would not be needed anyway.
static bool opens_for_free(struct um_region *r, size_t b, bool write) {
    um_flags against = write ? WRITABLE | COPIED_ANYWHERE | PARTLY_DIRTY : READABLE | PARTLY_DIRTY;
    return um_is(r, b, DIRTY) && !um_is(r, b, against) && um_accessible_now(r, b, write);
}

static struct um_run widened_for_free(struct um_region *r, struct um_run run, bool write) {
    while (run.lo > 0 && opens_for_free(r, run.lo - 1, write)) run.lo--;
    while (run.hi < r->block_count && opens_for_free(r, run.hi, write)) run.hi++;
    return run;
}

// A guess makes the block dirty. That would cost its replicas. And if kernels still read the block, the upload that
// follows would make other streams wait for them.
static bool can_guess_write(struct um_region *r, size_t b) {
    struct um_obstacle unused;
    return !um_is(r, b, COPIED_ANYWHERE) && um_check_uses(r, um_one(b), UM_ALL_USES, &unused) == UM_OK &&
           um_accessible_now(r, b, true);
}

// Starts to fetch the block and those ahead of it, and requires only the block.
static int require_block(struct um_region *r, const struct um_hint *hint, struct um_obstacle *obstacle) {
    size_t b = hint->block;
    UM_TRY(um_fetch_for_fault(r, b, obstacle));
    um_fetch_early(r, (struct um_run){b + 1, hint->fetch_end}, UM_FOR_ROLLING);
    if (hint->upload_behind) UM_TRY(um_require_pinned(r, um_one(b), obstacle));
    return um_require_access(r, um_one(b), hint->write, UM_FOR_FAULT, obstacle);
}

// Opens the block, which is ready, and those others of the hint that are ready too.
static int open_blocks(struct um_region *r, const struct um_hint *hint) {
    size_t b = hint->block;
    struct um_run run = um_one(b);
    while (run.hi < hint->open_end && um_accessible_now(r, run.hi, hint->write)) run.hi++;

    bool guessed = hint->guess_write && can_guess_write(r, b);
    bool writable = hint->write || guessed || (hint->open_dirty && run.hi == b + 1 && opens_for_free(r, b, true));
    bool widens = hint->open_dirty && um_is(r, b, DIRTY) && !um_is_slab(r);
    struct um_run opened = widens ? widened_for_free(r, run, writable) : run;
    struct um_outcome outcome = {
        .before = r->flags[b], .bytes = r->blocks[b].bytes, .open_end = run.hi, .guessed_write = guessed};
    UM_TRY(um_open(r, opened, writable));
    if (outcome.before & PARTLY_READABLE) um_map_huge(r, b);
    um_learn_blocks(&r->history, hint, outcome);

    if (hint->upload_behind) um_upload_early(r, um_predict_upload(&r->history, b), UM_FOR_ROLLING);
    if (hint->write) um_sweep_after_write(r);
    return UM_OK;
}

// Backing and pinning a chunk take a hundred times as long as fetching a few pages without.
static bool may_stay_unpinned(const struct um_region *r, size_t b) {
    const struct um_chunk *chunk = um_chunk_of(r, b);
    return !um_pinned(r, b) && !chunk->pinning && chunk->activity.faults < r->space->paging.unpinned_faults;
}

// Makes the byte at addr readable or writable, in a block that is not yet so as a whole.
int um_serve(struct um_region *r, uintptr_t addr, bool write, struct um_obstacle *obstacle) {
    size_t b = um_block_of(r, addr);
    struct um_hint hint = um_predict_fault(&r->history, b, write);
    bool spares_pin = hint.spares_pin && may_stay_unpinned(r, b);
    if (!write && (hint.pages_only || spares_pin) && um_can_fetch_pages(r, b, addr)) {
        if (!spares_pin) UM_TRY(um_require_pinned(r, um_one(b), obstacle));
        UM_TRY(um_fetch_pages(r, b, addr, obstacle));
        um_learn_pages(&r->history, &hint);
        return UM_OK;
    }
    UM_TRY(require_block(r, &hint, obstacle));
    if (write && hint.pages_only && um_can_dirty_page(r, b, addr)) {
        UM_TRY(um_dirty_page(r, b, addr));
        um_learn_pages(&r->history, &hint);
        return UM_OK;
    }
    return open_blocks(r, &hint);
}
