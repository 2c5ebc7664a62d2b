// Runs some blocks of a launch on one host thread, one block after another.
//
// The blocks start as a plain loop over their threads, and stay one unless a thread has to wait. So nobody needs to
// know in advance which kernels wait. From the first wait on, the worker schedules the threads: each has a stack of its
// own, the warps take turns, and a thread that has finished one block is kept for the next.
#pragma once

#include "output.h"
#include "position.h"
#include "switch.h"

namespace __unimem {

// A Loop runs the threads whose indexes lie from first up to end in each dimension. Unless the threads are scheduled,
// it goes on with the later blocks. It does not return after a thread that has waited.
using Loop = void (*)(const void *params, uint3 first, uint3 end);

// A Run is one call of an entry point.
struct Run {
    const unimem_launch &launch;
    const Loop loop;
    const bool in_step; // see steps.h
    unsigned long long blocks_to_come;
    unsigned poller, polls;     // see poll
    void *exit[5];              // for __builtin_longjmp
    unsigned tile_arrivals[32]; // see groups/warp_barrier.h
    Output output;
};

static __thread Run *run;
static __thread unimem_turn *turn; // null until the threads are scheduled
// Where a kernel never waits, the compiler sees that this stays false, and drops all that depends on it.
static __thread bool has_waited;

static __thread unsigned stack_tops[max_threads]; // by rank; see stack_mark

// The difference of two marks on one stack is a depth.
__UNIMEM_PART unsigned stack_mark() { return reinterpret_cast<size_t>(__builtin_frame_address(0)); }

constexpr unsigned nobody = ~0u;

// Abandons all threads, and the blocks that this host thread was to run next.
[[noreturn]] __UNIMEM_RUNTIME void leave() { __builtin_longjmp(run->exit, 1); }

[[noreturn]] __attribute__((cold)) __UNIMEM_RUNTIME void fail(const char *message) {
    run->output.close();
    run->launch.fail(message);
    __builtin_trap();
}

// The first pass's call graph shows which kernels reach this, and so may wait.
extern "C" __UNIMEM_RUNTIME void unimem_pass_turn(unimem_turn *t) {
    if (const char *problem = t->pass(t)) fail(problem);
    if (!t->still_to_run) leave();
    blockIdx.x = t->block[0];
    blockIdx.y = t->block[1];
    blockIdx.z = t->block[2];
}

__UNIMEM_PART unimem_thread *take_lane(unimem_turn *t) {
    const unsigned lanes = t->still_to_run;
    t->still_to_run = lanes & (lanes - 1);
    return t->current = t->first_lane + __builtin_ctz(lanes);
}

__UNIMEM_PART unsigned current_lane(const unimem_turn *t) { return t->current->rank % warp_size; }

// Lets other threads run, until the caller is ready again.
__UNIMEM_PART void suspend(unimem_turn *t) {
    unimem_thread *self = t->current;
    if (__builtin_expect(!t->still_to_run, false)) unimem_pass_turn(t);
    self = switch_threads(self, take_lane(t));
    threadIdx.x = self->x;
    threadIdx.y = self->y;
    threadIdx.z = self->z;
    has_waited = true;
}

// Returns when the same thread of the next block is to start.
__UNIMEM_WAIT void finish_thread() {
    turn->warp->returned |= 1u << current_lane(turn);
    suspend(turn);
}

[[noreturn]] __UNIMEM_RUNTIME void run_thread() {
    stack_tops[turn->current->rank] = stack_mark();
    const uint3 index = {turn->current->x, turn->current->y, turn->current->z};
    for (;; finish_thread()) run->loop(run->launch.params, index, {index.x + 1, index.y + 1, index.z + 1});
}

__UNIMEM_RUNTIME void begin_scheduling(unsigned first) {
    const unimem_threads threads = {{blockIdx.x, blockIdx.y, blockIdx.z}, first, run->blocks_to_come, run_thread};
    turn = run->launch.schedule(&threads);
    take_lane(turn);
}

// Comes before a thread waits. The first that does keeps the stack on which it runs.
__UNIMEM_PART unimem_turn *arrive() {
    if (__builtin_expect(!turn, false)) begin_scheduling(thread_rank());
    return turn;
}

} // namespace __unimem
