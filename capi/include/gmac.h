/* GMAC's interfaces of 2010 and 2012. unimem_last_error of unimem.h says more about an error. */
#ifndef UNIMEM_GMAC_H
#define UNIMEM_GMAC_H

#include <pthread.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    gmacSuccess,
    gmacErrorMemoryAllocation,
    gmacErrorLaunchFailure,
    gmacErrorNotReady,
    gmacErrorNoDevice,
    gmacErrorInvalidValue,
    gmacErrorInvalidDevice,
    gmacErrorInvalidDeviceFunction,
    gmacErrorAlreadyBound,
    gmacErrorApiFailureBase,
    gmacErrorFeatureNotSupported,
    gmacErrorUnknown,
    gmacErrorNoAccelerator = gmacErrorNoDevice,
    gmacErrorInvalidAccelerator = gmacErrorInvalidDevice,
    gmacErrorInvalidAcceleratorFunction = gmacErrorInvalidDeviceFunction
} gmacError_t;

enum GmacGlobalMallocType { GMAC_GLOBAL_MALLOC_REPLICATED, GMAC_GLOBAL_MALLOC_CENTRALIZED };

gmacError_t gmacMalloc(void **p, size_t bytes);
gmacError_t gmacFree(void *p);
/* Programs call this as gmacGlobalMalloc, with or without the hint. */
gmacError_t gmacGlobalMallocAs(void **p, size_t bytes, int hint);
/* Returns p, which kernels can use as it is, or NULL if it is not shared memory. */
void *gmacPtr(const void *p);

/* These take any memory, and return their first argument, or NULL after an error. */
void *gmacMemset(void *p, int byte, size_t bytes);
void *gmacMemcpy(void *to, const void *from, size_t bytes);

gmacError_t gmacThreadSynchronize(void);
/* Returns this thread's last error, and forgets it. */
gmacError_t gmacGetLastError(void);
const char *gmacGetErrorString(gmacError_t error);
const char *gmacErrorString(gmacError_t error);

/* A thread's virtual GPU has its allocations. These pass it on, and move no data. */
gmacError_t gmacSend(pthread_t to);
gmacError_t gmacReceive(void);
gmacError_t gmacSendReceive(pthread_t to);
gmacError_t gmacCopy(pthread_t to);

size_t gmacAccs(void);
unsigned gmacGetNumberOfAccelerators(void);
unsigned gmacGetCurrentAcceleratorId(void);
gmacError_t gmacSetAffinity(int device);
gmacError_t gmacMigrate(unsigned device);
gmacError_t gmacGetFreeMemory(unsigned device, size_t *bytes);

#ifdef __cplusplus
}

extern "C++" {
template <class T> inline T *gmacPtr(T *p) { return static_cast<T *>(gmacPtr(static_cast<const void *>(p))); }

inline gmacError_t gmacGlobalMalloc(void **p, size_t bytes, int hint = GMAC_GLOBAL_MALLOC_CENTRALIZED) {
    return gmacGlobalMallocAs(p, bytes, hint);
}
}
#else
#define UNIMEM_GMAC_GLOBAL_MALLOC(p, bytes, hint, ...) gmacGlobalMallocAs(p, bytes, hint)
#define gmacGlobalMalloc(...) UNIMEM_GMAC_GLOBAL_MALLOC(__VA_ARGS__, GMAC_GLOBAL_MALLOC_CENTRALIZED, 0)
#endif

#endif
