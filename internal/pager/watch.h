// A watch says who serves a range of addresses: a space, or a mirror of package mirror. The fault handler and the hooks
// for system calls start with nothing but an address. They find its watch with no lock, and call the watch's functions.
#ifndef UNIMEM_PAGER_WATCH_H
#define UNIMEM_PAGER_WATCH_H

#include <ucontext.h>

#include "base.h"
#include "pager.h"
#include "visit.h"

// The handler returns after waiting this long, so that Go can preempt the goroutine. The instruction then faults again.
#define UM_LONGEST_FAULT UM_MILLISECOND

struct um_fault {
    uintptr_t addr;
    bool write;
    uint64_t registers; // a hash, which repeats while the instruction makes no progress
    ucontext_t *context;
};

// Each function gets the watch's owner, and an address in its range. That address may be in no allocation.
struct um_watch_ops {
    // serve makes the faulting access possible, or returns UM_PENDING after UM_LONGEST_FAULT. It runs in the signal
    // handler, on a stack from um_call_on_stack.
    int (*serve)(void *owner, const struct um_fault *);

    // Between hold and release, Linux can read the bytes with no fault, and also write them if that was asked for.
    // hold may shorten the buffer, as a visitor may.
    int (*hold)(void *owner, struct um_buffer *);
    void (*release)(void *owner, uintptr_t addr, size_t bytes, bool write);

    // These let a large write to a file overlap with the fetch of its bytes. Both are NULL if the owner cannot do that.
    // start_fetch is called only for bytes that need it, in an allocation that a hold keeps alive.
    bool (*needs_fetch)(void *owner, uintptr_t addr, size_t bytes);
    void (*start_fetch)(void *owner, uintptr_t addr, size_t bytes);
};

struct um_watch {
    const struct um_watch_ops *ops;
    void *owner;
    struct um_space *space; // whose devices the owner uses
    uintptr_t lo, hi;
    _Atomic int users; // threads between um_enter_watch and um_leave_watch
    atomic_bool taken;
};

// watch.c
bool um_watch(const struct um_watch_ops *, void *owner, struct um_space *, uintptr_t base,
              size_t bytes);                     // false if there are too many
void um_unwatch(uintptr_t base);                 // waits for the users
struct um_watch *um_enter_watch(uintptr_t addr); // NULL if there is none
void um_leave_watch(struct um_watch *);
bool um_was_closed(uintptr_t addr);
void um_count_call(uintptr_t addr, int change);

// report.c. The watch is NULL for memory that has been closed.
void um_report(const struct um_watch *, const char *action, uintptr_t addr, int status);

// step.c. A step is one instruction, after which the thread calls the function with each address that it was given.
void um_allow_steps(void);
bool um_take_step(ucontext_t *, void (*then)(uintptr_t), uintptr_t addr); // false if the thread cannot take one

// stack.c
int um_prepare_stacks(void); // once; returns an errno

// peek.c
bool um_peek(void *to, uintptr_t from, size_t bytes); // false if the memory cannot be read
bool um_rescue_peek(mcontext_t *); // reports whether a fault was a peek's, which then goes on as a failure
bool um_rescue_copy(mcontext_t *); // the same for um_copy_bytes

#endif
