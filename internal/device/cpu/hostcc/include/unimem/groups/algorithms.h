// Reductions and scans over a tile or a coalesced group.
//
// Values are combined in the same order as on a GPU, so sums of floats have the same bits.
#pragma once

#include "../../cooperative_groups.h"

namespace cooperative_groups {

#define __UNIMEM_GROUP_OPERATOR(name, expression)           \
    template <class T> struct name {                        \
        T operator()(T a, T b) const { return expression; } \
    };
__UNIMEM_GROUP_OPERATOR(plus, a + b)
__UNIMEM_GROUP_OPERATOR(less, b < a ? b : a)
__UNIMEM_GROUP_OPERATOR(greater, a < b ? b : a)
__UNIMEM_GROUP_OPERATOR(bit_and, a &b)
__UNIMEM_GROUP_OPERATOR(bit_or, a | b)
__UNIMEM_GROUP_OPERATOR(bit_xor, a ^ b)

namespace details {

template <class Group, class T, class Operator> T scan_in_warp(const Group &group, T value, Operator &op) {
    for (unsigned step = 1; step < group.size(); step *= 2) {
        const T earlier = group.shfl_up(value, step);
        if (step <= group.thread_rank()) value = op(value, earlier);
    }
    return value;
}

template <bool inclusive, class T, class Operator> T scan(const coalesced_group &group, T value, Operator &op) {
    value = scan_in_warp(group, value, op);
    if (inclusive) return value;
    value = group.shfl_up(value, 1);
    return group.thread_rank() == 0 ? T{} : value;
}

template <bool inclusive, unsigned width, class T, class Operator>
T scan(const thread_block_tile<width> &tile, T value, Operator &op) {
    const thread_block_tile<(width < 32 ? width : 32)> warp(0, 1);
    const T so_far = scan_in_warp(warp, value, op);
    value = inclusive ? so_far : warp.shfl_up(so_far, 1);
    const bool has_none = !inclusive && warp.thread_rank() == 0;
    if constexpr (width > 32) {
        const thread_block_tile<width / 32> warps(0, 1);
        const T totals = scan_in_warp(warps, from_warps<width>(so_far, lane_rank() == 31), op);
        if (const unsigned own = tile.thread_rank() / 32) {
            const T before = warps.shfl(totals, own - 1);
            return has_none ? before : op(value, before);
        }
    }
    return has_none ? T{} : value;
}

// Combines value into an atomic, and returns what that held before.
template <class Atomic, class T, class Operator> T update(Atomic &atomic, T value, Operator &op) {
    T old = atomic.load();
    while (!atomic.compare_exchange_weak(old, op(old, value))) continue;
    return old;
}

template <bool inclusive, class Group, class Atomic, class T, class Operator>
T scan_update(const Group &group, Atomic &atomic, T value, Operator &op) {
    const unsigned last = group.size() - 1;
    const T scanned = scan<inclusive>(group, value, op);
    T old = value;
    if (group.thread_rank() == last) old = update<Atomic, T>(atomic, inclusive ? scanned : op(scanned, value), op);
    old = group.shfl(old, last);
    return !inclusive && group.thread_rank() == 0 ? old : op(old, scanned);
}

} // namespace details

template <unsigned width, class T, class Operator>
T reduce(const thread_block_tile<width> &tile, T value, Operator &&op) {
    if constexpr (width > 32) {
        value = reduce(thread_block_tile<32>(0, 1), value, op);
        value = details::from_warps<width>(value, details::lane_rank() == 0);
        return reduce(thread_block_tile<width / 32>(0, 1), value, op);
    } else {
        for (unsigned flip = width / 2; flip > 0; flip /= 2) value = op(value, tile.shfl_xor(value, flip));
        return value;
    }
}

template <class T, class Operator> T reduce(const coalesced_group &group, T value, Operator &&op) {
    if (group.size() == 32) return reduce(thread_block_tile<32>(0, 1), value, op);
    return group.shfl(details::scan_in_warp(group, value, op), group.size() - 1);
}

template <class Group, class Atomic, class T, class Operator>
void reduce_update_async(const Group &group, Atomic &&atomic, T value, Operator &&op) {
    value = reduce(group, value, op);
    if (group.thread_rank() == 0) details::update(atomic, value, op);
}
template <class Group, class Atomic, class T, class Operator>
auto reduce_store_async(const Group &group, Atomic &&atomic, T value, Operator &&op) -> decltype(atomic.store(value)) {
    value = reduce(group, value, op);
    if (group.thread_rank() == 0) atomic.store(value);
}
template <class Group, class T, class Operator>
void reduce_store_async(const Group &group, T *to, T value, Operator &&op) {
    value = reduce(group, value, op);
    if (group.thread_rank() == 0) *to = value;
}

#define __UNIMEM_GROUP_SCAN(name, inclusive)                                                                          \
    template <class Group, class T, class Operator = plus<T>> T name(const Group &group, T value, Operator op = {}) { \
        return details::scan<inclusive>(group, value, op);                                                            \
    }                                                                                                                 \
    template <class Group, class Atomic, class T, class Operator = plus<T>>                                           \
    T name##_update(const Group &group, Atomic &&atomic, T value, Operator op = {}) {                                 \
        return details::scan_update<inclusive>(group, atomic, value, op);                                             \
    }
__UNIMEM_GROUP_SCAN(inclusive_scan, true)
__UNIMEM_GROUP_SCAN(exclusive_scan, false)

} // namespace cooperative_groups
