// Holds. A system call or a driver cannot take a fault, so its bytes are held: they are made accessible first, and stay
// so until the release. A job cannot close a held block. It moves its own bytes in and out instead, and waits for
// that; twin.c says how the holder's stores survive.
//
// Cached memory is held one huge page after another, since each must keep its frame while the next gets one.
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

// Spares a block its fetch, and other blocks their frames, for a hold that um_admit_hold would refuse.
static bool may_be_admitted(const struct um_region *r, size_t b, enum um_hold_kind kind) {
    const struct um_cache *c = &r->space->cache;
    const struct um_frame *f = um_frame_of(r, b);
    return (f && f->held) || c->held < um_most_held(c, kind);
}

static int open_and_hold(struct um_region *r, struct um_run run, bool write, enum um_hold_kind kind) {
    bool cached = um_is_cached(r, run.lo);
    if (cached && !um_admit_hold(r, run.lo, kind)) return UM_NO_ROOM;
    int status = um_open(r, run, write);
    if (status == UM_OK) {
        um_mark(r, run, LEASED, 0);
        um_add_hold(r, run, write);
    } else if (cached) {
        um_count_held_frames(r, run);
    }
    return status;
}

static int try_hold(struct um_region *r, uintptr_t addr, size_t bytes, enum um_need need, enum um_hold_kind kind,
                    struct um_obstacle *obstacle) {
    struct um_run run = um_touched(r, addr, bytes);
    bool write = need != UM_NEED_READ;
    if (um_is_cached(r, run.lo) && !may_be_admitted(r, run.lo, kind)) return UM_NO_ROOM;
    if (need == UM_NEED_OVERWRITE && !um_lacks_twin(r, run)) {
        // Whatever can fail comes first, while the old contents are still whole.
        struct um_run whole = um_covered(r, addr, bytes);
        UM_TRY(um_require_access(r, (struct um_run){run.lo, UM_MIN(whole.lo, run.hi)}, true, UM_FOR_CALL, obstacle));
        UM_TRY(um_require_access(r, (struct um_run){UM_MIN(whole.hi, run.hi), run.hi}, true, UM_FOR_CALL, obstacle));
        UM_TRY(skip_fetch(r, whole, obstacle));
    }
    UM_TRY(um_require_access(r, run, write, UM_FOR_CALL, obstacle));
    UM_TRY(open_and_hold(r, run, write, kind));
    return r->space->checker ? um_untrap_held(r, addr, bytes, write) : UM_OK;
}

// A system call may be given any length. A slab's allocations are one block each, and other regions have one
// allocation.
static size_t within_allocation(const struct um_region *r, uintptr_t addr, size_t bytes) {
    uintptr_t end = um_is_slab(r) ? um_start(r, um_block_of(r, addr) + 1) : r->base + r->bytes;
    return UM_MIN(bytes, end - addr);
}

// Returns how many of some bytes are held in one step: those in one cached page, or those before the next.
static size_t first_step(const struct um_region *r, uintptr_t addr, size_t bytes) {
    if (!r->frames) return bytes;
    if (um_is_cached(r, um_block_of(r, addr))) return UM_MIN(bytes, UM_HUGE_PAGE - addr % UM_HUGE_PAGE);
    struct um_run run = um_touched(r, addr, bytes);
    UM_EACH_CHUNK(piece, r, run)
        if (um_is_cached(r, piece.lo)) return um_start(r, piece.lo) - addr;
    return bytes;
}

static size_t count_cached_pages(const struct um_region *r, uintptr_t addr, size_t bytes) {
    size_t count = 0;
    struct um_run run = um_touched(r, addr, bytes);
    UM_EACH_CHUNK(piece, r, run)
        if (um_is_cached(r, piece.lo)) count += piece.hi - piece.lo;
    return count;
}

// A hold that is being taken.
struct hold {
    uintptr_t addr;
    size_t bytes, least, done; // it succeeds once least are done. Neither of those goes beyond the allocation
    enum um_need need;
    enum um_hold_kind kind; // for the first least bytes
    bool hopeless;          // those would not fit even if nothing else were held
};

static int try_step(struct um_region *r, struct hold *h, struct um_run *run, struct um_obstacle *obstacle) {
    if (!h->done) {
        h->bytes = within_allocation(r, h->addr, h->bytes);
        h->least = UM_MIN(h->least, h->bytes);
        h->hopeless =
            r->frames && h->least && count_cached_pages(r, h->addr, h->least) > um_most_held(&r->space->cache, h->kind);
    }
    uintptr_t addr = h->addr + h->done;
    size_t bytes = first_step(r, addr, h->bytes - h->done);
    *run = um_touched(r, addr, bytes);
    if (h->hopeless) return UM_NO_ROOM;
    UM_TRY(try_hold(r, addr, bytes, h->need, h->done < h->least ? h->kind : UM_OPTIONAL_HOLD, obstacle));
    h->done += bytes;
    if (h->done < h->bytes && h->need != UM_NEED_OVERWRITE) {
        size_t ahead = UM_MIN(h->bytes - h->done, 2 * UM_HUGE_PAGE);
        um_fetch_early(r, um_touched(r, h->addr + h->done, ahead), UM_FOR_CALL);
    }
    return UM_OK;
}

