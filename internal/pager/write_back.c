// Freeing frames of the host's cache. The frames take turns, so the one that goes has had its blocks the longest. Its
// dirty blocks are uploaded, and all its blocks then become invalid.
//
// Faults come here, so nothing waits for Go, and nothing waits for a kernel while another frame could be freed.
#include "transfer.h"

// A frame stays this long after the host has asked for it. Among many threads and few frames, each thus gets some work
// done for the transfers that it causes.
#define TENURE UM_MILLISECOND
// For how long no frame must have been freed before the cache is taken to be deadlocked.
#define PATIENCE (100 * UM_MILLISECOND)

static int upload_dirty(struct um_region *r, struct um_run run, struct um_obstacle *obstacle) {
    struct um_attached_device *home = um_chunk_of(r, run.lo)->home;
    UM_EACH_RUN(dirty, r, run, DIRTY, BLANK) {
        if (um_in_external_use(r, dirty)) return UM_HELD;
        UM_TRY(um_check_uses(r, dirty, UM_ALL_USES, obstacle));
    }
    struct um_run first = um_next_run(r, run, DIRTY, BLANK);
    if (first.lo == first.hi) return UM_OK;
    UM_TRY(um_lower(r, run, READABLE, 0));
    struct um_fence fence = um_begin(home->uploads);
    int status = UM_OK;
    UM_EACH_RUN(dirty, r, run, DIRTY, BLANK)
        if (status == UM_OK) status = um_upload(r, dirty, fence, UM_FOR_HOST_LIMIT);
    int ended = um_end(home->uploads, NULL);
    return status ? status : ended;
}

// Brings the home's copy of some blocks of one chunk up to date. None may be held or filling.
int um_require_written_back(struct um_region *r, struct um_run run, struct um_obstacle *obstacle) {
    UM_TRY(um_check_arrived(r, run, obstacle));
    um_keep_intact(r, run);
    // A block counts as clean as soon as its upload is queued. That may be behind a kernel, or on a peer that fails.
    UM_EACH_RUN(clean, r, run, CLEAN, BLANK) UM_TRY(um_check_uses(r, clean, UM_ALL_WRITES, obstacle));
    UM_TRY(upload_dirty(r, run, obstacle));
    UM_TRY(um_check_transfers(r, run, obstacle));
    struct um_attached_device *home = um_chunk_of(r, run.lo)->home;
    return home && home->lost ? um_lost_status(home) : UM_OK;
}

// For closed blocks that have been written back.
void um_forget_host_copy(struct um_region *r, struct um_run run) {
    UM_EACH_RUN(clean, r, run, CLEAN, BLANK) um_mark(r, clean, STATE, INVALID);
    um_mark(r, run, INTACT | PARTLY_FETCHED | UPLOADED_EARLY | WANTED, 0);
}

// Whether a thread waits for a block that has come into its frame, or is on its way there. One that waits for a kernel
// has no claim to the frame meanwhile.
static bool is_awaited(const struct um_region *r, struct um_run run) {
    UM_EACH_RUN(leased, r, run, LEASED, 0) {
        for (size_t b = leased.lo; b < leased.hi; b++) {
            bool has_data = um_is(r, b, PARTLY_FETCHED) || !um_is(r, b, INVALID | LOST);
            if (has_data && !r->blocks[b].lease_thread && r->blocks[b].lease_until > um_now()) return true;
        }
    }
    return false;
}

static bool is_in_use(const struct um_frame *f) { return um_now() - f->used < TENURE; }

// Checks that the copies of um_keep_frames_until are over. Each belongs to a use.
static int check_copies(struct um_region *r, struct um_frame *f, struct um_run run, struct um_obstacle *obstacle) {
    if (f->other_copies) UM_TRY(um_check_uses(r, run, UM_ALL_USES, obstacle));
    f->other_copies = false;
    return um_check_fence(f->last_copy, obstacle);
}

enum outcome {
    FREED,
    BUSY,    // it will soon be worth another try
    BLOCKED, // by a kernel, a hold or the program's own code
    FAILED,  // the process has no memory mappings left

    // Only try_to_free gives these two, with an obstacle.
    IN_TRANSIT,    // a transfer that waits for no kernel
    BEHIND_KERNEL, // any other work
};

static enum outcome try_to_free(struct um_region *r, struct um_frame *f, struct um_obstacle *obstacle) {
    size_t page = f->page;
    struct um_run run = um_blocks_of(r, page, page + 1);
    struct um_attached_device *home = um_chunk_of(r, run.lo)->home;
    if (f->held) return BLOCKED;
    if (is_in_use(f) || um_any(r, run, FILLING)) return BUSY;
    int64_t start = um_now();
    int status = check_copies(r, f, run, obstacle);
    if (status == UM_OK) status = um_require_written_back(r, run, obstacle);
    if (status == UM_PENDING) {
        struct um_queue *q = obstacle->fence.queue;
        return q == q->dev->uploads || q == q->dev->fetches ? IN_TRANSIT : BEHIND_KERNEL;
    }
    if (status == UM_HELD) return BLOCKED;
    if (status == UM_NO_MAPPINGS) return FAILED;
    if (is_awaited(r, run)) return BUSY;
    if (um_return_frame(r, page)) return FAILED;
    // The blocks of a lost device have nowhere to go.
    if (status) um_mark_lost(r, run, home);
    um_forget_host_copy(r, run);
    if (home) um_trace_host_eviction(r, home, page, start);
    return FREED;
}

