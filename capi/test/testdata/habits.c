// What C programs do with signals, threads and child processes.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unimem/omp.h>
#include <unistd.h>

#include "rig.h"

static sigjmp_buf recovery;
static void *volatile faulted_at;

static void on_fault(int signal, siginfo_t *info, void *context) {
    (void)signal, (void)context;
    faulted_at = info->si_addr;
    siglongjmp(recovery, 1);
}

static void install_handler(struct sigaction *before) {
    CHECK(!sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, before));
}

static void want_only_own_faults(unsigned char *x) {
    volatile char *guard = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (volatile int round = 1; round <= 3; round++) {
        faulted_at = NULL;
        if (!sigsetjmp(recovery, 1)) *guard = 1;
        CHECK(faulted_at == guard);
        add(x, PAGE, 1);
        CHECK(all_are(x, PAGE, round));
    }
}

static void early_handler(void) {
    install_handler(NULL);
    want_only_own_faults(shared(PAGE));
}

// This runs before the constructors of all libraries, as one of those may before unimem's.
static void before_libraries(int argc, char **argv) {
    if (argc > 1 && !strcmp(argv[1], "first_handler")) install_handler(NULL);
}
__attribute__((section(".preinit_array"), used)) static void (*const first)(int, char **) = before_libraries;

static void first_handler(void) { want_only_own_faults(shared(PAGE)); }

static void never_called(int signal) { _exit(signal); }

static void late_handler(void) {
    unsigned char *x = shared(PAGE);
    struct sigaction before;
    CHECK(signal(SIGSEGV, never_called) != SIG_ERR);
    *x = 0;
    install_handler(&before);
    CHECK(before.sa_handler == never_called);
    want_only_own_faults(x);
    CHECK(signal(SIGSEGV, SIG_DFL) == (sighandler_t)(void (*)(void))on_fault);
    add(x, 1, 1);
    CHECK(*x == 4);
}

static void report_and_die(int number) {
    puts("reported");
    fflush(stdout);
    signal(number, SIG_DFL);
    raise(number);
}

static void reported_crash(void) {
    unsigned char *x = shared(1);
    signal(SIGSEGV, report_and_die);
    *x = *(volatile char *)faulted_at;
}

static void report_and_crash(int number) {
    static int reports;
    if (reports++) _exit(number);
    *(volatile char *)faulted_at = 1;
}

static void crash_in_report(void) {
    signal(SIGSEGV, report_and_crash);
    *shared(1) = *(volatile char *)faulted_at;
}

// A child that is about to run another program resets its handlers, as Python's does.
static void handler_after_vfork(void) {
    unsigned char *x = shared(PAGE);
    install_handler(NULL);
    if (!vfork()) {
        signal(SIGSEGV, SIG_DFL);
        _exit(0);
    }
    want_only_own_faults(x);
}

static void closed_streams(void) {
    int out = dup(STDOUT_FILENO);
    for (int stream = 0; stream < 3; stream++) close(stream);
    unsigned char *x = memset(shared(PAGE), 7, PAGE);
    for (int stream = 1; stream < 3; stream++) CHECK(write(stream, "text", 4) == -1 && errno == EBADF);
    CHECK(read(0, x, 1) == -1 && all_are(x, PAGE, 7) && dup2(out, STDOUT_FILENO) == STDOUT_FILENO);
}

static void pipe_ends(void) {
    int ends[2];
    char byte;
    CHECK(!pipe2(ends, O_NONBLOCK) && dup2(ends[1], 100) == 100 && !close(ends[1]));
    CHECK(shared(1) && !close(100) && read(ends[0], &byte, 1) == 0);
}

static unsigned char *counter;

static void *count(void *unused) {
    add(counter, 1, 1);
    ++*counter;
    return unused;
}

static void count_at_signal(int signal) { *counter += signal == SIGUSR1; }

