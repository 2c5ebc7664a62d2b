// Gives the warps of a block their turns, on one host thread. unimem_abi.h describes the module's side.
#pragma once

#include <unimem_abi.h>

#include <utility>
#include <vector>

#include "check.h"
#include "grid.h"
#include "stacks.h"
#include "warp.h"

// The program must be linked with -rdynamic, for modules to find this.
const char unimem_worker_schedules = 1;

// Counts on in a box of some size, with x fastest.
inline void advance(unsigned index[3], const unsigned size[3]) {
    for (int d = 0; d < 3 && ++index[d] == size[d]; d++) index[d] = 0;
}

// A Scheduler serves one host thread's calls of a launch's entry point. It costs nothing until a thread waits.
class Scheduler : private unimem_turn {
public:
    Scheduler(const unimem_launch &launch, GridBarrier *grid, LaunchCheck *launch_check)
        : launch(launch), grid(grid), launch_check(launch_check),
          thread_count(launch.threads[0] * launch.threads[1] * launch.threads[2]) {
        of_this_thread = this;
    }
    ~Scheduler() { stack_pool.give_back(std::move(loan)); }

    // This is an unimem_launch's schedule.
    static unimem_turn *schedule(const unimem_threads *request) { return of_this_thread->begin(*request); }

    // This is an unimem_checker's access. A module's first accesses come before it has scheduled its threads.
    static const char *access(unsigned long long addr, unsigned long long bytes, unsigned kind, const void *site) {
        Scheduler &self = *of_this_thread;
        return self.check && self.current ? self.check->access(addr, bytes, kind, site) : nullptr;
    }

    // Comes after each call of the entry point.
    void end() const {
        if (!loan.empty() && stacks().has_overflowed(thread_count)) fail("a thread has overflowed its stack");
    }

private:
    static inline thread_local Scheduler *of_this_thread;

    const unimem_launch &launch;
    GridBarrier *const grid;         // null unless the launch is cooperative
    LaunchCheck *const launch_check; // null unless the kernel is checked, as is the next
    std::unique_ptr<BlockCheck> check;
    const unsigned thread_count;
    unsigned long long blocks_to_come;
    unsigned ready_warps;
    StackPool::Loan loan;
    std::vector<unimem_thread> threads;
    std::vector<Warp> warps;

    const Stacks &stacks() const { return loan.front().stacks; }

    unimem_turn *begin(const unimem_threads &request) {
        if (loan.empty()) {
            loan = stack_pool.take(thread_count);
            threads.resize(thread_count);
            warps.resize((thread_count + warp_size - 1) / warp_size);
            if (launch_check)
                check = std::make_unique<BlockCheck>(*launch_check, launch, static_cast<unimem_turn &>(*this));
        }
        current = nullptr;
        std::copy_n(request.block, 3, block);
        blocks_to_come = request.blocks_to_come;
        pass = [](unimem_turn *turn) { return static_cast<Scheduler *>(turn)->pass_turn(); };
        unsigned index[3] = {};
        for (unsigned t = 0; t < thread_count; t++, advance(index, launch.threads)) {
            // The body starts as if a call had left its return address.
            threads[t] = {stacks().top(t) - sizeof(void *),
                          nullptr,
                          (void *)request.body,
                          uint16_t(index[0]),
                          uint16_t(index[1]),
                          uint16_t(index[2]),
                          uint16_t(t)};
        }
        start_block(request.first);
        begin_turn(request.first / warp_size);
        return this;
    }

    void start_block(unsigned first) {
        if (check) check->start_block();
        votes = barrier_is_for_grid = ready_warps = 0;
        for (unsigned w = 0; w < warps.size(); w++) {
            unsigned present = w < first / warp_size    ? 0
                               : w == first / warp_size ? all_lanes << first % warp_size
                                                        : all_lanes;
            if (w == thread_count / warp_size) present &= (1u << thread_count % warp_size) - 1;
            warps[w].start(present);
            if (present) ready_warps |= 1u << w;
        }
    }

    void begin_turn(unsigned w) {
        warp = &warps[w];
        first_lane = &threads[w * warp_size];
        still_to_run = warps[w].ready;
    }

    const char *pass_turn() {
        const unsigned w = first_lane->rank / warp_size;
        if (const char *problem = check ? check->end_turn() : nullptr) return problem;
        auto met = [&](unsigned group) {
            if (check) check->order.meet(w, group, group == ~warps[w].returned);
        };
        if (const char *problem = warps[w].end_turn(met)) return problem;
        if (!warps[w].ready) ready_warps &= ~(1u << w);
        const unsigned later = ready_warps & (~1u << w);
        if (const char *problem = ready_warps ? nullptr : pass_barrier()) return problem;
        if (ready_warps) begin_turn(lowest(later ? later : ready_warps));
        return nullptr;
    }

    // No thread can run, so each should be at the barrier or have returned.
    const char *pass_barrier() {
        for (unsigned w = 0; w < warps.size(); w++) {
            if (warps[w].meeting) {
                return "deadlock: a warp function waits for lanes of its mask that are at __syncthreads, "
                       "at another warp function, or at this one with another mask";
            }
            warps[w].ready = ~warps[w].returned;
            if (warps[w].ready) ready_warps |= 1u << w;
        }
        if (!ready_warps) return end_block();
        if (check) check->order.barrier();
        tally = std::exchange(votes, 0);
        return std::exchange(barrier_is_for_grid, 0) ? wait_for_grid() : nullptr;
    }

    const char *end_block() {
        if (blocks_to_come == 0) return nullptr;
        blocks_to_come--;
        advance(block, launch.blocks);
        start_block(0);
        return nullptr;
    }

    const char *wait_for_grid() {
        if (!grid) return "it synchronises its grid, so its launch must be cooperative";
        auto all_have_arrived = [&] {
            if (launch_check) launch_check->history.forget();
        };
        return grid->wait(all_have_arrived) ? nullptr
                                            : "deadlock: a block has returned while others wait for the whole grid";
    }
};
