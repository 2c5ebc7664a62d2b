// The entry points that launch kernels and graphs.
#include <string.h>

#include "driver.h"

struct call {
    struct um_launch launch;
    void *real;
    struct cu_launch_config config;
    void **extra;
};

// The way in which a launch's `extra` gives its arguments, as one buffer.
#define BUFFER_POINTER ((void *)UM_CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT)
#define BUFFER_SIZE ((void *)UM_CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT)
#define EXTRA(c)                                                                                                \
    ((c)->launch.buffer                                                                                         \
         ? (void *[]){BUFFER_POINTER, (void *)(c)->launch.buffer, BUFFER_SIZE, &(c)->launch.buffer_bytes, NULL} \
         : (c)->extra)

static void find_buffer(struct call *c) {
    void *buffer = NULL;
    const size_t *bytes = NULL;
    for (void **pair = c->extra; pair && *pair; pair += 2) {
        if (*pair == BUFFER_POINTER)
            buffer = pair[1];
        else if (*pair == BUFFER_SIZE)
            bytes = pair[1];
        else
            return;
    }
    if (!bytes) return;
    c->launch.buffer = (uintptr_t)buffer;
    c->launch.buffer_bytes = *bytes;
}

__thread bool um_has_unseen_work;

static int launch_through_go(struct um_launch *l) {
    unsigned long crossings = um_crossings + 2;
    int status = GO(um_go_intercepted_launch(l));
    if (status == UNIMEM_OK) um_open_shortcut(l, crossings);
    return status;
}

static cu_result launch(struct call *c, cu_result (*queue)(struct um_cuda_work *), uintptr_t stream) {
    struct um_launch *l = &c->launch;
    if (!um_any_allocation()) {
        um_has_unseen_work = true;
        return queue(&l->work);
    }
    l->work.queue = queue;
    l->work.stream = stream;
    l->caller = um_caller();
    l->unloads = um_unloads;
    find_buffer(c);
    if (um_has_gpus) TRY(um_cuda_locate(&l->work));
    um_begin_queuing();
    int status = um_take_shortcut(l) ? UNIMEM_OK : launch_through_go(l);
    um_end_queuing();
    if (!l->caller.is_seen) um_has_unseen_work = true;
    if (status && !l->work.result) um_note_launch_failure(status);
    return um_work_result(status == UNIMEM_INVALID ? UNIMEM_FAILED : status, &l->work);
}

#define SIZES unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz, unsigned shared
#define CONFIG \
    { {gx, gy, gz, bx, by, bz, shared}, stream, NULL, 0 }
#define FUNCTION_AND_CONFIG(c)                                                                           \
    (cu_function)(c)->launch.function, (c)->config.sizes[0], (c)->config.sizes[1], (c)->config.sizes[2], \
        (c)->config.sizes[3], (c)->config.sizes[4], (c)->config.sizes[5], (c)->config.sizes[6], (c)->config.hStream
#define KERNEL(f, values) \
    { .function = (uintptr_t)(f), .args = (uintptr_t)(values) }

static cu_result queue_kernel(struct um_cuda_work *work) {
    struct call *c = (struct call *)work;
    cu_result (*real)(cu_function, SIZES, cu_stream, void **, void **) = c->real;
    return real(FUNCTION_AND_CONFIG(c), (void **)c->launch.args, EXTRA(c));
}

ASYNC_ENTRY(cuLaunchKernel, , 4000, (cu_function f, SIZES, cu_stream stream, void **args, void **extra),
            return launch(&(struct call){KERNEL(f, args), REAL, CONFIG, extra}, queue_kernel, STREAM(stream));)

static cu_result queue_cooperative(struct um_cuda_work *work) {
    struct call *c = (struct call *)work;
    cu_result (*real)(cu_function, SIZES, cu_stream, void **) = c->real;
    return real(FUNCTION_AND_CONFIG(c), (void **)c->launch.args);
}

ASYNC_ENTRY(cuLaunchCooperativeKernel, , 9000, (cu_function f, SIZES, cu_stream stream, void **args),
            return launch(&(struct call){KERNEL(f, args), REAL, CONFIG, NULL}, queue_cooperative, STREAM(stream));)

static cu_result queue_configured(struct um_cuda_work *work) {
    struct call *c = (struct call *)work;
    cu_result (*real)(const struct cu_launch_config *, cu_function, void **, void **) = c->real;
    return real(&c->config, (cu_function)c->launch.function, (void **)c->launch.args, EXTRA(c));
}

// The driver must not read shared memory during the call.
static cu_result launch_configured(struct call *c, uintptr_t stream) {
    enum { MOST_ATTRIBUTES = 64 }; // CUDA has far fewer kinds
    if (!um_is_shared(c->config.attrs) || c->config.numAttrs > MOST_ATTRIBUTES)
        return launch(c, queue_configured, stream);
    struct cu_launch_attribute attributes[c->config.numAttrs + 1];
    c->config.attrs = memcpy(attributes, c->config.attrs, c->config.numAttrs * sizeof *attributes);
    return launch(c, queue_configured, stream);
}

ASYNC_ENTRY(
    cuLaunchKernelEx, , 11060, (const struct cu_launch_config *config, cu_function f, void **args, void **extra), {
        if (!config) return REAL(config, f, args, extra);
        return launch_configured(&(struct call){KERNEL(f, args), REAL, *config, extra}, STREAM(config->hStream));
    })

// The rest show no arguments, so their work may reach all shared memory.
#define HIDDEN_ARGUMENTS(handle) \
    { .function = (uintptr_t)(handle), .hides_arguments = true }

static cu_result queue_graph(struct um_cuda_work *work) {
    struct call *c = (struct call *)work;
    cu_result (*real)(cu_exec, cu_stream) = c->real;
    return real((cu_exec)c->launch.function, c->config.hStream);
}

ASYNC_ENTRY(cuGraphLaunch, , 10000, (cu_exec graph, cu_stream stream),
            return launch(&(struct call){HIDDEN_ARGUMENTS(graph), REAL, {.hStream = stream}, NULL}, queue_graph,
                          STREAM(stream));)

// The calls of CUDA 2 take the first one, three or four of these arguments, and x86-64 lets them ignore the rest.
static cu_result queue_grid(struct um_cuda_work *work) {
    struct call *c = (struct call *)work;
    cu_result (*real)(cu_function, int, int, cu_stream) = c->real;
    return real((cu_function)c->launch.function, c->config.sizes[0], c->config.sizes[1], c->config.hStream);
}

#define LAUNCH_GRID(width, height, stream)                                                                  \
    launch(&(struct call){HIDDEN_ARGUMENTS(f), REAL, {{width, height}, stream, NULL, 0}, NULL}, queue_grid, \
           STREAM((cu_stream)stream))

ENTRY(cuLaunch, , 2000, (cu_function f), return LAUNCH_GRID(1, 1, NULL);)
ENTRY(cuLaunchGrid, , 2000, (cu_function f, int width, int height), return LAUNCH_GRID(width, height, NULL);)
ENTRY(cuLaunchGridAsync, , 2000, (cu_function f, int width, int height, cu_stream stream),
      return LAUNCH_GRID(width, height, stream);)

// Each of its kernels would wait for the others, which may write the same memory.
ENTRY(cuLaunchCooperativeKernelMultiDevice, , 9000,
      (struct CUDA_LAUNCH_PARAMS_st * launches, unsigned count, unsigned flags), {
          if (!um_any_allocation()) return REAL(launches, count, flags);
          return um_refuse("unimem: one launch cannot use shared memory on several GPUs; launch on each GPU by itself");
      })
