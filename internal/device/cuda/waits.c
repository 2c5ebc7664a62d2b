// Waiting for a whole GPU. The driver's own call for that invalidates the program's stream captures, so it is avoided
// where it can be.
#include <stdlib.h>

#include "table.h"

// The function of a Stream.Do may be capturing the stream that it has, which must then be left alone.
uintptr_t um_cuda_lend_stream(struct um_device *device, void *queue) {
    struct gpu *gpu = (struct gpu *)device;
    struct queue *q = queue;
    pthread_mutex_lock(&gpu->lock);
    q->borrowers++;
    pthread_mutex_unlock(&gpu->lock);
    um_cuda_join_adopted(q);
    return (uintptr_t)q->stream;
}

void um_cuda_return_stream(struct um_device *device, void *queue) {
    struct gpu *gpu = (struct gpu *)device;
    um_cuda_lead_adopted(queue);
    pthread_mutex_lock(&gpu->lock);
    ((struct queue *)queue)->borrowers--;
    pthread_mutex_unlock(&gpu->lock);
}

static cu_result query(struct queue *q) {
    um_cuda_join_adopted(q);
    return um_cu.cuStreamQuery(q->stream);
}

bool um_cuda_busy(struct um_device *device) {
    struct gpu *gpu = (struct gpu *)device;
    if (!gpu->context) return false;
    UM_IN_CONTEXT(gpu->context);
    pthread_mutex_lock(&gpu->lock);
    struct queue *q = LIST_FIRST(&gpu->queues);
    while (q && !q->borrowers && query(q) != UM_CUDA_ERROR_NOT_READY) q = LIST_NEXT(q, link);
    pthread_mutex_unlock(&gpu->lock);
    return q;
}

// Gives an event behind a queue's unfinished work, or none if there is no such work.
static cu_result mark_end(struct queue *q, cu_event *end) {
    cu_result state = q->borrowers ? 0 : query(q);
    if (state != UM_CUDA_ERROR_NOT_READY) return state;
    if (um_cu.cuEventCreate(end, UM_CU_EVENT_DISABLE_TIMING) == 0 && um_cu.cuEventRecord(*end, q->stream) == 0)
        return 0;
    return um_cu.cuStreamSynchronize(q->stream);
}

// Waits for the work that the queues have now, but for those that are lent. It waits on events, so that queues can
// open and close meanwhile.
cu_result um_cuda_await_queues(struct gpu *gpu) {
    cu_result failure = 0;
    struct queue *q;
    size_t count = 0;
    pthread_mutex_lock(&gpu->lock);
    LIST_FOREACH(q, &gpu->queues, link) count++;
    cu_event *ends = calloc(count, sizeof *ends);
    size_t marked = 0;
    LIST_FOREACH(q, &gpu->queues, link) {
        cu_result result = ends           ? mark_end(q, &ends[marked++])
                           : q->borrowers ? 0
                                          : um_cu.cuStreamSynchronize(q->stream);
        if (!failure) failure = result;
    }
    pthread_mutex_unlock(&gpu->lock);
    for (size_t i = 0; i < marked; i++) {
        if (!ends[i]) continue;
        if (!failure) failure = um_cu.cuEventSynchronize(ends[i]);
        um_cu.cuEventDestroy(ends[i]);
    }
    free(ends);
    return failure;
}

// cuMemHostUnregister waits for all work on the GPU, and blocks every other thread's calls meanwhile. Waiting for
// the queues first leaves it only the work of other libraries.
cu_result um_cuda_unpin(struct um_device *device, uintptr_t addr) {
    struct gpu *gpu = (struct gpu *)device;
    UM_IN_CONTEXT(gpu->context);
    cu_result waited = um_cuda_await_queues(gpu);
    cu_result unpinned = um_cu.cuMemHostUnregister((void *)addr);
    if (unpinned == 0 || unpinned == UM_CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED) return 0;
    return waited ? waited : unpinned;
}

// Unpinning is the one wait for all work, whoever queued it, that a capture allows.
cu_result um_cuda_finish(struct um_device *device) {
    struct gpu *gpu = (struct gpu *)device;
    UM_IN_CONTEXT(gpu->context);
    void *page = aligned_alloc(UM_SMALL_PAGE, UM_SMALL_PAGE);
    if (!page) return UM_CUDA_ERROR_OUT_OF_MEMORY;
    cu_result result =
        um_cu.cuMemHostRegister(page, UM_SMALL_PAGE, UM_CU_MEMHOSTREGISTER_PORTABLE | UM_CU_MEMHOSTREGISTER_DEVICEMAP);
    if (!result) result = um_cuda_unpin(device, (uintptr_t)page);
    free(page);
    // The queues tell of a kernel that has failed during the wait.
    return result ? result : um_cuda_await_queues(gpu);
}

cu_result um_cuda_synchronize(cu_context context) {
    UM_IN_CONTEXT(context);
    return um_cu.cuCtxSynchronize();
}
