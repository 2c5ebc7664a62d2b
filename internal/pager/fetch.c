// Fetching blocks from their home to the host.
//
// An invalid block becomes arriving when its fetch is queued, and clean when somebody sees that the fetch has ended.
// Fetches normally share one queue of their device's. That queue must never wait for a kernel, so the host waits for
// the blocks' writers before it queues a fetch there.
#include "transfer.h"

static void fail_fetch(struct um_region *r, struct um_run run, struct um_attached_device *dev) {
    um_keep_intact(r, run);
    UM_EACH_RUN(lost, r, run, ARRIVING, 0) um_mark_lost(r, lost, dev);
}

// Leaves out the pages that the host has already.
static int queue_copies(struct um_region *r, struct um_run run, struct um_queue *q, enum um_cause cause) {
    struct um_transfer rest = um_transfer_of(r, run, UM_TO_HOST, cause);
    UM_EACH_RUN(partial, r, run, PARTLY_FETCHED, 0) {
        for (size_t b = partial.lo; b < partial.hi; b++) {
            size_t first = um_next_page(&r->masks[b].valid, 0), end = first + um_count_pages(&r->masks[b].valid);
            struct um_transfer before = rest;
            before.hi = um_page_start(r, b, first);
            if (before.lo < before.hi) UM_TRY(um_transfer(r, q, before));
            rest.lo = um_page_start(r, b, end);
        }
    }
    return rest.lo < rest.hi ? um_transfer(r, q, rest) : UM_OK;
}

// Queues the fetch of invalid blocks of one chunk before the fence, whose queue is between um_begin and um_end.
int um_queue_fetch(struct um_region *r, struct um_run run, struct um_fence fence, enum um_cause cause) {
    for (size_t b = run.lo; b < run.hi; b++) {
        r->blocks[b].transfer = fence;
        r->blocks[b].may_be_nonzero = true;
    }
    int status = queue_copies(r, run, fence.queue, cause);
    um_mark(r, run, STATE, ARRIVING);
    return status;
}

// Checks that the home's copy of invalid blocks is ready to be fetched.
//
// The use of an upload also spans blocks that the upload left out, so waiting for it is often needless. A block that it
// did write becomes invalid in two ways. One is a kernel that writes, which follows the upload and is waited for. The
// other is a prefetch, which leaves the block intact. So uploads matter only where there are intact blocks.
static int check_source(struct um_region *r, struct um_run run, struct um_obstacle *obstacle) {
    UM_TRY(um_check_uses(r, run, um_any(r, run, INTACT) ? UM_ALL_WRITES : UM_CHANGES, obstacle));
    return um_check_transfers(r, run, obstacle);
}

// Fetches blocks of one chunk, and calls um_end. Those that check_source has found lost are no longer invalid.
static void fetch(struct um_region *r, struct um_run within, struct um_fence fence, enum um_cause cause) {
    UM_EACH_RUN(run, r, within, INVALID, 0)
        if (um_queue_fetch(r, run, fence, cause)) fail_fetch(r, run, fence.queue->dev);
    um_end(fence.queue, NULL);
}

// A frame comes only once the writers have finished, so that a long kernel keeps none from other faults. And no block
// has to leave for one that cannot come.
static int require_frames(struct um_region *r, struct um_run run, struct um_obstacle *obstacle) {
    struct um_attached_device *home = um_chunk_of(r, run.lo)->home;
    for (size_t b = run.lo; um_is_cached(r, run.lo) && b < run.hi; b++) {
        if (!um_is(r, b, INVALID)) continue;
        if (home->lost && um_lacks_frame(r, b))
            um_mark_lost(r, um_one(b), home);
        else
            UM_TRY(um_require_frame(r, b, obstacle));
    }
    return UM_OK;
}

static int begin_on_shared_queue(struct um_region *r, struct um_run run, struct um_fence *fence,
                                 struct um_obstacle *obstacle) {
    UM_TRY(check_source(r, run, obstacle));
    UM_TRY(require_frames(r, run, obstacle));
    *fence = um_begin(um_chunk_of(r, run.lo)->home->fetches);
    return UM_OK;
}

