// The jobs whose work the pager queues itself: kernels, copies and prefetches.
#include "extend.h"
#include "job.h"

// Once the work is queued the call has succeeded, also if the fence then finds the device lost.
static int attempt(struct um_job *job, struct um_obstacle *obstacle) {
    UM_TRY(um_prepare(job, obstacle));
    um_lock(&job->queue->lock);
    if (job->partial && !um_still_repeats(job)) {
        um_unlock(&job->queue->lock);
        return UM_OUTDATED;
    }
    struct um_fence fence = um_begin_job(job);
    int status = um_follow_conflicts(job);
    if (status == UM_OK && job->enqueue) status = job->enqueue(job);
    if (status) {
        um_end(job->queue, NULL);
        return status;
    }
    um_commit(job, fence);
    if (job->version) {
        um_withdraw_tickets(job);
        um_attach_regions(job, fence);
    }
    um_end_job(job);
    um_push_results(job, fence);
    return UM_OK;
}

struct launch {
    const struct um_grid *grid;
    const void *params;
};

static __thread struct um_made_launch last_launch;

struct um_made_launch um_threads_launch(void) {
    return last_launch;
}

// Returns the device's status. The caller has the queue's lock.
static int launch_on_device(struct um_queue *q, const struct um_kernel *kernel, const struct um_grid *grid,
                            const void *params) {
    if (q->dev->lost) return UM_LOST;
    um_is_launching = true;
    int status = q->dev->ops->launch(q->dev->ops, q->native, kernel, grid, params);
    um_is_launching = false;
    return status;
}

static int enqueue_kernel(struct um_job *job) {
    const struct launch *launch = job->work;
    struct um_queue *q = job->queue;
    um_trace_kernel(q, job->kernel->name);
    UM_TRY(um_device_status(q->dev, launch_on_device(q, job->kernel, launch->grid, launch->params)));
    last_launch = (struct um_made_launch){q, q->submitted + 1, job->kernel};
    um_count_launch(job);
    if (job->kernel->prints) q->printed = q->submitted + 1;
    return UM_OK;
}

int um_launch(struct um_queue *q, const struct um_access *accesses, size_t count, const struct um_implied *implied,
              const struct um_kernel *kernel, const struct um_grid *grid, const char *params) {
    struct launch launch = {grid, params};
    struct um_job job = {.queue = q,
                         .count = count,
                         .enqueue = enqueue_kernel,
                         .work = &launch,
                         .kernel = kernel,
                         .implied = implied,
                         .cause = UM_FOR_LAUNCH};
    if (kernel->prints) um_expect_output(q->dev);
    um_ready_snapshots(q->dev);
    return implied ? um_run_implying_job(job, accesses, attempt) : um_run_job(job, accesses, attempt);
}

// The lock of the fence keeps it from being placed between the check and the kernel.
bool um_extend_launch(struct um_made_launch made, const struct um_kernel *kernel, const void *params) {
    struct um_queue *q = made.queue;
    if (q->wanted >= made.seq) return false;
    um_lock(&q->lock);
    um_lock(&q->fence_lock);
    bool is_open = q->submitted == made.seq && q->placed < made.seq;
    int status = is_open ? launch_on_device(q, kernel, &(struct um_grid){0}, params) : UM_PENDING;
    if (status == UM_OK) {
        q->dev->counters->launches++;
        if (kernel != made.kernel) q->kernels[made.seq % UM_FENCE_RING] = "launched back to back with others";
    }
    um_unlock(&q->fence_lock);
    um_unlock(&q->lock);
    return um_device_status(q->dev, status) == UM_OK;
}

struct copy {
    uintptr_t dst, src;
    size_t bytes;
};

static int enqueue_copy(struct um_job *job) {
    const struct copy *c = job->work;
    struct um_queue *q = job->queue;
    um_trace_work(q, c->src ? UM_COPY : UM_ZERO, UM_FOR_CALL, um_region_at(q->dev->space, c->dst), c->dst,
                  c->dst + c->bytes);
    if (!c->src) return UM_QUEUE_WORK(q, zero, c->dst, c->bytes);
    return UM_QUEUE_WORK(q, copy, c->dst, c->src, c->bytes);
}

// The two ranges must not overlap, and the accesses must cover them. A src of 0 stands for zeros.
// No access may be in place: a driver may copy pinned host memory on this thread, through the user's view.
int um_copy(struct um_queue *q, const struct um_access *accesses, size_t count, uintptr_t dst, uintptr_t src,
            size_t bytes) {
    struct copy copy = {dst, src, bytes};
    struct um_job job = {.queue = q, .count = count, .enqueue = enqueue_copy, .work = &copy, .cause = UM_FOR_CALL};
    return um_run_job(job, accesses, attempt);
}

static int enqueue_staged(struct um_job *job) {
    const struct um_part *p = job->parts;
    const uintptr_t *frame = job->work;
    struct um_transfer t = {p->mode & UM_WRITES ? UM_TO_DEVICE : UM_TO_HOST, UM_FOR_CALL, p->lo, p->hi, 0};
    return um_transfer_with(p->region, job->queue, t, *frame);
}

// Copies the start of a frame that has been lent to the device's memory of an access that writes, or the other way for
// one that reads. The host's copy takes no part.
int um_copy_staged(struct um_queue *q, const struct um_access *access, uintptr_t frame) {
    struct um_job job = {.queue = q, .count = 1, .enqueue = enqueue_staged, .work = &frame, .cause = UM_FOR_CALL};
    return um_run_job(job, access, attempt);
}

// Does what a launch would do for these reads, and runs nothing. Held blocks stay on the host.
int um_prefetch(struct um_queue *q, const struct um_access *accesses, size_t count) {
    return um_run_job((struct um_job){.queue = q, .count = count, .cause = UM_FOR_PREFETCH}, accesses, attempt);
}
