// The host's view of device memory, between two exchanges. mirror.h gives the states.
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "lane.h"

#define BLOCK ((size_t)16 << 10)

// The aligned run of blocks that a fault opens doubles every so many faults. That speeds up a scan, and
// keeps the mappings of a segment to a few hundred for each GiB, whatever the pattern.
#define FAULTS_PER_DOUBLING 16
#define MOST_DOUBLINGS 8

enum state { ABSENT, PRESENT, CHANGED };

struct segment {
    pthread_mutex_t lock; // guards all below
    _Atomic uint32_t faults; // since the last exchange
    size_t lo, hi;           // the blocks that may be other than absent
    uint8_t *states;
    struct um_lane *lane;
};

struct um_mirror {
    uintptr_t base;
    char *copy, *twins;
    size_t stride, count;
    _Atomic size_t extent;
    struct segment segments[];
};

struct um_mirror *um_mirror_open(uintptr_t base, uintptr_t copy, size_t stride, size_t count, struct um_lane **lanes) {
    struct um_mirror *m = calloc(1, sizeof *m + count * sizeof *m->segments);
    if (!m) return NULL;
    m->base = base, m->copy = (char *)copy, m->stride = stride, m->count = count;
    m->twins = mmap(NULL, count * stride, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    bool whole = m->twins != MAP_FAILED;
    for (size_t i = 0; i < count; i++) {
        struct segment *s = &m->segments[i];
        pthread_mutex_init(&s->lock, NULL);
        s->lane = lanes[i];
        s->states = calloc(stride / BLOCK, 1);
        whole = whole && s->states;
    }
    if (whole && um_watch_mirror(m, lanes[0]->queue->port->space, base, count * stride)) {
        madvise(m->twins, count * stride, MADV_DONTFORK);
        return m;
    }
    um_mirror_close(m);
    return NULL;
}

void um_mirror_close(struct um_mirror *m) {
    um_unwatch_mirror(m);
    for (size_t i = 0; i < m->count; i++) free(m->segments[i].states);
    if (m->twins != MAP_FAILED) munmap(m->twins, m->count * m->stride);
    free(m);
}

void um_mirror_extend(struct um_mirror *m, size_t bytes) { m->extent = bytes; }

uint32_t *um_mirror_touched(struct um_mirror *m, size_t segment) { return (uint32_t *)&m->segments[segment].faults; }

// Returns the end of the blocks from lo on that have its state.
static size_t end_of_run(const struct segment *s, size_t lo, size_t limit) {
    size_t hi = lo;
    while (hi < limit && s->states[hi] == s->states[lo]) hi++;
    return hi;
}

static int raise_to(struct um_mirror *m, size_t index, size_t first, size_t end, enum state wanted) {
    struct segment *s = &m->segments[index];
    for (size_t lo = first, hi; lo < end; lo = hi) {
        hi = end_of_run(s, lo, end);
        size_t at = index * m->stride + lo * BLOCK, bytes = (hi - lo) * BLOCK;
        if (s->states[lo] >= wanted) continue;
        if (s->states[lo] == ABSENT) UM_TRY(um_lane_fetch(s->lane, m->copy + at, m->base + at, bytes));
        if (wanted == CHANGED) memcpy(m->twins + at, m->copy + at, bytes);
        if (mprotect((void *)(m->base + at), bytes, wanted == CHANGED ? PROT_READ | PROT_WRITE : PROT_READ)) return UM_NO_MAPPINGS;
        memset(s->states + lo, wanted, hi - lo);
    }
    return UM_OK;
}

static int serve_locked(struct um_mirror *m, size_t index, size_t block, bool write) {
    struct segment *s = &m->segments[index];
    size_t run = (size_t)1 << UM_MIN(s->faults / FAULTS_PER_DOUBLING, MOST_DOUBLINGS);
    size_t lo = block / run * run, hi = UM_MIN(lo + run, m->extent / BLOCK);
    s->lo = s->faults ? UM_MIN(s->lo, lo) : lo;
    s->hi = s->faults ? UM_MAX(s->hi, hi) : hi;
    s->faults++;
    struct um_tally *tally = s->lane->queue->port->tally;
    ++*(write ? &tally->write_faults : &tally->read_faults);
    return raise_to(m, index, lo, hi, write ? CHANGED : PRESENT);
}

int um_mirror_serve(struct um_mirror *m, uintptr_t addr, bool write, int64_t deadline) {
    size_t index = (addr - m->base) / m->stride, offset = (addr - m->base) % m->stride;
    if (index >= m->count || offset >= m->extent) return UM_FREED;
    struct segment *s = &m->segments[index];
    struct timespec until = um_timespec(deadline);
    if (pthread_mutex_clocklock(&s->lock, CLOCK_MONOTONIC, &until)) return UM_PENDING;
    int status = s->states[offset / BLOCK] >= (write ? CHANGED : PRESENT) ? UM_OK : UM_PENDING;
    if (status == UM_PENDING && pthread_mutex_clocklock(&s->lane->lock, CLOCK_MONOTONIC, &until) == 0) {
        status = serve_locked(m, index, offset / BLOCK, write);
        pthread_mutex_unlock(&s->lane->lock);
    }
    pthread_mutex_unlock(&s->lock);
    return status;
}

// The view is closed before it is compared, so that no store of another goroutine comes in between.
static int exchange_locked(struct um_mirror *m, size_t index) {
    struct segment *s = &m->segments[index];
    if (mprotect((void *)(m->base + index * m->stride), m->stride, PROT_NONE)) return UM_NO_MAPPINGS;
    int status = UM_OK;
    pthread_mutex_lock(&s->lane->lock);
    for (size_t lo = s->lo, hi; lo < s->hi && status == UM_OK; lo = hi) {
        hi = end_of_run(s, lo, s->hi);
        size_t at = index * m->stride + lo * BLOCK;
        if (s->states[lo] == CHANGED) status = um_lane_merge(s->lane, m->base + at, m->copy + at, m->twins + at, (hi - lo) * BLOCK);
    }
    pthread_mutex_unlock(&s->lane->lock);
    memset(s->states + s->lo, ABSENT, s->hi - s->lo);
    s->faults = 0;
    return status;
}

int um_mirror_exchange(struct um_mirror *m, size_t index) {
    struct segment *s = &m->segments[index];
    pthread_mutex_lock(&s->lock);
    int status = s->faults ? exchange_locked(m, index) : UM_OK;
    pthread_mutex_unlock(&s->lock);
    return status;
}
