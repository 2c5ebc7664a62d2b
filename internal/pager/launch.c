// The jobs whose work the pager queues itself: kernels, copies and prefetches.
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
    return UM_OK;
}

struct launch {
    const struct um_grid *grid;
    const void *params;
};

static int enqueue_kernel(struct um_job *job) {
    const struct launch *launch = job->work;
    struct um_queue *q = job->queue;
    um_trace_kernel(q, job->kernel->name);
    um_is_launching = true;
    int status = UM_QUEUE_WORK(q, launch, job->kernel, launch->grid, launch->params);
    um_is_launching = false;
    if (status) return status;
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
    return implied ? um_run_implying_job(job, accesses, attempt) : um_run_job(job, accesses, attempt);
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

// Does what a launch would do for these reads, and runs nothing. Held blocks stay on the host.
int um_prefetch(struct um_queue *q, const struct um_access *accesses, size_t count) {
    return um_run_job((struct um_job){.queue = q, .count = count, .cause = UM_FOR_PREFETCH}, accesses, attempt);
}
