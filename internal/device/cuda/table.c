// A GPU as the pager sees it: a queue is a stream, and a fence is an event.
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "graph.h"
#include "table.h"

// After an error the pager takes all work to be over. An error that leaves the context alive has not
// stopped that work, so it is waited for.
static int check(struct gpu *gpu, cu_result result) {
    if (result == 0) return UM_OK;
    if (gpu->dead) return UM_LOST;
    UM_RELAXED;
    cu_result fatal = um_cuda_is_sticky(result) ? result : um_cuda_await_queues(gpu);
    gpu->error = fatal ? fatal : result;
    if (fatal)
        gpu->dead = true;
    else
        um_cuda_finish(&gpu->table); // for the streams that are lent
    return UM_LOST;
}

// Expects UM_IN_CONTEXT. After a failure it may be called again.
static cu_result start_queue(struct gpu *gpu, struct queue *q) {
    if (q->timed && !q->timing && !um_cuda_start_timing(gpu, q)) return UM_CUDA_ERROR_OUT_OF_MEMORY;
    return q->stream ? 0 : um_cu.cuStreamCreate(&q->stream, UM_CU_STREAM_NON_BLOCKING);
}

cu_result um_cuda_start(struct um_device *device, cu_context context) {
    struct gpu *gpu = (struct gpu *)device;
    UM_IN_CONTEXT(context);
    cu_result result = 0;
    pthread_mutex_lock(&gpu->lock);
    for (struct queue *q = LIST_FIRST(&gpu->queues); q && !result; q = LIST_NEXT(q, link)) result = start_queue(gpu, q);
    if (!result) gpu->context = context;
    pthread_mutex_unlock(&gpu->lock);
    return result;
}

static void free_queue(struct gpu *gpu, struct queue *q) {
    UM_IN_CONTEXT(gpu->context);
    for (int i = 0; i < UM_FENCE_RING; i++)
        if (q->events[i]) um_cu.cuEventDestroy(q->events[i]);
    um_cuda_free_adoptions(q);
    um_cuda_stop_timing(q);
    um_cuda_free_stopwatch(&q->stopwatch);
    if (q->stream) um_cu.cuStreamDestroy(q->stream);
    free(q);
}

static void *open_queue(struct um_device *device, bool timed) {
    struct gpu *gpu = (struct gpu *)device;
    struct queue *q = calloc(1, sizeof *q);
    if (!q) return NULL;
    q->timed = timed;
    pthread_mutex_lock(&gpu->lock);
    bool started = gpu->context;
    if (!started) LIST_INSERT_HEAD(&gpu->queues, q, link);
    pthread_mutex_unlock(&gpu->lock);
    if (!started) return q;

    UM_IN_CONTEXT(gpu->context);
    if (start_queue(gpu, q)) {
        free_queue(gpu, q);
        return NULL;
    }
    pthread_mutex_lock(&gpu->lock);
    LIST_INSERT_HEAD(&gpu->queues, q, link);
    pthread_mutex_unlock(&gpu->lock);
    return q;
}

static void close_queue(struct um_device *device, void *queue) {
    struct gpu *gpu = (struct gpu *)device;
    struct queue *q = queue;
    pthread_mutex_lock(&gpu->lock);
    LIST_REMOVE(q, link);
    pthread_mutex_unlock(&gpu->lock);
    free_queue(gpu, q);
}

// Returns the stream on which to queue a piece of work.
static cu_stream start_work(struct queue *q) {
    um_cuda_join_adopted(q);
    um_cuda_lead_adopted(q);
    if (q->timing) um_cuda_time_work(q);
    return q->stream;
}

static int copy(struct um_device *device, void *queue, uintptr_t dst, uintptr_t src, size_t bytes) {
    struct gpu *gpu = (struct gpu *)device;
    UM_IN_CONTEXT(gpu->context);
    if (gpu->stale_pin) return check(gpu, gpu->stale_pin);
    return check(gpu, um_cu.cuMemcpyAsync(dst, src, bytes, start_work(queue)));
}

static int gather(struct um_device *device, void *queue, const uintptr_t *pages, size_t count, uintptr_t shift) {
    struct gpu *gpu = (struct gpu *)device;
    cu_function kernel = gpu->gather;
    if (!kernel || gpu->stale_pin) return um_gather_by_copies(device, queue, pages, count, shift);
    UM_IN_CONTEXT(gpu->context);
    return check(gpu, um_cuda_gather(kernel, start_work(queue), pages, count, shift));
}

