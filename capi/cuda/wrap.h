// What libunimem_cuda.a asks of the shared library. Programs hold the archive, so none of this may change.
#ifndef UNIMEM_CUDA_WRAP_H
#define UNIMEM_CUDA_WRAP_H

#include <stddef.h>
#include <stdint.h>

struct unimem_cuda_launch {
    void (*launch)(void *); // is given this struct, and makes the program's call
    uintptr_t function;     // a CUfunction or a CUkernel, or 0
    int is_kernel, device, capturing;
    uintptr_t stream; // a CUstream
    void **args;
};

// The results are unimem_status values. unimem_cuda_launch has called launch if it succeeds.
int unimem_cuda_active(void); // a launch may have something to do with shared memory
int unimem_cuda_serves(void); // PEs of other machines, which need the driver to do so
int unimem_cuda_launch(struct unimem_cuda_launch *);
int unimem_cuda_is_shared(const void *);
int unimem_cuda_copy(void *to, const void *from, size_t bytes);
int unimem_cuda_set(void *to, int byte, size_t bytes);

#endif
