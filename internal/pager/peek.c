// Reading memory that a system call was given. Linux answers a bad address with EFAULT, so such an address must not
// crash the pager. The read is left to fault, and the handler sends the thread on to code that returns a failure.
// um_copy_bytes fails in the same way, but only once the handler has tried to serve the fault.
#include "arch.h"
#include "buffers.h"
#include "watch.h"

// bytes is a multiple of 8.
bool um_peek(void *to, uintptr_t from, size_t bytes) {
    for (size_t at = 0; at < bytes; at += sizeof(uint64_t))
        if (!um_peek_word((uint64_t *)((char *)to + at), from + at)) return false;
    return true;
}

// Package syscalls peeks too.
static _Atomic uintptr_t rescued_lo, rescued_hi, rescue;

void um_rescue_faults(uintptr_t lo, uintptr_t hi, uintptr_t resume) {
    rescue = resume;
    rescued_lo = lo;
    rescued_hi = hi;
}

bool um_rescue_peek(mcontext_t *machine) {
    uintptr_t pc = um_program_counter(machine);
    if (pc == (uintptr_t)um_peek_word)
        um_set_program_counter(machine, (uintptr_t)um_peek_failed);
    else if (pc < rescued_hi && pc >= rescued_lo)
        um_set_program_counter(machine, rescue);
    else
        return false;
    return true;
}

bool um_rescue_copy(mcontext_t *machine) {
    if (um_program_counter(machine) != (uintptr_t)um_copy_touch) return false;
    um_set_program_counter(machine, (uintptr_t)um_peek_failed);
    return true;
}
