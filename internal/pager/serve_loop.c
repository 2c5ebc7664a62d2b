// A fault in a space, from the handler's call until its return: locking the region, waiting for obstacles, and the
// leases that keep launches from taking the block away meanwhile.
#include "checker.h"
#include "serve.h"

// What this thread remembers of its previous fault.
static __thread struct {
    uint64_t registers;
    uintptr_t addr;
    uintptr_t other;  // another address that the same instruction has faulted on, or 0
    unsigned changes; // how often that instruction has gone from one address to another
    int64_t since;    // the first attempt
    int64_t retry_by; // if the fault is still waiting: one at the same address before this time is taken to be the same
} last;

// One instruction can need two blocks at once. While it waits for the second, it keeps a lease on the first.
static void keep_other_block(struct um_space *space, const struct um_fault *f, int64_t deadline) {
    if (last.registers != f->registers) {
        last.other = 0;
        last.changes = 0;
    } else if (last.addr != f->addr) {
        last.other = last.addr;
        last.changes++;
    }
    last.registers = f->registers;
    last.addr = f->addr;

    if (last.other - space->base >= space->bytes) return;
    struct um_region *r;
    if (um_try_lock_at(space, last.other, deadline, &r)) return;
    um_lease_extend(r, um_block_of(r, last.other), deadline + UM_LONGEST_FAULT);
    um_unlock_region(r);
}

// Whether the instruction has had more faults than it has blocks, and so has lost some while it waited for others. A
// loop with a launch in it can look the same, and must not be favoured for ever.
static bool loses_blocks(void) { return last.changes % (4 * UM_EXTRA_FRAMES) >= UM_EXTRA_FRAMES; }

static void count_in(struct um_counters *counters, bool write) {
    if (write)
        counters->write_faults++;
    else
        counters->read_faults++;
}

static void count(struct um_region *r, size_t b, const struct um_fault *f) {
    struct um_chunk *chunk = um_chunk_of(r, b);
    struct um_attached_device *dev = chunk->home ? chunk->home : r->last_user;
    count_in(dev->counters, f->write);
    count_in(r->blocks[b].counters, f->write);
    chunk->activity.faults++;
    um_trace_fault(r, dev, f->addr, f->write, last.since);
}

static int attempt(struct um_region *r, const struct um_fault *f, struct um_obstacle *obstacle) {
    if (um_is_trapped(r, f)) return um_serve_trapped(r, f);
    size_t b = um_block_of(r, f->addr);
    if (um_is(r, b, f->write ? WRITABLE : READABLE)) {
        // Another thread came first, or an mprotect that ran out of mappings has done half its work.
        UM_TRY(um_protect(r, um_one(b), r->flags[b] & PROTECTION));
    } else {
        int status = um_serve(r, f->addr, f->write, obstacle);
        if (status == UM_PENDING && obstacle->kind == UM_ROOM && loses_blocks()) um_favour_thread(&r->space->cache);
        if (status == UM_PENDING)
            um_lease_waiting(r, um_one(b), f->write);
        else if (status)
            um_shorten_leases(r, um_one(b), true);
        if (status) return status;
        count(r, b, f);
    }
    um_lease_served(r, b, f->write);
    um_use_frame(r, b);
    return um_is_trapped(r, f) ? um_serve_trapped(r, f) : UM_OK;
}

static int attempt_until(struct um_space *space, const struct um_fault *f, int64_t deadline) {
    do {
        struct um_region *r;
        struct um_obstacle obstacle;
        UM_TRY(um_try_lock_at(space, f->addr, deadline, &r));
        int status = attempt(r, f, &obstacle);
        um_unlock_region(r);
        if (status != UM_PENDING) return status;
        um_wait_for_obstacle(&obstacle, deadline);
    } while (um_now() < deadline);
    return UM_PENDING;
}

static atomic_bool reports_long_wait;

void um_report_long_wait(void) { reports_long_wait = true; }

static void note_wait(int64_t waited) {
    static const char line[] = "unimem: a touch of managed memory has waited 10 s for the GPU. If a kernel is in turn "
                               "waiting for this thread, "
                               "neither can go on: advise that the memory which they share prefers the host\n";
    if (waited > 10 * UM_SECOND && atomic_exchange(&reports_long_wait, false)) um_say(line, sizeof line - 1);
}

int um_serve_fault(void *space, const struct um_fault *f) {
    if (um_is_launching)
        um_abort("the driver has read shared memory in a launch; pass the launch a copy of that value");
    um_trim_mappings();
    int64_t now = um_now(), deadline = now + UM_LONGEST_FAULT;
    bool same_fault = now < last.retry_by && last.addr == f->addr;
    if (!same_fault) last.since = now;
    note_wait(now - last.since);
    keep_other_block(space, f, deadline);
    um_keep_frames_spare(&((struct um_space *)space)->cache, deadline);
    int status = attempt_until(space, f, deadline);
    // The goroutine may go on in another thread, and this thread may meet the same address much later.
    last.retry_by = status == UM_PENDING ? um_now() + 5 * UM_LONGEST_FAULT : 0;
    return status;
}
