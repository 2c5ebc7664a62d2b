// Single steps. A thread that returns from a signal with the trap flag set runs one instruction, and gets SIGTRAP.
//
// That instruction may not be the one that faulted: Go may preempt the goroutine first. The step then ends with nothing
// done, and the goroutine faults again later.
#include <errno.h>
#include <signal.h>

#include "arch.h"
#include "handler.h"
#include "watch.h"

// One instruction can fault on several pages before it runs.
static __thread struct {
    size_t count;
    uintptr_t addresses[4];
    void (*then)(uintptr_t);
} step;

static struct sigaction next; // of SIGTRAP; set once, before on_trap can run

static int end_step(void *unused) {
    (void)unused;
    while (step.count) step.then(step.addresses[--step.count]);
    return 0;
}

static void pass_on(int signal, siginfo_t *info, void *context) {
    if (next.sa_handler == SIG_DFL) {
        um_systems_sigaction(signal, &next, NULL);
        raise(signal);
    } else if (next.sa_flags & SA_SIGINFO) {
        next.sa_sigaction(signal, info, context);
    } else if (next.sa_handler != SIG_IGN) {
        next.sa_handler(signal);
    }
}

static void on_trap(int signal, siginfo_t *info, void *context) {
    mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
    if (um_was_sent(info) || !um_is_stepping(machine)) {
        pass_on(signal, info, context);
        return;
    }
    int saved_errno = errno;
    um_set_stepping(machine, false);
    um_call_on_stack(NULL, end_step);
    errno = saved_errno;
}

// Is called at most once.
void um_allow_steps(void) {
    struct sigaction ours = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    sigfillset(&ours.sa_mask);
    if (um_systems_sigaction(SIGTRAP, NULL, &next) == 0) um_systems_sigaction(SIGTRAP, &ours, NULL);
}

// A trap that is blocked, or that goes to another handler, would end the process.
static bool gets_trap(const ucontext_t *context) {
    struct sigaction current;
    return sigismember(&context->uc_sigmask, SIGTRAP) == 0 && um_systems_sigaction(SIGTRAP, NULL, &current) == 0 &&
           current.sa_sigaction == on_trap;
}

bool um_take_step(ucontext_t *context, void (*then)(uintptr_t), uintptr_t addr) {
    for (size_t i = 0; i < step.count; i++)
        if (step.addresses[i] == addr) step.addresses[i] = step.addresses[--step.count];
    if (step.count == sizeof step.addresses / sizeof *step.addresses || !gets_trap(context)) return false;
    step.addresses[step.count++] = addr;
    step.then = then;
    um_set_stepping(&context->uc_mcontext, true);
    return true;
}
