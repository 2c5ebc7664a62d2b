// Sweeping: uploading what is left of the region that the host wrote last, when it begins to write another.
// predict.c decides when. This file checks that the upload needs no wait, and queues it.
#include "serve.h"

static bool ready_to_upload(const struct um_region *r, const struct um_attached_device *home) {
    if (!home || home->lost || r->tickets) return false;
    if (um_any(r, um_whole(r), BLANK | FILLING | HELD | LOST | PARTLY_DIRTY)) return false;
    UM_EACH_CHUNK(piece, r, um_whole(r))
        if (um_chunk_of(r, piece.lo)->home != home || !um_pinned(r, piece.lo)) return false;
    return true;
}

// The whole region goes or none of it, so that one change of protection and one fence are enough.
static void sweep(struct um_region *r) {
    struct um_attached_device *home = r->chunks[0].home;
    if (!um_any(r, um_whole(r), DIRTY) || !ready_to_upload(r, home) || !um_worth_sweeping(&r->history)) return;
    struct um_obstacle unused;
    if (um_check_uses(r, um_whole(r), UM_ALL_USES, &unused) || um_any(r, um_whole(r), LOST)) return;
    if (um_lower(r, um_whole(r), READABLE, 0)) return;
    um_learn_sweep(&r->history);
    struct um_fence fence = um_begin(home->uploads);
    UM_EACH_RUN(dirty, r, um_whole(r), DIRTY, 0) {
        if (um_upload(r, dirty, fence, UM_FOR_ROLLING)) break;
        um_mark(r, dirty, 0, UPLOADED_EARLY);
    }
    um_end(home->uploads, NULL);
}

// The other region's lock is only tried, since it may come before this one's in the order.
void um_sweep_after_write(struct um_region *r) {
    struct um_space *space = r->space;
    uintptr_t base = um_learn_writing(&r->history, &space->last_region, r->base);
    struct um_region *other = base ? um_region_at(space, base) : NULL;
    if (!other || other == r) return;
    if (!um_try_lock_region(other)) return;
    if (um_region_at(space, base) == other) sweep(other);
    um_unlock_region(other);
}