// A region's header is never freed, so it can be locked before it is known to be the frame's still.
static enum outcome free_frame(struct um_frame *f, int64_t deadline, bool wait_for_kernels) {
    for (;;) {
        struct um_region *r = f->region;
        if (f->held) return BLOCKED;
        if (!r || is_in_use(f) || !um_lock_until(&r->lock, um_now() + UM_MILLISECOND)) return BUSY;
        struct um_obstacle obstacle;
        enum outcome outcome = BUSY;
        if (f->region == r) {
            um_detach(r);
            outcome = try_to_free(r, f, &obstacle);
        }
        um_unlock_region(r);
        if (outcome == BEHIND_KERNEL && !wait_for_kernels) return BLOCKED;
        if (outcome != IN_TRANSIT && outcome != BEHIND_KERNEL) return outcome;
        if (um_fence_wait(obstacle.fence, deadline) == UM_PENDING) return BUSY;
    }
}

// Gives each frame a turn, until one is freed. The result is BLOCKED only if all are, and FAILED only if none is BUSY.
static enum outcome free_any_frame(struct um_cache *c, int64_t deadline, bool wait_for_kernels) {
    size_t count = c->made, first = c->hand++, blocked = 0;
    bool busy = false, failed = false;
    for (size_t looks = 0; looks < count && (!busy || um_now() < deadline); looks++) {
        struct um_frame *f = &c->frames[(first + looks) % count];
        if (!f->region && !f->held) continue;
        enum outcome outcome = free_frame(f, deadline, wait_for_kernels);
        if (outcome == FREED) {
            c->hand += looks;
            return FREED;
        }
        blocked += outcome == BLOCKED;
        busy = busy || outcome == BUSY;
        failed = failed || outcome == FAILED;
    }
    if (failed && !busy) return FAILED;
    return blocked >= c->backed ? BLOCKED : BUSY;
}

// Whether what blocks the frames may in turn be waiting for the host.
static bool may_be_awaited(struct um_space *space) {
    for (int i = 0; i < space->device_count; i++) {
        for (struct um_queue *q = space->devices[i].queues; q; q = q->next)
            if (q->external_jobs || um_fence_wait((struct um_fence){q, q->concurrent}, 0) == UM_PENDING) return true;
    }
    return space->cache.awaited;
}

static bool is_deadlocked(struct um_space *space) {
    int64_t now = um_now(), since = 0;
    if (atomic_compare_exchange_strong(&space->cache.stalled, &since, now)) return false;
    return now - since > PATIENCE && may_be_awaited(space);
}

// Waits for the obstacle UM_ROOM. If the only other choice is a deadlock, this takes a frame beyond the limit.
void um_make_room(struct um_attached_device *dev, size_t frames, int64_t deadline) {
    struct um_cache *c = &dev->space->cache;
    if (!um_favours_another(c)) {
        if (c->free_count || um_add_frame(dev, frames)) return;
        enum outcome outcome = free_any_frame(c, deadline, false);
        if (outcome == FAILED) c->failed = true;
        if (outcome == FREED || outcome == FAILED) return;
        if (outcome == BLOCKED && is_deadlocked(dev->space) && um_add_frame(dev, c->most - UM_MIN(c->most, c->held)))
            return;
    }
    struct timespec nap = um_timespec(50 * UM_MICROSECOND);
    nanosleep(&nap, NULL);
}

// Fetching ahead takes only frames that are free. So each fault frees a few, once the cache is full.
void um_keep_frames_spare(struct um_cache *c, int64_t deadline) {
    enum { MOST_LOOKS = 3 };
    for (int looks = 0; looks < MOST_LOOKS && um_lacks_spare_frames(c); looks++)
        free_frame(&c->frames[c->hand++ % c->made], deadline, false);
}

// Frames that stay blocked are left for a later call. So are those that faults add meanwhile, as they may below
// UM_EXTRA_FRAMES, or take as soon as they are free.
void um_trim_cache(struct um_space *space, bool wait_for_kernels) {
    struct um_cache *c = &space->cache;
    size_t most = c->backed;
    for (int64_t give_up = um_now() + PATIENCE; most && c->backed > c->limit;) {
        if (um_remove_frame(space)) {
            most--;
            give_up = um_now() + PATIENCE;
            continue;
        }
        if (um_now() > give_up) return;
        enum outcome outcome = free_any_frame(c, UM_NEVER, false);
        if (outcome == BLOCKED && wait_for_kernels) {
            outcome = free_any_frame(c, UM_NEVER, true);
            give_up = um_now() + PATIENCE;
        }
        if (outcome == BLOCKED || outcome == FAILED) return;
        struct timespec nap = um_timespec(50 * UM_MICROSECOND);
        if (outcome == BUSY) nanosleep(&nap, NULL);
    }
}
