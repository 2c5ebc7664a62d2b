// Runs the lanes of a warp in step, in a kernel that uses volatile. Such a kernel may count on a GPU's doing so.
//
// The compiler puts a hook at the start of each basic block and before each volatile access. There a lane takes a step:
// it says where it is, and waits until no lane of its warp is at an earlier place. So lanes that have parted at a
// branch join again after it. steps.go numbers the places.
#pragma once

#include "thread.h"

namespace __unimem {

static __thread const volatile void *last_volatile_read[max_threads]; // by rank

// Hooks also run where there is no kernel, in the constructors of a module's variables.
__UNIMEM_PART bool runs_in_step() { return run && run->in_step; }

// Comes before a volatile access. A spin loop reads one place again and again, and writes none.
__UNIMEM_PART void watch_for_spinning(const volatile void *p, bool reads) {
    if (!runs_in_step()) return;
    const volatile void *&last = last_volatile_read[turn->current->rank];
    if (reads) turn->warp->suspicion[current_lane(turn)] += p == last ? sign_of_spinning : 1;
    last = reads ? p : nullptr;
}

// code is the address of the hook's caller.
__UNIMEM_PART void step(const void *code) {
    if (!runs_in_step()) return;
    unimem_turn *t = turn;
    const unsigned rank = t->current->rank, lane = current_lane(t);
    // A lane that is inside a call is earlier than one that has come back from it.
    const unsigned long long shallowness = ~(stack_tops[rank] - stack_mark());
    // The instruction that follows the hook's call has three bytes, and then the place.
    typedef unsigned Unaligned __attribute__((aligned(1)));
    const unsigned place = *reinterpret_cast<const Unaligned *>(static_cast<const char *>(code) + 3);
    t->warp->value[lane] = shallowness << 32 | place;
    t->warp->stepping |= 1u << lane;
    suspend(t);
}

} // namespace __unimem

#ifdef __UNIMEM_STEPS
__UNIMEM_HOOK void __sanitizer_cov_trace_pc() { __unimem::step(__builtin_return_address(0)); }
#endif
