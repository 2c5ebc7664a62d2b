// A warp's functions, and the choice of its lanes that run in its next turn.
#pragma once

#include <unimem_abi.h>

#include <algorithm>
#include <cstdint>
#include <utility>

constexpr unsigned warp_size = 32, all_lanes = ~0u;

inline unsigned lowest(unsigned bits) { return __builtin_ctz(bits); }

template <class Visit> inline void each_lane(unsigned lanes, Visit visit) {
    if (lanes == all_lanes) { // the common case, which needs no search for the next bit
#pragma GCC unroll 8
        for (unsigned lane = 0; lane < warp_size; lane++) visit(lane);
        return;
    }
    for (; lanes; lanes &= lanes - 1) visit(lowest(lanes));
}

class Warp : public unimem_warp {
public:
    unsigned ready;

    void start(unsigned present) {
        ready = present;
        returned = ~present;
        meeting = yielded = stepping = spinning = turns_unanswered = 0;
    }

    // Decides which lanes are ready, and calls met with each group of lanes that has completed a warp function.
    // Returns null, or the kernel's mistake.
    template <class Met> const char *end_turn(Met met) {
        ready = 0;
        if (meeting && !end_meetings(met)) return "a warp function was called by a lane that is not in its mask";
        // Lanes that leave a warp function may be at an earlier place than those that are stepping.
        if (stepping && !(ready & ~spinning)) end_steps();
        ready |= yielded;
        yielded = 0;
        return nullptr;
    }

private:
    // Lanes at __activemask wait this many turns for the rest of their warp, which may be waiting
    // for them. Fewer would split the warp after a branch that is merely long.
    static constexpr unsigned turns_to_converge = 1 << 16;
    // A lane whose suspicion reaches the first is taken to spin, for as many steps as the second.
    static constexpr unsigned spin_proven = 64 * 256, steps_of_a_spin = 1024;

    unsigned spinning, spin_steps[warp_size];
    unsigned turns_unanswered;

    // Returns those of some lanes whose entry is wanted.
    static unsigned having(const unsigned long long *entries, unsigned long long wanted, unsigned among) {
        unsigned long long differences = 0;
        each_lane(among, [&](unsigned i) { differences |= entries[i] ^ wanted; });
        if (differences) each_lane(among, [&](unsigned i) { among &= ~(unsigned(entries[i] != wanted) << i); });
        return among;
    }

    // Returns those of some lanes that are at the earliest place in the code.
    unsigned earliest(unsigned among) const {
        unsigned long long place = UINT64_MAX;
        each_lane(among, [&](unsigned i) { place = std::min(place, value[i]); });
        return having(value, place, among);
    }

    template <class Met> bool end_meetings(Met met) {
        unsigned asking = 0;
        for (unsigned rest = meeting; rest;) {
            const unsigned long long first_call = call[lowest(rest)];
            const unsigned mask = first_call, function = first_call >> 32, group = having(call, first_call, rest);
            if (group & ~mask) return false;
            rest &= ~group;
            if (function == UNIMEM_ACTIVE_MASK) {
                asking = group;
            } else if (group == (mask & ~returned)) {
                compute(function, group);
                met(group);
                ready |= group;
            }
        }
        if (asking && !ready) answer_active_mask(asking);
        turns_unanswered = asking & ~ready ? turns_unanswered + 1 : 0;
        if (turns_unanswered == turns_to_converge) {
            while (asking & ~ready) answer_active_mask(asking & ~ready);
            turns_unanswered = 0;
        }
        meeting &= ~ready;
        return true;
    }

    // Lanes at the same call are active together. The earliest call in the source goes first, so
    // that lanes inside a branch catch up with those after it.
    void answer_active_mask(unsigned asking) {
        const unsigned group = earliest(asking);
        give(group, group);
        ready |= group;
    }

    // The earliest lanes go first, so lanes that have parted at a branch join again after it, as on a GPU. But a lane
    // that spins may be waiting for a later one, and so holds no other back.
    void end_steps() {
        if (!ready && !yielded && having(value, value[lowest(stepping)], stepping) == stepping) {
            std::fill_n(suspicion, warp_size, 0);
            spinning = 0;
            ready = std::exchange(stepping, 0);
            return;
        }
        each_lane(stepping, [&](unsigned i) {
            if (suspicion[i] >= spin_proven) {
                suspicion[i] = 0;
                spin_steps[i] = steps_of_a_spin;
                spinning |= 1u << i;
            } else if (spinning >> i & 1 && --spin_steps[i] == 0) {
                spinning &= ~(1u << i);
            }
        });
        ready |= (stepping & spinning) | earliest(stepping & ~spinning);
        stepping &= ~ready;
    }

    void give(unsigned group, unsigned long long answer) {
        each_lane(group, [&](unsigned i) { result[i] = answer; });
    }

    template <class Fold> void reduce(unsigned group, Fold fold) {
        long long total = value[lowest(group)];
        each_lane(group & (group - 1), [&](unsigned i) { total = fold(total, (long long)value[i]); });
        give(group, total);
    }

    void compute(unsigned function, unsigned group) {
        unsigned long long lanes = (unsigned long long)group << warp_size;
        switch (function) {
        case UNIMEM_SHUFFLE: // Reading a lane that takes no part is undefined. Here the reader keeps its own value.
            if (group == all_lanes) return each_lane(group, [&](unsigned i) { result[i] = value[source[i]]; });
            return each_lane(group, [&](unsigned i) { result[i] = value[group >> source[i] & 1 ? source[i] : i]; });
        case UNIMEM_BALLOT: each_lane(group, [&](unsigned i) { lanes |= value[i] << i; }); return give(group, lanes);
        case UNIMEM_MATCH:
            return each_lane(group, [&](unsigned i) { result[i] = lanes | having(value, value[i], group); });
        case UNIMEM_REDUCE_ADD: return reduce(group, [](long long a, long long b) { return a + b; });
        case UNIMEM_REDUCE_MIN: return reduce(group, [](long long a, long long b) { return std::min(a, b); });
        case UNIMEM_REDUCE_MAX: return reduce(group, [](long long a, long long b) { return std::max(a, b); });
        case UNIMEM_REDUCE_AND: return reduce(group, [](long long a, long long b) { return a & b; });
        case UNIMEM_REDUCE_OR: return reduce(group, [](long long a, long long b) { return a | b; });
        case UNIMEM_REDUCE_XOR: return reduce(group, [](long long a, long long b) { return a ^ b; });
        }
    }
};
