// The driver's calls one by one, for baselines that do without unimem.
#ifndef UNIMEM_CUDA_DIRECT_H
#define UNIMEM_CUDA_DIRECT_H

#include "driver.h"

#define UM_DIRECT(name, call, ...)                                              \
    static inline cu_result um_direct_##name(cu_context context, __VA_ARGS__) { \
        UM_CONTEXT_ONLY(context);                                               \
        return um_cu.call;                                                      \
    }

UM_DIRECT(alloc, cuMemAlloc(addr, bytes), cu_address *addr, size_t bytes)
UM_DIRECT(free, cuMemFree(addr), cu_address addr)
UM_DIRECT(host_alloc, cuMemHostAlloc(memory, bytes, 0), void **memory, size_t bytes)
UM_DIRECT(host_free, cuMemFreeHost(memory), void *memory)
UM_DIRECT(pin, cuMemHostRegister(memory, bytes, 0), void *memory, size_t bytes)
UM_DIRECT(unpin, cuMemHostUnregister(memory), void *memory)
UM_DIRECT(zero, cuMemsetD8Async(dst, 0, bytes, stream), cu_stream stream, cu_address dst, size_t bytes)
UM_DIRECT(upload, cuMemcpyHtoDAsync(dst, src, bytes, stream), cu_stream stream, cu_address dst, const void *src,
          size_t bytes)
UM_DIRECT(download, cuMemcpyDtoHAsync(dst, src, bytes, stream), cu_stream stream, void *dst, cu_address src,
          size_t bytes)
UM_DIRECT(copy, cuMemcpyAsync(dst, src, bytes, stream), cu_stream stream, cu_address dst, cu_address src, size_t bytes)
UM_DIRECT(stream_create, cuStreamCreate(stream, UM_CU_STREAM_NON_BLOCKING), cu_stream *stream)
UM_DIRECT(stream_destroy, cuStreamDestroy(stream), cu_stream stream)
UM_DIRECT(stream_sync, cuStreamSynchronize(stream), cu_stream stream)
UM_DIRECT(event_create, cuEventCreate(event, UM_CU_EVENT_DISABLE_TIMING), cu_event *event)
UM_DIRECT(event_destroy, cuEventDestroy(event), cu_event event)
UM_DIRECT(event_record, cuEventRecord(event, stream), cu_event event, cu_stream stream)
UM_DIRECT(event_sync, cuEventSynchronize(event), cu_event event)

#define UM_DIRECT_MAX_ARGS 8

struct um_direct_launch {
    uintptr_t function;
    cu_stream stream;
    unsigned blocks, threads;
    unsigned long long values[UM_DIRECT_MAX_ARGS];
    void *params[UM_DIRECT_MAX_ARGS]; // each points at its value
};

// The context must be current already.
static inline cu_result um_direct_launch(struct um_direct_launch *l) {
    return um_cu.cuLaunchKernel((cu_function)l->function, l->blocks, 1, 1, l->threads, 1, 1, 0, l->stream, l->params,
                                NULL);
}

static inline cu_result um_direct_enqueue(cu_context context, struct um_direct_launch l) {
    UM_CONTEXT_ONLY(context);
    for (int i = 0; i < UM_DIRECT_MAX_ARGS; i++) l.params[i] = &l.values[i];
    return um_direct_launch(&l);
}

static inline void um_direct_restore(struct um_cuda_visit visit) { um_cuda_leave(&visit); }

#endif
