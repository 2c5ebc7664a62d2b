// Opening and closing a space, which is one Runtime's addresses and its devices.
#include <stdlib.h>

#include "checker.h"
#include "serve.h"

static int hold(void *space, struct um_buffer *b) {
    UM_TRY(um_hold_briefly(space, b->addr, &b->bytes, b->least, b->writes ? UM_NEED_WRITE : UM_NEED_READ));
    int status = b->writes ? UM_OK : um_check_written(space, b->addr, b->bytes);
    if (status) um_release(space, b->addr, b->bytes, UM_NEED_READ);
    return status;
}

static void release(void *space, uintptr_t addr, size_t bytes, bool write) {
    um_release(space, addr, bytes, write ? UM_NEED_WRITE : UM_NEED_READ);
}

static bool needs_fetch(void *space, uintptr_t addr, size_t bytes) { return um_needs_fetch(space, addr, bytes); }
static void start_fetch(void *space, uintptr_t addr, size_t bytes) { um_start_fetch(space, addr, bytes); }

static const struct um_watch_ops watch_ops = {um_serve_fault, hold, release, needs_fetch, start_fetch};

struct um_space *um_space_open(uintptr_t base, size_t bytes, uintptr_t spare, int file, struct um_paging paging,
                               int64_t *backed, bool traced) {
    struct um_space *space = calloc(1, sizeof *space);
    if (!space) return NULL;
    space->base = base;
    space->bytes = bytes;
    space->file = file;
    space->paging = paging;
    space->staging = (char *)(spare + bytes);
    space->staging_lock = UM_LOCK_INIT(UM_RANK_STAGING);
    space->snapshots.memory = space->staging + UM_STAGING_BYTES;
    space->snapshots.lock = UM_SPINNING_LOCK_INIT(UM_RANK_SNAPSHOTS);
    space->cache.lock = UM_SPINNING_LOCK_INIT(UM_RANK_CACHE);
    um_open_flusher(&space->flusher);
    space->backed = (_Atomic int64_t *)backed;
    space->trace = traced ? um_trace_open() : NULL;
    space->regions = calloc(bytes / UM_HUGE_PAGE, sizeof *space->regions);
    bool allocated = space->regions && (space->trace || !traced);
    if (allocated && um_watch(&watch_ops, space, space, base, bytes)) return space;
    free(space->trace);
    free(space->regions);
    free(space);
    return NULL;
}

// Devices are numbered in the order of these calls, which come before any other use of the space.
int um_space_attach(struct um_space *space, struct um_device *device, struct um_counters *counters) {
    int index = space->device_count++;
    struct um_attached_device *dev = &space->devices[index];
    dev->space = space;
    dev->ops = device;
    dev->index = index;
    dev->counters = counters;
    dev->loss_lock = UM_LOCK_INIT(UM_RANK_LOSS);
    dev->uploads = um_queue_open(space, index);
    dev->fetches = um_queue_open(space, index);
    return dev->uploads && dev->fetches ? UM_OK : UM_NO_MEMORY;
}

void um_space_limit(struct um_space *space) { space->limited = true; }

void um_space_stop(struct um_space *space) { um_unwatch(space->base); }

// The space must have been stopped, and every region destroyed.
void um_space_close(struct um_space *space) {
    um_close_flusher(&space->flusher);
    um_close_snapshots(&space->snapshots);
    um_close_cache(space);
    for (int i = 0; i < space->device_count; i++) {
        struct um_attached_device *dev = &space->devices[i];
        for (struct um_queue *q = dev->queues, *next; q; q = next) {
            next = q->next;
            if (q->native) dev->ops->close_queue(dev->ops, q->native);
            um_free_unused_repeats(q);
            free(q);
        }
        free(dev->alarms);
    }
    free(space->checker);
    free(space->trace);
    free(space->regions);
    free(space);
}
