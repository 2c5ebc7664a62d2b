// The entry points that take a batch of copies. If one of those names shared memory, all are queued one by one.
#include "driver.h"

static cu_result failed(size_t *failed_at, size_t index, cu_result result) {
    if (failed_at) *failed_at = result ? index : SIZE_MAX;
    return result;
}

static bool any_shared(const cu_address *addresses, size_t count) {
    for (size_t i = 0; addresses && i < count; i++)
        if (um_is_shared_address(addresses[i])) return true;
    return false;
}

// The program may say that it will change a source as soon as the call has returned.
static cu_result finish(bool reads_during_call, uintptr_t stream) {
    struct um_cuda_work work = {.stream = stream};
    return reads_during_call ? um_work_result(GO(um_go_await_stream(&work)), &work) : 0;
}

static cu_result copy_lines(const cu_address *to, const cu_address *from, const size_t *bytes, size_t count,
                            const struct cu_copy_attributes *attributes, size_t attribute_count, size_t *failed_at,
                            uintptr_t stream) {
    if (!to || !from || !bytes || !attributes) return failed(failed_at, SIZE_MAX, UM_CUDA_ERROR_INVALID_VALUE);
    for (size_t i = 0; i < count; i++) {
        struct um_cuda_copy c = {.shape = {um_side_at(from[i], 0), um_side_at(to[i], 0), bytes[i], 1, 1}};
        TRY(failed(failed_at, i, um_copy_shared(&c, stream)));
    }
    bool during_call = false;
    for (size_t i = 0; i < attribute_count; i++)
        during_call = during_call || attributes[i].srcAccessOrder == UM_CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL;
    return finish(during_call, stream);
}

#define LINES                                                                                             \
    cu_address *to, cu_address *from, size_t *bytes, size_t count, struct cu_copy_attributes *attributes, \
        size_t *starts, size_t attribute_count

ASYNC_ENTRY(cuMemcpyBatchAsync, , 12080, (LINES, size_t *failed_at, cu_stream stream), {
    if (!any_shared(to, count) && !any_shared(from, count))
        return REAL(to, from, bytes, count, attributes, starts, attribute_count, failed_at, stream);
    return copy_lines(to, from, bytes, count, attributes, attribute_count, failed_at, STREAM(stream));
})

ASYNC_ENTRY(cuMemcpyBatchAsync, _v2, 13000, (LINES, cu_stream stream), {
    if (!any_shared(to, count) && !any_shared(from, count))
        return REAL(to, from, bytes, count, attributes, starts, attribute_count, stream);
    return copy_lines(to, from, bytes, count, attributes, attribute_count, NULL, STREAM(stream));
})

static bool is_pointer(const struct cu_operand *o) { return o->type == UM_CU_MEMCPY_OPERAND_TYPE_POINTER; }
static bool is_shared(const struct cu_operand *o) { return is_pointer(o) && um_is_shared_address(o->op.ptr.ptr); }

static bool any_names_shared(const struct cu_batched_copy *copies, size_t count) {
    for (size_t i = 0; copies && i < count; i++)
        if (is_shared(&copies[i].src) || is_shared(&copies[i].dst)) return true;
    return false;
}

// A length of 0 means that the rows, or the layers, follow each other.
static struct cu_side side_of(const struct cu_operand *o, const struct cu_batched_copy *c, size_t element) {
    if (!is_pointer(o))
        return (struct cu_side){.type = UM_CU_MEMORYTYPE_ARRAY,
                                .array = o->op.array.array,
                                .x = o->op.array.offset.x * element,
                                .y = o->op.array.offset.y,
                                .z = o->op.array.offset.z};
    struct cu_side side =
        um_side_at(o->op.ptr.ptr, element * (o->op.ptr.rowLength ? o->op.ptr.rowLength : c->extent.width));
    side.height = o->op.ptr.layerHeight ? o->op.ptr.layerHeight : c->extent.height;
    return side;
}

static cu_result copy_solid(const struct cu_batched_copy *b, uintptr_t stream) {
    const struct cu_operand *array = !is_pointer(&b->src) ? &b->src : !is_pointer(&b->dst) ? &b->dst : NULL;
    size_t element = array ? um_cuda_element_bytes(array->op.array.array) : 1;
    if (!element)
        return um_refuse(
            "unimem: a batch with shared memory cannot have an array of that format; use cudaMemcpy3DAsync");
    struct um_cuda_copy c = {.shape = {side_of(&b->src, b, element), side_of(&b->dst, b, element),
                                       b->extent.width * element, b->extent.height, b->extent.depth}};
    return um_copy_shared(&c, stream);
}

static cu_result copy_solids(const struct cu_batched_copy *copies, size_t count, size_t *failed_at, uintptr_t stream) {
    bool during_call = false;
    for (size_t i = 0; i < count; i++) {
        TRY(failed(failed_at, i, copy_solid(&copies[i], stream)));
        during_call = during_call || copies[i].srcAccessOrder == UM_CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL;
    }
    return finish(during_call, stream);
}

ASYNC_ENTRY(cuMemcpy3DBatchAsync, , 12080,
            (size_t count, struct cu_batched_copy *copies, size_t *failed_at, unsigned long long flags,
             cu_stream stream),
            {
                if (!any_names_shared(copies, count)) return REAL(count, copies, failed_at, flags, stream);
                return copy_solids(copies, count, failed_at, STREAM(stream));
            })

ASYNC_ENTRY(cuMemcpy3DBatchAsync, _v2, 13000,
            (size_t count, struct cu_batched_copy *copies, unsigned long long flags, cu_stream stream), {
                if (!any_names_shared(copies, count)) return REAL(count, copies, flags, stream);
                return copy_solids(copies, count, NULL, STREAM(stream));
            })
