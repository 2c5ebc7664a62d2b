// The layer of queues and fences, with the devices and the space that they belong to.
//
// A queue runs work in order on one device. Work is added in three steps: um_begin locks the queue and returns the
// fence that will follow the work, UM_QUEUE_WORK adds any number of pieces, and um_end submits that fence and unlocks.
// A fence is a queue and a number that counts from 1. It is reached when all work before it has finished, and it fails
// if the device is lost first.
#ifndef UNIMEM_PAGER_QUEUE_H
#define UNIMEM_PAGER_QUEUE_H

#include <semaphore.h>

#include "cache.h"
#include "lock.h"
#include "pager.h"
#include "predict.h"

// A use is queued work that reads or writes some bytes of a region, or of one of its replicas.
struct um_use {
    struct um_fence fence;
    uintptr_t lo, hi;
    uint32_t mode;
};

#define UM_MAX_UNFENCED_USES 16

// A queue lives as long as its space, so a fence never dangles.
struct um_queue {
    struct um_attached_device *dev;
    struct um_queue *next;
    uint32_t number;

    // The device's own queue. It is replaced under lock when this one is parked, and counts its fences from 1 again.
    // A thread that does not hold lock or fence_lock uses it only between um_borrow_native and um_return_native.
    void *native;
    _Atomic uint64_t native_base; // the last fence of its predecessors
    _Atomic uint32_t native_borrowers;
    atomic_bool parked; // native is NULL, or is about to be

    struct um_lock lock;                          // held from um_begin to um_end
    _Atomic uint64_t submitted;                   // the last fence; written under lock
    _Atomic uint64_t completed;                   // the last fence that is known to be reached
    _Atomic uint32_t reserved;                    // fences that calls under way may still add
    _Atomic uint32_t external_jobs;               // those that have begun, and not ended
    _Atomic(const char *) kernels[UM_FENCE_RING]; // the kernel before each unfinished fence, if any; written under lock

    struct um_lock fence_lock;          // held while the device makes a fence
    _Atomic uint64_t wanted;            // about to be placed, so a loop of um_extend_launch must leave fence_lock free
    _Atomic uint64_t placed;            // the last fence that the device has made; written under fence_lock
    atomic_bool skipped[UM_FENCE_RING]; // the device has not made this fence

    // Guarded by lock: the uses of the last launch, if its fence is deferred.
    struct um_use unfenced[UM_MAX_UNFENCED_USES];
    size_t unfenced_count;
    uint64_t unfenced_version; // of the implied memory that the launch used besides, or 0

    _Atomic uint64_t stamp; // for the blocks that its work writes, or 0; see alarm.c

    _Atomic uint64_t concurrent; // the fence of the last kernel that may be waiting for the host

    struct um_repeat *repeats; // guarded by lock; the newest first

    uint32_t stopwatch_users; // guarded by lock: the calls that have started the stopwatch, and not stopped it
    uint64_t stopwatch_fence; // guarded by lock: the first fence behind its last start or stop. It may be yet to come

    struct um_lock times_lock;
    _Atomic uint64_t times_collected; // the last fence whose times are in the trace; written under times_lock

    _Atomic uint64_t printed; // the fence of the last kernel that may print
    _Atomic uint64_t flushed; // what kernels printed before this fence has been written out
};

// A device as one space sees it.
struct um_attached_device {
    struct um_space *space;
    struct um_device *ops;
    int index;
    // Nothing on these two ever waits for a kernel, so one stream cannot hold up another's transfers.
    struct um_queue *uploads, *fetches;
    _Atomic(struct um_queue *) queues;
    _Atomic uint32_t queue_count, open_queues; // the second leaves out those that are parked
    struct um_counters *counters;
    struct um_alarms *alarms; // set before any queue of the device has a stamp
    atomic_bool prints;       // a kernel may have printed, and the flusher runs
    struct um_lock loss_lock;
    atomic_bool lost;
    char loss[512]; // written once, under loss_lock, before lost is set
};

// The thread that writes out what kernels have printed. It starts with the first kernel that may print.
struct um_flusher {
    struct um_lock lock;
    pthread_t thread; // guarded by lock
    bool started;     // guarded by lock
    sem_t requests;
    _Atomic uint64_t asked, answered, given_up; // the number of the last request of each kind
    atomic_bool ending;
};

#define UM_SNAPSHOT_PAGES ((UM_HUGE_PAGE - UM_STAGING_BYTES) / UM_SMALL_PAGE)

// The pinned memory that holds snapshots; see snapshot.c. It is the rest of the huge page that has the staging area.
struct um_snapshots {
    char *memory;
    _Atomic uint32_t wanted, claimed, ready; // a bit for each device
    struct um_attached_device *pinned_by;    // guarded by the space's staging_lock
    struct um_lock lock;                     // guards the rest, and the memory's contents
    size_t next;                             // the page that has waited longest for its turn
    struct {
        uintptr_t block;        // whose snapshot it has a part of
        struct um_fence upload; // that reads it
    } pages[UM_SNAPSHOT_PAGES];
};

