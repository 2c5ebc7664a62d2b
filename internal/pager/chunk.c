// The pager's part in giving a chunk a home and taking it away. Package heap decides that, and maps the device's
// memory.
#include "transfer.h"

static struct um_run chunk_at(const struct um_region *r, uintptr_t chunk) {
    return um_chunk_run(r, um_block_of(r, chunk));
}

void um_set_home(struct um_space *space, uintptr_t chunk, int device) {
    struct um_region *r = um_lock_at(space, chunk);
    um_chunk_of(r, um_block_of(r, chunk))->home = &space->devices[device];
    um_unlock_region(r);
}

static int require_vacatable(struct um_region *r, struct um_run run, struct um_obstacle *obstacle) {
    um_keep_intact(r, run);
    // Each allocation of a slab is fetched by itself, since the gaps between them hold nothing.
    size_t step = um_is_slab(r) ? 1 : run.hi - run.lo;
    for (size_t b = run.lo; b < run.hi; b += step)
        UM_TRY(um_request_fetch(r, (struct um_run){b, b + step}, UM_FOR_EVICTION, obstacle));
    UM_TRY(um_check_idle(r, run, obstacle));
    return um_check_arrived(r, run, obstacle);
}

// Takes a chunk's data to the host and leaves it with no home and no work, so that a device can unmap it.
void um_vacate(struct um_space *space, uintptr_t chunk) {
    struct um_region *r = um_lock_when(space, chunk, UM_CHUNK, require_vacatable);
    struct um_run run = chunk_at(r, chunk);
    UM_EACH_RUN(clean, r, run, CLEAN | PARTLY_DIRTY | SNAPPED, 0) um_mark(r, clean, STATE | UPLOADED_EARLY, DIRTY);
    um_chunk_of(r, run.lo)->home = NULL;
    um_unlock_region(r);
}

static int check_replica_idle(struct um_region *r, uintptr_t chunk, uintptr_t shift, int device,
                              struct um_obstacle *obstacle) {
    UM_TRY(um_check_uses(r, chunk_at(r, chunk), (struct um_use_filter){.shift = shift}, obstacle));
    return um_check_fence((struct um_fence){r->space->devices[device].uploads, r->uploaded[device]}, obstacle);
}

bool um_replica_idle(struct um_space *space, uintptr_t chunk, uintptr_t shift, int device) {
    struct um_obstacle unused;
    struct um_region *r = um_lock_at(space, chunk);
    bool idle = check_replica_idle(r, chunk, shift, device, &unused) == UM_OK;
    um_unlock_region(r);
    return idle;
}

// Leaves a chunk's replica with no data and no work, so that its device can unmap it.
void um_drop_replica(struct um_space *space, uintptr_t chunk, uintptr_t shift, int device) {
    for (;;) {
        struct um_obstacle obstacle;
        struct um_region *r = um_lock_at(space, chunk);
        um_mark(r, chunk_at(r, chunk), COPIED(device), 0);
        int status = check_replica_idle(r, chunk, shift, device, &obstacle);
        um_unlock_region(r);
        if (status == UM_OK) return;
        um_wait_for_obstacle(&obstacle, UM_NEVER);
    }
}

static int require_openable(struct um_region *r, struct um_run run, struct um_obstacle *obstacle) {
    UM_TRY(um_check_uses(r, run, UM_ORDERED_USES, obstacle));
    UM_TRY(um_check_transfers(r, run, obstacle));
    return um_require_filled(r, run, obstacle);
}

// Pins the user's view of a chunk that has no home, so that kernels can use it in place. The driver needs the chunk to
// be writable while it does that. That is safe: every block is dirty and idle, and the region's lock keeps it so.
int um_pin_in_place(struct um_space *space, uintptr_t chunk, int device) {
    struct um_attached_device *dev = &space->devices[device];
    if (!dev->ops->pin) return UM_OK;
    struct um_region *r = um_lock_when(space, chunk, UM_CHUNK, require_openable);
    struct um_run run = chunk_at(r, chunk);
    int status = um_any(r, run, LOST) ? um_lost_status(r->lost_on) : um_protect(r, run, PROTECTION);
    if (status == UM_OK) {
        status = dev->ops->pin(dev->ops, chunk, um_start(r, run.hi) - chunk);
        um_close(r, run, STATE); // the free blocks
        if (um_accept_results(r, run)) um_close(r, run, HELD);
    }
    um_unlock_region(r);
    return status;
}

bool um_others_use(struct um_space *space, uintptr_t chunk, int device) {
    struct um_obstacle unused;
    struct um_region *r = um_lock_at(space, chunk);
    bool used = um_check_other_devices(r, chunk_at(r, chunk), UM_WRITES, &space->devices[device], &unused) != UM_OK;
    um_unlock_region(r);
    return used;
}

static bool blank(const struct um_region *r, struct um_run run) {
    struct um_run data = um_next_run(r, run, STATE, BLANK);
    return data.lo == data.hi && !um_any(r, run, FILLING);
}

bool um_blank(struct um_space *space, uintptr_t chunk) {
    struct um_region *r = um_lock_at(space, chunk);
    bool all = blank(r, chunk_at(r, chunk));
    um_unlock_region(r);
    return all;
}

// Returns the first block of the next huge page, from b on, that has memory but holds no data.
static size_t next_spare_page(const struct um_region *r, size_t b, size_t end) {
    size_t blocks = UM_HUGE_PAGE >> r->block_shift;
    while (b < end && !(um_backed(r, b / blocks) && blank(r, (struct um_run){b, b + blocks}))) b += blocks;
    return b;
}

// Gives the host back the pages of a chunk that hold only blank blocks, and reports whether it could.
// The chunk must not be pinned in place: a device would go on using the old pages.
bool um_reclaim(struct um_space *space, uintptr_t addr, bool wait) {
    if (!wait && !um_idle(space, addr, UM_CHUNK)) return false;
    struct um_region *r = um_lock_when(space, addr, UM_CHUNK, um_check_idle);
    struct um_run run = chunk_at(r, addr);
    struct um_chunk *chunk = um_chunk_of(r, run.lo);
    struct um_attached_device *dev = chunk->pinned_by;
    bool nothing = next_spare_page(r, run.lo, run.hi) == run.hi;
    if (nothing || (dev && !wait && dev->ops->busy(dev->ops))) {
        um_unlock_region(r);
        return nothing;
    }
    // No transfer starts until the chunk is backed and pinned anew.
    chunk->pin_tried = 0;
    if (dev) {
        chunk->pinned_by = NULL;
        chunk->pinning = true;
        um_unlock_region(r);
        dev->ops->unpin(dev->ops, um_transfer_view(r, addr));
        um_lock_region(r);
        chunk->pinning = false;
    }
    size_t blocks = UM_HUGE_PAGE >> r->block_shift;
    for (size_t b = next_spare_page(r, run.lo, run.hi); b < run.hi; b = next_spare_page(r, b + blocks, run.hi))
        um_release_pages(r, b / blocks, b / blocks + 1);
    um_unlock_region(r);
    return true;
}

void um_activity(struct um_space *space, uintptr_t region, struct um_activity *activity) {
    struct um_region *r = um_lock_at(space, region);
    for (size_t i = 0; i * UM_CHUNK < r->bytes; i++) activity[i] = r->chunks[i].activity;
    um_unlock_region(r);
}
