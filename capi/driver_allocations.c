// The entry points that allocate and free a GPU's own memory, and pinned memory.
#include "driver.h"

// Shared memory makes room for the program's own, as CUDA's managed memory does.
static bool has_made_room(size_t bytes) {
    bool evicted = false;
    if (!um_any_allocation()) return false;
    um_await_callbacks();
    return GO(um_go_give_room(&evicted, bytes)) == UNIMEM_OK && evicted;
}

#define ALLOCATING(bytes, args)                                            \
    cu_result result;                                                      \
    do result = REAL args;                                                 \
    while (result == UM_CUDA_ERROR_OUT_OF_MEMORY && has_made_room(bytes)); \
    return result;

ENTRY(cuMemAlloc, _v2, 3020, (cu_address * addr, size_t bytes), ALLOCATING(bytes, (addr, bytes)))
ENTRY(cuMemAllocPitch, _v2, 3020, (cu_address * addr, size_t *pitch, size_t width, size_t rows, unsigned element),
      ALLOCATING(width *rows, (addr, pitch, width, rows, element)))
ASYNC_ENTRY(cuMemAllocAsync, , 11020, (cu_address * addr, size_t bytes, cu_stream stream),
            ALLOCATING(bytes, (addr, bytes, stream)))
ENTRY(cuMemCreate, , 10020,
      (cu_memory * memory, size_t bytes, const struct CUmemAllocationProp_st *kind, unsigned long long flags),
      ALLOCATING(bytes, (memory, bytes, kind, flags)))

// These calls wait for the GPU, and keep other threads out of the driver meanwhile. A host function's fault needs it.

ENTRY(cuMemFree, _v2, 3020, (cu_address addr), {
    um_await_callbacks();
    if (!um_is_shared_address(addr)) return REAL(addr);
    struct um_cuda_work wait = {.stream = UM_LEGACY_STREAM};
    return um_work_result(GO(um_go_free_managed(addr, &wait)), &wait);
})

ENTRY(cuMemFreeHost, , 2000, (void *p), um_await_callbacks(); return REAL(p);)
ENTRY(cuMemHostUnregister, , 4000, (void *p), um_await_callbacks(); return REAL(p);)

// Freeing shared memory never waits, and the memory is not used again before the work on it has finished.
ASYNC_ENTRY(cuMemFreeAsync, , 11020, (cu_address addr, cu_stream stream), {
    if (!um_is_shared_address(addr)) return REAL(addr, stream);
    um_await_callbacks();
    return um_driver_result(GO(um_go_free(addr, UM_MANAGED)));
})