struct um_space {
    uintptr_t base;
    size_t bytes;
    int file; // the memory file that both views map
    struct um_paging paging;
    _Atomic(struct um_region *) *regions; // one entry for each huge page
    struct um_attached_device devices[UM_MAX_DEVICES];
    int device_count;
    _Atomic int64_t *backed;  // the bytes of the file that have pages
    _Atomic uint64_t tickets; // the number of the last ticket
    char *staging;            // UM_STAGING_BYTES of the transfer view, through which twins are transferred
    struct um_lock staging_lock;
    struct um_snapshots snapshots;
    struct um_cache cache;
    bool limited;                  // see um_unmap_pages
    _Atomic uintptr_t last_region; // see um_learn_writing
    struct um_trace *trace;        // NULL unless traced
    struct um_flusher flusher;
    struct um_checker *checker; // NULL unless some device checks its kernels; see checker.h
};

// An obstacle is what must happen before an operation can go on. No thread waits under a region's lock. So a function
// that would have to wait fills in an obstacle and returns UM_PENDING. Its caller unlocks, calls um_wait_for_obstacle,
// and starts again.
//
// A um_check function starts nothing, and its obstacle may be ignored. A um_require function may start transfers. It
// may also give UM_PIN or UM_FILL, having reserved that work for the caller, who must then call um_wait_for_obstacle.
struct um_obstacle {
    enum {
        UM_PAUSE, // let other threads run for a moment; until is when the obstacle will be gone at the latest
        UM_FENCE, // wait for the fence
        UM_PIN,   // back and pin the block's chunk for dev
        UM_FILL,  // back the block, and zero its first zero_bytes
        UM_ROOM,  // free a frame for a chunk whose home is dev; the caller may need so many frames at once
    } kind;
    struct um_fence fence;
    struct um_region *region;
    size_t block;
    struct um_attached_device *dev;
    int64_t until;
    size_t zero_bytes, frames;
};

static inline int um_pause(struct um_obstacle *obstacle, int64_t until) {
    *obstacle = (struct um_obstacle){.kind = UM_PAUSE, .until = until};
    return UM_PENDING;
}

static inline int um_lost_status(const struct um_attached_device *dev) { return UM_LOST + dev->index; }
static inline struct um_fence um_tail(struct um_queue *q) { return (struct um_fence){q, q->submitted}; }

static inline void um_return_native(struct um_queue *q) { q->native_borrowers--; }

// Returns the number by which the device knows a fence. If that is 0, the fence was reached before the queue was
// parked, and nothing is borrowed.
static inline uint64_t um_borrow_native(struct um_fence f) {
    f.queue->native_borrowers++;
    uint64_t base = f.queue->native_base;
    if (f.seq > base) return f.seq - base;
    um_return_native(f.queue);
    return 0;
}

// fence.c
int um_device_status(struct um_attached_device *, int device_status);
int um_place_fence(struct um_queue *, uint64_t seq);
int um_placed_fence(struct um_fence *);
int um_fence_wait(struct um_fence, int64_t deadline);      // a deadline of 0 only looks
int um_check_fence(struct um_fence, struct um_obstacle *); // UM_OK once the fence is reached or has failed

// trace.c
struct um_trace *um_trace_open(void);
void um_trace_add(struct um_trace *, const struct um_event *);
void um_collect_times(struct um_queue *);

// output.c
void um_open_flusher(struct um_flusher *);
void um_close_flusher(struct um_flusher *);
void um_expect_output(struct um_attached_device *); // before a kernel that may print is launched
void um_flush(struct um_fence);         // with no lock held, for a fence that has been reached or has failed
void um_show_output(struct um_space *); // with no lock held, before the host goes on with a kernel's result

// queue.c
struct um_fence um_begin(struct um_queue *);                       // returns the fence that um_end will make
bool um_has_room_to_spare(const struct um_queue *);                // for work that has reserved none
bool um_try_begin_after(struct um_fence);                          // begins only if that fence is its queue's last
struct um_fence um_next_fence(struct um_queue *, bool skips_last); // the rest of um_begin, with the queue locked
int um_follow(struct um_queue *, struct um_fence); // later work on the queue waits for a fence of the same device
int um_end(struct um_queue *, const char *kernel);
void um_end_unfenced(struct um_queue *, const char *kernel);  // leaves placing the fence to whoever needs it
void um_wait_for_room(struct um_queue *);                     // with no lock held, before work goes on a stream
int um_reserve_room(struct um_queue *, struct um_obstacle *); // um_release_room follows a success
void um_release_room(struct um_queue *);

// Calls a function of the device's table that queues work, unless the device is lost. A lost device may still be able
// to run the work, but nothing would wait for it before its memory goes. The loss can be found at any step of a call,
// so each piece of work asks.
#define UM_QUEUE_WORK(q, function, ...)        \
    ((q)->dev->lost ? um_lost_status((q)->dev) \
                    : um_device_status((q)->dev, (q)->dev->ops->function((q)->dev->ops, (q)->native, __VA_ARGS__)))

#endif
