// OpenMP's allocators, unimem/omp.h.
#include "include/unimem/omp.h"

#include <dlfcn.h>

#include "core.h"

typedef void *allocator(size_t, int);
typedef void deallocator(void *, int);

// A program can load its OpenMP runtime at any time, so nothing is remembered of one that is not there.
static int count_offload_devices(void) {
    int (*count)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "omp_get_num_devices");
    return count ? count() : 0;
}

// OpenMP does not tell which GPU a device is, but the driver tells whose memory the device gives.
static int probe(int device) {
    allocator *allocate = (allocator *)dlsym(RTLD_DEFAULT, "omp_target_alloc");
    deallocator *release = (deallocator *)dlsym(RTLD_DEFAULT, "omp_target_free");
    void *byte = allocate && release ? allocate(1, device) : NULL;
    if (!byte) return UM_NOT_OURS;
    int ours = UM_NOT_OURS;
    (void)GO(um_go_device_owning(&ours, (uintptr_t)byte));
    release(byte, device);
    return ours;
}

// Returns our number for one of OpenMP's devices, or UM_NOT_OURS.
static int our_number(int device, int count) {
    enum { MOST_REMEMBERED = 64 };
    static _Atomic int known[MOST_REMEMBERED]; // one more than our number, so that 0 is none
    if (device == count || device == UNIMEM_HOST) return UNIMEM_HOST;
    if (device < 0 || device > count) return UM_NOT_OURS;
    if (device < MOST_REMEMBERED && known[device]) return known[device] - 1;
    int ours = probe(device);
    if (device < MOST_REMEMBERED && ours >= 0) known[device] = ours + 1;
    return ours;
}

// LLVM's offloading runtime has functions of the same names, for its omp_alloc. They serve the devices that we do not.
static void *allocate(size_t bytes, int device, int kind, const char *name) {
    allocator *llvms = (allocator *)dlsym(RTLD_NEXT, name);
    int count = count_offload_devices();
    int ours = count > 0 || llvms ? our_number(device, count) : device;
    if (ours == UM_NOT_OURS && llvms) return llvms(bytes, device);
    if (ours == UM_NOT_OURS) {
        um_set_error("unimem: that device of OpenMP's is none of the GPUs that unimem has opened");
        return NULL;
    }
    uintptr_t addr = 0;
    return GO(um_go_alloc(&addr, bytes, kind, ours)) ? NULL : (void *)addr;
}

static void release(void *p, int device, int kind, const char *name) {
    deallocator *llvms = p && !um_is_shared(p) ? (deallocator *)dlsym(RTLD_NEXT, name) : NULL;
    if (llvms)
        llvms(p, device);
    else if (p)
        (void)GO(um_go_free((uintptr_t)p, kind));
}

#define ALLOCATOR(name, kind)                                                                                        \
    void *llvm_omp_target_alloc_##name(size_t bytes, int device) { return allocate(bytes, device, kind, __func__); } \
    void llvm_omp_target_free_##name(void *p, int device) { release(p, device, kind, __func__); }

ALLOCATOR(device, UM_OMP_DEVICE)
ALLOCATOR(host, UM_OMP_HOST)
ALLOCATOR(shared, UM_OMP_SHARED)
