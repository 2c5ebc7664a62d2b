/* LLVM's OpenMP target allocators, for compilers whose omp.h lacks them. Devices are numbered as by OpenMP if its
 * runtime offloads, and else as in unimem.h. A failed allocation returns NULL, and unimem_last_error says why. */
#ifndef UNIMEM_OMP_H
#define UNIMEM_OMP_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Has its room on the device, and is never evicted. */
void *llvm_omp_target_alloc_device(size_t bytes, int device);
void llvm_omp_target_free_device(void *p, int device);

/* Never migrates. The host and kernels may use it at the same time, so nothing waits on account of it. */
void *llvm_omp_target_alloc_host(size_t bytes, int device);
void llvm_omp_target_free_host(void *p, int device);

/* Migrates. */
void *llvm_omp_target_alloc_shared(size_t bytes, int device);
void llvm_omp_target_free_shared(void *p, int device);

#ifdef __cplusplus
}
#endif

#endif
