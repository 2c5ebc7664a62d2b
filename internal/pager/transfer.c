// Queueing and counting copies, and uploading blocks.
#include "transfer.h"

static void count_in(struct um_counters *counters, size_t bytes, enum um_direction direction) {
    if (direction == UM_TO_DEVICE)
        counters->bytes_to_device += bytes;
    else
        counters->bytes_to_host += bytes;
}

static void count_transfer(struct um_region *r, struct um_attached_device *dev, uintptr_t addr, size_t bytes,
                           enum um_direction direction) {
    size_t b = um_block_of(r, addr);
    count_in(dev->counters, bytes, direction);
    count_in(r->blocks[b].counters, bytes, direction);
    um_chunk_of(r, b)->activity.bytes_moved += bytes;
}

// Transfers bytes of one allocation from or to host_lo, which may be their place in the transfer view.
// The transfer is cut at the ends of chunks, since one copy cannot span two ranges that were pinned separately.
int um_transfer_with(struct um_region *r, struct um_queue *q, struct um_transfer t, uintptr_t host_lo) {
    struct um_attached_device *dev = q->dev;
    bool up = t.direction == UM_TO_DEVICE;
    if (dev->lost) return um_lost_status(dev);
    um_trace_work(q, up ? UM_UPLOAD : UM_FETCH, t.cause, r, t.lo, t.hi);
    for (uintptr_t at = t.lo; at < t.hi;) {
        size_t bytes = UM_MIN(t.hi - at, UM_CHUNK - (at - r->base) % UM_CHUNK);
        uintptr_t host = host_lo + (at - t.lo), device = at + t.shift;
        UM_TRY(UM_QUEUE_WORK(q, copy, up ? device : host, up ? host : device, bytes));
        count_transfer(r, dev, at, bytes, t.direction);
        at += bytes;
    }
    return UM_OK;
}

// In a slab each block is an allocation of its own, and the bytes behind its end are not transferred. The
// frames of cached blocks lie apart. So both go block by block.
int um_transfer(struct um_region *r, struct um_queue *q, struct um_transfer t) {
    if (!um_is_slab(r) && !r->frames) return um_transfer_with(r, q, t, um_transfer_view(r, t.lo));
    struct um_run run = um_touched(r, t.lo, t.hi - t.lo);
    for (size_t b = run.lo; b < run.hi; b++) {
        struct um_transfer piece = t;
        piece.lo = UM_MAX(t.lo, um_start(r, b));
        piece.hi = UM_MIN(t.hi, um_end_of(r, b));
        if (piece.lo < piece.hi) UM_TRY(um_transfer_with(r, q, piece, um_transfer_view(r, piece.lo)));
    }
    return UM_OK;
}

static void mark_uploaded(struct um_region *r, struct um_run run, struct um_fence fence) {
    for (size_t b = run.lo; b < run.hi; b++) r->blocks[b].transfer = fence;
    um_mark(r, run, STATE, CLEAN);
    struct um_attached_device *dev = fence.queue->dev;
    if (fence.queue == dev->uploads) r->uploaded[dev->index] = fence.seq;
}

static int upload_dirty_pages(struct um_region *r, size_t b, struct um_queue *q, enum um_cause cause) {
    UM_EACH_PAGE(page, &r->masks[b].dirty) {
        // A write beyond the allocation's end can have opened a page with nothing in use.
        struct um_transfer transfer = um_transfer_of_pages(r, b, page, page + 1, UM_TO_DEVICE, cause);
        if (transfer.lo < transfer.hi) UM_TRY(um_transfer(r, q, transfer));
    }
    return UM_OK;
}

// Whether a device can gather a block's dirty pages. It takes only whole pages, so the block must be full. A held block
// is left out, since its pages may still be open for writing.
bool um_gathers(const struct um_region *r, size_t b) {
    const struct um_chunk *chunk = um_chunk_of(r, b);
    return um_is(r, b, PARTLY_DIRTY) && !um_is(r, b, HELD) && r->blocks[b].bytes == UM_HUGE_PAGE && !chunk->cached &&
           (chunk->pinned_by || !chunk->home->ops->pin);
}

// The dirty pages of some blocks, for one piece of work.
struct gathered {
    uintptr_t pages[UM_GATHER_PAGES];
    size_t count;
};

