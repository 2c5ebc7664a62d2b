// The entry points that copy and fill. Each describes its call as one general copy, if that names shared memory.
#include "driver.h"

struct cu_side um_side_at(cu_address addr, size_t pitch) {
    return (struct cu_side){.type = UM_CU_MEMORYTYPE_UNIFIED, .device = addr, .pitch = pitch};
}

static bool is_shared(const struct cu_side *side) {
    return side->type != UM_CU_MEMORYTYPE_ARRAY &&
           um_is_shared_address(side->type == UM_CU_MEMORYTYPE_HOST ? side->host : side->device);
}

bool um_names_shared(const struct cu_copy *shape) { return is_shared(&shape->from) || is_shared(&shape->to); }

cu_result um_copy_shared(struct um_cuda_copy *c, uintptr_t stream) {
    c->work = (struct um_cuda_work){.queue = um_cuda_queue_copy, .stream = stream};
    struct um_caller caller = um_caller();
    um_begin_queuing();
    int status = GO(um_go_intercepted_copy(c, &caller));
    um_end_queuing();
    if (!caller.is_seen) um_has_unseen_work = true;
    return um_work_result(status, &c->work);
}

static bool is_on_device(const struct cu_side *side) {
    return side->type == UM_CU_MEMORYTYPE_DEVICE || side->type == UM_CU_MEMORYTYPE_ARRAY;
}

// A copy that waits for a kernel holds up the host's work for the PEs that the kernel may be waiting for.
static cu_result await_beside_peers(const struct cu_copy *shape, uintptr_t stream) {
    if (!um_has_remote_peers() || (is_on_device(&shape->from) && is_on_device(&shape->to))) return 0;
    struct um_cuda_work work = {.stream = stream};
    return um_work_result(GO(um_go_await_stream(&work)), &work);
}

#define COPY(described, stream, is_synchronous, ...)                             \
    struct um_cuda_copy c = {.shape = described, .synchronous = is_synchronous}; \
    if (um_names_shared(&c.shape)) return um_copy_shared(&c, stream);            \
    TRY(await_beside_peers(&c.shape, stream));                                   \
    return REAL(__VA_ARGS__);

// Defines the synchronous form of a copy, and the one with a stream.
#define SYNC_COPY(name, suffix, version, params, described, args) \
    SYNC_ENTRY(name, suffix, version, params, COPY(described, default_stream, true, UM_ARGUMENTS args))
#define COPIES(name, suffix, version, params, described, args)                         \
    SYNC_COPY(name, suffix, version, params, described, args)                          \
    ASYNC_ENTRY(name##Async, suffix, version, (UM_ARGUMENTS params, cu_stream stream), \
                COPY(described, STREAM(stream), false, UM_ARGUMENTS args, stream))

static struct cu_side any(cu_address addr) { return um_side_at(addr, 0); }
static struct cu_side device(cu_address addr) {
    return (struct cu_side){.type = UM_CU_MEMORYTYPE_DEVICE, .device = addr};
}
static struct cu_side host(const void *p) {
    return (struct cu_side){.type = UM_CU_MEMORYTYPE_HOST, .host = (uintptr_t)p};
}
static struct cu_side array(cu_array a, size_t offset) {
    return (struct cu_side){.type = UM_CU_MEMORYTYPE_ARRAY, .array = (uintptr_t)a, .x = offset};
}

static struct cu_copy line(struct cu_side to, struct cu_side from, size_t bytes) {
    return (struct cu_copy){from, to, bytes, 1, 1};
}

COPIES(cuMemcpy, , 4000, (cu_address to, cu_address from, size_t bytes), line(any(to), any(from), bytes),
       (to, from, bytes))
COPIES(cuMemcpyPeer, , 4000, (cu_address to, cu_context tos, cu_address from, cu_context froms, size_t bytes),
       line(device(to), device(from), bytes), (to, tos, from, froms, bytes))
COPIES(cuMemcpyHtoD, _v2, 3020, (cu_address to, const void *from, size_t bytes), line(device(to), host(from), bytes),
       (to, from, bytes))
