// The host's view of device memory, between two exchanges. mirror.h gives the states.
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "../pager/watch.h"
#include "sync_queue.h"

#define BLOCK ((size_t)16 << 10)

// The aligned run of blocks that a fault opens doubles every so many faults. That speeds up a scan, and
// keeps the mappings of a segment to a few hundred for each GiB, whatever the pattern.
#define FAULTS_PER_DOUBLING 16
#define MOST_DOUBLINGS 8

enum state { ABSENT, FETCHING, PRESENT, CHANGED };

// lock guards every field. Go also reads touched with no lock.
struct segment {
    struct um_lock lock;
    _Atomic uint32_t touched; // some block is not absent
    size_t lo, hi;            // all such blocks lie in [lo, hi)
    uint32_t faults;          // since the last exchange
    uint8_t *states;          // an enum state for each block
    // A long buffer may be held anew for every few bytes that a pipe takes, so a hold marks only its two ends.
    int32_t *hold_steps; // how many more holds each block has than the one before
    bool *held;          // computed from hold_steps at each exchange
    struct um_sync_queue *sq;
};

struct um_mirror {
    uintptr_t base;
    char *copy; // the same memory as the view at base, and always writable
    char *twins;
    size_t stride, count;  // of the segments
    _Atomic size_t extent; // how many bytes of each segment the device has
    struct segment segments[];
};

void um_mirror_extend(struct um_mirror *m, size_t bytes) { m->extent = bytes; }

uint32_t *um_mirror_touched(struct um_mirror *m, size_t segment) { return (uint32_t *)&m->segments[segment].touched; }

// Where a segment's block lies in the view, in the copy and among the twins.
static size_t offset_of(const struct um_mirror *m, const struct segment *s, size_t block) {
    return (s - m->segments) * m->stride + block * BLOCK;
}

static int protection_of(enum state state) { return state == CHANGED ? PROT_READ | PROT_WRITE : PROT_READ; }

static int protect(struct um_mirror *m, struct segment *s, struct um_run run, int protection) {
    void *start = (void *)(m->base + offset_of(m, s, run.lo));
    return mprotect(start, (run.hi - run.lo) * BLOCK, protection) ? UM_NO_MAPPINGS : UM_OK;
}

// Visits the longest runs of blocks that have one state, and are all held or all not.
#define EACH_ALIKE(run, s, within)             \
    for (struct um_run run = {(within).lo, 0}; \
         run.lo < (within).hi && (run.hi = end_of_alike(s, run.lo, (within).hi)); run.lo = run.hi)

static size_t end_of_alike(const struct segment *s, size_t lo, size_t limit) {
    size_t hi = lo;
    while (hi < limit && s->states[hi] == s->states[lo] && s->held[hi] == s->held[lo]) hi++;
    return hi;
}

static void note_touched(struct segment *s, struct um_run run) {
    s->lo = s->touched ? UM_MIN(s->lo, run.lo) : run.lo;
    s->hi = s->touched ? UM_MAX(s->hi, run.hi) : run.hi;
    s->touched = true;
}

// Brings blocks to at least the wanted state. The segment and its sync queue are locked.
static int raise_to(struct um_mirror *m, struct segment *s, struct um_run within, enum state wanted, int64_t deadline) {
    note_touched(s, within);
    EACH_ALIKE(run, s, within) {
        size_t at = offset_of(m, s, run.lo), count = run.hi - run.lo;
        if (s->states[run.lo] >= wanted) continue;
        if (s->states[run.lo] == ABSENT) {
            memset(s->states + run.lo, FETCHING, count);
            UM_TRY(um_sync_queue_fetch(s->sq, m->copy + at, m->base + at, count * BLOCK, deadline));
        }
        if (wanted == CHANGED) memcpy(m->twins + at, m->copy + at, count * BLOCK);
        UM_TRY(protect(m, s, run, protection_of(wanted)));
        memset(s->states + run.lo, wanted, count);
    }
    return UM_OK;
}

static int serve_locked(struct um_mirror *m, struct segment *s, size_t block, bool write, int64_t deadline) {
    enum state wanted = write ? CHANGED : PRESENT;
    // Another thread came first, or an exchange that ran out of mappings has closed the block and got no further.
    if (s->states[block] >= wanted) return protect(m, s, um_one(block), protection_of(s->states[block]));
    UM_TRY(um_sync_queue_lock(s->sq, deadline));
    if (s->states[block] != FETCHING) { // or this is the same fault again
        struct um_counters *counters = s->sq->queue->dev->counters;
        if (write)
            counters->write_faults++;
        else
            counters->read_faults++;
        s->faults++;
    }
    size_t length = (size_t)1 << UM_MIN((s->faults - 1) / FAULTS_PER_DOUBLING, MOST_DOUBLINGS);
    size_t lo = block / length * length;
    struct um_run run = {lo, UM_MIN(lo + length, m->extent / BLOCK)};
    return um_sync_queue_unlock(s->sq, raise_to(m, s, run, wanted, deadline));
}

