// How the running thread lets others run, and how it fails.
#pragma once

#include "block.h"

namespace __unimem {

// What a sign of a spin loop adds to a lane's suspicion.
constexpr unsigned sign_of_spinning = 256;

__UNIMEM_RUNTIME void yield() {
    unimem_turn *t = arrive();
    t->warp->yielded |= 1u << current_lane(t);
    t->warp->suspicion[current_lane(t)] += sign_of_spinning;
    suspend(t);
}

// Whatever a spin loop typically calls must call poll, or the thread it waits for would never run.
__UNIMEM_RUNTIME void poll() {
    // A thread that polls this often is probably waiting. A thread that merely holds a lock should
    // stay below it, or others might spin on the lock in a way that never yields.
    constexpr unsigned polls_per_turn = 256;
    Run &r = *run;
    if (r.in_step) turn->warp->suspicion[current_lane(turn)] += sign_of_spinning;
    const unsigned thread = blockIdx.x * max_threads + thread_rank();
    r.polls = thread == r.poller ? r.polls + 1 : 1;
    r.poller = thread;
    if (r.polls % polls_per_turn == 0) yield();
}

[[noreturn]] __attribute__((cold, format(printf, 1, 2))) __UNIMEM_RUNTIME void fail_thread(const char *format, ...) {
    char what[768], message[1024];
    __builtin_va_list args;
    __builtin_va_start(args, format);
    __builtin_vsnprintf(what, sizeof what, format, args);
    __builtin_va_end(args);
    __builtin_snprintf(message, sizeof message, "%s in block (%u, %u, %u), thread (%u, %u, %u)", what, blockIdx.x,
                       blockIdx.y, blockIdx.z, threadIdx.x, threadIdx.y, threadIdx.z);
    fail(message);
}

} // namespace __unimem
