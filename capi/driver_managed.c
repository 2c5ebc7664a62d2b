// The entry points of CUDA's managed memory. They take all shared memory for such, wherever it is from. Only under
// `unimem run` does the library also allocate it.
#include <stdlib.h>
#include <string.h>

#include "driver.h"

bool um_serves_managed(void) {
    static _Atomic int known = -1;
    if (known < 0) {
        const char *value = getenv("UNIMEM_MANAGED");
        known = value && strcmp(value, "1") == 0;
    }
    return known;
}

// The answer must not change when the program changes its environment.
__attribute__((constructor(101))) static void decide(void) { um_serves_managed(); }

static cu_result invalid(const char *reason) { return um_driver_result(um_fail(UNIMEM_INVALID, reason)); }

MANAGED_ENTRY(cuMemAllocManaged, , 6000, (cu_address * addr, size_t bytes, unsigned flags), {
    if (!um_serves_managed()) return REAL(addr, bytes, flags);
    if (flags != UM_CU_MEM_ATTACH_GLOBAL && flags != UM_CU_MEM_ATTACH_HOST)
        return invalid("unimem: the flags of managed memory must be CU_MEM_ATTACH_GLOBAL or CU_MEM_ATTACH_HOST");
    if (!addr || !bytes) return invalid("unimem: managed memory needs a size, and a place for its address");
    struct um_cuda_work where = {.stream = UM_LEGACY_STREAM};
    uintptr_t made = 0;
    TRY(um_work_result(GO(um_go_alloc_managed(&made, bytes, &where)), &where));
    *addr = made;
    return 0;
})

static struct cu_location location_of(int device) {
    if (device == UM_CU_DEVICE_CPU) return (struct cu_location){UM_CU_MEM_LOCATION_TYPE_HOST, 0};
    return (struct cu_location){UM_CU_MEM_LOCATION_TYPE_DEVICE, device};
}

static cu_result advise(cu_address addr, size_t bytes, unsigned advice, struct cu_location where) {
    return um_driver_result(GO(um_go_advise_managed(addr, bytes, advice, where)));
}

ENTRY(cuMemAdvise, , 8000, (cu_address addr, size_t bytes, unsigned advice, int device),
      return um_is_shared_address(addr) ? advise(addr, bytes, advice, location_of(device))
                                        : REAL(addr, bytes, advice, device);)
ENTRY(cuMemAdvise, _v2, 12020, (cu_address addr, size_t bytes, unsigned advice, struct cu_location where),
      return um_is_shared_address(addr) ? advise(addr, bytes, advice, where) : REAL(addr, bytes, advice, where);)

static cu_result prefetch(cu_address addr, size_t bytes, struct cu_location to, uintptr_t stream) {
    struct um_cuda_work work = {.stream = stream};
    struct um_caller caller = um_caller();
    return um_work_result(GO(um_go_prefetch_managed(addr, bytes, to, &work, &caller)), &work);
}

ASYNC_ENTRY(cuMemPrefetchAsync, , 8000, (cu_address addr, size_t bytes, int device, cu_stream stream), {
    if (!um_is_shared_address(addr)) return REAL(addr, bytes, device, stream);
    return prefetch(addr, bytes, location_of(device), STREAM(stream));
})

ASYNC_ENTRY(cuMemPrefetchAsync, _v2, 12020,
            (cu_address addr, size_t bytes, struct cu_location to, unsigned flags, cu_stream stream), {
                if (!um_is_shared_address(addr)) return REAL(addr, bytes, to, flags, stream);
                return flags ? invalid("unimem: a prefetch takes no flags") : prefetch(addr, bytes, to, STREAM(stream));
            })

// These batches are hints, and a discard leaves any contents. So what they say about other memory may be left out.
static bool any_shared(const cu_address *addresses, size_t count) {
    for (size_t i = 0; addresses && i < count; i++)
        if (um_is_shared_address(addresses[i])) return true;
    return false;
}

// The location at an index is for the ranges from the start at that index on.
static cu_result prefetch_all(const cu_address *addresses, const size_t *bytes, size_t count,
                              const struct cu_location *to, const size_t *starts, size_t location_count,
                              uintptr_t stream) {
    if (!bytes || !to || !starts || !location_count)
        return invalid("unimem: a batch of prefetches lacks its sizes or its locations");
    for (size_t i = 0, location = 0; i < count; i++) {
        while (location + 1 < location_count && starts[location + 1] <= i) location++;
        if (um_is_shared_address(addresses[i])) TRY(prefetch(addresses[i], bytes[i], to[location], stream));
    }
    return 0;
}

#define PREFETCH_BATCH(name)                                                                                     \
    ASYNC_ENTRY(name, , 13000,                                                                                   \
                (cu_address * addresses, size_t * bytes, size_t count, struct cu_location * to, size_t * starts, \
                 size_t location_count, unsigned long long flags, cu_stream stream),                             \
                {                                                                                                \
                    if (!any_shared(addresses, count))                                                           \
                        return REAL(addresses, bytes, count, to, starts, location_count, flags, stream);         \
                    return prefetch_all(addresses, bytes, count, to, starts, location_count, STREAM(stream));    \
                })

PREFETCH_BATCH(cuMemPrefetchBatchAsync)
PREFETCH_BATCH(cuMemDiscardAndPrefetchBatchAsync)

ASYNC_ENTRY(cuMemDiscardBatchAsync, , 13000,
            (cu_address * addresses, size_t *bytes, size_t count, unsigned long long flags, cu_stream stream),
            return any_shared(addresses, count) ? 0 : REAL(addresses, bytes, count, flags, stream);)

// On a GPU that can share managed memory with the host at any time, any stream may still use what is attached to
// another.
ASYNC_ENTRY(cuStreamAttachMemAsync, , 6000, (cu_stream stream, cu_address addr, size_t bytes, unsigned flags), {
    if (!um_is_shared_address(addr)) return REAL(stream, addr, bytes, flags);
    if (flags != UM_CU_MEM_ATTACH_GLOBAL && flags != UM_CU_MEM_ATTACH_HOST && flags != UM_CU_MEM_ATTACH_SINGLE)
        return invalid("unimem: the flags are no CU_MEM_ATTACH value");
    return um_driver_result(GO(um_go_check(addr)));
})

// The end of a context frees the managed memory that was made in it.
ENTRY(cuCtxDestroy, _v2, 4000, (cu_context context), {
    um_unloads++;
    um_await_callbacks();
    if (um_any_allocation()) TRY(um_driver_result(GO(um_go_end_context((uintptr_t)context))));
    return REAL(context);
})

static cu_result before_reset(int gpu) {
    um_unloads++;
    um_await_callbacks();
    return um_serves_managed() && um_any_shared() ? um_driver_result(GO(um_go_reset(gpu))) : 0;
}

ENTRY(cuDevicePrimaryCtxReset, , 7000, (int gpu), TRY(before_reset(gpu)); return REAL(gpu);)
ENTRY(cuDevicePrimaryCtxReset, _v2, 11000, (int gpu), TRY(before_reset(gpu)); return REAL(gpu);)
