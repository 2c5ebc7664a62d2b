// Decides whether an earlier access is sure to come before what the running thread does now, on any GPU.
#pragma once

#include <array>
#include <vector>

#include "history.h"
#include "warp.h"

// An Order follows the blocks that one host thread runs. Each warp has a clock, which its warp functions and the
// block's barriers advance.
//
// Threads can also order their accesses with a fence and a flag. Order does not follow which flag that is: what comes
// before any fence counts as earlier than what comes after any atomic read. So it may miss a race there, and invents
// none.
class Order {
public:
    // A Stamp has no room for a time beside the number of a larger grid's block.
    static constexpr uint64_t most_blocks = 1 << 28;

    using Fenced = std::vector<std::atomic<bool>>; // by block

    Order(Fenced &fenced_blocks) : fenced_blocks(fenced_blocks), time_bits(__builtin_clz(fenced_blocks.size())) {}

    void start_block(unsigned number) {
        block = number;
        barrier_time = 0;
        for (WarpClock &w : warps) w = {1, 0, false};
        fenced_warps = reading_warps = 0;
        block_has_read = false;
    }

    void barrier() {
        for (const WarpClock &w : warps) barrier_time = std::max(barrier_time, w.now + 1);
        for (WarpClock &w : warps) w.now = barrier_time;
        fenced_warps = reading_warps = 0;
    }

    // Some lanes have completed a warp function, so each now knows what any of them knew.
    void meet(unsigned w, unsigned group, bool is_whole_warp) {
        WarpClock &warp = warps[w];
        warp.now++;
        if (is_whole_warp) {
            warp.whole_time = warp.now;
            return;
        }
        known.resize(warps.size() * warp_size);
        Times *rows = &known[w * warp_size], merged = {};
        if (!std::exchange(warp.has_rows, true)) std::fill_n(rows, warp_size, merged);
        each_lane(group, [&](unsigned i) {
            for (unsigned j = 0; j < warp_size; j++) merged[j] = std::max(merged[j], rows[i][j]);
            merged[i] = warp.now;
        });
        each_lane(group, [&](unsigned i) { rows[i] = merged; });
    }

    void fence(unsigned thread) {
        fenced_warps |= 1u << thread / warp_size;
        fenced_blocks[block] = true;
    }

    void atomic_read(unsigned thread) {
        reading_warps |= 1u << thread / warp_size;
        block_has_read = true;
    }

    bool has_read_atomically(unsigned thread) const { return reading_warps >> thread / warp_size & 1; }

    // A clock that has run out stays at the last time, and such accesses then count as the earliest.
    uint32_t when(unsigned thread) const {
        return block << time_bits | std::min(warps[thread / warp_size].now, last_time());
    }
    unsigned block_of(Stamp s) const { return s.when >> time_bits; }
    bool is_of_this_block(Stamp s) const { return block_of(s) == block; }

    bool comes_before(Stamp earlier, unsigned thread) const {
        if (!is_of_this_block(earlier)) return block_has_read && fenced_blocks[block_of(earlier)];
        const uint64_t time = earlier.when & last_time();
        if (earlier.thread == thread || time < barrier_time || time == last_time()) return true;
        const unsigned w = thread / warp_size, its_warp = earlier.thread / warp_size;
        if (fenced_warps >> its_warp & reading_warps >> w & 1) return true;
        if (its_warp != w) return false;
        return time < warps[w].whole_time || (warps[w].has_rows && time < known[thread][earlier.thread % warp_size]);
    }

private:
    struct WarpClock {
        uint64_t now, whole_time; // the latter is when all of its lanes last met
        bool has_rows;            // in known
    };
    using Times = std::array<uint64_t, warp_size>;

    uint64_t last_time() const { return (1u << time_bits) - 1; }

    Fenced &fenced_blocks;
    const unsigned time_bits;
    unsigned block;
    uint64_t barrier_time;
    std::array<WarpClock, 32> warps;
    std::vector<Times> known;             // by thread: for each lane of its warp, the time before which it knows all
    unsigned fenced_warps, reading_warps; // since the last barrier
    bool block_has_read;
};
