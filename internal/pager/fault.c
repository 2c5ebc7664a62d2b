// The SIGSEGV handler. It finds the watch of the faulting address, and has it serve the fault on the faulting thread.
// Any other fault goes on to the next handler, which is normally Go's.
//
// The handler takes locks and calls the driver, which a signal handler may not do in general. It is safe here because
// the signal is synchronous: it comes from a touch of the user's view. Neither the pager nor a driver touches that
// view, so the thread holds none of their locks.
#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch.h"
#include "handler.h"
#include "queue.h"
#include "watch.h"

struct watched_fault {
    struct um_watch *watch; // NULL if the memory has been closed
    struct um_fault fault;
};

// Returns 0 if the instruction should run again.
static int serve_and_report(void *arg) {
    const struct watched_fault *f = arg;
    struct um_watch *w = f->watch;
    int status = w ? w->ops->serve(w->owner, &f->fault) : UM_FREED;
    if (status == UM_PENDING) return 0;
    if (w) um_show_output(w->space);
    if (status) um_report(w, f->fault.write ? "write" : "read", f->fault.addr, status);
    return status;
}

// Linux copies the new mask in before it looks at what to do with it, so this call only tries to read.
static bool readable(uintptr_t addr) {
    enum { NO_SUCH_ACTION = -1 };
    long failed =
        syscall(SYS_rt_sigprocmask, NO_SUCH_ACTION, addr / UM_MASK_BYTES * UM_MASK_BYTES, NULL, UM_MASK_BYTES);
    return failed && errno != EFAULT;
}

// Where the system does not tell, a write is first served as a read. It then faults again, on memory that can be read.
static bool is_write(uintptr_t addr, const mcontext_t *machine) {
    enum um_fault_kind kind = um_fault_kind(machine);
    return kind == UM_FAULT_UNKNOWN ? readable(addr) : kind == UM_FAULT_WRITE;
}

enum outcome { NOT_OURS, RUN_AGAIN, REFUSED };

// Every signal is blocked while this runs. The thread leaves the signal stack, so Linux would start another handler at
// the top of that stack, over our frames.
static enum outcome handle(const siginfo_t *info, ucontext_t *context) {
    mcontext_t *machine = &context->uc_mcontext;
    if (!um_was_sent(info) && um_rescue_peek(machine)) return RUN_AGAIN;
    if (info->si_code != SEGV_ACCERR && info->si_code != SEGV_MAPERR) return NOT_OURS;
    uintptr_t addr = (uintptr_t)info->si_addr;
    if (addr == um_program_counter(machine)) return NOT_OURS; // shared memory is never code
    struct um_watch *w = um_enter_watch(addr);
    if (!w && !um_was_closed(addr)) return NOT_OURS;
    struct watched_fault f = {w, {addr, is_write(addr, machine), um_hash_registers(machine), context}};
    int failure = um_call_on_stack(&f, serve_and_report);
    if (w) um_leave_watch(w);
    return failure ? REFUSED : RUN_AGAIN;
}

static bool keeps_addresses;

void um_keep_fault_addresses(void) { keeps_addresses = true; }

static void on_fault(int signal, siginfo_t *info, void *context) {
    int saved_errno = errno;
    int cancel;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel); // a C thread cancelled in a wait would leave blocks busy
    enum outcome outcome = handle(info, context);
    pthread_setcancelstate(cancel, NULL);
    errno = saved_errno;
    if (outcome == RUN_AGAIN || (!um_was_sent(info) && um_rescue_copy(&((ucontext_t *)context)->uc_mcontext))) return;
    // Go ends the process for a fault at a large address. At a small one it panics, and the program can recover.
    if (outcome == REFUSED && !keeps_addresses) info->si_addr = NULL;
    um_pass_on(signal, info, context);
}

enum um_handler um_install_handler(void) { return um_install_first(on_fault); }
