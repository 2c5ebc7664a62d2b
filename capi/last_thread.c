// Ending the process with the program's last thread, after main has called pthread_exit.
//
// POSIX ends a process when its last thread ends, but the library's own threads never do. So those are counted. Once
// the main thread has ended, a watcher waits until the process has no others, and then exits as the last thread would
// have. A thread that is wrongly left out of the count can only keep the process alive.
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core.h"
#include "next.h"

DECLARE_NEXT(pthread_create)

// Of the library's threads. Each counts itself, so no thread is counted that does not exist.
static _Atomic unsigned long begun, ended;
static __thread bool is_own;

struct start {
    void *(*function)(void *);
    void *arg;
};

static void note_end(void *unused) {
    (void)unused;
    ended++;
}

static void *run_own(void *allocated) {
    struct start start = *(struct start *)allocated;
    void *result;
    free(allocated);
    is_own = true;
    begun++;
    pthread_cleanup_push(note_end, NULL);
    result = start.function(start.arg);
    pthread_cleanup_pop(1);
    return result;
}

static __thread bool is_passing_on;

// A sanitizer must learn of every thread, and has its pthread_create before ours. That may then come back here.
static int create_from_the_top(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *),
                               void *arg) {
    static _Atomic(__typeof__(&pthread_create)) first;
    if (!first) first = um_find_first("pthread_create");
    is_passing_on = true;
    int error = first(thread, attributes, function, arg);
    is_passing_on = false;
    return error;
}

// The library's threads are Go's, the pager's, and those that a driver or MPI starts for them.
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *), void *arg) {
    bool runs_our_code = um_is_own_code((const void *)function);
    if (is_passing_on || !(runs_our_code || is_own || um_calls))
        return NEXT(pthread_create)(thread, attributes, function, arg);
    struct start *start = malloc(sizeof *start);
    if (!start) return EAGAIN;
    *start = (struct start){function, arg};
    int error = (runs_our_code ? create_from_the_top : NEXT(pthread_create))(thread, attributes, run_own, start);
    if (error) free(start);
    return error;
}

// The folder has a link for each thread, and two more. The main thread keeps its link after it has ended.
static bool only_own_threads_are_left(void) {
    unsigned long ended_before = ended, own = begun - ended_before;
    struct stat threads;
    return stat("/proc/self/task", &threads) == 0 && threads.st_nlink == 2 + 1 + own && ended == ended_before;
}

// Linux unlocks this when the main thread has ended, which is after the last of its destructors.
static pthread_mutex_t main_runs;
static sigset_t mains_mask;

static void *exit_with_last_thread(void *unused) {
    (void)unused;
    pthread_mutex_lock(&main_runs);
    while (!only_own_threads_are_left()) usleep(10000);
    pthread_sigmask(SIG_SETMASK, &mains_mask, NULL);
    exit(0);
}

// The watcher blocks all signals, as the library's other threads do; start.c says why.
static void on_main_thread_end(void *unused) {
    (void)unused;
    if (um_forked) return; // a child has none of the library's threads
    pthread_mutexattr_t robust;
    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&main_runs, &robust);
    pthread_mutex_lock(&main_runs);
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mains_mask);
    pthread_t watcher;
    pthread_create(&watcher, NULL, exit_with_last_thread, NULL);
    pthread_sigmask(SIG_SETMASK, &mains_mask, NULL);
}

// A key's destructor runs at pthread_exit, and not at a return from main.
static pthread_key_t key;

static void watch_this_thread(void) { pthread_setspecific(key, &key); }

// The thread that forks is the child's main one.
__attribute__((constructor)) static void watch_main_thread(void) {
    if (pthread_key_create(&key, on_main_thread_end)) return;
    if (syscall(SYS_gettid) == getpid()) watch_this_thread();
    pthread_atfork(NULL, NULL, watch_this_thread);
}
