// Making a chunk cached, and giving it pages of its own again. Package heap decides that, and keeps launches off the
// chunk meanwhile. The host may go on using it, so each change is made under one hold of the region's lock.
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "transfer.h"

static int protect_own_pages(const struct um_region *r, struct um_run run, int protection) {
    uintptr_t lo = um_start(r, run.lo), hi = um_start(r, run.hi);
    return mprotect((void *)(lo + r->space->bytes), hi - lo, protection) ? UM_NO_MAPPINGS : UM_OK;
}

// No kernel uses the blocks. So this waits only for the device's queue of uploads, which is allowed under the lock.
static int write_back_now(struct um_region *r, struct um_run run) {
    if (um_any(r, run, HELD)) return UM_HELD;
    struct um_obstacle obstacle;
    int status;
    while ((status = um_require_written_back(r, run, &obstacle)) == UM_PENDING) um_fence_wait(obstacle.fence, UM_NEVER);
    return status ? status : um_lower(r, run, 0, 0);
}

// Returns the region locked, with the chunk idle and not pinned. Unpinning waits for every kernel.
static struct um_region *lock_unpinned(struct um_space *space, uintptr_t addr) {
    struct um_region *r = um_lock_when(space, addr, UM_CHUNK, um_check_idle);
    struct um_run run = um_chunk_run(r, um_block_of(r, addr));
    struct um_chunk *chunk = um_chunk_of(r, run.lo);
    struct um_attached_device *dev = chunk->pinned_by;
    if (!dev || um_any(r, run, HELD)) return r;
    chunk->pinned_by = NULL;
    chunk->pin_tried = 0;
    chunk->pinning = true;
    um_unlock_region(r);
    dev->ops->unpin(dev->ops, addr + space->bytes);
    // While the chunk counts as being pinned, only the filling of a block and the fetch of a few pages can begin.
    r = um_lock_when(space, addr, UM_CHUNK, um_check_not_filling);
    chunk->pinning = false;
    return r;
}

int um_cache_chunk(struct um_space *space, uintptr_t addr) {
    struct um_region *r = lock_unpinned(space, addr);
    struct um_run run = um_chunk_run(r, um_block_of(r, addr));
    if (!r->frames) r->frames = calloc(r->bytes / UM_HUGE_PAGE, sizeof *r->frames);
    int status = r->frames ? write_back_now(r, run) : UM_NO_MEMORY;
    if (status == UM_OK) {
        um_forget_host_copy(r, run);
        um_release_pages(r, um_page_of(r, run.lo), um_page_of(r, run.hi));
        (void)protect_own_pages(r, run, PROT_NONE); // or mlockall would back them
        um_chunk_of(r, run.lo)->pin_tried = 0;
        um_chunk_of(r, run.lo)->cached = true;
    }
    um_unlock_region(r);
    return status;
}

static int check_frames_unused(struct um_region *r, struct um_run run, struct um_obstacle *obstacle) {
    UM_TRY(um_check_not_filling(r, run, obstacle));
    return um_check_transfers(r, run, obstacle);
}

// The blocks of the page are closed.
static void copy_to_own_page(struct um_region *r, size_t page) {
    uintptr_t own = r->base + page * UM_HUGE_PAGE + r->space->bytes;
    uintptr_t frame = um_frame_address(&r->space->cache, r->frames[page]);
    um_back(r, page);
    memcpy((void *)own, (const void *)frame, UM_HUGE_PAGE);
    um_unmap_pages(own, UM_HUGE_PAGE);
    um_unmap_pages(frame, UM_HUGE_PAGE);
}

static int leave_frames(struct um_region *r, struct um_run run) {
    if (um_any(r, run, HELD)) return UM_HELD;
    UM_TRY(protect_own_pages(r, run, PROT_READ | PROT_WRITE));
    UM_TRY(um_lower(r, run, 0, 0));
    for (size_t page = um_page_of(r, run.lo); page < um_page_of(r, run.hi); page++) {
        if (!r->frames[page]) continue;
        copy_to_own_page(r, page);
        // Some pages may have left their frames by now, so the chunk cannot stay cached either.
        if (um_return_frame(r, page))
            um_abort("cannot map memory that the host needs: out of memory mappings; raise vm.max_map_count");
    }
    um_chunk_of(r, run.lo)->cached = false;
    return UM_OK;
}

int um_uncache_chunk(struct um_space *space, uintptr_t addr) {
    um_trim_mappings();
    struct um_region *r = um_lock_when(space, addr, UM_CHUNK, check_frames_unused);
    int status = leave_frames(r, um_chunk_run(r, um_block_of(r, addr)));
    um_unlock_region(r);
    return status;
}
