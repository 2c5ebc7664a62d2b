// What kernels print.
//
// A device keeps that text until it is flushed. A wait for a stream flushes it. But a program may just read a
// kernel's result and exit, and Go runs nothing at exit. So whoever gives the host a result flushes first.
//
// That is often a fault, which must not wait for the Go scheduler, and the standard output may be a full pipe
// that a goroutine drains. So a thread of the space's does the flushing, and the others wait only so long for it.
#include <sched.h>
#include <signal.h>

#include "queue.h"

#define LONGEST_WAIT UM_SECOND
// Both sides poll for this long before they sleep, so that a loop of short kernels pays for no wake-ups.
#define POLLING (200 * UM_MICROSECOND)

void um_flush(struct um_fence f) {
    struct um_queue *q = f.queue;
    struct um_device *device = q->dev->ops;
    // The device may have reused a fence that is far behind, and would then wait for later work.
    if (f.seq <= q->flushed || q->submitted - f.seq >= UM_FENCE_RING / 2) return;
    bool placed = um_placed_fence(&f) == UM_OK;
    uint64_t seq = um_borrow_native(f);
    if (!seq) return; // a queue is parked only once its output has been written out
    device->flush(device, q->native, placed ? seq : 0);
    um_return_native(q);
    um_atomic_max(&q->flushed, f.seq);
}

static struct um_fence last_finished(struct um_queue *q) {
    return (struct um_fence){q, q->dev->lost ? q->submitted : q->completed};
}

// The device is asked about the last kernel that prints. The host may have waited only for later work on another queue,
// and then the pager does not know yet that this kernel has finished.
static bool flush_is_due(struct um_queue *q) {
    uint64_t printed = q->printed, flushed = q->flushed;
    if (printed <= flushed) return false;
    um_fence_wait((struct um_fence){q, printed}, 0);
    return last_finished(q).seq > flushed;
}

#define EACH_PRINTING_QUEUE(q, space)                                                                              \
    for (struct um_attached_device *dev = (space)->devices; dev < (space)->devices + (space)->device_count; dev++) \
        if (dev->prints && dev->ops->has_output(dev->ops))                                                         \
            for (struct um_queue *q = dev->queues; q; q = q->next)

static void wait_for_request(struct um_flusher *f) {
    for (int64_t until = um_now() + POLLING; um_now() < until; sched_yield())
        if (sem_trywait(&f->requests) == 0) return;
    while (sem_wait(&f->requests)) {
    }
}

static void *flush_on_request(void *arg) {
    struct um_space *space = arg;
    struct um_flusher *f = &space->flusher;
    while (sem_wait(&f->requests)) {
    }
    for (; !f->ending; wait_for_request(f)) {
        uint64_t asked = f->asked;
        EACH_PRINTING_QUEUE(q, space)
            if (flush_is_due(q)) um_flush(last_finished(q));
        f->answered = asked;
    }
    return NULL;
}

// The thread takes none of the program's signals. If it cannot start, the next launch tries again.
void um_expect_output(struct um_attached_device *dev) {
    struct um_flusher *f = &dev->space->flusher;
    if (dev->prints) return;
    um_lock(&f->lock);
    if (!f->started) {
        sigset_t all, before;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        f->started = pthread_create(&f->thread, NULL, flush_on_request, dev->space) == 0;
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
    dev->prints = f->started;
    um_unlock(&f->lock);
}

static void wait_for_answer(struct um_flusher *f, uint64_t request) {
    struct timespec nap = um_timespec(POLLING);
    int64_t start = um_now();
    // Once one thread has given up, none waits until that request has been answered.
    while (f->answered < request && f->answered >= f->given_up) {
        int64_t waited = um_now() - start;
        if (waited < POLLING)
            sched_yield();
        else if (waited < LONGEST_WAIT)
            nanosleep(&nap, NULL);
        else
            um_atomic_max(&f->given_up, request);
    }
}

// If the flusher's thread is stuck, the text appears at the next wait for its stream, or at Close.
void um_show_output(struct um_space *space) {
    struct um_flusher *f = &space->flusher;
    bool due = false;
    EACH_PRINTING_QUEUE(q, space) due = due || flush_is_due(q);
    if (!due) return;
    uint64_t request = ++f->asked;
    sem_post(&f->requests);
    wait_for_answer(f, request);
}

void um_open_flusher(struct um_flusher *f) {
    f->lock = UM_LOCK_INIT(UM_RANK_FLUSHER);
    sem_init(&f->requests, 0, 0);
}

void um_close_flusher(struct um_flusher *f) {
    if (!f->started) return;
    f->ending = true;
    sem_post(&f->requests);
    pthread_join(f->thread, NULL);
}
