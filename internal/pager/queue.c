// Opening queues, and adding work to them.
#include <stdlib.h>

#include "queue.h"

struct um_queue *um_queue_open(struct um_space *space, int device) {
    struct um_attached_device *dev = &space->devices[device];
    struct um_queue *q = calloc(1, sizeof *q);
    if (!q) return NULL;
    q->dev = dev;
    q->native = dev->ops->open_queue(dev->ops, space->trace);
    if (!q->native) {
        free(q);
        return NULL;
    }
    q->number = dev->queue_count++;
    dev->open_queues++;
    q->lock = UM_LOCK_INIT(UM_RANK_QUEUE);
    q->fence_lock = UM_LOCK_INIT(UM_RANK_FENCE);
    q->times_lock = UM_LOCK_INIT(UM_RANK_TIMES);
    q->next = dev->queues;
    while (!atomic_compare_exchange_weak(&dev->queues, &q->next, q)) {
    }
    return q;
}

// A driver blocks a launch once about a thousand are queued. Waiting before that holds no lock.
#define MAX_UNFINISHED (UM_FENCE_RING / 2)

void um_wait_for_room(struct um_queue *q) {
    uint64_t submitted = q->submitted;
    if (submitted < q->completed + MAX_UNFINISHED) return;
    // Looking at a recent fence first spares a stream that keeps up from asking again soon.
    if (um_fence_wait((struct um_fence){q, submitted - MAX_UNFINISHED / 8}, 0) != UM_OK)
        um_fence_wait((struct um_fence){q, submitted - MAX_UNFINISHED / 8 * 7}, UM_NEVER);
}

// Any number of calls can find the same room before one of them has used it. So each also reserves what it may
// take, or the last would wait for a kernel under its regions' locks.
#define MOST_RESERVABLE (UM_FENCE_RING / 4 * 3)
#define FENCES_OF_A_CALL 4 // three batches of uploads, and its work

int um_reserve_room(struct um_queue *q, struct um_obstacle *obstacle) {
    uint64_t reserved = atomic_fetch_add(&q->reserved, FENCES_OF_A_CALL) + FENCES_OF_A_CALL;
    uint64_t submitted = q->submitted;
    if (q->parked && um_queue_unpark(q)) {
        um_release_room(q);
        return q->dev->lost ? um_lost_status(q->dev) : UM_NO_MEMORY;
    }
    if (submitted + reserved <= q->completed + MOST_RESERVABLE || q->dev->lost) return UM_OK;
    um_release_room(q);
    UM_TRY(um_check_fence((struct um_fence){q, submitted - UM_MIN(submitted, MAX_UNFINISHED)}, obstacle));
    return um_pause(obstacle, UM_NEVER);
}

bool um_has_room_to_spare(const struct um_queue *q) {
    return q->submitted + q->reserved < q->completed + MAX_UNFINISHED / 2;
}

void um_release_room(struct um_queue *q) { q->reserved -= FENCES_OF_A_CALL; }

struct um_fence um_begin(struct um_queue *q) {
    um_lock(&q->lock);
    return um_next_fence(q, false);
}

bool um_try_begin_after(struct um_fence f) {
    if (!um_try_lock(&f.queue->lock)) return false;
    // External work is queued unseen, so nothing is known to be the last while there may be some.
    bool last = !f.queue->parked && !f.queue->external_jobs && f.queue->submitted == f.seq &&
                f.seq + 1 < f.queue->completed + UM_FENCE_RING;
    if (last)
        um_next_fence(f.queue, false);
    else
        um_unlock(&f.queue->lock);
    return last;
}

struct um_fence um_next_fence(struct um_queue *q, bool skips_last) {
    uint64_t seq = q->submitted + 1;
    if (!skips_last) um_device_status(q->dev, um_place_fence(q, 0));
    // Work on a stream has reserved its room, so only a flood of transfers stops here.
    if (seq >= q->completed + UM_FENCE_RING) um_fence_wait((struct um_fence){q, seq - UM_FENCE_RING / 4 * 3}, UM_NEVER);
    if (q->dev->space->trace && seq >= q->times_collected + UM_FENCE_RING) um_collect_times(q);
    return (struct um_fence){q, seq};
}

static int end(struct um_queue *q, const char *kernel, bool unfenced) {
    uint64_t seq = q->submitted + 1;
    atomic_store_explicit(&q->kernels[seq % UM_FENCE_RING], kernel, memory_order_release);
    atomic_store_explicit(&q->kernels[(seq + 1) % UM_FENCE_RING], NULL, memory_order_release);
    atomic_store_explicit(&q->skipped[seq % UM_FENCE_RING], true, memory_order_relaxed);
    int status = um_device_status(q->dev, q->dev->lost ? UM_LOST : unfenced ? UM_OK : um_place_fence(q, seq));
    if (status == UM_OK) atomic_store_explicit(&q->submitted, seq, memory_order_release);
    um_unlock(&q->lock);
    return status;
}

int um_end(struct um_queue *q, const char *kernel) { return end(q, kernel, false); }
void um_end_unfenced(struct um_queue *q, const char *kernel) { end(q, kernel, true); }

int um_follow(struct um_queue *q, struct um_fence f) {
    if (f.queue == q) return UM_OK;
    int status = um_fence_wait(f, 0);
    if (status != UM_PENDING) return status;
    UM_TRY(um_device_status(q->dev, um_placed_fence(&f)));
    uint64_t seq = um_borrow_native(f);
    if (!seq) return UM_OK;
    status = q->dev->ops->follow(q->dev->ops, q->native, f.queue->native, seq);
    um_return_native(f.queue);
    return um_device_status(q->dev, status);
}

// A loss shows only at a fence, and an idle device has none to fail. This one waits for no kernel.
void um_probe(struct um_space *space, int device) {
    struct um_queue *q = space->devices[device].uploads;
    struct um_fence fence = um_begin(q);
    if (um_end(q, NULL) == UM_OK) um_fence_wait(fence, um_now() + UM_SECOND);
}

uint64_t *um_queue_tail(struct um_queue *q) { return (uint64_t *)&q->submitted; }

void *um_queue_native(struct um_queue *q) { return q->native; }

bool um_queue_past(struct um_queue *q, uint64_t seq) {
    return um_fence_wait((struct um_fence){q, seq}, 0) != UM_PENDING;
}

int um_queue_wait(struct um_queue *q, uint64_t seq, int64_t timeout) {
    int status = um_fence_wait((struct um_fence){q, seq}, timeout ? um_now() + timeout : 0);
    if (status != UM_PENDING) um_flush((struct um_fence){q, seq});
    return q->dev->lost ? um_lost_status(q->dev) : status;
}

bool um_unpinning_waits(struct um_space *space) {
    for (int i = 0; i < space->device_count; i++) {
        struct um_device *device = space->devices[i].ops;
        if (device->busy && device->busy(device)) return true;
    }
    return false;
}
