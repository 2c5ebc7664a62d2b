// Work and streams that belong to a program which uses CUDA itself. Handles are integers here, since Go sees them.
#ifndef UNIMEM_CUDA_INTERCEPTED_H
#define UNIMEM_CUDA_INTERCEPTED_H

#include "driver.h"

// The handle of the kernel that stands for such work. Its parameters are an um_cuda_work.
#define UM_INTERCEPTED_KERNEL 1

// The driver's two names for a default stream. No stream here is 0, whose meaning depends on the entry point.
enum { UM_LEGACY_STREAM = 1, UM_THREAD_STREAM = 2 };

struct um_cuda_work {
    cu_result (*queue)(struct um_cuda_work *); // puts the work on the stream
    uintptr_t stream;
    cu_result result; // the driver's last answer, if that was an error which is for the program

    // What um_cuda_locate finds out about the stream.
    unsigned long long stream_id;
    uintptr_t context;
    int gpu;
    bool captured;

    bool ordered; // it comes after the earlier work of its queue, also if that is on another stream
};

// A copy or a fill of any shape.
struct um_cuda_copy {
    struct um_cuda_work work;
    struct cu_copy shape; // a fill has no source
    unsigned fill, fill_bytes;
    bool synchronous; // the program's call has no Async in its name
};

// intercepted.c
cu_result um_cuda_locate(struct um_cuda_work *);
cu_result um_cuda_run(struct um_cuda_work *);
cu_result um_cuda_await_stream(uintptr_t);
cu_result um_cuda_await_context(uintptr_t);
bool um_cuda_is_idle(uintptr_t stream);
cu_result um_cuda_order(cu_context, uintptr_t first, uintptr_t then);
cu_result um_cuda_make_current(cu_context);
int um_cuda_current_device(void);
const char *um_cuda_describe_intercepted(uintptr_t context, uintptr_t *function);
size_t um_cuda_intercepted_param(uintptr_t context, uintptr_t function, size_t index);
int um_cuda_pointer_attribute(uintptr_t, unsigned attribute);

// copy.c
cu_result um_cuda_queue_copy(struct um_cuda_work *);
size_t um_cuda_element_bytes(uintptr_t array);

#endif
