// Prefetching to the host, in two calls. um_want marks blocks and starts their fetch. um_open_wanted opens them later,
// once they are there, so that the host takes no fault. A job that uses a block in between takes its mark away.
#include "transfer.h"

static int require_sources_pinned(struct um_region *r, struct um_run run, struct um_obstacle *obstacle) {
    UM_EACH_RUN(invalid, r, run, INVALID, 0) UM_TRY(um_require_pinned(r, invalid, obstacle));
    return UM_OK;
}

static int follow_transfers(struct um_region *r, struct um_run run, struct um_queue *q) {
    struct um_fence followed = {NULL, 0};
    for (size_t b = run.hi; b-- > run.lo;) {
        struct um_fence f = r->blocks[b].transfer;
        if (!f.queue || f.queue->dev != q->dev || (f.queue == followed.queue && f.seq <= followed.seq)) continue;
        UM_TRY(um_follow(q, f));
        followed = f;
    }
    return UM_OK;
}

// Queues the fetches that are left, behind all the work on this device that the host would otherwise wait for.
static int fetch_in_order(struct um_region *r, struct um_run run, bool write, struct um_fence fence) {
    struct um_queue *q = fence.queue;
    uintptr_t lo = um_start(r, run.lo), hi = um_start(r, run.hi);
    struct um_obstacle unused;
    UM_TRY(um_check_other_devices(r, run, UM_READS, q->dev, &unused)); // a peer may still write the source
    UM_TRY(um_reserve_uses(r, 1));
    UM_TRY(um_follow_uses(r, lo, hi, write ? UM_WRITES : UM_READS, q));
    UM_TRY(follow_transfers(r, run, q));
    if (um_any(r, run, INVALID)) um_add_use(r, (struct um_use){fence, lo, hi, UM_READS});
    UM_EACH_RUN(invalid, r, run, INVALID, 0) {
        UM_EACH_CHUNK(piece, r, invalid) {
            if (um_chunk_of(r, piece.lo)->home != q->dev || um_is_cached(r, piece.lo)) continue;
            UM_TRY(um_queue_fetch(r, piece, fence, UM_FOR_PREFETCH));
        }
    }
    return UM_OK;
}

static bool all_comes_from(const struct um_region *r, struct um_run run, const struct um_attached_device *dev) {
    UM_EACH_RUN(away, r, run, INVALID | ARRIVING, 0)
        UM_EACH_CHUNK(piece, r, away)
            if (um_chunk_of(r, piece.lo)->home != dev) return false;
    return true;
}

// Reports whether the host will have nothing more to wait for once the queue has got this far.
static bool want_in_order(struct um_region *r, struct um_run run, bool write, struct um_queue *q) {
    struct um_obstacle unused;
    if (um_reserve_room(q, &unused)) return false;
    int status = fetch_in_order(r, run, write, um_begin(q));
    int ended = um_end(q, NULL);
    um_release_room(q);
    if (status || ended || um_any(r, run, LOST)) return false;
    return um_check_other_devices(r, run, UM_WRITES, q->dev, &unused) == UM_OK && all_comes_from(r, run, q->dev);
}

// The fetch is in the order of q, if there is one. Reports whether all that the host waits for is then on q.
bool um_want(struct um_space *space, struct um_queue *q, uintptr_t addr, size_t bytes, bool write) {
    if (q) um_wait_for_room(q);
    struct um_region *r = um_lock_when(space, addr, bytes, require_sources_pinned);
    struct um_run run = um_touched(r, addr, bytes);
    // The cache may have no room for all of its blocks at once, so those come only as far as it has frames to spare.
    UM_EACH_CHUNK(piece, r, run)
        if (!um_is_cached(r, piece.lo)) um_mark(r, piece, WANTED, write ? WANTED_WRITE : WANTED_READ);
    um_fetch_early(r, run, UM_FOR_PREFETCH);
    bool queued = q && want_in_order(r, run, write, q);
    um_unlock_region(r);
    return queued;
}

static int open_wanted(struct um_region *r, struct um_run run, bool write, struct um_obstacle *obstacle) {
    UM_EACH_RUN(wanted, r, run, write ? WANTED_WRITE : WANTED_READ, 0) {
        int status = um_require_access(r, wanted, write, UM_FOR_PREFETCH, obstacle);
        if (status == UM_PENDING) return status;
        um_mark(r, wanted, WANTED, 0);
        UM_TRY(status ? status : um_open(r, wanted, write));
    }
    return UM_OK;
}

// Opens the blocks that are still wanted. Without wait, it returns UM_PENDING rather than wait for a device.
int um_open_wanted(struct um_space *space, uintptr_t addr, size_t bytes, bool wait) {
    um_trim_mappings();
    for (;;) {
        struct um_obstacle obstacle;
        struct um_region *r = um_lock_at(space, addr);
        struct um_run run = um_touched(r, addr, bytes);
        int status = open_wanted(r, run, false, &obstacle);
        if (status == UM_OK) status = open_wanted(r, run, true, &obstacle);
        um_unlock_region(r);
        um_show_output(space);
        if (status != UM_PENDING || (!wait && obstacle.kind == UM_FENCE)) return status;
        um_wait_for_obstacle(&obstacle, UM_NEVER);
    }
}
