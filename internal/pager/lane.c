// Transfers and short kernels that are done when their call returns.
#include "lane.h"

#include <stdlib.h>
#include <string.h>

struct um_lane *um_lane_open(struct um_queue *queue, uintptr_t staging, const struct um_kernel *merge, const struct um_kernel *update) {
    struct um_lane *lane = malloc(sizeof *lane);
    if (lane) *lane = (struct um_lane){PTHREAD_MUTEX_INITIALIZER, queue, (char *)staging, merge, update};
    return lane;
}

void um_lane_close(struct um_lane *lane) { free(lane); }

static int start_copy(struct um_lane *lane, uintptr_t dst, uintptr_t src, size_t bytes, struct um_fence *done) {
    struct um_queue *q = lane->queue;
    struct um_device *device = q->port->device;
    *done = um_begin(q);
    int status = um_check(q->port, src ? device->copy(device, q->native, dst, src, bytes) : device->zero(device, q->native, dst, bytes));
    int ended = um_end(q, NULL);
    return status ? status : ended;
}

static int run(struct um_lane *lane, const struct um_kernel *kernel, uint32_t blocks, uint32_t threads, const uint64_t *params) {
    // A device that checks its kernels reads what they were given behind the parameters: nothing.
    uint64_t packed[8] = {0};
    memcpy(packed, params, kernel->param_bytes);
    UM_TRY(um_launch(lane->queue, NULL, 0, kernel, &(struct um_grid){{blocks, 1, 1}, {threads, 1, 1}, 0}, (const char *)packed));
    UM_TRY(um_reach((struct um_fence){lane->queue, lane->queue->submitted}, UM_NEVER));
    return lane->queue->port->lost ? um_lost_status(lane->queue->port) : UM_OK;
}

static char *stage_at(struct um_lane *lane, size_t offset) { return lane->staging + offset / UM_STAGE % 2 * UM_STAGE; }

// One stage is on its way while the other is copied out.
int um_lane_fetch(struct um_lane *lane, char *dst, uintptr_t src, size_t bytes) {
    struct um_fence arriving, next = {0};
    UM_TRY(start_copy(lane, (uintptr_t)lane->staging, src, UM_MIN(bytes, UM_STAGE), &next));
    for (size_t at = 0; at < bytes; at += UM_STAGE) {
        size_t ahead = at + UM_STAGE;
        arriving = next;
        if (ahead < bytes) UM_TRY(start_copy(lane, (uintptr_t)stage_at(lane, ahead), src + ahead, UM_MIN(bytes - ahead, UM_STAGE), &next));
        UM_TRY(um_reach(arriving, UM_NEVER));
        memcpy(dst + at, stage_at(lane, at), UM_MIN(bytes - at, UM_STAGE));
    }
    lane->queue->port->tally->bytes_to_host += bytes;
    return UM_OK;
}

static int upload(struct um_lane *lane, uintptr_t dst, const char *src, size_t bytes) {
    struct um_fence older = {0}, newer = {0};
    for (size_t at = 0; at < bytes; at += UM_STAGE) {
        size_t n = UM_MIN(bytes - at, UM_STAGE);
        UM_TRY(um_reach(older, UM_NEVER));
        memcpy(stage_at(lane, at), src + at, n);
        older = newer;
        UM_TRY(start_copy(lane, dst + at, (uintptr_t)stage_at(lane, at), n, &newer));
    }
    lane->queue->port->tally->bytes_to_device += bytes;
    return um_reach(newer, UM_NEVER);
}

// The device does the merging, since changed bytes may be scattered. bytes is a multiple of 16.
int um_lane_merge(struct um_lane *lane, uintptr_t dst, const char *now, const char *before, size_t bytes) {
    enum { THREADS = 256, BYTES_OF_A_THREAD = 16 };
    for (size_t at = 0; at < bytes; at += UM_STAGE) {
        size_t n = UM_MIN(bytes - at, UM_STAGE);
        if (memcmp(now + at, before + at, n) == 0) continue;
        memcpy(lane->staging, now + at, n);
        memcpy(lane->staging + UM_STAGE, before + at, n);
        uint64_t params[] = {dst + at, (uintptr_t)lane->staging, (uintptr_t)lane->staging + UM_STAGE, n};
        UM_TRY(run(lane, lane->merge, (n / BYTES_OF_A_THREAD + THREADS - 1) / THREADS, THREADS, params));
        lane->queue->port->tally->bytes_to_device += 2 * n;
    }
    return UM_OK;
}

static int unlock(struct um_lane *lane, int status) {
    pthread_mutex_unlock(&lane->lock);
    return status;
}

int um_lane_read(struct um_lane *lane, char *dst, uintptr_t src, size_t bytes) {
    pthread_mutex_lock(&lane->lock);
    return unlock(lane, um_lane_fetch(lane, dst, src, bytes));
}

int um_lane_write(struct um_lane *lane, uintptr_t dst, const char *src, size_t bytes) {
    pthread_mutex_lock(&lane->lock);
    return unlock(lane, upload(lane, dst, src, bytes));
}

int um_lane_copy(struct um_lane *lane, uintptr_t dst, uintptr_t src, size_t bytes) {
    struct um_fence done;
    pthread_mutex_lock(&lane->lock);
    int status = start_copy(lane, dst, src, bytes, &done);
    return unlock(lane, status ? status : um_reach(done, UM_NEVER));
}

int um_lane_update(struct um_lane *lane, uintptr_t word, uint64_t bytes, uint64_t op, uint64_t value, uint64_t expected, uint64_t *old) {
    pthread_mutex_lock(&lane->lock);
    int status = run(lane, lane->update, 1, 1, (uint64_t[]){word, bytes, op, value, expected, (uintptr_t)lane->staging});
    memcpy(old, lane->staging, sizeof *old);
    return unlock(lane, status);
}
