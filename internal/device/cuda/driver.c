// Loading the driver, and the calls that no page fault waits for.
#include "driver.h"

#include <dlfcn.h>
#include <stdio.h>

struct um_cuda_driver um_cu;
bool um_cuda_leaves_no_context;

bool um_cuda_load(const char *path, char *error, size_t size) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
#define FIND(name, symbol) (*(void **)&um_cu.name = dlsym(library, symbol))
#define REQUIRED(name, suffix, params) \
    FIND(name, #name suffix);          \
    if (!um_cu.name) goto failed;
#define OPTIONAL(name, suffix, params) \
    FIND(name, #name suffix);          \
    if (!um_cu.name) FIND(name, #name);
    if (!library) goto failed;
    UM_CUDA_FUNCTIONS(REQUIRED)
    UM_CUDA_OPTIONAL_FUNCTIONS(OPTIONAL)
    return true;
failed:
    snprintf(error, size, "%s", dlerror());
    return false;
}

bool um_cuda_started(void) {
    int count;
    return um_cu.cuDeviceGetCount(&count) != UM_CUDA_ERROR_NOT_INITIALIZED;
}

cu_result um_cuda_init(int *version, int *count) {
    TRY(um_cu.cuInit(0));
    TRY(um_cu.cuDriverGetVersion(version));
    return um_cu.cuDeviceGetCount(count);
}

const char *um_cuda_error(cu_result result) {
    const char *text = NULL;
    return um_cu.cuGetErrorString && um_cu.cuGetErrorString(result, &text) == 0 && text ? text : "the driver failed";
}

struct cu_allocation um_cuda_allocation_on(int device) {
    return (struct cu_allocation){.type = UM_CU_MEM_ALLOCATION_TYPE_PINNED,
                                  .location = {UM_CU_MEM_LOCATION_TYPE_DEVICE, device}};
}

cu_result um_cuda_describe(int ordinal, int *device, char *name, int size, size_t *total, size_t *granularity) {
    UM_RELAXED;
    TRY(um_cu.cuDeviceGet(device, ordinal));
    TRY(um_cu.cuDeviceGetName(name, size, *device));
    TRY(um_cu.cuDeviceTotalMem(total, *device));
    // This fails on a GPU without virtual memory management, which its attribute then names.
    struct cu_allocation allocation = um_cuda_allocation_on(*device);
    um_cu.cuMemGetAllocationGranularity(granularity, (void *)&allocation, UM_CU_MEM_ALLOC_GRANULARITY_MINIMUM);
    return 0;
}

bool um_cuda_uuid(int device, unsigned char uuid[16]) {
    return um_cu.cuDeviceGetUuid && um_cu.cuDeviceGetUuid((void *)uuid, device) == 0;
}

int um_cuda_attribute(int device, unsigned attribute) {
    int value = 0;
    um_cu.cuDeviceGetAttribute(&value, attribute, device);
    return value;
}

bool um_cuda_has_context(int device) {
    unsigned flags;
    int active;
    return um_cu.cuDevicePrimaryCtxGetState && um_cu.cuDevicePrimaryCtxGetState(device, &flags, &active) == 0 && active;
}

cu_result um_cuda_retain(int device, cu_context *context) {
    UM_RELAXED;
    return um_cu.cuDevicePrimaryCtxRetain(context, device);
}

cu_result um_cuda_memory(cu_context context, size_t *free, size_t *total) {
    UM_IN_CONTEXT(context);
    return um_cu.cuMemGetInfo(free, total);
}

// The driver takes the address as a hint, and gives another range if it is taken.
cu_result um_cuda_reserve(cu_context context, uintptr_t addr, size_t bytes, bool *got) {
    UM_IN_CONTEXT(context);
    cu_address reserved;
    TRY(um_cu.cuMemAddressReserve(&reserved, bytes, 0, addr, 0));
    *got = reserved == addr;
    return *got ? 0 : um_cu.cuMemAddressFree(reserved, bytes);
}

void um_cuda_unreserve(cu_context context, uintptr_t addr, size_t bytes) {
    UM_IN_CONTEXT(context);
    um_cu.cuMemAddressFree(addr, bytes);
}

bool um_cuda_reaches(int device, int owner) {
    int can = 0;
    return device == owner || (um_cu.cuDeviceCanAccessPeer(&can, device, owner) == 0 && can);
}

// Access to mapped memory is given for each device, with no need to enable peers for the whole context.
cu_result um_cuda_grant(cu_context context, int device, uintptr_t addr, size_t bytes) {
    UM_IN_CONTEXT(context);
    struct cu_access access = {um_cuda_allocation_on(device).location, UM_CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    return um_cu.cuMemSetAccess(addr, bytes, (void *)&access, 1);
}

cu_result um_cuda_back(cu_context context, int device, uintptr_t addr, size_t bytes) {
    UM_IN_CONTEXT(context);
    struct cu_allocation allocation = um_cuda_allocation_on(device);
    cu_memory memory;
    TRY(um_cu.cuMemCreate(&memory, bytes, (void *)&allocation, 0));
    return um_cuda_map(context, device, addr, bytes, memory);
}

cu_result um_cuda_map(cu_context context, int device, uintptr_t addr, size_t bytes, cu_memory memory) {
    UM_IN_CONTEXT(context);
    cu_result mapped = um_cu.cuMemMap(addr, bytes, 0, memory, 0);
    um_cu.cuMemRelease(memory); // from here the mapping keeps it alive
    TRY(mapped);
    cu_result granted = um_cuda_grant(context, device, addr, bytes);
    if (granted) um_cu.cuMemUnmap(addr, bytes);
    return granted;
}

cu_result um_cuda_unback(cu_context context, uintptr_t addr, size_t bytes) {
    UM_IN_CONTEXT(context);
    return um_cu.cuMemUnmap(addr, bytes);
}