// While it waits, the caller leases the blocks as a fault would, and renews the leases well before they run out.
static int take_step(struct um_space *space, struct hold *h) {
    for (int64_t renew = 0;;) {
        struct um_obstacle obstacle;
        struct um_region *r;
        struct um_run run;
        UM_TRY(um_try_lock_at(space, h->addr + h->done, UM_NEVER, &r));
        int status = try_step(r, h, &run, &obstacle);
        if (status == UM_PENDING && um_now() >= renew) {
            um_lease_waiting(r, run, h->need != UM_NEED_READ);
            renew = um_now() + space->paging.lease_timeout / 4;
        } else if (status != UM_PENDING && status != UM_OK) {
            um_shorten_leases(r, run, true);
        }
        um_unlock_region(r);
        if (status != UM_PENDING) return status;
        obstacle.frames = 1; // it holds each before it needs the next
        um_wait_for_obstacle(&obstacle, renew);
    }
}

static int take_hold(struct um_space *space, struct hold *h) {
    if (!um_may_hold()) return UM_NO_MAPPINGS;
    um_trim_mappings();
    int status;
    do status = take_step(space, h);
    while (status == UM_OK && h->done < h->bytes);
    if (status == UM_NO_ROOM && h->done >= h->least) status = UM_OK;
    if (status == UM_OK) {
        um_show_output(space);
    } else if (h->done) {
        um_release(space, h->addr, h->done, h->need);
        h->done = 0;
    }
    return status;
}

// Other brief holds may have the room, and soon give it back. This holds nothing while it waits for that.
static int take_hold_patiently(struct um_space *space, struct hold *h, int64_t patience) {
    for (int64_t give_up = 0;;) {
        int status = take_hold(space, h);
        if (status != UM_NO_ROOM || h->hopeless) return status;
        if (!give_up) give_up = um_now() + patience;
        if (um_now() > give_up) return status;
        struct timespec nap = um_timespec(200 * UM_MICROSECOND);
        nanosleep(&nap, NULL);
    }
}

int um_hold(struct um_space *space, uintptr_t addr, size_t bytes, enum um_need need) {
    struct hold h = {.addr = addr, .bytes = bytes, .least = bytes, .need = need, .kind = UM_LASTING_HOLD};
    return take_hold_patiently(space, &h, 100 * UM_MILLISECOND);
}

// A system call that blocks keeps its hold, so this cannot wait for ever.
int um_hold_briefly(struct um_space *space, uintptr_t addr, size_t *bytes, size_t least, enum um_need need) {
    struct hold h = {.addr = addr, .bytes = *bytes, .least = least, .need = need, .kind = UM_BRIEF_HOLD};
    UM_TRY(take_hold_patiently(space, &h, 10 * UM_SECOND));
    if (h.done < h.bytes) *bytes = h.done;
    return UM_OK;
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
    // A write in pieces has two of them held at once, for which the cache may have no room.
    bool needs =
        within_allocation(r, addr, bytes) == bytes && !r->frames && um_any(r, um_touched(r, addr, bytes), INVALID);
    um_unlock_region(r);
    return needs;
}

void um_start_fetch(struct um_space *space, uintptr_t addr, size_t bytes) {
    if (um_newest_on(space, addr, bytes) < 0) return;
    struct um_region *r = um_lock_when(space, addr, bytes, um_require_pinned);
    um_fetch_early(r, um_touched(r, addr, bytes), UM_FOR_CALL);
    um_unlock_region(r);
}

bool um_host_has_all(struct um_space *space, uintptr_t addr, size_t bytes) {
    struct um_region *r = um_lock_at(space, addr);
    bool all = !um_any(r, um_touched(r, addr, bytes), INVALID | BLANK);
    um_unlock_region(r);
    return all;
}

bool um_awaits_program(struct um_space *space, uintptr_t addr, size_t bytes) {
    struct um_region *r = um_lock_at(space, addr);
    bool awaits = um_in_external_use(r, um_touched(r, addr, bytes));
    um_unlock_region(r);
    return awaits;
}

int um_newest_on(struct um_space *space, uintptr_t addr, size_t bytes) {
    struct um_region *r = um_lock_at(space, addr);
    struct um_run run = um_touched(r, addr, bytes);
    size_t b = um_find(r, run, INVALID);
    int device = b < run.hi ? um_chunk_of(r, b)->home->index : -1;
    um_unlock_region(r);
    return device;
}