// A fetch that is queued behind the kernel that writes the block starts without a round trip through the host. That is
// not done for memory that is not pinned, whose copy would block. Nor is it done when there are many streams: they then
// share the hardware's queues, and the waiting copy could hold up the others. Nor is it done into a frame,
// which could not be freed meanwhile. Returns that kernel's fence, or none.
static struct um_fence writer_to_follow(struct um_region *r, size_t b) {
    const struct um_paging *paging = &r->space->paging;
    const struct um_chunk *chunk = um_chunk_of(r, b);
    struct um_attached_device *home = chunk->home;
    const struct um_fence none = {0};
    if (!paging->rules.fetch_behind_writer || home->open_queues > paging->few_queues) return none;
    if (chunk->cached || (home->ops->pin && !chunk->pinned_by)) return none;
    struct um_fence writer = um_sole_writer(r, um_one(b), home), transfer = r->blocks[b].transfer;
    return writer.queue && (transfer.queue == writer.queue || um_fence_wait(transfer, 0) == UM_OK) ? writer : none;
}

// A fault must not wait for any later work.
static bool begin_behind_writer(struct um_region *r, size_t b, struct um_fence *fence) {
    struct um_fence writer = writer_to_follow(r, b);
    if (!writer.queue || !um_try_begin_after(writer)) return false;
    *fence = (struct um_fence){writer.queue, writer.seq + 1};
    return true;
}

// Starts to fetch an invalid block right behind the queue's last work, if that is still the fence last. It then moves
// last on to the fetch.
void um_push(struct um_region *r, size_t b, struct um_fence *last) {
    if (!um_has_room_to_spare(last->queue)) return;
    if (writer_to_follow(r, b).queue != last->queue || !um_try_begin_after(*last)) return;
    last->seq++;
    fetch(r, um_one(b), *last, UM_FOR_ROLLING);
}

// Calls um_begin on the queue that can soonest fetch from an invalid block that a thread has faulted on.
int um_begin_fetch_for_fault(struct um_region *r, size_t b, struct um_fence *fence, struct um_obstacle *obstacle) {
    if (begin_behind_writer(r, b, fence)) return UM_OK;
    return begin_on_shared_queue(r, um_one(b), fence, obstacle);
}

// Starts to fetch a block that a thread has faulted on, if it is invalid.
int um_fetch_for_fault(struct um_region *r, size_t b, struct um_obstacle *obstacle) {
    if (!um_is(r, b, INVALID)) return UM_OK;
    struct um_fence fence;
    UM_TRY(um_require_pinned(r, um_one(b), obstacle));
    UM_TRY(um_begin_fetch_for_fault(r, b, &fence, obstacle));
    fetch(r, um_one(b), fence, UM_FOR_FAULT);
    return UM_OK;
}

static void fetch_if_ready(struct um_region *r, struct um_run run, enum um_cause cause) {
    struct um_obstacle unused;
    struct um_fence fence;
    if (begin_on_shared_queue(r, run, &fence, &unused) == UM_OK) fetch(r, run, fence, cause);
}

// Starts to fetch those invalid blocks of a run that can come without any wait.
void um_fetch_early(struct um_region *r, struct um_run run, enum um_cause cause) {
    UM_EACH_RUN(invalid, r, run, INVALID, 0) {
        UM_EACH_CHUNK(piece, r, invalid) {
            if (!um_is_cached(r, piece.lo)) {
                if (um_pinned(r, piece.lo)) fetch_if_ready(r, piece, cause);
                continue;
            }
            for (size_t b = piece.lo; b < UM_MIN(piece.hi, run.lo + um_most_guesses(&r->space->cache)); b++)
                if (um_frame_of(r, b) || r->space->cache.free_count) fetch_if_ready(r, um_one(b), cause);
        }
    }
}

// Starts to fetch every invalid block of a run.
int um_request_fetch(struct um_region *r, struct um_run run, enum um_cause cause, struct um_obstacle *obstacle) {
    UM_EACH_RUN(invalid, r, run, INVALID, 0) {
        UM_EACH_CHUNK(piece, r, invalid) {
            struct um_fence fence;
            UM_TRY(um_require_pinned(r, piece, obstacle));
            UM_TRY(begin_on_shared_queue(r, piece, &fence, obstacle));
            fetch(r, piece, fence, cause);
        }
    }
    return UM_OK;
}

// Checks that the fetches of a run have ended. Each arriving block is then clean, or lost if its fetch has failed.
int um_check_arrived(struct um_region *r, struct um_run run, struct um_obstacle *obstacle) {
    UM_EACH_RUN(arriving, r, run, ARRIVING, 0) {
        for (size_t b = arriving.lo; b < arriving.hi; b++) {
            struct um_fence fence = r->blocks[b].transfer;
            UM_TRY(um_check_fence(fence, obstacle));
            if (um_fence_wait(fence, 0) == UM_OK)
                um_mark(r, um_one(b), STATE, CLEAN);
            else
                fail_fetch(r, um_one(b), fence.queue->dev);
        }
    }
    return UM_OK;
}
