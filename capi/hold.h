// Holding shared memory for a call of the system's C library. Linux cannot take a fault for us, and would fail the call
// with EFAULT. The call itself is made from C, where a thread may be cancelled.
#ifndef UNIMEM_CAPI_HOLD_H
#define UNIMEM_CAPI_HOLD_H

#include <errno.h>

#include "../internal/pager/visit.h"
#include "core.h"

// The holds of one call. It starts as zeros.
struct um_holds {
    uintptr_t few[4], *more; // their handles; most calls need no malloc
    size_t count;
    int error;        // the errno of the first hold that failed
    struct iovec cut; // see struct um_vector
};

enum um_buffer_use { UM_LOADS, UM_STORES }; // what the call does with a buffer

// These pass over memory that is not shared, and leave errno alone. The second and the third are for a call that may
// come up short, and shorten it to what the host has room for. The last holds the buffers of messages.
void um_hold_bytes(struct um_holds *, const void *, size_t bytes, enum um_buffer_use);
size_t um_hold_data(struct um_holds *, const void *, size_t bytes, enum um_buffer_use);
void um_hold_vector(struct um_holds *, int file, const struct iovec **parts, int *count, enum um_buffer_use);
struct um_visitor um_holder(struct um_holds *);
void um_release_all(void *holds);

// Evaluates to the call's result, and releases the holds. If one of them has failed, it makes no call, sets errno and
// evaluates to failure.
#define UM_HELD_CALL(holds, call, failure)             \
    ({                                                 \
        volatile __typeof__(call) um_result = failure; \
        pthread_cleanup_push(um_release_all, holds);   \
        if ((holds)->error)                            \
            errno = (holds)->error;                    \
        else                                           \
            um_result = call;                          \
        pthread_cleanup_pop(1);                        \
        um_result;                                     \
    })

#endif
