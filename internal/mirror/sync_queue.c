// Transfers and short kernels that are done when their call returns.
#include "sync_queue.h"

#include <stdlib.h>
#include <string.h>

// The kernels' parameters are words. Behind those, a device that checks its kernels expects the list of the memory that
// a launch may use. Two more words of zeros make that list empty.
#define MOST_PARAMS 6

struct um_sync_queue *um_sync_queue_open(struct um_queue *queue, uintptr_t staging, const struct um_kernel *merge,
                                         const struct um_kernel *update) {
    if (UM_MAX(merge->param_bytes, update->param_bytes) > MOST_PARAMS * sizeof(uint64_t))
        um_abort("a sync queue's kernel takes too many parameters");
    struct um_sync_queue *sq = malloc(sizeof *sq);
    if (sq)
        *sq = (struct um_sync_queue){.lock = UM_LOCK_INIT(UM_RANK_SYNC_QUEUE),
                                     .queue = queue,
                                     .staging = (char *)staging,
                                     .merge = merge,
                                     .update = update};
    return sq;
}

void um_sync_queue_close(struct um_sync_queue *sq) { free(sq); }

static int start_copy(struct um_sync_queue *sq, uintptr_t dst, uintptr_t src, size_t bytes, struct um_fence *done) {
    struct um_queue *q = sq->queue;
    *done = um_begin(q);
    int status = src ? UM_QUEUE_WORK(q, copy, dst, src, bytes) : UM_QUEUE_WORK(q, zero, dst, bytes);
    int ended = um_end(q, NULL);
    return status ? status : ended;
}

struct params {
    uint64_t words[MOST_PARAMS + 2];
};

static int run(struct um_sync_queue *sq, const struct um_kernel *kernel, uint32_t blocks, uint32_t threads,
               struct params params) {
    UM_TRY(um_launch(sq->queue, NULL, 0, NULL, kernel, &(struct um_grid){{blocks, 1, 1}, {threads, 1, 1}, 0, false},
                     (const char *)&params));
    UM_TRY(um_fence_wait((struct um_fence){sq->queue, sq->queue->submitted}, UM_NEVER));
    return sq->queue->dev->lost ? um_lost_status(sq->queue->dev) : UM_OK;
}

static size_t stage_of(size_t offset) { return offset / UM_STAGE % 2; }
static char *stage_at(struct um_sync_queue *sq, size_t offset) { return sq->staging + stage_of(offset) * UM_STAGE; }

// One stage is on its way while the other is copied out.
static int go_on_fetching(struct um_sync_queue *sq, int64_t deadline) {
    struct um_sync_queue_fetch *f = &sq->fetch;
    while (f->arrived < f->bytes) {
        while (f->started < UM_MIN(f->bytes, f->arrived + 2 * UM_STAGE)) {
            size_t n = UM_MIN(f->bytes - f->started, UM_STAGE);
            UM_TRY(start_copy(sq, (uintptr_t)stage_at(sq, f->started), f->src + f->started, n,
                              &f->stages[stage_of(f->started)]));
            f->started += n;
        }
        UM_TRY(um_fence_wait(f->stages[stage_of(f->arrived)], deadline));
        size_t n = UM_MIN(f->bytes - f->arrived, UM_STAGE);
        memcpy(f->dst + f->arrived, stage_at(sq, f->arrived), n);
        f->arrived += n;
        sq->queue->dev->counters->bytes_to_host += n;
    }
    return UM_OK;
}

int um_sync_queue_fetch(struct um_sync_queue *sq, char *dst, uintptr_t src, size_t bytes, int64_t deadline) {
    sq->fetch = (struct um_sync_queue_fetch){.dst = dst, .src = src, .bytes = bytes};
    return go_on_fetching(sq, deadline);
}

// A fetch fails only by the loss of the device. It is never taken up again then, so its destination may be gone.
int um_sync_queue_lock(struct um_sync_queue *sq, int64_t deadline) {
    if (!um_lock_until(&sq->lock, deadline)) return UM_PENDING;
    struct um_attached_device *dev = sq->queue->dev;
    int status = dev->lost ? um_lost_status(dev) : go_on_fetching(sq, deadline);
    return status ? um_sync_queue_unlock(sq, status) : UM_OK;
}

int um_sync_queue_unlock(struct um_sync_queue *sq, int status) {
    um_unlock(&sq->lock);
    return status;
}

static int upload(struct um_sync_queue *sq, uintptr_t dst, const char *src, size_t bytes) {
    struct um_fence older = {0}, newer = {0};
    for (size_t at = 0; at < bytes; at += UM_STAGE) {
        size_t n = UM_MIN(bytes - at, UM_STAGE);
        UM_TRY(um_fence_wait(older, UM_NEVER));
        memcpy(stage_at(sq, at), src + at, n);
        older = newer;
        UM_TRY(start_copy(sq, dst + at, (uintptr_t)stage_at(sq, at), n, &newer));
    }
    sq->queue->dev->counters->bytes_to_device += bytes;
    return um_fence_wait(newer, UM_NEVER);
}

// The device does the merging, since changed bytes may be scattered. bytes is a multiple of 16.
int um_sync_queue_merge(struct um_sync_queue *sq, uintptr_t dst, const char *now, const char *before, size_t bytes) {
    enum { THREADS = 256, BYTES_OF_A_THREAD = 16 };
    for (size_t at = 0; at < bytes; at += UM_STAGE) {
        size_t n = UM_MIN(bytes - at, UM_STAGE);
        if (memcmp(now + at, before + at, n) == 0) continue;
        memcpy(sq->staging, now + at, n);
        memcpy(sq->staging + UM_STAGE, before + at, n);
        struct params params = {{dst + at, (uintptr_t)sq->staging, (uintptr_t)sq->staging + UM_STAGE, n}};
        UM_TRY(run(sq, sq->merge, (n / BYTES_OF_A_THREAD + THREADS - 1) / THREADS, THREADS, params));
        sq->queue->dev->counters->bytes_to_device += 2 * n;
    }
    return UM_OK;
}

int um_sync_queue_read(struct um_sync_queue *sq, char *dst, uintptr_t src, size_t bytes) {
    UM_TRY(um_sync_queue_lock(sq, UM_NEVER));
    return um_sync_queue_unlock(sq, um_sync_queue_fetch(sq, dst, src, bytes, UM_NEVER));
}

int um_sync_queue_write(struct um_sync_queue *sq, uintptr_t dst, const char *src, size_t bytes) {
    UM_TRY(um_sync_queue_lock(sq, UM_NEVER));
    return um_sync_queue_unlock(sq, upload(sq, dst, src, bytes));
}

int um_sync_queue_copy(struct um_sync_queue *sq, uintptr_t dst, uintptr_t src, size_t bytes) {
    struct um_fence done;
    UM_TRY(um_sync_queue_lock(sq, UM_NEVER));
    int status = start_copy(sq, dst, src, bytes, &done);
    return um_sync_queue_unlock(sq, status ? status : um_fence_wait(done, UM_NEVER));
}

int um_sync_queue_update(struct um_sync_queue *sq, uintptr_t word, uint64_t bytes, uint64_t op, uint64_t value,
                         uint64_t expected, uint64_t *old) {
    UM_TRY(um_sync_queue_lock(sq, UM_NEVER));
    int status = run(sq, sq->update, 1, 1, (struct params){{word, bytes, op, value, expected, (uintptr_t)sq->staging}});
    memcpy(old, sq->staging, sizeof *old);
    return um_sync_queue_unlock(sq, status);
}