static int zero(struct um_device *device, void *queue, uintptr_t dst, size_t bytes) {
    struct gpu *gpu = (struct gpu *)device;
    UM_IN_CONTEXT(gpu->context);
    return check(gpu, um_cu.cuMemsetD8Async(dst, 0, bytes, start_work(queue)));
}

static cu_result launch_own(struct gpu *gpu, struct queue *q, const struct um_kernel *kernel,
                            const struct um_grid *grid, const void *params) {
    UM_CONTEXT_ONLY(gpu->context);
    cu_stream stream = start_work(q);
    if (kernel->handle == UM_GRAPH_KERNEL) return um_cu.cuGraphLaunch(*(const cu_exec *)params, stream);
    void *pointers[kernel->param_count + 1];
    for (uint32_t i = 0; i < kernel->param_count; i++) pointers[i] = (char *)params + kernel->param_offsets[i];
    if (grid->cooperative)
        return um_cu.cuLaunchCooperativeKernel((cu_function)kernel->handle, grid->blocks[0], grid->blocks[1],
                                               grid->blocks[2], grid->threads[0], grid->threads[1], grid->threads[2],
                                               grid->shared_bytes, stream, pointers);
    return um_cu.cuLaunchKernel((cu_function)kernel->handle, grid->blocks[0], grid->blocks[1], grid->blocks[2],
                                grid->threads[0], grid->threads[1], grid->threads[2], grid->shared_bytes, stream,
                                pointers, NULL);
}

static int launch(struct um_device *device, void *queue, const struct um_kernel *kernel, const struct um_grid *grid,
                  const void *params) {
    struct gpu *gpu = (struct gpu *)device;
    struct queue *q = queue;
    cu_result result = kernel->handle == UM_INTERCEPTED_KERNEL
                           ? um_cuda_run_intercepted(gpu, q, (struct um_cuda_work *)params)
                           : launch_own(gpu, q, kernel, grid, params);
    if (result == 0) return UM_OK;
    UM_IN_CONTEXT(gpu->context);
    if (um_cuda_is_sticky(result)) return check(gpu, result);
    // The error was about this launch, unless the stream has it too.
    cu_result state = um_cu.cuStreamQuery(q->stream);
    return state == 0 || state == UM_CUDA_ERROR_NOT_READY ? -(int)result : check(gpu, state);
}

static int fence(struct um_device *device, void *queue, uint64_t seq) {
    struct gpu *gpu = (struct gpu *)device;
    if (!gpu->context) return UM_OK;
    UM_CONTEXT_ONLY(gpu->context);
    struct queue *q = queue;
    um_cuda_join_adopted(q);
    cu_event *event = &q->events[seq % UM_FENCE_RING];
    cu_result result = *event ? 0 : um_cu.cuEventCreate(event, q->timing ? 0 : UM_CU_EVENT_DISABLE_TIMING);
    if (q->timing) {
        q->timing->fenced = seq;
        q->timing->followed = q->timing->working = false;
    }
    return check(gpu, result ? result : um_cu.cuEventRecord(*event, q->stream));
}

// An event that has been recorded again meanwhile stands for later work, which is still right.
static int follow(struct um_device *device, void *queue, void *other, uint64_t seq) {
    struct gpu *gpu = (struct gpu *)device;
    cu_event event = um_cuda_event(other, seq);
    if (!event) return UM_OK;
    UM_CONTEXT_ONLY(gpu->context);
    struct queue *q = queue;
    if (q->timing) q->timing->followed = true;
    cu_result result = um_cu.cuStreamWaitEvent(q->stream, event, 0);
    return check(gpu, result ? result : um_cuda_follow_for_adopted(q, event));
}

// The driver has no wait with a timeout. A few threads spin, as its own waits do, and the rest nap,
// so that a server's many waiters do not take all its cores.
static int reach(struct um_device *device, void *queue, uint64_t seq, int64_t deadline) {
    enum { MAX_SPINNERS = 8 };
    struct gpu *gpu = (struct gpu *)device;
    cu_event event = um_cuda_event(queue, seq);
    if (!event) return UM_OK;
    UM_IN_CONTEXT(gpu->context);
    cu_result result = um_cu.cuEventQuery(event);
    if (result == UM_CUDA_ERROR_NOT_READY && deadline) {
        bool spins = gpu->spinners++ < MAX_SPINNERS;
        struct timespec nap = um_timespec(20 * UM_MICROSECOND);
        while (result == UM_CUDA_ERROR_NOT_READY && um_now() < deadline) {
            if (spins)
                sched_yield();
            else
                nanosleep(&nap, NULL);
            result = um_cu.cuEventQuery(event);
        }
        gpu->spinners--;
    }
    return result == UM_CUDA_ERROR_NOT_READY ? UM_PENDING : check(gpu, result);
}

