// Keeping the pager's SIGSEGV handler first, and passing other faults on to the next one.
#include "handler.h"

#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "watch.h"

__attribute__((weak)) int um_systems_sigaction(int signal, const struct sigaction *action, struct sigaction *before) {
    return sigaction(signal, action, before);
}

// A thread holds next_lock only with all signals blocked, since their handlers may want it too. The lock's value is
// the holder's process id, so that a child of fork need not wait for a thread that it does not have.
static _Atomic pid_t next_lock;
static pid_t installed_in;    // guarded by next_lock; 0 until the handler is installed
static struct sigaction next; // guarded by next_lock

static sigset_t lock_next(void) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    for (pid_t process = getpid(); atomic_exchange(&next_lock, process) == process;) sched_yield();
    return before;
}

static void unlock_next(const sigset_t *mask) {
    next_lock = 0;
    pthread_sigmask(SIG_SETMASK, mask, NULL);
}

// The arguments may lie in shared memory, so they are not touched under the lock. A child has no shared memory,
// and so gets the system's call. After vfork it must not change next, which is its parent's too.
int um_set_next_handler(const struct sigaction *action, struct sigaction *before) {
    struct sigaction wanted = action ? *action : (struct sigaction){0}, replaced = {0};
    int status = 0;
    sigset_t mask = lock_next();
    if (installed_in == getpid()) {
        replaced = next;
        if (action) next = wanted;
    } else {
        status = um_systems_sigaction(SIGSEGV, action ? &wanted : NULL, &replaced);
    }
    unlock_next(&mask);
    if (before) *before = replaced;
    return status;
}

static struct sigaction take_next_handler(void) {
    sigset_t mask = lock_next();
    struct sigaction handler = next;
    if (handler.sa_flags & SA_RESETHAND) next.sa_handler = SIG_DFL;
    unlock_next(&mask);
    return handler;
}

// Does what Linux would have done had our handler not been there.
void um_pass_on(int signal, siginfo_t *info, ucontext_t *context) {
    struct sigaction handler = take_next_handler();
    if (handler.sa_handler == SIG_DFL || handler.sa_handler == SIG_IGN) {
        bool sent = um_was_sent(info);
        if (sent && handler.sa_handler == SIG_IGN) return;
        um_systems_sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        if (sent) raise(signal);
        return;
    }
    sigset_t mask = handler.sa_mask;
    for (int s = 1; s < NSIG; s++)
        if (sigismember(&context->uc_sigmask, s) == 1) sigaddset(&mask, s);
    if (!(handler.sa_flags & SA_NODEFER)) sigaddset(&mask, signal);
    // libunimem's pthread_sigmask would leave SIGSEGV out, and a handler that faults would then run again and again.
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, UM_MASK_BYTES);
    if (handler.sa_flags & SA_SIGINFO)
        handler.sa_sigaction(signal, info, context);
    else
        handler.sa_handler(signal);
}

static enum um_handler install_handler_locked(um_signal_handler *handler) {
    struct sigaction current, ours = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    if (um_systems_sigaction(SIGSEGV, NULL, &current)) return UM_HANDLER_FAILED;
    if (installed_in) return current.sa_sigaction == handler ? UM_HANDLER_OURS : UM_HANDLER_DISPLACED;
    errno = um_prepare_stacks();
    if (errno) return UM_HANDLER_FAILED;
    next = current;
    sigfillset(&ours.sa_mask);
    if (um_systems_sigaction(SIGSEGV, &ours, NULL)) return UM_HANDLER_FAILED;
    installed_in = getpid();
    return UM_HANDLER_OURS;
}

enum um_handler um_install_first(um_signal_handler *handler) {
    sigset_t mask = lock_next();
    enum um_handler result = install_handler_locked(handler);
    unlock_next(&mask);
    return result;
}