static struct segment *segment_at(struct um_mirror *m, uintptr_t addr) {
    return &m->segments[(addr - m->base) / m->stride];
}

// The blocks that a range touches, as far as they lie before an offset of its segment.
static struct um_run blocks_before(const struct um_mirror *m, uintptr_t addr, size_t bytes, size_t end) {
    size_t offset = (addr - m->base) % m->stride;
    if (offset >= end) return (struct um_run){0, 0};
    return (struct um_run){offset / BLOCK, (offset + UM_MIN(bytes, end - offset) - 1) / BLOCK + 1};
}

static int unlock(struct segment *s, int status) {
    um_unlock(&s->lock);
    return status;
}

static int serve(void *mirror, const struct um_fault *f) {
    struct um_mirror *m = mirror;
    int64_t deadline = um_now() + UM_LONGEST_FAULT;
    struct segment *s = segment_at(m, f->addr);
    struct um_run run = blocks_before(m, f->addr, 1, m->extent);
    if (run.lo == run.hi) return UM_FREED;
    if (!um_lock_until(&s->lock, deadline)) return UM_PENDING;
    return unlock(s, serve_locked(m, s, run.lo, f->write, deadline));
}

static bool any_below(const struct segment *s, struct um_run run, enum state wanted) {
    for (enum state lower = ABSENT; lower < wanted; lower++)
        if (memchr(s->states + run.lo, lower, run.hi - run.lo)) return true;
    return false;
}

static void add_holds(struct segment *s, struct um_run run, int change) {
    s->hold_steps[run.lo] += change;
    s->hold_steps[run.hi] -= change;
}

static int hold_locked(struct um_mirror *m, struct segment *s, struct um_run run, enum state wanted) {
    if (any_below(s, run, wanted)) {
        UM_TRY(um_sync_queue_lock(s->sq, UM_NEVER));
        UM_TRY(um_sync_queue_unlock(s->sq, raise_to(m, s, run, wanted, UM_NEVER)));
    }
    add_holds(s, run, 1);
    return UM_OK;
}

static int hold(void *mirror, struct um_buffer *b) {
    struct um_mirror *m = mirror;
    struct segment *s = segment_at(m, b->addr);
    struct um_run run = blocks_before(m, b->addr, b->bytes, m->stride);
    if (run.hi > m->extent / BLOCK) return UM_FREED;
    um_lock(&s->lock);
    return unlock(s, hold_locked(m, s, run, b->writes ? CHANGED : PRESENT));
}

static void release(void *mirror, uintptr_t addr, size_t bytes, bool write) {
    (void)write;
    struct um_mirror *m = mirror;
    struct segment *s = segment_at(m, addr);
    struct um_run run = blocks_before(m, addr, bytes, m->stride);
    um_lock(&s->lock);
    add_holds(s, run, -1);
    unlock(s, UM_OK);
}

// The host may store to these bytes at any moment. So its stores are found in a snapshot, which becomes the twin,
// and only the bytes that others have changed are stored in its copy.
static int exchange_open_bytes(struct um_mirror *m, struct um_sync_queue *sq, size_t at, size_t bytes, char *scratch) {
    char *twin = m->twins + at;
    volatile char *copy = m->copy + at;
    memcpy(scratch, m->copy + at, bytes);
    UM_TRY(um_sync_queue_merge(sq, m->base + at, scratch, twin, bytes));
    memcpy(twin, scratch, bytes);
    UM_TRY(um_sync_queue_fetch(sq, scratch, m->base + at, bytes, UM_NEVER));
    if (memcmp(scratch, twin, bytes) == 0) return UM_OK;
    for (size_t i = 0; i < bytes; i++) {
        if (scratch[i] == twin[i]) continue;
        twin[i] = scratch[i];
        copy[i] = scratch[i];
    }
    return UM_OK;
}

static int exchange_held(struct um_mirror *m, struct segment *s, struct um_run run) {
    size_t at = offset_of(m, s, run.lo), end = offset_of(m, s, run.hi);
    if (s->states[run.lo] == PRESENT) return um_sync_queue_fetch(s->sq, m->copy + at, m->base + at, end - at, UM_NEVER);
    char *scratch = malloc(UM_MIN(end - at, UM_STAGE));
    int status = scratch ? UM_OK : UM_NO_MEMORY;
    for (; at < end && status == UM_OK; at += UM_STAGE)
        status = exchange_open_bytes(m, s->sq, at, UM_MIN(end - at, UM_STAGE), scratch);
    free(scratch);
    return status;
}

