// Starting Go at the program's first call, and not when the library is loaded.
//
// `unimem run` loads the library into every process of a script or a build, and most of those never use it. They must
// not get Go's threads, files and address space. And a child of fork can use the library if its parent has not started
// Go.
//
// Go's constructor installs some signal handlers, and then leaves all else to a new thread. The library's
// pthread_create keeps that thread back.
#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core.h"

static bool is_loading, ignores_pipes;
static cpu_set_t cores; // of the process. The thread that makes the first call may be bound to one
static void *(*gos_function)(void *), *gos_argument;

__attribute__((constructor(101))) static void before_gos_constructor(void) {
    struct sigaction action;
    is_loading = true;
    ignores_pipes = sigaction(SIGPIPE, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
    sched_getaffinity(0, sizeof cores, &cores);
}

bool um_keeps_back(void *(*function)(void *), void *argument) {
    if (!is_loading || gos_function) return false;
    gos_function = function;
    gos_argument = argument;
    return true;
}

// The program's children inherit that a signal is ignored, but not a handler that ignores it.
__attribute__((constructor)) static void after_gos_constructor(void) {
    is_loading = false;
    if (ignores_pipes) signal(SIGPIPE, SIG_IGN);
}

// Go keeps some files open, which must not become a standard stream. This is sysmem.FillStandardStreams.
static void fill_standard_streams(void) {
    for (int stream = 0; stream <= STDERR_FILENO; stream++) {
        if (fcntl(stream, F_GETFD) >= 0) continue;
        int file = open("/dev/null", (stream == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
        if (file > STDERR_FILENO) close(file);
    }
}

static void *run_go(void *unused) {
    (void)unused;
    sched_setaffinity(0, sizeof cores, &cores);
    return gos_function(gos_argument);
}

// Go's threads keep the mask that it finds. Were a signal open in them, they would get it when the program blocks it
// for sigwait, and the process would die.
static int create_gos_thread(void) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT};
    sigset_t others, programs;
    sigfillset(&others);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigdelset(&others, faults[i]);
    pthread_sigmask(SIG_BLOCK, &others, &programs);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, run_go, NULL);
    pthread_sigmask(SIG_SETMASK, &programs, NULL);
    return error ? error : pthread_detach(thread);
}

static atomic_bool has_started;
static sem_t is_ready;

bool um_has_started(void) { return has_started; }
void um_note_ready(void) { sem_post(&is_ready); }

// Go raises the limit on open files, which the program's children would inherit.
static void start(void) {
    int before = errno;
    struct rlimit files;
    has_started = true;
    getrlimit(RLIMIT_NOFILE, &files);
    fill_standard_streams();
    sem_init(&is_ready, 0, 0);
    if (!gos_function || create_gos_thread()) {
        fputs("unimem: cannot start the library's first thread\n", stderr);
        abort();
    }
    TEMP_FAILURE_RETRY(sem_wait(&is_ready));
    setrlimit(RLIMIT_NOFILE, &files);
    errno = before;
}

void um_start_go(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
}
