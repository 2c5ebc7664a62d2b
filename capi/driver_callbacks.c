// The entry points that have a stream call a function of the program's, which may touch shared memory.
//
// Two things would stop such a touch. Its fault calls the driver, which the driver's own thread must not do, so the
// function gets a thread of its own. And the touch would wait for any later kernel, which may in turn be waiting for
// the function. So launches and copies wait, before they are queued, for the functions that have been queued before
// them.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "driver.h"

typedef void host_function(void *);
typedef void stream_callback(cu_stream, cu_result, void *);

struct callback {
    host_function *function; // or else
    stream_callback *with_status;
    void *data;
    cu_stream stream; // as the program has named it
    cu_result status;

    // Guarded by lock.
    TAILQ_ENTRY(callback) link;
    unsigned long number;
    int64_t started; // 0 until it has
    bool awaited;    // it is in the list
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static TAILQ_HEAD(, callback) awaited = TAILQ_HEAD_INITIALIZER(awaited); // by number
static unsigned long queued;
static atomic_bool any_awaited;

static void unlist_locked(struct callback *c) {
    if (c->awaited) TAILQ_REMOVE(&awaited, c, link);
    c->awaited = false;
    any_awaited = !TAILQ_EMPTY(&awaited);
    pthread_cond_broadcast(&changed);
}

static void finish(struct callback *c) {
    pthread_mutex_lock(&lock);
    unlist_locked(c);
    pthread_mutex_unlock(&lock);
    free(c);
}

// A function that does not return may be waiting for the thread that waits here, and what is behind it then cannot
// start.
static bool give_up_locked(void) {
    const int64_t patience = 10 * UM_SECOND;
    struct callback *c;
    TAILQ_FOREACH(c, &awaited, link)
        if (c->started && um_now() - c->started > patience) break;
    if (!c) return false;
    while (!TAILQ_EMPTY(&awaited)) unlist_locked(TAILQ_FIRST(&awaited));
    return true;
}

void um_await_callbacks(void) {
    if (!any_awaited) return;
    int cancel;
    bool gave_up = false;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
    pthread_mutex_lock(&lock);
    for (unsigned long last = queued; !TAILQ_EMPTY(&awaited) && TAILQ_FIRST(&awaited)->number <= last;) {
        struct timespec soon;
        clock_gettime(CLOCK_REALTIME, &soon);
        soon.tv_sec++;
        pthread_cond_timedwait(&changed, &lock, &soon);
        gave_up = give_up_locked();
    }
    pthread_mutex_unlock(&lock);
    if (gave_up)
        fputs(
            "unimem: a launch has waited 10 s for a stream's host function, and goes on; that function must not touch "
            "shared memory any more\n",
            stderr);
    pthread_setcancelstate(cancel, NULL);
}

static void *run(void *arg) {
    const struct callback *c = arg;
    sigset_t faults;
    sigemptyset(&faults);
    sigaddset(&faults, SIGSEGV);
    pthread_sigmask(SIG_UNBLOCK, &faults, NULL);
    if (c->with_status)
        c->with_status(c->stream, c->status, c->data);
    else if (c->status == 0)
        c->function(c->data);
    return NULL;
}

static void on_drivers_thread(cu_stream stream, cu_result status, void *arg) {
    (void)stream;
    struct callback *c = arg;
    c->status = status;
    pthread_mutex_lock(&lock);
    c->started = um_now();
    pthread_mutex_unlock(&lock);
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, c) == 0)
        pthread_join(thread, NULL);
    else
        run(c);
    finish(c);
}

static cu_result add_callback(cu_stream, stream_callback *, void *);

// Unlike a host function, a callback is also called after a kernel has failed. So nobody waits for it for ever.
static cu_result queue(struct callback described, uintptr_t stream) {
    struct callback *c = malloc(sizeof *c);
    if (!c) return UM_CUDA_ERROR_OUT_OF_MEMORY;
    *c = described;
    pthread_mutex_lock(&lock);
    c->number = ++queued;
    c->awaited = true;
    TAILQ_INSERT_TAIL(&awaited, c, link);
    any_awaited = true;
    pthread_mutex_unlock(&lock);
    cu_result result = add_callback((cu_stream)stream, on_drivers_thread, c);
    if (result) finish(c);
    return result;
}

// A graph calls its functions by itself.
static bool needs_care(uintptr_t stream) {
    struct um_cuda_work work = {.stream = stream};
    return um_any_allocation() && GO(um_go_locate(&work)) == UNIMEM_OK && !work.captured;
}

ASYNC_ENTRY(cuLaunchHostFunc, , 10000, (cu_stream stream, host_function *function, void *data), {
    if (!function || !needs_care(STREAM(stream))) return REAL(stream, function, data);
    return queue((struct callback){.function = function, .data = data}, STREAM(stream));
})

ASYNC_ENTRY(cuStreamAddCallback, , 5000, (cu_stream stream, stream_callback *function, void *data, unsigned flags), {
    if (!function || flags || !needs_care(STREAM(stream))) return REAL(stream, function, data, flags);
    return queue((struct callback){.with_status = function, .data = data, .stream = stream}, STREAM(stream));
})

static cu_result add_callback(cu_stream stream, stream_callback *function, void *data) {
    cu_result (*real)(cu_stream, stream_callback *, void *, unsigned) = um_find_real(&entry_cuStreamAddCallback);
    return real(stream, function, data, 0);
}
