// For a program that must get its managed memory from `unimem run`, and never from the driver.
#include <cuda_runtime.h>
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

// Ends the program unless the function that the CUDA runtime would call is unimem's.
static void require_unimem_run() {
    void *function = nullptr;
    Dl_info info;
    cudaGetDriverEntryPointByVersion("cuMemAllocManaged", &function, 12000, cudaEnableDefault);
    if (function && dladdr(function, &info) && strstr(info.dli_fname, "libunimem")) return;
    fputs("this program needs a GPU, and must be started by: unimem run PROGRAM\n", stderr);
    exit(1);
}
