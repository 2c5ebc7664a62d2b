// What lane.c, mirror.c and the fault handler share.
#ifndef UNIMEM_LANE_H
#define UNIMEM_LANE_H

#include "internal.h"
#include "mirror.h"

struct um_lane {
    pthread_mutex_t lock; // guards the queue and the staging memory
    struct um_queue *queue;
    char *staging;
    const struct um_kernel *merge, *update;
};

// lane.c. These expect the lock.
int um_lane_fetch(struct um_lane *, char *dst, uintptr_t src, size_t bytes);
int um_lane_merge(struct um_lane *, uintptr_t dst, const char *now, const char *before, size_t bytes);

// mirror.c
int um_mirror_serve(struct um_mirror *, uintptr_t addr, bool write, int64_t deadline);

// fault.c
bool um_watch_mirror(struct um_mirror *, struct um_space *, uintptr_t base, size_t bytes);
void um_unwatch_mirror(struct um_mirror *);

#endif
