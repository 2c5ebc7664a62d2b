// LLVM's omp_alloc gives memory on each of its devices, which a target region can use.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <omp.h>

#include "check.h"

int main(int argc, char **argv) {
    int on_gpus = argc > 1 && strcmp(argv[1], "cuda") == 0;
    // LLVM's own function would ask the driver for managed memory.
    Dl_info info;
    CHECK(dladdr(dlsym(RTLD_DEFAULT, "llvm_omp_target_alloc_shared"), &info) && strstr(info.dli_fname, "libunimem"));
    if (omp_get_num_devices() == 0) return puts("OpenMP has no device"), 0;
    omp_allocator_handle_t allocators[] = {llvm_omp_target_shared_mem_alloc, llvm_omp_target_host_mem_alloc};
    for (int device = 0; device < omp_get_num_devices(); device++) {
        omp_set_default_device(device);
        // A GPU must be ours, or the memory below would be the driver's managed memory.
        void *own = omp_alloc(64, llvm_omp_target_device_mem_alloc);
        unimem_stats stats;
        CHECK(own && (unimem_get_stats(&stats, sizeof stats, own) == UNIMEM_OK) == on_gpus);
        omp_free(own, llvm_omp_target_device_mem_alloc);
        for (int i = 0; i < 2; i++) {
            int *x = omp_alloc(64, allocators[i]);
            CHECK(x);
            *x = 40;
#pragma omp target is_device_ptr(x)
            *x += omp_is_initial_device() ? 1 : 2;
            CHECK(*x == 42);
            omp_free(x, allocators[i]);
        }
    }
    printf("passed on %d devices\n", omp_get_num_devices());
}
