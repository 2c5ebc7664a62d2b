// The groups that a kernel cuts out of a thread block: tiles of a fixed size, and any set of a warp's lanes.
#pragma once

#include "groups.h"

namespace cooperative_groups {

namespace details {

// A Part is one of the groups into which a parent was divided.
class Part : public thread_group {
    unsigned part_rank, part_count;

protected:
    Part(unsigned rank, unsigned count, unsigned lanes, unsigned part, unsigned parts)
        : thread_group(rank, count, lanes), part_rank(part), part_count(parts) {}

public:
    unsigned meta_group_rank() const { return part_rank; }
    unsigned meta_group_size() const { return part_count; }
};

} // namespace details

class coalesced_group : public details::Part {
    // The lane of the member with this rank, or the caller's if there is none.
    unsigned lane_of(unsigned rank) const { return rank < size() ? __fns(__lanes, 0, rank + 1) : details::lane_rank(); }

    // Turns a bit for each lane into a bit for each member.
    unsigned by_rank(unsigned lanes) const {
        unsigned ranks = 0, rank = 0;
        for (unsigned rest = __lanes; rest; rest &= rest - 1) ranks |= unsigned{(lanes & rest & -rest) != 0} << rank++;
        return ranks;
    }

public:
    coalesced_group(unsigned lanes, unsigned part, unsigned parts)
        : Part(__popc(lanes & ((1u << details::lane_rank()) - 1)), __popc(lanes), lanes, part, parts) {}

    unsigned thread_rank() const { return thread_group::thread_rank(); }
    unsigned num_threads() const { return thread_group::size(); }
    unsigned size() const { return num_threads(); }
    void sync() const { __syncwarp(__lanes); }

    template <class T> T shfl(T value, int rank) const {
        return details::from_lane(__lanes, value, size() == 32 ? rank : lane_of(rank));
    }
    template <class T> T shfl_up(T value, int delta) const {
        return details::from_lane(__lanes, value, lane_of(thread_rank() - delta));
    }
    template <class T> T shfl_down(T value, unsigned delta) const {
        return details::from_lane(__lanes, value, lane_of(thread_rank() + delta));
    }

