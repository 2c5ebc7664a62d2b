// Adding a kernel to a launch that has been made, for a caller who knows that the two may use the same memory.
//
// While a launch's fence is deferred, nobody has waited for the launch. So the host has not touched its blocks since,
// and no other work has used them. A kernel that is queued before that fence is placed thus needs nothing done, and
// whoever waits for the launch will wait for it too. The caller must see to the changes that wait for nothing: no call
// may have discarded, overwritten, freed or placed that memory since.
#ifndef UNIMEM_PAGER_EXTEND_H
#define UNIMEM_PAGER_EXTEND_H

#include "../device/device.h"

struct um_made_launch {
    struct um_queue *queue;
    uint64_t seq;
    const struct um_kernel *kernel;
};

// Returns the calling thread's last launch that has succeeded.
struct um_made_launch um_threads_launch(void);

// Returns whether the kernel has been queued. It has not if the fence is placed, or if the device has refused it.
bool um_extend_launch(struct um_made_launch, const struct um_kernel *, const void *params);

#endif