// Each mprotect interrupts every running thread, so one call closes all that lies between two holds.
static int close_unheld(struct um_mirror *m, struct segment *s, struct um_run within) {
    for (size_t lo = within.lo, hi; lo < within.hi; lo = hi + 1) {
        for (hi = lo; hi < within.hi && !s->held[hi];) hi++;
        if (lo < hi) UM_TRY(protect(m, s, (struct um_run){lo, hi}, PROT_NONE));
    }
    return UM_OK;
}

static int write_back(struct um_mirror *m, struct segment *s, struct um_run within) {
    EACH_ALIKE(run, s, within) {
        size_t at = offset_of(m, s, run.lo), bytes = (run.hi - run.lo) * BLOCK;
        if (s->held[run.lo])
            UM_TRY(exchange_held(m, s, run));
        else if (s->states[run.lo] == CHANGED)
            UM_TRY(um_sync_queue_merge(s->sq, m->base + at, m->copy + at, m->twins + at, bytes));
    }
    return UM_OK;
}

// Makes the blocks that are closed absent. touched stays true throughout if any is held, since Go reads it with no
// lock.
static void forget_unheld(struct segment *s, struct um_run within) {
    struct um_run held = {within.hi, within.lo};
    EACH_ALIKE(run, s, within) {
        if (s->held[run.lo])
            held = (struct um_run){UM_MIN(held.lo, run.lo), run.hi};
        else
            memset(s->states + run.lo, ABSENT, run.hi - run.lo);
    }
    s->lo = held.lo;
    s->hi = held.hi;
    s->faults = 0;
    s->touched = held.lo < held.hi;
}

// Every hold lies among the touched blocks.
static void find_held(struct segment *s, struct um_run touched) {
    int32_t holds = 0;
    for (size_t b = touched.lo; b < touched.hi; b++) {
        holds += s->hold_steps[b];
        s->held[b] = holds > 0;
    }
}

// The view is closed before it is compared, so that no store of another goroutine comes in between.
static int exchange_locked(struct um_mirror *m, struct segment *s) {
    struct um_run touched = {s->lo, s->hi};
    find_held(s, touched);
    UM_TRY(close_unheld(m, s, touched));
    int status = um_sync_queue_lock(s->sq, UM_NEVER);
    if (status == UM_OK) status = um_sync_queue_unlock(s->sq, write_back(m, s, touched));
    forget_unheld(s, touched);
    return status;
}

int um_mirror_exchange(struct um_mirror *m, size_t index) {
    struct segment *s = &m->segments[index];
    um_lock(&s->lock);
    return unlock(s, s->touched ? exchange_locked(m, s) : UM_OK);
}

static const struct um_watch_ops watch_ops = {.serve = serve, .hold = hold, .release = release};

struct um_mirror *um_mirror_open(uintptr_t base, uintptr_t copy, size_t stride, size_t count,
                                 struct um_sync_queue **queues) {
    struct um_mirror *m = calloc(1, sizeof *m + count * sizeof *m->segments);
    if (!m) return NULL;
    m->base = base;
    m->copy = (char *)copy;
    m->stride = stride;
    m->count = count;
    m->twins = mmap(NULL, count * stride, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    bool whole = m->twins != MAP_FAILED;
    for (size_t i = 0; i < count; i++) {
        struct segment *s = &m->segments[i];
        s->lock = UM_LOCK_INIT(UM_RANK_SEGMENT);
        s->sq = queues[i];
        s->states = calloc(stride / BLOCK, 1);
        s->hold_steps = calloc(stride / BLOCK + 1, sizeof *s->hold_steps);
        s->held = calloc(stride / BLOCK, sizeof *s->held);
        whole = whole && s->states && s->hold_steps && s->held;
    }
    if (whole && um_watch(&watch_ops, m, queues[0]->queue->dev->space, base, count * stride)) {
        madvise(m->twins, count * stride, MADV_DONTFORK);
        madvise(m->twins, count * stride, MADV_DONTDUMP);
        return m;
    }
    um_mirror_close(m);
    return NULL;
}

void um_mirror_close(struct um_mirror *m) {
    um_unwatch(m->base);
    for (struct segment *s = m->segments; s < m->segments + m->count; s++) {
        // A fault may have left a fetch unfinished, whose source and destination are about to go.
        if (um_sync_queue_lock(s->sq, UM_NEVER) == UM_OK) um_sync_queue_unlock(s->sq, UM_OK);
        free(s->states);
        free(s->hold_steps);
        free(s->held);
    }
    if (m->twins != MAP_FAILED) munmap(m->twins, m->count * m->stride);
    free(m);
}