    int any(int predicate) const { return __any_sync(__lanes, predicate); }
    int all(int predicate) const { return __all_sync(__lanes, predicate); }
    unsigned ballot(int predicate) const { return by_rank(__ballot_sync(__lanes, predicate)); }
    template <class T> unsigned match_any(T value) const { return by_rank(__match_any_sync(__lanes, value)); }
    template <class T> unsigned match_all(T value, int &equal) const {
        return by_rank(__match_all_sync(__lanes, value, &equal));
    }
};

inline coalesced_group coalesced_threads(unsigned place) { return {__unimem::active_mask(place), 0, 1}; }
#define coalesced_threads() coalesced_threads(__COUNTER__)

template <unsigned width, class Parent = void> class thread_block_tile;

template <unsigned width> class thread_block_tile<width, void> : public details::Part {
    static_assert(width >= 1 && width <= 1024 && (width & (width - 1)) == 0,
                  "the size of a tile must be a power of two, up to 1024");
    static constexpr bool in_warp = width <= 32;

    static unsigned lanes() {
        static_assert(in_warp, "a tile of more than 32 threads has only sync, shfl, any and all");
        return details::lanes_around(width);
    }
    static unsigned first_lane() { return details::lane_rank() - thread_rank(); }

    // A thread keeps its own value if the tile has no such rank.
    template <class T> static T from_rank(T value, unsigned rank) {
        return details::from_lane(lanes(), value, first_lane() + (rank < width ? rank : thread_rank()));
    }

public:
    thread_block_tile(unsigned part, unsigned parts)
        : Part(thread_rank(), width, in_warp ? details::lanes_around(width) : 0, part, parts) {}

    static unsigned thread_rank() { return __unimem::thread_rank() % width; }
    static constexpr unsigned num_threads() { return width; }
    static constexpr unsigned size() { return width; }

    static void sync() {
        if constexpr (in_warp)
            __syncwarp(lanes());
        else
            details::sync_warps(width);
    }

    template <class T> T shfl(T value, unsigned rank) const {
        rank %= width;
        if constexpr (in_warp)
            return from_rank(value, rank);
        else
            return details::from_lane(~0u, details::from_warps<width>(value, details::lane_rank() == rank % 32),
                                      rank / 32);
    }
    template <class T> T shfl_up(T value, unsigned delta) const { return from_rank(value, thread_rank() - delta % 32); }
    template <class T> T shfl_down(T value, unsigned delta) const {
        return from_rank(value, thread_rank() + delta % 32);
    }
    template <class T> T shfl_xor(T value, unsigned flip) const { return from_rank(value, thread_rank() ^ flip % 32); }

    int any(int predicate) const {
        if constexpr (in_warp)
            return __any_sync(lanes(), predicate);
        else
            return __any_sync(~0u, details::from_warps<width>(__any_sync(~0u, predicate), details::lane_rank() == 0));
    }
    int all(int predicate) const { return !any(!predicate); }
    unsigned ballot(int predicate) const { return __ballot_sync(lanes(), predicate) >> first_lane(); }
    template <class T> unsigned match_any(T value) const { return __match_any_sync(lanes(), value) >> first_lane(); }
    template <class T> unsigned match_all(T value, int &equal) const {
        return __match_all_sync(lanes(), value, &equal) >> first_lane();
    }
};

template <unsigned width, class Parent> class thread_block_tile : public thread_block_tile<width, void> {
public:
    thread_block_tile() : thread_block_tile<width, void>(meta_group_rank(), meta_group_size()) {}

    static unsigned meta_group_rank() { return Parent::thread_rank() / width; }
    static unsigned meta_group_size() { return (Parent::size() + width - 1) / width; }
};

template <unsigned width, class Parent> thread_block_tile<width, Parent> tiled_partition(const Parent &) { return {}; }

inline thread_block_tile<1> this_thread() { return {0, 1}; }

namespace details {

// Divides a group of count threads, of which the caller has this rank. lanes is as in a thread_group.
inline coalesced_group divide(unsigned rank, unsigned count, unsigned lanes, unsigned width) {
    if (width == 0 || width > 32 || width & (width - 1))
        __unimem::fail_thread("tiled_partition takes a size of 1, 2, 4, 8, 16 or 32, and was given %u", width);
    const unsigned first = rank / width * width, members = min(width, count - first);
    unsigned kept = 0;
    if (lanes) {
        for (unsigned i = 0; i < members; i++) kept |= 1u << __fns(lanes, 0, first + i + 1);
    } else {
        kept = ~0u >> (32 - members) << first % 32;
    }
    return {kept, rank / width, (count + width - 1) / width};
}

} // namespace details

inline coalesced_group tiled_partition(const coalesced_group &parent, unsigned width) {
    return details::divide(parent.thread_rank(), parent.size(), parent.__lanes, width);
}
inline thread_group tiled_partition(const thread_group &parent, unsigned width) {
    if (parent.grid_barrier) return tiled_partition(this_thread_block(), width);
    return details::divide(parent.thread_rank(), parent.size(), parent.__lanes, width);
}

namespace details {

template <class Group> unsigned lanes_of(const Group &group) { return group.__lanes; }
template <unsigned width, class Parent> unsigned lanes_of(const thread_block_tile<width, Parent> &tile) {
    static_assert(width <= 32, "only a tile of at most 32 threads can be divided by a label");
    return tile.__lanes;
}

} // namespace details

template <class Group> coalesced_group binary_partition(const Group &parent, bool predicate) {
    const unsigned lanes = details::lanes_of(parent), yes = __ballot_sync(lanes, predicate);
    if (yes == 0 || yes == lanes) return {lanes, 0, 1};
    return {predicate ? yes : lanes & ~yes, predicate, 2};
}

// The parts are ranked by their first lanes.
template <class Group, class Label> coalesced_group labeled_partition(const Group &parent, Label label) {
    const unsigned lanes = details::lanes_of(parent), alike = __match_any_sync(lanes, label), first = alike & -alike;
    const unsigned firsts = __ballot_sync(lanes, first == 1u << details::lane_rank());
    return coalesced_group(alike, __popc(firsts & (first - 1)), __popc(firsts));
}
template <class Group, class T> coalesced_group labeled_partition(const Group &parent, T *label) {
    return labeled_partition(parent, reinterpret_cast<unsigned long long>(label));
}
template <class Group> coalesced_group labeled_partition(const Group &parent, bool label) {
    return binary_partition(parent, label);
}

} // namespace cooperative_groups
