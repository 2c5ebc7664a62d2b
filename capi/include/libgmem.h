/* openEuler's GMEM. With this library linked or preloaded, mmap with MAP_PEER_SHARED gives shared memory.
 * A failed call returns -1 and sets errno, and unimem_last_error of unimem.h says more. */
#ifndef UNIMEM_LIBGMEM_H
#define UNIMEM_LIBGMEM_H

#include <stddef.h>
#include <sys/mman.h>

#ifndef MAP_PEER_SHARED
#define MAP_PEER_SHARED 0x8000000
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* A stream is a cudaStream_t or a unimem_stream. With NULL the call is done when it returns. */

/* Drops the whole pages of 2 MiB in the range, which then read as zeros. */
int gmemFreeEager(unsigned long addr, size_t size, void *stream);
/* Moves every page that the range touches to a node. Devices take the numbers after the host's NUMA nodes. */
int gmemPrefetch(unsigned long addr, size_t size, int hnid, void *stream);
/* Returns the node of the calling thread's device. */
int gmemGetNumaId(void);

#ifdef __cplusplus
}
#endif

#endif