static void all_signals_blocked(void) {
    sigset_t all, now;
    pthread_t thread;
    sigfillset(&all);
    CHECK(!sigprocmask(SIG_SETMASK, &all, NULL));
    counter = shared(1);
    count(NULL);
    CHECK(!pthread_sigmask(SIG_BLOCK, &all, &now) && sigismember(&now, SIGTERM));
    CHECK(!pthread_create(&thread, NULL, count, NULL) && !pthread_join(thread, NULL));

    CHECK(!sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_at_signal, .sa_mask = all}, NULL) &&
          !raise(SIGUSR1));
    add(counter, 1, 1);
    sigdelset(&all, SIGUSR1);
    sigsuspend(&all);
    CHECK(*counter == 6);
}

static void reap_all(void) {
    CHECK(shared(1));
    pid_t child = fork();
    if (!child) _exit(0);
    CHECK(wait(NULL) == child && wait(NULL) == -1 && errno == ECHILD);
}

// The source is a new one each time, so that the compiler has to run.
static void children_ignored(void) {
    char text[200];
    unimem_module fresh;
    signal(SIGCHLD, SIG_IGN);
    snprintf(text, sizeof text, "extern \"C\" __global__ void k(long *x) { *x = %ld; }", time(NULL) << 22 | getpid());
    CHECK(!unimem_compile(&fresh, text) && unimem_compile(&fresh, "nonsense") == UNIMEM_INVALID);
    SAYS("nonsense");
}

static void say_whether_counted(void) { puts(*counter == 4 ? "passed" : "a thread was cut short"); }

static void *count_late(void *main_thread) {
    CHECK(!pthread_join((pthread_t)main_thread, NULL));
    usleep(50000);
    return count(NULL);
}

static void main_thread_exits(void) {
    pthread_t thread;
    counter = shared(1);
    count(NULL);
    atexit(say_whether_counted);
    CHECK(!pthread_create(&thread, NULL, count_late, (void *)pthread_self()));
    pthread_exit(NULL);
}

static void *use_while_cancelled(void *x) {
    pthread_cancel(pthread_self());
    add(x, 4 * PAGE, 1);
    bool fetched = all_are(x, 4 * PAGE, 1);
    add(x, 4 * PAGE, fetched);
    gmacThreadSynchronize();
    pthread_testcancel();
    return NULL;
}

static void cancelled(void) {
    unsigned char *x = shared(4 * PAGE);
    void *result;
    pthread_t thread;
    kernel("add");
    pthread_create(&thread, NULL, use_while_cancelled, x);
    CHECK(!pthread_join(thread, &result) && result == PTHREAD_CANCELED && all_are(x, 4 * PAGE, 2) && !gmacFree(x));
}

static void own_signals(void) {
    sigset_t term, before;
    sigemptyset(&term), sigaddset(&term, SIGTERM);
    CHECK(!pthread_sigmask(SIG_BLOCK, &term, &before) && !sigismember(&before, SIGTERM));
    add(shared(1), 1, 1);
    int got;
    CHECK(!kill(getpid(), SIGTERM) && !sigwait(&term, &got) && got == SIGTERM);
}

static volatile int urgent_signals;

static void count_urgent(int signal) { urgent_signals += signal == SIGURG; }

// Go's runtime would send SIGURG to a thread that has been busy in it for 10 ms, or at a collection.
static void no_stray_signals(void) {
    signal(SIGURG, count_urgent);
    for (int i = 0; i < 2000; i++) {
        unsigned char *x = shared(1);
        add(x, 1, 1);
        CHECK(*x == 1 && !gmacFree(x));
    }
    CHECK(urgent_signals == 0);
    CHECK(!raise(SIGURG) && urgent_signals == 1);
}

static struct waiting {
    unimem_arg list[2];
    float value, results[2];
    unsigned char filled[100];
    char name[8];
} * waiting;
static _Atomic int waiters;

