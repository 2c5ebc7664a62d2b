// GMAC's interface, gmac.h.
#include "include/gmac.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "core.h"

static __thread gmacError_t last_error, launch_error;

// Turns a status into GMAC's error, and remembers a failure for gmacGetLastError.
static gmacError_t result(int status) {
    static const gmacError_t errors[] = {
        [UNIMEM_OK] = gmacSuccess,
        [UNIMEM_INVALID] = gmacErrorInvalidValue,
        [UNIMEM_OUT_OF_MEMORY] = gmacErrorMemoryAllocation,
        [UNIMEM_NO_DEVICE] = gmacErrorNoDevice,
        [UNIMEM_NO_COMPILER] = gmacErrorNoDevice,
        [UNIMEM_DEVICE_LOST] = gmacErrorLaunchFailure,
        [UNIMEM_FAILED] = gmacErrorApiFailureBase,
    };
    if (status == UNIMEM_OK) return gmacSuccess;
    last_error = errors[status];
    return last_error;
}

// A <<<>>> has no result, and few programs ask for one. So the next gmacThreadSynchronize fails too.
void um_note_launch_failure(int status) { launch_error = result(status); }

static gmacError_t allocate(void **p, size_t bytes, int kind) {
    if (!p) return result(um_fail(UNIMEM_INVALID, "the place for the pointer is NULL"));
    uintptr_t addr = 0;
    int status = GO(um_go_alloc(&addr, bytes, kind, 0));
    *p = (void *)addr;
    return result(status);
}

gmacError_t gmacMalloc(void **p, size_t bytes) { return allocate(p, bytes, UM_GMAC); }

gmacError_t gmacGlobalMallocAs(void **p, size_t bytes, int hint) {
    if (hint == GMAC_GLOBAL_MALLOC_CENTRALIZED) return allocate(p, bytes, UM_GMAC_CENTRALIZED);
    if (hint == GMAC_GLOBAL_MALLOC_REPLICATED) return allocate(p, bytes, UM_GMAC_REPLICATED);
    return result(um_fail(UNIMEM_INVALID, "the hint is no GMAC_GLOBAL_MALLOC value"));
}

gmacError_t gmacFree(void *p) { return p ? result(GO(um_go_free((uintptr_t)p, UM_GMAC))) : gmacSuccess; }
void *gmacPtr(const void *p) { return !p || result(GO(um_go_check((uintptr_t)p))) ? NULL : (void *)p; }

gmacError_t gmacBind(void *p, gmacKernel_t kernel) {
    if (!kernel) return result(um_fail(UNIMEM_INVALID, "the kernel is NULL"));
    return result(GO(um_go_check((uintptr_t)p)));
}

gmacError_t gmacUnbind(void *p, gmacKernel_t kernel) { return gmacBind(p, kernel); }

gmacError_t gmacMemoryMap(void *p, size_t bytes, GmacProtection protection) {
    (void)protection;
    return gmacMemoryUnmap(p, bytes);
}

gmacError_t gmacMemoryUnmap(void *p, size_t bytes) {
    (void)p;
    (void)bytes;
    um_set_error("unimem: the program's own memory cannot become shared; allocate it with gmacMalloc");
    last_error = gmacErrorFeatureNotSupported;
    return last_error;
}

void *gmacMemset(void *p, int byte, size_t bytes) {
    return result(GO(um_go_set((uintptr_t)p, byte, bytes))) ? NULL : p;
}
void *gmacMemcpy(void *to, const void *from, size_t bytes) {
    return result(GO(um_go_copy((uintptr_t)to, (uintptr_t)from, bytes))) ? NULL : to;
}

gmacError_t gmacThreadSynchronize(void) {
    gmacError_t waited = result(GO(um_go_sync(0)));
    gmacError_t launched = launch_error;
    launch_error = gmacSuccess;
    return waited ? waited : launched;
}

gmacError_t gmacGetLastError(void) {
    gmacError_t error = last_error;
    last_error = gmacSuccess;
    return error;
}

