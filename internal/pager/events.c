// Describing what the pager does as events of the trace.
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "region.h"

static void name_allocation(struct um_event *event, const struct um_region *r, uintptr_t addr) {
    size_t b = um_block_of(r, addr);
    const struct um_counters *counters = r->blocks[b].counters;
    if (!counters) return;
    event->offset = addr - (um_is_slab(r) ? um_start(r, b) : r->base);
    event->allocation = counters->serial;
    memcpy(event->name, counters->name, UM_NAME_BYTES);
}

static struct um_event on_host(const struct um_attached_device *dev, enum um_event_kind kind, enum um_cause cause,
                               int64_t start) {
    return (struct um_event){.start = start,
                             .end = um_now(),
                             .thread = syscall(SYS_gettid),
                             .device = dev->index,
                             .kind = kind,
                             .cause = cause};
}

// The queue must be between um_begin and um_end.
static struct um_event queued(const struct um_queue *q, enum um_event_kind kind, enum um_cause cause) {
    return (struct um_event){.start = um_now(),
                             .seq = q->submitted + 1,
                             .queue = q->number,
                             .device = q->dev->index,
                             .kind = kind,
                             .cause = cause};
}

void um_trace_work(struct um_queue *q, enum um_event_kind kind, enum um_cause cause, const struct um_region *r,
                   uintptr_t lo, uintptr_t hi) {
    if (!r->space->trace) return;
    struct um_event event = queued(q, kind, cause);
    event.bytes = hi - lo;
    name_allocation(&event, r, lo);
    um_trace_add(r->space->trace, &event);
}

void um_trace_kernel(struct um_queue *q, const char *name) {
    if (!q->dev->space->trace) return;
    struct um_event event = queued(q, UM_KERNEL, UM_FOR_LAUNCH);
    memcpy(event.name, name, strnlen(name, UM_NAME_BYTES));
    um_trace_add(q->dev->space->trace, &event);
}

void um_trace_fault(const struct um_region *r, const struct um_attached_device *dev, uintptr_t addr, bool write,
                    int64_t start) {
    if (!r->space->trace) return;
    struct um_event event = on_host(dev, write ? UM_WRITE_FAULT : UM_READ_FAULT, UM_FOR_FAULT, start);
    name_allocation(&event, r, addr);
    um_trace_add(r->space->trace, &event);
}

void um_trace_host_eviction(const struct um_region *r, const struct um_attached_device *dev, size_t page,
                            int64_t start) {
    if (!r->space->trace) return;
    struct um_event event = on_host(dev, UM_HOST_EVICTION, UM_FOR_HOST_LIMIT, start);
    event.bytes = UM_HUGE_PAGE;
    if (!um_is_slab(r)) name_allocation(&event, r, r->base + page * UM_HUGE_PAGE);
    um_trace_add(r->space->trace, &event);
}

void um_trace_move(struct um_space *space, uintptr_t chunk, int device, enum um_event_kind kind, enum um_cause cause,
                   int64_t start) {
    if (!space->trace) return;
    struct um_event event = on_host(&space->devices[device], kind, cause, start);
    struct um_region *r = um_lock_at(space, chunk);
    event.bytes = UM_MIN(UM_CHUNK, r->base + r->bytes - chunk);
    if (!um_is_slab(r)) name_allocation(&event, r, chunk);
    um_unlock_region(r);
    um_trace_add(space->trace, &event);
}
