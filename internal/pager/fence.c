// Placing fences and waiting for them. This is also where the loss of a device is found.
//
// A fence is placed when the device has been told to make it. Most are placed as they are submitted. lazy_fence.c
// defers some, and skips some of those altogether. Waiting for a skipped fence waits for the next one that is placed.
#include <stdio.h>
#include <string.h>

#include "queue.h"

// Asks the device about a fence that has been placed, and returns the device's status.
static int reach(struct um_fence f, int64_t deadline) {
    struct um_device *ops = f.queue->dev->ops;
    uint64_t seq = um_borrow_native(f);
    if (!seq) return UM_OK;
    int status = ops->reach(ops, f.queue->native, seq, deadline);
    um_return_native(f.queue);
    return status;
}

// Writes "kernel a", or "one of the kernels a, b", or nothing.
static void name_suspects(struct um_attached_device *dev, char *text, size_t size) {
    enum { MOST = 6 };
    const char *names[MOST + 1];
    int count = 0;
    for (struct um_queue *q = dev->queues; q; q = q->next) {
        // One past submitted, because a kernel can fail before its fence is made.
        for (uint64_t seq = q->completed + 1; seq <= q->submitted + 1 && count <= MOST; seq++) {
            const char *name = q->kernels[seq % UM_FENCE_RING];
            bool placed = seq <= q->placed && !q->skipped[seq % UM_FENCE_RING];
            if (!name || (placed && reach((struct um_fence){q, seq}, 0) == UM_OK)) continue;
            int i = 0;
            while (i < count && strcmp(names[i], name)) i++;
            if (i == count) names[count++] = name;
        }
    }
    size_t used = snprintf(text, size, "%s", count == 0 ? "" : count == 1 ? "kernel" : "one of the kernels");
    for (int i = 0; i < count && used < size; i++)
        used += snprintf(text + used, size - used, "%s %s", i ? "," : "", i < MOST ? names[i] : "...");
}

// Turns a device's status into the pager's. The first sight of a loss records its cause.
int um_device_status(struct um_attached_device *dev, int status) {
    if (status != UM_LOST) return status;
    um_lock(&dev->loss_lock);
    if (!dev->lost) {
        char suspects[320];
        name_suspects(dev, suspects, sizeof suspects);
        dev->ops->explain(dev->ops, suspects, dev->loss, sizeof dev->loss);
        dev->lost = true;
    }
    um_unlock(&dev->loss_lock);
    return um_lost_status(dev);
}

const char *um_device_loss(struct um_space *space, int device) {
    struct um_attached_device *dev = &space->devices[device];
    return dev->lost ? dev->loss : NULL;
}

// The caller has the queue's fence_lock.
static int place(struct um_queue *q, uint64_t seq) {
    struct um_attached_device *dev = q->dev;
    if (seq <= q->placed) return UM_OK;
    if (dev->lost) return UM_LOST;
    UM_TRY(dev->ops->fence(dev->ops, q->native, seq - q->native_base));
    atomic_store_explicit(&q->skipped[seq % UM_FENCE_RING], false, memory_order_relaxed);
    atomic_store_explicit(&q->placed, seq, memory_order_release);
    return UM_OK;
}

// Places the fence seq, or with 0 that of the queue's last work if it is deferred. Returns the device's status.
int um_place_fence(struct um_queue *q, uint64_t seq) {
    if (!seq && q->placed >= q->submitted) return UM_OK;
    if (!seq) atomic_store_explicit(&q->wanted, q->submitted, memory_order_relaxed);
    um_lock(&q->fence_lock);
    int status = place(q, seq ? seq : q->submitted);
    um_unlock(&q->fence_lock);
    return status;
}

// Places a submitted fence if it was deferred. If it was skipped, moves it on to the next one that the device has made.
// Returns the device's status.
int um_placed_fence(struct um_fence *f) {
    struct um_queue *q = f->queue;
    if (f->seq > q->placed) UM_TRY(um_place_fence(q, 0));
    for (uint64_t placed = q->placed; f->seq < placed && q->skipped[f->seq % UM_FENCE_RING];) f->seq++;
    return UM_OK;
}

int um_fence_wait(struct um_fence f, int64_t deadline) {
    struct um_queue *q = f.queue;
    if (!q || f.seq <= q->completed) return UM_OK;
    struct um_attached_device *dev = q->dev;
    if (f.seq > q->submitted) return dev->lost ? um_lost_status(dev) : UM_PENDING;
    // A lost device is still asked: it may know that this fence came before the failure.
    int status = um_placed_fence(&f);
    if (status == UM_OK) status = reach(f, dev->lost ? 0 : deadline);
    if (status == UM_OK) {
        um_atomic_max(&q->completed, f.seq);
        return UM_OK;
    }
    return um_device_status(dev, dev->lost ? UM_LOST : status);
}

int um_check_fence(struct um_fence f, struct um_obstacle *obstacle) {
    if (um_fence_wait(f, 0) != UM_PENDING) return UM_OK;
    *obstacle = (struct um_obstacle){.kind = UM_FENCE, .fence = f};
    return UM_PENDING;
}
