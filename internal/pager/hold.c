// Holds. A system call or a driver cannot take a fault, so its bytes are held: they are made accessible first, and stay
// so until the release. A job cannot close a held block. It moves its own bytes in and out instead, and waits for
// that; twin.c says how the holder's stores survive.
#include "checker.h"
#include "transfer.h"

// Gives up the contents of blocks that are about to be overwritten whole.
static int skip_fetch(struct um_region *r, struct um_run run, struct um_obstacle *obstacle) {
    UM_TRY(um_check_uses(r, run, UM_USES_IN_PLACE, obstacle));
    UM_EACH_RUN(stale, r, run, INVALID | ARRIVING | LOST, 0) {
        // The blocks become blank, so that no stale data shows if the hold fails after this.
        UM_TRY(um_check_transfers(r, stale, obstacle));
        UM_TRY(um_lower(r, stale, 0, HELD));
        um_mark(r, stale, STATE | COPIED_ANYWHERE, DIRTY | BLANK);
    }
    if (um_any(r, run, STAMPED)) um_mark(r, run, STAMPED, 0);
    return UM_OK;
}

static int try_hold(struct um_region *r, uintptr_t addr, size_t bytes, enum um_need need,
                    struct um_obstacle *obstacle) {
    struct um_run run = um_touched(r, addr, bytes);
    bool write = need != UM_NEED_READ;
    if (need == UM_NEED_OVERWRITE && !um_lacks_twin(r, run)) {
        // Whatever can fail comes first, while the old contents are still whole.
        struct um_run whole = um_covered(r, addr, bytes);
        UM_TRY(um_require_access(r, (struct um_run){run.lo, UM_MIN(whole.lo, run.hi)}, true, UM_FOR_CALL, obstacle));
        UM_TRY(um_require_access(r, (struct um_run){UM_MIN(whole.hi, run.hi), run.hi}, true, UM_FOR_CALL, obstacle));
        UM_TRY(skip_fetch(r, whole, obstacle));
    }
    UM_TRY(um_require_access(r, run, write, UM_FOR_CALL, obstacle));
    UM_TRY(um_open(r, run, write));
    um_mark(r, run, LEASED, 0);
    um_add_hold(r, run, write);
    return r->space->checker ? um_untrap_held(r, addr, bytes, write) : UM_OK;
}

// A system call may be given any length. A slab's allocations are one block each, and other regions have one
// allocation.
static size_t within_allocation(const struct um_region *r, uintptr_t addr, size_t bytes) {
    uintptr_t end = um_is_slab(r) ? um_start(r, um_block_of(r, addr) + 1) : r->base + r->bytes;
    return UM_MIN(bytes, end - addr);
}

// While it waits, the caller leases the blocks as a fault would, and renews the leases well before they run out.
int um_hold(struct um_space *space, uintptr_t addr, size_t wanted, enum um_need need) {
    if (!um_may_hold()) return UM_NO_MAPPINGS;
    um_trim_mappings();
    for (int64_t renew = 0;;) {
        struct um_obstacle obstacle;
        struct um_region *r;
        UM_TRY(um_try_lock_at(space, addr, UM_NEVER, &r));
        size_t bytes = within_allocation(r, addr, wanted);
        struct um_run run = um_touched(r, addr, bytes);
        int status = try_hold(r, addr, bytes, need, &obstacle);
        if (status == UM_PENDING && um_now() >= renew) {
            um_lease_waiting(r, run, need != UM_NEED_READ);
            renew = um_now() + space->paging.lease_timeout / 4;
        } else if (status != UM_PENDING && status != UM_OK) {
            um_shorten_leases(r, run, true);
        }
        um_unlock_region(r);
        if (status == UM_OK) um_show_output(space);
        if (status != UM_PENDING) return status;
        um_wait_for_obstacle(&obstacle, renew);
    }
}

void um_release(struct um_space *space, uintptr_t addr, size_t wanted, enum um_need need) {
    struct um_region *r = um_lock_at(space, addr);
    struct um_run run = um_touched(r, addr, within_allocation(r, addr, wanted));
    um_drop_hold(r, run, need != UM_NEED_READ);
    if (space->checker) um_trap_released(r, run);
    um_unlock_region(r);
}

bool um_held(struct um_space *space, uintptr_t addr, size_t bytes) {
    struct um_region *r = um_lock_at(space, addr);
    bool held = um_any(r, um_touched(r, addr, bytes), HELD);
    um_unlock_region(r);
    return held;
}

bool um_widely_held(struct um_space *space, uintptr_t addr, size_t bytes) {
    struct um_region *r = um_lock_at(space, addr);
    bool widely = um_holds_cover_much(r, addr, addr + bytes);
    um_unlock_region(r);
    return widely;
}

void um_start_upload(struct um_space *space, uintptr_t addr, size_t bytes) {
    struct um_region *r = um_lock_when(space, addr, bytes, um_require_pinned);
    um_upload_early(r, um_covered(r, addr, bytes), UM_FOR_CALL);
    um_unlock_region(r);
}

bool um_needs_fetch(struct um_space *space, uintptr_t addr, size_t bytes) {
    struct um_region *r;
    if (um_try_lock_at(space, addr, UM_NEVER, &r)) return false;
    bool needs = within_allocation(r, addr, bytes) == bytes && um_any(r, um_touched(r, addr, bytes), INVALID);
    um_unlock_region(r);
    return needs;
}

void um_start_fetch(struct um_space *space, uintptr_t addr, size_t bytes) {
    if (um_newest_on(space, addr, bytes) < 0) return;
    struct um_region *r = um_lock_when(space, addr, bytes, um_require_pinned);
    um_fetch_early(r, um_touched(r, addr, bytes), UM_FOR_CALL);
    um_unlock_region(r);
}

int um_newest_on(struct um_space *space, uintptr_t addr, size_t bytes) {
    struct um_region *r = um_lock_at(space, addr);
    struct um_run run = um_touched(r, addr, bytes);
    size_t b = um_find(r, run, INVALID);
    int device = b < run.hi ? um_chunk_of(r, b)->home->index : -1;
    um_unlock_region(r);
    return device;
}
