// Starting Go at the program's first call, and not when the library is loaded.
//
// `unimem run` loads the library into every process of a script or a build, and most of those never use it. They must
// not get Go's threads, files and address space. And a child of fork can use the library if its parent has not started
// Go.
//
// The first call may come from another library's constructor, before any of this library's have run.
#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core.h"

// From start.ld. It installs some signal handlers, and leaves all else to a new thread.
extern void (*const um_gos_constructor)(int argc, char **argv) __attribute__((weak, visibility("hidden")));

static cpu_set_t cores; // of the process, or none. The thread that makes the first call may be bound to one

__attribute__((constructor)) static void note_cores(void) { sched_getaffinity(0, sizeof cores, &cores); }

// Go keeps some files open, which must not become a standard stream. This is sysmem.FillStandardStreams.
static void fill_standard_streams(void) {
    for (int stream = 0; stream <= STDERR_FILENO; stream++) {
        if (fcntl(stream, F_GETFD) >= 0) continue;
        int file = open("/dev/null", (stream == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
        if (file > STDERR_FILENO) close(file);
    }
}

// Go would preempt a thread with a signal, which can arrive when the thread is back in the program. It would then cut a
// read or a sleep short, in a program that expects no signal. Without the signal, only a call lets the collector stop a
// thread. So every Go loop of the library that waits must call a function, and no Go code may fault (see touch.go).
static char *make_go_settings(void) {
    const char *users = getenv("GODEBUG");
    char *settings;
    return asprintf(&settings, "GODEBUG=%s%sasyncpreemptoff=1", users ? users : "", users ? "," : "") < 0 ? NULL
                                                                                                          : settings;
}

// Go expects its arguments to be followed by the environment and then by the auxiliary vector, as on a new process's
// stack. It reads that vector from /proc if it is empty.
static char **make_arguments(void) {
    size_t count = 0;
    while (environ && environ[count]) count++;
    char **arguments = calloc(3 + count + 3, sizeof *arguments);
    if (!arguments) return NULL;
    arguments[0] = program_invocation_name;
    arguments[2] = make_go_settings(); // Go takes the first variable of a name
    if (count) memcpy(arguments + 3, environ, count * sizeof *environ);
    return arguments;
}

// Go's threads keep the mask that it finds. Were a signal open in them, they would get it when the program blocks it
// for sigwait, and the process would die.
static void construct_go(char **arguments) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT};
    sigset_t others, own_mask;
    sigfillset(&others);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigdelset(&others, faults[i]);
    cpu_set_t own_cores;
    bool widens =
        sched_getaffinity(0, sizeof own_cores, &own_cores) == 0 && sched_setaffinity(0, sizeof cores, &cores) == 0;
    pthread_sigmask(SIG_BLOCK, &others, &own_mask);
    um_gos_constructor(1, arguments);
    pthread_sigmask(SIG_SETMASK, &own_mask, NULL);
    if (widens) sched_setaffinity(0, sizeof own_cores, &own_cores);
}

static sem_t is_ready;

void um_note_ready(void) { sem_post(&is_ready); }

// Go raises the limit on open files, and gives SIGPIPE a handler. The program's children would notice both. It also
// takes SIGURG, which it does not need here.
static void start(void) {
    int before = errno;
    static char **arguments;
    struct rlimit files;
    struct sigaction pipes, urgent;
    um_prepare_process();
    getrlimit(RLIMIT_NOFILE, &files);
    sigaction(SIGPIPE, NULL, &pipes);
    fill_standard_streams();
    sem_init(&is_ready, 0, 0);
    arguments = make_arguments();
    if (!arguments || !arguments[2] || !&um_gos_constructor) {
        fputs("unimem: the process is out of memory, or the library was not built by its Makefile\n", stderr);
        abort();
    }
    sigaction(SIGURG, NULL, &urgent);
    construct_go(arguments);
    sigaction(SIGURG, &urgent, NULL); // at once, or it could undo another thread's call
    TEMP_FAILURE_RETRY(sem_wait(&is_ready));
    setrlimit(RLIMIT_NOFILE, &files);
    if (pipes.sa_handler == SIG_IGN) sigaction(SIGPIPE, &pipes, NULL);
    errno = before;
}

void um_start_go(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
}
