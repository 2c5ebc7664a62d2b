// The entry points that have a stream call a function of the program's, which may touch shared memory.
//
// Two things would stop such a touch. Its fault calls the driver, which the driver's own thread must not do, so the
// function gets a thread of its own. And the touch would wait for any later kernel, which may in turn be waiting for
// the function. So launches and copies wait, before they are queued, for the functions that have been queued before
// them.
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#include "driver.h"

typedef void host_function(void *);
typedef void stream_callback(cu_stream, cu_result, void *);

struct callback {
    host_function *function; // or else
    stream_callback *with_status;
    void *data;
    cu_stream stream; // as the program has named it
    cu_result status;
    uintptr_t pass; // from um_go_expect_callback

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
static __thread bool is_in_function; // which must not wait for itself

static void unlist_locked(struct callback *c) {
    if (c->awaited) TAILQ_REMOVE(&awaited, c, link);
    c->awaited = false;
    any_awaited = !TAILQ_EMPTY(&awaited);
    pthread_cond_broadcast(&changed);
}

static void finish(struct callback *c) {
    (void)GO(um_go_end_callback(c->pass));
    pthread_mutex_lock(&lock);
    unlist_locked(c);
    pthread_mutex_unlock(&lock);
    free(c);
}

#define PATIENCE (10 * UM_SECOND)

// A function that does not return may be waiting for the thread that waits here, and what is behind it then cannot
// start.
static bool give_up_locked(void) {
    struct callback *c;
    TAILQ_FOREACH(c, &awaited, link)
        if (c->started && um_now() - c->started > PATIENCE) break;
    if (!c) return false;
    while (!TAILQ_EMPTY(&awaited)) unlist_locked(TAILQ_FIRST(&awaited));
    return true;
}

static void say(const char *line) { (void)!write(STDERR_FILENO, line, strlen(line)); }

void um_await_callbacks(void) {
    if (!any_awaited || um_forked || is_in_function) return;
    int cancel;
    int64_t report_at = um_now() + PATIENCE + 2 * UM_SECOND;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
    pthread_mutex_lock(&lock);
    for (unsigned long last = queued; !TAILQ_EMPTY(&awaited) && TAILQ_FIRST(&awaited)->number <= last;) {
        struct timespec soon;
        clock_gettime(CLOCK_REALTIME, &soon);
        soon.tv_sec++;
        pthread_cond_timedwait(&changed, &lock, &soon);
        if (give_up_locked()) {
            say("unimem: a call has waited 10 s for a stream's host function, and goes on; that function must not "
                "touch "
                "shared memory any more\n");
        } else if (um_now() > report_at) {
            say("unimem: a call has waited 10 s for a stream to get to its host function, and goes on waiting\n");
            report_at = INT64_MAX;
        }
    }
    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(cancel, NULL);
}

// It keeps a function from being queued between a launch's wait and the launch, which would then be behind it.
static pthread_rwlock_t queuing = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

void um_begin_queuing(void) {
    pthread_rwlock_rdlock(&queuing);
    um_await_callbacks();
}

void um_end_queuing(void) { pthread_rwlock_unlock(&queuing); }

static void *run(void *arg) {
    const struct callback *c = arg;
    is_in_function = true;
    sigset_t faults;
    sigemptyset(&faults);
    sigaddset(&faults, SIGSEGV);
    pthread_sigmask(SIG_UNBLOCK, &faults, NULL);
    if (c->with_status)
        c->with_status(c->stream, c->status, c->data);
    else if (c->status == 0)
        c->function(c->data);
    is_in_function = false;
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
    if (!c) {
        (void)GO(um_go_end_callback(described.pass));
        return UM_CUDA_ERROR_OUT_OF_MEMORY;
    }
    *c = described;
    pthread_rwlock_wrlock(&queuing);
    pthread_mutex_lock(&lock);
    c->number = ++queued;
    c->awaited = true;
    TAILQ_INSERT_TAIL(&awaited, c, link);
    any_awaited = true;
    pthread_mutex_unlock(&lock);
    pthread_rwlock_unlock(&queuing);
    cu_result result = add_callback((cu_stream)stream, on_drivers_thread, c);
    if (result) finish(c);
    return result;
}

// Returns 0 if the function needs no care, or is for a graph, which calls its functions by itself.
static uintptr_t pass_for(uintptr_t stream) {
    uintptr_t pass = 0;
    if (um_any_allocation()) (void)GO(um_go_expect_callback(&pass, &(struct um_cuda_work){.stream = stream}));
    return pass;
}

ASYNC_ENTRY(cuLaunchHostFunc, , 10000, (cu_stream stream, host_function *function, void *data), {
    uintptr_t pass = function ? pass_for(STREAM(stream)) : 0;
    if (!pass) return REAL(stream, function, data);
    return queue((struct callback){.function = function, .data = data, .pass = pass}, STREAM(stream));
})

ASYNC_ENTRY(cuStreamAddCallback, , 5000, (cu_stream stream, stream_callback *function, void *data, unsigned flags), {
    uintptr_t pass = function && !flags ? pass_for(STREAM(stream)) : 0;
    if (!pass) return REAL(stream, function, data, flags);
    return queue((struct callback){.with_status = function, .data = data, .stream = stream, .pass = pass},
                 STREAM(stream));
})

static cu_result add_callback(cu_stream stream, stream_callback *function, void *data) {
    cu_result (*real)(cu_stream, stream_callback *, void *, unsigned) = um_find_real(&entry_cuStreamAddCallback);
    return real(stream, function, data, 0);
}
