// How the worker dies: it names the kernel and the cause on the shared status, and exits.
#pragma once

#include <signal.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "../../worker/protocol.h"
#include "constants.h"
#include "printable.h"

inline um_shared_status *shared_status;
inline thread_local const char *running_kernel;

[[noreturn]] inline void fail(const char *cause) {
    static std::atomic_flag failing = ATOMIC_FLAG_INIT;
    while (failing.test_and_set()) pause();
    static char text[2 * sizeof shared_status->failure]; // so large that only copy_printable's cut shows
    if (running_kernel)
        snprintf(text, sizeof text, "kernel %s failed: %s", running_kernel, cause);
    else
        snprintf(text, sizeof text, "the worker process failed: %s", cause);
    copy_printable(shared_status->failure, sizeof shared_status->failure, text);
    _exit(1);
}

inline void on_crash(int signal, siginfo_t *info, void *) {
    if (signal == SIGSEGV && Constants::holds(info->si_addr)) fail("it stored to __constant__ memory");
    char cause[64];
    snprintf(cause, sizeof cause, "illegal memory access at %p", info->si_addr);
    fail(signal == SIGSEGV || signal == SIGBUS ? cause
         : signal == SIGFPE                    ? "integer division by zero, or overflow"
         : signal == SIGABRT                   ? "aborted"
                                               : "illegal instruction");
}

inline void catch_crashes() {
    struct sigaction action = {};
    action.sa_sigaction = on_crash;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    for (int crash : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT}) sigaction(crash, &action, nullptr);
    // A terminal sends these to the whole group. The program decides, and the worker ends with it.
    for (int request : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE}) signal(request, SIG_IGN);
}