static void *call_with_shared_memory(void *kind) {
    unimem_kernel set = kernel("set");
    unimem_module none;
    float *result = &waiting->results[1];
    unimem_arg list[] = {UNIMEM_ARG(result), UNIMEM_ARG(waiting->value)};
    waiters++;
    switch ((intptr_t)kind) {
    case 0: CHECK(!unimem_launch(set, one, waiting->list, 2, NULL, 0)); break;
    case 1: CHECK(!unimem_launch(set, one, list, 2, NULL, 0)); break;
    case 2: CHECK(gmacMemset(waiting->filled, 7, sizeof waiting->filled)); break;
    case 3: CHECK(!unimem_get_kernel(&set, module, waiting->name)); break;
    case 4: CHECK(unimem_load(&none, waiting->name, sizeof waiting->name)); break;
    }
    return NULL;
}

// Each thread's call must read or write memory that a kernel has, and the kernel ends only after other calls have
// made Go collect its garbage.
static void calls_beside_waiting_ones(void) {
    enum { KINDS = 5 };
    collect_often();
    volatile int *flags = llvm_omp_target_alloc_host(2 * sizeof(int), 0);
    struct waiting *w = waiting = (void *)shared(sizeof *w);
    float *result = &w->results[0], value = 2;
    *w = (struct waiting){{UNIMEM_ARG(result), UNIMEM_ARG(value)}, 3, .name = "add"};
    kernel("set");
    CHECK(!launch_on("answer", (void *)flags, UNIMEM_REACHES_ALL));
    pthread_t threads[KINDS];
    for (intptr_t i = 0; i < KINDS; i++) CHECK(!pthread_create(&threads[i], NULL, call_with_shared_memory, (void *)i));
    while (waiters < KINDS) usleep(1000);
    make_garbage();
    flags[0] = 5;
    for (int i = 0; i < KINDS; i++) CHECK(!pthread_join(threads[i], NULL));
    CHECK(flags[1] == 6 && w->results[0] == 2 && w->results[1] == 3 && all_are(w->filled, sizeof w->filled, 7));
}

// A call that reads or writes what only a lost device had fails, as one does that is given no memory at all.
static void calls_on_bad_memory(void) {
    int *lost = (int *)shared(2 * sizeof *lost), *kept = (int *)shared(sizeof *kept);
    unimem_kernel set = kernel("set");
    CHECK(unimem_launch(set, one, (unimem_arg[]){UNIMEM_ARG(kept), {(void *)8, sizeof(float)}}, 2, NULL, 0));
    SAYS("cannot be used");
    CHECK(!launch_on("crash", lost, 0) && unimem_sync(NULL));
    CHECK(!gmacMemset(lost, 1, 1));
    SAYS("cannot be used");
    CHECK(gmacMemset(kept, 1, 1) && *kept == 1);
}

static volatile int alarms;

static void on_alarm(int signal) {
    volatile char room[12000];
    for (size_t i = 0; i < sizeof room; i++) room[i] = signal;
    if (++alarms == 1000) exit(puts("passed") < 0);
}

// The handler comes inside calls, and at last exits inside one.
static void interrupted(void) {
    gmacFree(shared(1));
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    while (alarms < 900) CHECK(!gmacFree(shared(1)));
    gmacReceive();
}

static void real_crash(void) { *shared(1) = *(volatile char *)faulted_at; }

static void touch_after_free(void) {
    volatile unsigned char *x = shared(1);
    gmacFree((void *)x);
    *x = 1;
}

int main(int argc, char **argv) {
    CASE(first_handler);
    CASE(early_handler);
    CASE(late_handler);
    CASE(reported_crash);
    CASE(all_signals_blocked);
    CASE(crash_in_report);
    CASE(handler_after_vfork);
    CASE(closed_streams);
    CASE(pipe_ends);
    CASE(reap_all);
    CASE(children_ignored);
    CASE(main_thread_exits);
    CASE(cancelled);
    CASE(own_signals);
    CASE(no_stray_signals);
    CASE(calls_beside_waiting_ones);
    CASE(calls_on_bad_memory);
    CASE(interrupted);
    CASE(real_crash);
    CASE(touch_after_free);
    return 2;
}
