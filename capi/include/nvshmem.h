/* The NVSHMEM prototype's interface. Each process is one PE, whose number is its MPI rank.
 * A call that has no result, and fails, prints why and ends the process. */
#ifndef UNIMEM_NVSHMEM_H
#define UNIMEM_NVSHMEM_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

void nvstart_pes(void);
void nvstop_pes(void);

/* All of these are collective, and first wait for all work on the PE's GPU. */
void *nvshmalloc(size_t bytes); /* zeroed; NULL for no bytes, or on all PEs after an error */
void nvshmcleanup(void);
void nvshmem_barrier_all(void);

/* Queues the barrier on CUDA's default stream, and on unimem_nvshmem_stream. */
void nvshmem_barrier_all_offload(void);

/* These return -1 or NULL while no PE is started. Kernels have them too. */
#ifndef __CUDACC__
int nvshmem_my_pe(void);
int nvshmem_n_pes(void);
void *nvshmem_ptr(const void *local, int pe);
#endif

#ifdef __cplusplus
}
#endif

#include "nvshmem_device.h"

#endif