static int queue_gathered(struct um_region *r, struct gathered *g, struct um_fence fence, enum um_cause cause) {
    struct um_queue *q = fence.queue;
    if (g->count) UM_TRY(UM_QUEUE_WORK(q, gather, g->pages, g->count, r->space->bytes));
    for (size_t i = 0; i < g->count; i++) {
        uintptr_t page = g->pages[i];
        um_trace_work(q, UM_UPLOAD, cause, r, page, page + UM_SMALL_PAGE);
        count_transfer(r, q->dev, page, UM_SMALL_PAGE, UM_TO_DEVICE);
        mark_uploaded(r, um_one(um_block_of(r, page)), fence);
    }
    g->count = 0;
    return UM_OK;
}

// Uploads those blocks of a run that um_gathers accepts, in as few pieces of work as the device allows. No block is
// spread over two pieces, since the second may fail when the first has made the block clean.
int um_gather_dirty_pages(struct um_region *r, struct um_run run, struct um_fence fence, enum um_cause cause) {
    struct gathered g;
    g.count = 0;
    UM_EACH_RUN(partial, r, run, PARTLY_DIRTY, 0) {
        for (size_t b = partial.lo; b < partial.hi; b++) {
            if (!um_gathers(r, b)) continue;
            const struct um_page_mask *dirty = &r->masks[b].dirty;
            if (g.count + um_count_pages(dirty) > UM_GATHER_PAGES) UM_TRY(queue_gathered(r, &g, fence, cause));
            UM_EACH_PAGE(page, dirty) g.pages[g.count++] = um_page_start(r, b, page);
        }
    }
    return queue_gathered(r, &g, fence, cause);
}

// Queues the upload of dirty blocks, which must be protected against writes already.
int um_upload(struct um_region *r, struct um_run run, struct um_fence fence, enum um_cause cause) {
    UM_EACH_RUN(whole, r, run, DIRTY, PARTLY_DIRTY)
        UM_TRY(um_transfer(r, fence.queue, um_transfer_of(r, whole, UM_TO_DEVICE, cause)));
    UM_EACH_RUN(partial, r, run, PARTLY_DIRTY, 0)
        for (size_t b = partial.lo; b < partial.hi; b++) UM_TRY(upload_dirty_pages(r, b, fence.queue, cause));
    mark_uploaded(r, run, fence);
    return UM_OK;
}

// Queues the copy to a replica, of blocks that are valid on the host and protected against writes.
//
// If a concurrent kernel may still write the blocks, the copy serves this job alone and is not remembered. That is
// asked before the copy is queued, since the kernel could write and end right afterwards.
int um_replicate(struct um_region *r, struct um_run run, uintptr_t shift, struct um_fence fence, enum um_cause cause) {
    struct um_obstacle unused;
    bool stays_valid = um_check_uses(r, run, UM_CONCURRENT_USES, &unused) == UM_OK;
    struct um_transfer transfer = um_transfer_of(r, run, UM_TO_DEVICE, cause);
    transfer.shift = shift;
    UM_TRY(um_transfer(r, fence.queue, transfer));
    struct um_attached_device *dev = fence.queue->dev;
    if (stays_valid) um_mark(r, run, 0, COPIED(dev->index));
    if (fence.queue == dev->uploads) r->uploaded[dev->index] = fence.seq;
    return UM_OK;
}

// Uploads dirty blocks of one chunk on their home's upload queue, unless anything stands in the way.
static void upload_unused(struct um_region *r, struct um_run run, enum um_cause cause) {
    struct um_attached_device *home = um_chunk_of(r, run.lo)->home;
    struct um_obstacle unused;
    if (run.lo == run.hi || !home || home->lost || !um_pinned(r, run.lo)) return;
    if (um_check_tickets(r, &(struct um_ticket){.run = run}, &unused)) return;
    if (um_check_uses(r, run, UM_ALL_USES, &unused) || um_any(r, run, LOST) || um_lower(r, run, READABLE, 0)) return;
    if (um_upload(r, run, um_begin(home->uploads), cause) == UM_OK) um_mark(r, run, 0, UPLOADED_EARLY);
    um_end(home->uploads, NULL);
}

// Uploads those dirty blocks of a run that can go without any wait. The others wait for a launch.
void um_upload_early(struct um_region *r, struct um_run run, enum um_cause cause) {
    UM_EACH_RUN(dirty, r, run, DIRTY, BLANK | FILLING | HELD_WRITE) {
        UM_EACH_CHUNK(piece, r, dirty) {
            size_t lo = piece.lo;
            for (size_t b = piece.lo; b < piece.hi; b++) {
                if (um_worth_uploading_early(&r->history, b)) continue;
                if (lo < b) upload_unused(r, (struct um_run){lo, b}, cause);
                lo = b + 1;
            }
            if (lo < piece.hi) upload_unused(r, (struct um_run){lo, piece.hi}, cause);
        }
    }
}
