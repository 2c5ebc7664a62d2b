// What the files behind a GPU's function table share.
#ifndef UNIMEM_CUDA_TABLE_H
#define UNIMEM_CUDA_TABLE_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "intercepted.h"

// An event whose time the host knows. lock guards every other field.
struct clock {
    pthread_mutex_t lock;
    cu_stream stream;
    cu_event event;
    int64_t time;
};

// Until a GPU is started it has no context, and its queues have no streams and no work. Their fences then have no
// events, and count as reached.
struct gpu {
    struct um_device table;
    _Atomic cu_context context;  // set under lock, once every queue has its stream
    _Atomic cu_result error;     // the last
    atomic_bool dead;            // the context has ended
    _Atomic cu_result stale_pin; // why a range that the pager takes to be unpinned is not
    _Atomic int spinners;
    _Atomic cu_function gather; // NULL until it is loaded
    struct clock clock;
    pthread_mutex_t lock;
    LIST_HEAD(, queue) queues; // guarded by lock
    char culprit[320];         // guarded by lock; kept for the Runtimes that did not launch it
};

struct start {
    cu_event event;
    uint64_t seq;
};

// What a timed queue has done since its last fence. The pager's lock on the queue guards it.
struct timing {
    uint64_t fenced;
    bool followed, working;
    struct start starts[UM_FENCE_RING];
};

// A queue's stopwatch. The pager's lock on the queue guards it.
struct stopwatch {
    int64_t total;            // up to the first lap
    struct lap *first, *last; // those that are not in the total yet, from the oldest on
    struct lap *spare;
};

struct queue {
    cu_stream stream;
    bool timed;
    struct timing *timing; // NULL unless timed and started
    struct stopwatch stopwatch;
    LIST_ENTRY(queue) link;
    int borrowers;                         // guarded by the GPU's lock: calls of Stream.Do that have the stream now
    _Atomic(struct adoptions *) adoptions; // NULL until it has had intercepted work
    cu_event events[UM_FENCE_RING];        // made on first use
};

static inline cu_event um_cuda_event(const struct queue *q, uint64_t seq) { return q->events[seq % UM_FENCE_RING]; }

// gather.c. It expects the context to be current.
cu_result um_cuda_gather(cu_function kernel, cu_stream, const uintptr_t *pages, size_t count, uintptr_t shift);

// adopted.c. All but the first expect the GPU's context to be current.
cu_result um_cuda_run_intercepted(struct gpu *, struct queue *, struct um_cuda_work *);
void um_cuda_join_adopted(struct queue *); // the queue's later work comes after what its adopted streams have now
void um_cuda_lead_adopted(struct queue *); // the adopted streams' later work comes after what the queue has by then
cu_result um_cuda_follow_for_adopted(struct queue *, cu_event); // their later work comes after the event
void um_cuda_free_adoptions(struct queue *);

// waits.c. It expects UM_IN_CONTEXT.
cu_result um_cuda_await_queues(struct gpu *);

// stopwatch.c. All expect UM_IN_CONTEXT.
cu_result um_cuda_set_stopwatch(struct stopwatch *, cu_stream, bool running);
cu_result um_cuda_read_stopwatch(struct stopwatch *, int64_t *total);
void um_cuda_free_stopwatch(struct stopwatch *);

// timing.c. All but the last expect the context to be current.
bool um_cuda_start_timing(struct gpu *, struct queue *);
void um_cuda_stop_timing(struct queue *);
void um_cuda_time_work(struct queue *);
void um_cuda_times(struct um_device *, void *queue, uint64_t seq, int64_t *start, int64_t *end);

#endif