COPIES(cuMemcpyDtoH, _v2, 3020, (void *to, cu_address from, size_t bytes), line(host(to), device(from), bytes),
       (to, from, bytes))
COPIES(cuMemcpyDtoD, _v2, 3020, (cu_address to, cu_address from, size_t bytes), line(device(to), device(from), bytes),
       (to, from, bytes))
COPIES(cuMemcpyHtoA, _v2, 3020, (cu_array to, size_t at, const void *from, size_t bytes),
       line(array(to, at), host(from), bytes), (to, at, from, bytes))
COPIES(cuMemcpyAtoH, _v2, 3020, (void *to, cu_array from, size_t at, size_t bytes),
       line(host(to), array(from, at), bytes), (to, from, at, bytes))
SYNC_COPY(cuMemcpyDtoA, _v2, 3020, (cu_array to, size_t at, cu_address from, size_t bytes),
          line(array(to, at), device(from), bytes), (to, at, from, bytes))
SYNC_COPY(cuMemcpyAtoD, _v2, 3020, (cu_address to, cu_array from, size_t at, size_t bytes),
          line(device(to), array(from, at), bytes), (to, from, at, bytes))

static struct cu_side layer(const struct cu_flat_side *s) {
    return (struct cu_side){.x = s->x,
                            .y = s->y,
                            .type = s->type,
                            .host = s->host,
                            .device = s->device,
                            .array = s->array,
                            .pitch = s->pitch};
}

static struct cu_copy flat(const struct cu_flat_copy *c) {
    return c ? (struct cu_copy){layer(&c->from), layer(&c->to), c->width, c->height, 1} : (struct cu_copy){0};
}

static struct cu_copy solid(const struct cu_copy *c) { return c ? *c : (struct cu_copy){0}; }

COPIES(cuMemcpy2D, _v2, 3020, (const struct cu_flat_copy *shape), flat(shape), (shape))
SYNC_COPY(cuMemcpy2DUnaligned, _v2, 3020, (const struct cu_flat_copy *shape), flat(shape), (shape))
COPIES(cuMemcpy3D, _v2, 3020, (const struct cu_copy *shape), solid(shape), (shape))
COPIES(cuMemcpy3DPeer, , 4000, (const struct cu_copy *shape), solid(shape), (shape))

struct um_cuda_copy um_fill_of(cu_address to, size_t pitch, unsigned value, unsigned bytes, size_t count, size_t rows) {
    size_t width;
    if (__builtin_mul_overflow(count, bytes, &width)) width = SIZE_MAX;
    return (struct um_cuda_copy){.shape = {.to = um_side_at(to, pitch), .width = width, .height = rows, .depth = 1},
                                 .fill = value,
                                 .fill_bytes = bytes};
}

#define FILL(pitch, rows, stream, is_synchronous, ...)                               \
    if (!um_is_shared_address(to)) return REAL(__VA_ARGS__);                         \
    struct um_cuda_copy c = um_fill_of(to, pitch, value, sizeof value, count, rows); \
    c.synchronous = is_synchronous;                                                  \
    return um_copy_shared(&c, stream);

#define FILL_FORMS(name, params, pitch, rows, args)                                                 \
    SYNC_ENTRY(name, _v2, 3020, params, FILL(pitch, rows, default_stream, true, UM_ARGUMENTS args)) \
    ASYNC_ENTRY(name##Async, , 3020, (UM_ARGUMENTS params, cu_stream stream),                       \
                FILL(pitch, rows, STREAM(stream), false, UM_ARGUMENTS args, stream))

#define FILLS(bits, type)                                                                                            \
    FILL_FORMS(cuMemsetD##bits, (cu_address to, type value, size_t count), 0, 1, (to, value, count))                 \
    FILL_FORMS(cuMemsetD2D##bits, (cu_address to, size_t pitch, type value, size_t count, size_t rows), pitch, rows, \
               (to, pitch, value, count, rows))

FILLS(8, unsigned char)
FILLS(16, unsigned short)
FILLS(32, unsigned)