const char *gmacGetErrorString(gmacError_t error) {
    static const char *const texts[] = {
        [gmacSuccess] = "no error",
        [gmacErrorMemoryAllocation] = "out of memory",
        [gmacErrorLaunchFailure] = "a kernel has failed",
        [gmacErrorNotReady] = "the device is not ready",
        [gmacErrorNoDevice] = "no device can be used",
        [gmacErrorInvalidValue] = "invalid value",
        [gmacErrorInvalidDevice] = "no such device",
        [gmacErrorInvalidDeviceFunction] = "no such kernel",
        [gmacErrorAlreadyBound] = "the thread has a device already",
        [gmacErrorApiFailureBase] = "the library cannot work in this process",
        [gmacErrorFeatureNotSupported] = "not supported",
        [gmacErrorUnknown] = "unknown error",
        [gmacErrorInvalidSize] = "invalid size",
        [gmacErrorInsufficientAcceleratorMemory] = "the device is out of memory",
        [gmacErrorInvalidKernelName] = "no kernel has that name",
    };
    return texts[(unsigned)error < sizeof texts / sizeof *texts ? error : gmacErrorUnknown];
}

const char *gmacErrorString(gmacError_t error) { return gmacGetErrorString(error); }

gmacError_t gmacSend(pthread_t to) { return result(GO(um_go_mail(UM_GIVE, to))); }
gmacError_t gmacReceive(void) { return result(GO(um_go_mail(UM_RECEIVE, 0))); }
gmacError_t gmacSendReceive(pthread_t to) { return result(GO(um_go_mail(UM_GIVE | UM_RECEIVE, to))); }
gmacError_t gmacCopy(pthread_t to) { return result(GO(um_go_mail(UM_GIVE | UM_KEEP, to))); }

unsigned gmacGetNumberOfAccelerators(void) {
    struct um_device_info info;
    return result(GO(um_go_devices(&info, 0, false))) ? 0 : info.count;
}

size_t gmacAccs(void) { return gmacGetNumberOfAccelerators(); }

unsigned gmacGetCurrentAcceleratorId(void) {
    struct um_device_info info;
    return result(GO(um_go_devices(&info, 0, true))) ? UINT_MAX : (unsigned)info.current;
}

// In these calls only the device's number can be invalid.
static gmacError_t device_result(int status) {
    if (status != UNIMEM_INVALID) return result(status);
    last_error = gmacErrorInvalidDevice;
    return last_error;
}

gmacError_t gmacSetAffinity(int device) { return device_result(GO(um_go_place(device))); }
gmacError_t gmacMigrate(unsigned device) { return gmacSetAffinity((int)device); }

gmacError_t gmacGetFreeMemory(unsigned device, size_t *bytes) {
    if (!bytes) return result(um_fail(UNIMEM_INVALID, "the place for the size is NULL"));
    struct um_device_info info;
    gmacError_t error = device_result(GO(um_go_devices(&info, (int)device, false)));
    if (!error) *bytes = info.free_bytes;
    return error;
}

gmacError_t gmacGetAcceleratorInfo(unsigned device, GmacAcceleratorInfo *described) {
    if (!described) return result(um_fail(UNIMEM_INVALID, "the place for the description is NULL"));
    struct um_device_info info;
    gmacError_t error = device_result(GO(um_go_devices(&info, (int)device, false)));
    if (error) return error;
    // CUDA's limits hold on every device.
    static const size_t most_threads[] = {1024, 1024, 64};
    enum { NVIDIA_PCI_ID = 0x10de };
    bool is_gpu = strcmp(info.kind, "cuda") == 0;
    *described = (GmacAcceleratorInfo){
        .acceleratorName = info.name,
        .vendorName = is_gpu ? "NVIDIA" : "unimem",
        .acceleratorType = is_gpu ? GMAC_ACCELERATOR_TYPE_GPU : GMAC_ACCELERATOR_TYPE_CPU,
        .vendorId = is_gpu ? NVIDIA_PCI_ID : 0,
        .isAvailable = true,
        .maxDimensions = 3,
        .maxSizes = most_threads,
        .maxWorkGroupSize = most_threads[0],
        .globalMemSize = info.total_bytes,
        .localMemSize = 48 << 10,
    };
    return gmacSuccess;
}
