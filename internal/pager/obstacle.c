// Waiting for obstacles, with no lock held. queue.h says what they are.
#include <sched.h>

#include "region.h"

// The shortest sleep takes about 60 µs, which is longer than a lease's grace. So a short pause only yields.
static void pause_towards(int64_t until) {
    struct timespec nap = um_timespec(10 * UM_MICROSECOND);
    if (until - um_now() < 60 * UM_MICROSECOND)
        sched_yield();
    else
        nanosleep(&nap, NULL);
}

// The obstacle may still be there afterwards, so the caller always looks again.
void um_wait_for_obstacle(struct um_obstacle *obstacle, int64_t deadline) {
    um_verify_no_lock_from(UM_RANK_REGION);
    switch (obstacle->kind) {
    case UM_PAUSE: pause_towards(obstacle->until); break;
    case UM_FENCE: um_fence_wait(obstacle->fence, deadline); break;
    case UM_PIN: um_pin(obstacle->region, obstacle->block, obstacle->dev, deadline); break;
    case UM_FILL: um_fill(obstacle->region, obstacle->block, obstacle->zero_bytes); break;
    case UM_ROOM: um_make_room(obstacle->dev, obstacle->frames, deadline); break;
    }
}

// Repeats step on the range's blocks until it meets no obstacle, and returns the region still locked.
struct um_region *um_lock_when(struct um_space *space, uintptr_t addr, size_t bytes, um_step *step) {
    for (;;) {
        struct um_obstacle obstacle;
        struct um_region *r = um_lock_at(space, addr);
        if (step(r, um_touched_within(r, addr, bytes), &obstacle) == UM_OK) return r;
        um_unlock_region(r);
        um_wait_for_obstacle(&obstacle, UM_NEVER);
    }
}

// Checks that no thread and no device is still doing anything to a run.
int um_check_idle(struct um_region *r, struct um_run run, struct um_obstacle *obstacle) {
    UM_TRY(um_check_not_filling(r, run, obstacle));
    UM_EACH_CHUNK(piece, r, run)
        if (um_chunk_of(r, piece.lo)->pinning) return um_pause(obstacle, UM_NEVER);
    UM_TRY(um_check_uses(r, run, UM_ALL_USES, obstacle));
    return um_check_transfers(r, run, obstacle);
}
