// A table that passes calls on to another, but for the one that its plan names.
#include "table.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_QUEUES 64
#define COUNT(counter, n) __atomic_add_fetch(&(counter), n, __ATOMIC_SEQ_CST)

struct queue {
    void *_Atomic inner;     // NULL while the record is unused
    _Atomic uint64_t fenced; // the last fence that was passed on
};

struct faulty {
    struct um_device table, *inner;
    struct um_plan *plan;
    atomic_bool dead, injected;
    // Work is dropped in silence until a wait finds the device dead, as it is behind a kernel that has crashed.
    atomic_bool found_dead;
    atomic_bool explained; // so the pager knows of the loss, and will wait for no more work
    pthread_mutex_t lock;  // keeps work from being passed on while it is drained
    struct queue queues[MAX_QUEUES];
};

#define SELF struct faulty *f = (struct faulty *)device

// Returns the record of a queue, or an unused record if inner is NULL. Returns NULL if there is none.
static struct queue *find(struct faulty *f, void *inner) {
    for (struct queue *q = f->queues; q < f->queues + MAX_QUEUES; q++)
        if (q->inner == inner) return q;
    return NULL;
}

// A device that reports a loss does no more work. The real one is unharmed, so its work has to end first.
static void drain(struct faulty *f) {
    pthread_mutex_lock(&f->lock);
    for (struct queue *q = f->queues; q < f->queues + MAX_QUEUES; q++)
        if (q->inner && f->inner->fence(f->inner, q->inner, q->fenced + 1) == UM_OK)
            f->inner->reach(f->inner, q->inner, q->fenced + 1, INT64_MAX);
    f->injected = true;
    f->dead = f->plan->fatal;
    pthread_mutex_unlock(&f->lock);
}

static bool loses_device(int call) {
    return call != UM_CALL_OPEN_QUEUE && call != UM_CALL_LAUNCH && call < UM_CALL_PIN;
}

bool um_faulty_strikes(struct um_device *device, int call) {
    SELF;
    if (COUNT(f->plan->counts[call], 1) != f->plan->nth || call != f->plan->call) return false;
    if (f->plan->fatal || loses_device(call)) drain(f);
    return true;
}

bool um_faulty_dead(struct um_device *device) { return ((struct faulty *)device)->dead; }

#define QUEUE_WORK(call, failure, pass_on)                               \
    SELF;                                                                \
    if (f->explained && call <= UM_CALL_LAUNCH) COUNT(f->plan->late, 1); \
    if (um_faulty_strikes(device, call) && !f->dead) return failure;     \
    pthread_mutex_lock(&f->lock);                                        \
    int status = !f->dead ? (pass_on) : f->found_dead ? UM_LOST : UM_OK; \
    pthread_mutex_unlock(&f->lock);                                      \
    return status

static void *open_queue(struct um_device *device, bool timed) {
    SELF;
    if (um_faulty_strikes(device, UM_CALL_OPEN_QUEUE)) return NULL;
    pthread_mutex_lock(&f->lock);
    struct queue *unused = find(f, NULL);
    void *queue = unused ? f->inner->open_queue(f->inner, timed) : NULL;
    if (queue) {
        unused->fenced = 0;
        unused->inner = queue;
        COUNT(f->plan->queues, 1);
    }
    pthread_mutex_unlock(&f->lock);
    return queue;
}

static void close_queue(struct um_device *device, void *queue) {
    SELF;
    pthread_mutex_lock(&f->lock);
    find(f, queue)->inner = NULL;
    f->inner->close_queue(f->inner, queue);
    pthread_mutex_unlock(&f->lock);
    COUNT(f->plan->queues, -1);
}

static int linger(struct faulty *f, int status) {
    struct timespec left = um_timespec(f->plan->linger);
    while (f->plan->linger && nanosleep(&left, &left)) {
    }
    return status;
}

static int copy(struct um_device *device, void *queue, uintptr_t dst, uintptr_t src, size_t bytes) {
    QUEUE_WORK(UM_CALL_COPY, UM_LOST, linger(f, f->inner->copy(f->inner, queue, dst, src, bytes)));
}

static int zero(struct um_device *device, void *queue, uintptr_t dst, size_t bytes) {
    QUEUE_WORK(UM_CALL_ZERO, UM_LOST, f->inner->zero(f->inner, queue, dst, bytes));
}