static int set_stopwatch(struct um_device *device, void *queue, bool running) {
    struct gpu *gpu = (struct gpu *)device;
    struct queue *q = queue;
    UM_IN_CONTEXT(gpu->context);
    return check(gpu, um_cuda_set_stopwatch(&q->stopwatch, q->stream, running));
}

static int read_stopwatch(struct um_device *device, void *queue, int64_t *total) {
    struct gpu *gpu = (struct gpu *)device;
    UM_IN_CONTEXT(gpu->context);
    return check(gpu, um_cuda_read_stopwatch(&((struct queue *)queue)->stopwatch, total));
}

// A fault can interrupt the thread's own printf of a string in shared memory. The lock of stdout lets that thread
// in again, and no call tells who has it, so this reads glibc's record.
static bool interrupts_printing(void) {
#ifdef __GLIBC__
    const struct {
        int lock, count;
        pthread_t owner;
    } *lock = stdout->_lock;
    return lock && __atomic_load_n(&lock->owner, __ATOMIC_RELAXED) == pthread_self();
#else
    return false;
#endif
}

// The driver prints only in its own waits, and into C's buffer, which Go does not flush at exit.
// The caller must hold no lock that a fault needs, since the thread that has stdout may be in one.
static void flush(struct um_device *device, void *queue, uint64_t seq) {
    if (interrupts_printing()) return;
    UM_IN_CONTEXT(((struct gpu *)device)->context);
    if (seq && um_cuda_event(queue, seq)) um_cu.cuEventSynchronize(um_cuda_event(queue, seq));
    fflush(stdout);
}

// The driver does not tell whether a kernel has printed.
static bool has_output(struct um_device *device) {
    (void)device;
    return !interrupts_printing();
}

static int pin(struct um_device *device, uintptr_t addr, size_t bytes) {
    UM_IN_CONTEXT(((struct gpu *)device)->context);
    unsigned flags = UM_CU_MEMHOSTREGISTER_PORTABLE | UM_CU_MEMHOSTREGISTER_DEVICEMAP;
    return um_cu.cuMemHostRegister((void *)addr, bytes, flags) ? UM_NO_MEMORY : UM_OK;
}

// The pager now gives the pages up. If they are still pinned, a copy would use them instead of their successors.
static void unpin(struct um_device *device, uintptr_t addr) {
    cu_result result = um_cuda_unpin(device, addr);
    if (result) ((struct gpu *)device)->stale_pin = result;
}

static void explain(struct um_device *device, const char *suspects, char *text, size_t size) {
    struct gpu *gpu = (struct gpu *)device;
    pthread_mutex_lock(&gpu->lock);
    if (gpu->dead && !*gpu->culprit) snprintf(gpu->culprit, sizeof gpu->culprit, "%s", suspects);
    const char *culprit = !gpu->dead ? "a driver call" : *gpu->culprit ? gpu->culprit : "other work on this GPU";
    snprintf(text, size, "%s failed: %s", culprit, um_cuda_error(gpu->error));
    pthread_mutex_unlock(&gpu->lock);
}

struct um_device *um_cuda_table(void) {
    struct gpu *gpu = calloc(1, sizeof *gpu);
    if (!gpu) return NULL;
    gpu->table = (struct um_device){
        .open_queue = open_queue,
        .close_queue = close_queue,
        .copy = copy,
        .zero = zero,
        .launch = launch,
        .fence = fence,
        .follow = follow,
        .reach = reach,
        .times = um_cuda_times,
        .flush = flush,
        .pin = pin,
        .unpin = unpin,
        .busy = um_cuda_busy,
        .explain = explain,
        .gather = gather,
        .has_output = has_output,
        .set_stopwatch = set_stopwatch,
        .read_stopwatch = read_stopwatch,
        .costly_fences = true,
    };
    pthread_mutex_init(&gpu->lock, NULL);
    pthread_mutex_init(&gpu->clock.lock, NULL);
    return &gpu->table;
}

cu_result um_cuda_failure(struct um_device *device) {
    struct gpu *gpu = (struct gpu *)device;
    return gpu->dead ? gpu->error : gpu->stale_pin;
}

// That a reserved address can be registered is not documented, so each range is checked.
cu_result um_cuda_check_in_place(struct um_device *device, uintptr_t addr, bool *same) {
    UM_IN_CONTEXT(((struct gpu *)device)->context);
    cu_address seen = 0;
    cu_result result = um_cu.cuMemHostGetDevicePointer(&seen, (void *)addr, 0);
    *same = seen == addr;
    return result;
}
