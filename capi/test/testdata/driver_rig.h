// What the programs share that use the driver's interface. They run on the stand-in driver too.
//
// Their memory is GMAC's, or under `unimem run` managed memory. $KERNELS names the PTX of driver_kernels.cu.
#define _GNU_SOURCE
#include <cuda.h>
#include <dlfcn.h>
#include <gmac.h>
#include <stdbool.h>

#include "check.h"

#define AT(p) ((CUdeviceptr)(p))

static CUcontext context;
static CUfunction add, add_through, meet, nap;

static inline bool is_managed(void) { return getenv("UNIMEM_MANAGED"); }

static inline bool is_ours(void *function) {
    Dl_info info;
    return dladdr(function, &info) && strstr(info.dli_fname, "libunimem");
}

static inline void *look_up(const char *name) {
    void *function;
    CHECK(!cuGetProcAddress(name, &function, CUDA_VERSION, 0, NULL));
    return function;
}

static inline void load_kernels(void) {
    static char text[1 << 20];
    FILE *file = fopen(getenv("KERNELS"), "r");
    CHECK(file && fread(text, 1, sizeof text - 1, file) && !fclose(file));
    CUmodule module;
    CHECK(!cuModuleLoadDataEx(&module, text, 0, NULL, NULL) && !cuModuleGetFunction(&add, module, "add"));
    CHECK(!cuModuleGetFunction(&add_through, module, "add_through") && !cuModuleGetFunction(&meet, module, "meet"));
    CHECK(!cuModuleGetFunction(&nap, module, "nap"));
}

static inline void start_gpu(int ordinal) {
    CHECK(!cuInit(0) && !cuDevicePrimaryCtxRetain(&context, ordinal) && !cuCtxSetCurrent(context));
    load_kernels();
}

static inline void start(void) { start_gpu(0); }

static inline void *shared(size_t bytes) {
    void *p;
    if (!is_managed()) {
        CHECK(!gmacMalloc(&p, bytes));
        return p;
    }
    __typeof__(&cuMemAllocManaged) allocate = look_up("cuMemAllocManaged");
    CHECK(is_ours(allocate)); // the driver must never be asked
    CHECK(!allocate((CUdeviceptr *)&p, bytes, CU_MEM_ATTACH_GLOBAL));
    return p;
}

static inline void release(void *p) { CHECK(is_managed() ? !cuMemFree(AT(p)) : !gmacFree(p)); }

static inline CUstream new_stream(void) {
    CUstream stream;
    CHECK(!cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

static inline void launch_add(CUstream stream, int *x, int k, int n) {
    CHECK(!cuLaunchKernel(add, 4, 1, 1, n < 64 ? 1 : 64, 1, 1, 0, stream, (void *[]){&x, &k, &n}, NULL));
}

static inline CUresult advise(void *p, size_t bytes, CUmem_advise advice, CUmemLocationType where) {
    return cuMemAdvise(AT(p), bytes, advice, (CUmemLocation){where, 0});
}
