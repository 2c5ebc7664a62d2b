// The half of a device that a page fault may wait on. It is C because none of it may need the Go
// scheduler. Every function may be called from any thread, also from the SIGSEGV handler.
#ifndef UNIMEM_DEVICE_H
#define UNIMEM_DEVICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

// A negative status is a back end's own code for a launch that it refused, having changed nothing.
enum um_status {
    UM_OK,
    UM_PENDING,     // not yet: ask again
    UM_FREED,       // the address is in no live allocation
    UM_NO_MEMORY,   // no memory for bookkeeping
    UM_NO_MAPPINGS, // the process is out of memory mappings
    UM_HELD,        // a hold is in the way, and the caller had better use that memory in place
    UM_UNWRITTEN,   // the checker has found a read of an Out element that nothing has written
    UM_NO_ROOM,     // the host's cache cannot have that much held
    UM_LOST,        // the device has failed for good; the pager adds the device's index to this
};

// The pager keeps at most this many fences of one queue unfinished.
#define UM_FENCE_RING 1024

#define UM_SMALL_PAGE ((size_t)4096)
#define UM_GATHER_PAGES 128

struct um_kernel {
    uintptr_t handle; // the back end's
    const char *name;
    uint32_t param_bytes, param_count;
    const uint32_t *param_offsets;
    bool prints;    // it may leave text for the device's flush
    bool uncounted; // it stands for a copy, a fill or a graph, and does not count as a launch
};

struct um_grid {
    uint32_t blocks[3], threads[3], shared_bytes;
    bool cooperative; // all its thread blocks run at once
};

// A queue runs its work in order, on its own. Addresses are the same as in this process.
struct um_device {
    // open_queue returns NULL on failure. Neither it nor close_queue is called from the SIGSEGV handler.
    void *(*open_queue)(struct um_device *, bool timed);
    // close_queue frees what the queue has, such as a thread, while the device's other queues go on. No other call
    // may name the queue meanwhile or afterwards. It does not wait: work that the queue has still runs, and work that
    // was made to follow it still waits for that.
    void (*close_queue)(struct um_device *, void *queue);

    int (*copy)(struct um_device *, void *queue, uintptr_t dst, uintptr_t src, size_t bytes);
    int (*zero)(struct um_device *, void *queue, uintptr_t dst, size_t bytes);
    int (*launch)(struct um_device *, void *queue, const struct um_kernel *, const struct um_grid *,
                  const void *params);

    // fence marks the work queued so far with seq, which counts from 1 on each queue.
    int (*fence)(struct um_device *, void *queue, uint64_t seq);
    // follow makes later work on queue wait for a fence of another queue of this device.
    int (*follow)(struct um_device *, void *queue, void *other, uint64_t seq);
    // reach waits for a fence until the deadline, by um_now. A deadline of 0 only looks.
    int (*reach)(struct um_device *, void *queue, uint64_t seq, int64_t deadline);

    // times tells when a timed queue got to a fence that is reached, and when the work before it began.
    // start may be left 0 unless that work had to follow another queue.
    void (*times)(struct um_device *, void *queue, uint64_t seq, int64_t *start, int64_t *end);
    // flush writes out what kernels printed before a fence that has been reached, or has failed.
    // seq is 0 if the device was lost before that fence was made.
    void (*flush)(struct um_device *, void *queue, uint64_t seq);

    // pin speeds up copies of a host range, which work without it, and lets kernels use it in place.
    // unpin waits for all work on the device, whoever queued it, and busy tells whether there is any.
    // All three are NULL if the device needs no pinning.
    int (*pin)(struct um_device *, uintptr_t addr, size_t bytes);
    void (*unpin)(struct um_device *, uintptr_t addr);
    bool (*busy)(struct um_device *);

    // explain says why the device was lost. suspects names the kernels not known to have finished.
    void (*explain)(struct um_device *, const char *suspects, char *text, size_t size);

    // gather copies up to UM_GATHER_PAGES small pages, each from its address plus shift, where it is pinned if the
    // device pins. It may wait for other queues' kernels to make room.
    int (*gather)(struct um_device *, void *queue, const uintptr_t *pages, size_t count, uintptr_t shift);

    // has_output is false if a flush by another thread would write nothing, or would wait for this one.
    bool (*has_output)(struct um_device *);

    // Each queue has a stopwatch. set_stopwatch starts or stops it behind the work queued so far. read_stopwatch tells
    // for how many nanoseconds it has run, up to the last set_stopwatch that the queue has got to. The pager makes both
    // calls under its lock on the queue.
    int (*set_stopwatch)(struct um_device *, void *queue, bool running);
    int (*read_stopwatch)(struct um_device *, void *queue, int64_t *total);

    // The pager then makes fewer fences, not every seq, and may make one while another thread queues work.
    bool costly_fences;
};

// The gather of a device that has nothing better than its copies.
static inline int um_gather_by_copies(struct um_device *device, void *queue, const uintptr_t *pages, size_t count,
                                      uintptr_t shift) {
    int status = UM_OK;
    for (size_t i = 0; i < count && status == UM_OK; i++)
        status = device->copy(device, queue, pages[i], pages[i] + shift, UM_SMALL_PAGE);
    return status;
}

#define UM_MICROSECOND 1000LL
#define UM_MILLISECOND 1000000LL
#define UM_SECOND 1000000000LL

static inline int64_t um_now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * UM_SECOND + t.tv_nsec;
}

static inline struct timespec um_timespec(int64_t ns) {
    struct timespec t = {ns / UM_SECOND, ns % UM_SECOND};
    return t;
}

#endif
