// Discarding the contents of blocks.
#include <string.h>

#include "transfer.h"

static bool needs_twin(const struct um_region *r, size_t b) {
    return um_lacks_twin(r, um_one(b)) && !um_is(r, b, LOST);
}

static int require_discardable(struct um_region *r, struct um_run run, struct um_obstacle *obstacle) {
    // A twin is made of the block's data. Any other failure leaves the block lost, and it then needs none.
    for (size_t b = run.lo; b < run.hi; b++)
        if (needs_twin(r, b) && um_require_access(r, um_one(b), true, UM_FOR_CALL, obstacle) == UM_PENDING)
            return UM_PENDING;
    UM_EACH_RUN(held, r, run, HELD, 0) {
        UM_TRY(um_check_uses(r, held, UM_USES_IN_PLACE, obstacle));
        UM_TRY(um_check_transfers(r, held, obstacle));
    }
    return um_check_not_filling(r, run, obstacle);
}

// Makes whole blocks read as zeros. Work that is queued on them keeps the old contents, because
// filling a blank block waits for it, on either side. A held block must stay open, so it is zeroed now.
int um_discard(struct um_space *space, uintptr_t addr, size_t bytes) {
    um_trim_mappings();
    struct um_region *r = um_lock_when(space, addr, bytes, require_discardable);
    struct um_run run = um_touched(r, addr, bytes);
    int status = UM_OK;
    for (size_t b = run.lo; b < run.hi && status == UM_OK; b++)
        if (needs_twin(r, b)) status = um_twin_before_writing(r, um_one(b));
    if (status == UM_OK) status = um_lower(r, run, 0, HELD);
    if (status == UM_OK) {
        um_mark(r, run, STATE | UPLOADED_EARLY | WANTED | COPIED_ANYWHERE | STAMPED, DIRTY);
        UM_EACH_RUN(closed, r, run, DIRTY, HELD) um_mark(r, closed, 0, BLANK);
        UM_EACH_RUN(held, r, run, HELD, 0) {
            for (size_t b = held.lo; b < held.hi; b++)
                memset((void *)um_transfer_view(r, um_start(r, b)), 0, r->blocks[b].bytes);
        }
    }
    um_unlock_region(r);
    return status;
}