static int launch(struct um_device *device, void *queue, const struct um_kernel *kernel, const struct um_grid *grid,
                  const void *params) {
    QUEUE_WORK(UM_CALL_LAUNCH, -1, f->inner->launch(f->inner, queue, kernel, grid, params));
}

static int pass_fence(struct faulty *f, void *queue, uint64_t seq) {
    find(f, queue)->fenced = seq;
    return f->inner->fence(f->inner, queue, seq);
}

static int fence(struct um_device *device, void *queue, uint64_t seq) {
    QUEUE_WORK(UM_CALL_FENCE, UM_LOST, pass_fence(f, queue, seq));
}

static int follow(struct um_device *device, void *queue, void *other, uint64_t seq) {
    QUEUE_WORK(UM_CALL_FOLLOW, UM_LOST, f->inner->follow(f->inner, queue, other, seq));
}

// Only a wait that ends is counted, since the number of the others depends on timing.
static int reach(struct um_device *device, void *queue, uint64_t seq, int64_t deadline) {
    SELF;
    if (seq <= find(f, queue)->fenced) {
        int status = f->inner->reach(f->inner, queue, seq, deadline);
        if (status != UM_OK || !um_faulty_strikes(device, UM_CALL_REACH)) return status;
    }
    f->found_dead = true;
    return UM_LOST;
}

static void times(struct um_device *device, void *queue, uint64_t seq, int64_t *start, int64_t *end) {
    SELF;
    f->inner->times(f->inner, queue, seq, start, end);
}

static int set_stopwatch(struct um_device *device, void *queue, bool running) {
    SELF;
    return f->inner->set_stopwatch(f->inner, queue, running);
}

static int read_stopwatch(struct um_device *device, void *queue, int64_t *total) {
    SELF;
    return f->inner->read_stopwatch(f->inner, queue, total);
}

static void flush(struct um_device *device, void *queue, uint64_t seq) {
    SELF;
    if (seq <= find(f, queue)->fenced) f->inner->flush(f->inner, queue, seq);
}

static bool has_output(struct um_device *device) {
    SELF;
    return f->inner->has_output(f->inner);
}

// A device that needs no pinning is made to ask for it all the same, so that those paths run without a GPU.
static int pin(struct um_device *device, uintptr_t addr, size_t bytes) {
    SELF;
    if (um_faulty_strikes(device, UM_CALL_PIN) || f->dead) return UM_NO_MEMORY;
    int status = f->inner->pin ? f->inner->pin(f->inner, addr, bytes) : UM_OK;
    if (status == UM_OK) COUNT(f->plan->pins, 1);
    return status;
}

static void unpin(struct um_device *device, uintptr_t addr) {
    SELF;
    COUNT(f->plan->pins, -1);
    if (f->inner->unpin) f->inner->unpin(f->inner, addr);
}

static bool busy(struct um_device *device) {
    SELF;
    return f->inner->busy && f->inner->busy(f->inner);
}

static void explain(struct um_device *device, const char *suspects, char *text, size_t size) {
    SELF;
    f->explained = true;
    if (f->injected)
        snprintf(text, size, UM_INJECTED);
    else
        f->inner->explain(f->inner, suspects, text, size);
}

_Static_assert(sizeof(struct um_device) == 19 * sizeof(void *), "a new function of the table must be passed on here");

struct um_device *um_faulty_table(struct um_plan *plan) {
    struct faulty *f = calloc(1, sizeof *f);
    if (!f) abort();
    f->table = (struct um_device){
        .open_queue = open_queue,
        .close_queue = close_queue,
        .copy = copy,
        .zero = zero,
        .launch = launch,
        .fence = fence,
        .follow = follow,
        .reach = reach,
        .times = times,
        .flush = flush,
        .pin = pin,
        .unpin = unpin,
        .busy = busy,
        .explain = explain,
        .has_output = has_output,
        .set_stopwatch = set_stopwatch,
        .read_stopwatch = read_stopwatch,
        .gather = um_gather_by_copies,
    };
    f->plan = plan;
    pthread_mutex_init(&f->lock, NULL);
    return &f->table;
}

void um_faulty_wrap(struct um_device *device, struct um_device *inner) {
    ((struct faulty *)device)->inner = inner;
    device->costly_fences = inner->costly_fences;
}
