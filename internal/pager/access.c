// What it takes for the host to read or write blocks: the newest data must be in the host's copy, and no queued work
// may conflict with the access. Faults, holds and prefetches all come through here.
#include "transfer.h"

static int check_not_lost(const struct um_region *r, struct um_run run) {
    return um_any(r, run, LOST) ? um_lost_status(r->lost_on) : UM_OK;
}

// Brings the newest data into the host's copy. Kernels that use that copy in place may still be writing it afterwards.
int um_require_data(struct um_region *r, struct um_run run, enum um_cause cause, struct um_obstacle *obstacle) {
    UM_TRY(um_request_fetch(r, run, cause, obstacle));
    UM_TRY(um_check_arrived(r, run, obstacle));
    UM_TRY(check_not_lost(r, run));
    return um_require_filled(r, run, obstacle);
}

// A read waits for the kernels that write the host's copy. A write also waits for the kernels and uploads that still
// read it, or they would see data that was written after they were queued.
static int check_other_users(struct um_region *r, struct um_run run, bool write, struct um_obstacle *obstacle) {
    UM_TRY(um_check_uses(r, run, write ? UM_USES_IN_PLACE : UM_WRITES_IN_PLACE, obstacle));
    UM_TRY(check_not_lost(r, run));
    if (write) UM_TRY(um_check_transfers(r, run, obstacle));
    return um_accept_results(r, run);
}

int um_require_access(struct um_region *r, struct um_run run, bool write, enum um_cause cause,
                      struct um_obstacle *obstacle) {
    UM_TRY(um_require_data(r, run, cause, obstacle));
    return check_other_users(r, run, write, obstacle);
}

// Whether the block could be opened with no wait, no new transfer and no twin.
bool um_accessible_now(struct um_region *r, size_t block, bool write) {
    struct um_obstacle unused;
    if (um_is(r, block, INVALID | BLANK | FILLING) || (write && um_lacks_twin(r, um_one(block)))) return false;
    return um_check_arrived(r, um_one(block), &unused) == UM_OK &&
           check_other_users(r, um_one(block), write, &unused) == UM_OK;
}

// Opens blocks for which um_require_access has succeeded. A block that is open for writing counts as dirty.
int um_open(struct um_region *r, struct um_run run, bool write) {
    UM_EACH_RUN(closed, r, run, STATE, write ? WRITABLE : READABLE) {
        if (write) UM_TRY(um_twin_before_writing(r, closed));
        UM_TRY(um_protect(r, closed, write ? PROTECTION : READABLE));
        if (!write) continue;
        um_learn_dirtying(&r->history, closed);
        um_mark(r, closed, STATE | UPLOADED_EARLY, DIRTY);
    }
    um_shorten_leases(r, run, write);
    return UM_OK;
}
