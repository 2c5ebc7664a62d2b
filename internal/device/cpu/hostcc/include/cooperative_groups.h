// Cooperative groups: the groups and the ways to divide them.
#pragma once

#include "unimem/groups/tiles.h"

namespace cooperative_groups {

template <class Group> void sync(const Group &group) { group.sync(); }
template <class Group> auto thread_rank(const Group &group) { return group.thread_rank(); }
template <class Group> auto group_size(const Group &group) { return group.num_threads(); }

template <class Group, class Function, class... Arguments>
void invoke_one(const Group &group, Function &&function, Arguments &&...arguments) {
    if (group.thread_rank() == 0) function(static_cast<Arguments &&>(arguments)...);
}

template <class Group, class Function, class... Arguments>
auto invoke_one_broadcast(const Group &group, Function &&function, Arguments &&...arguments) {
    details::Plain<decltype(function(static_cast<Arguments &&>(arguments)...))> result{};
    if (group.thread_rank() == 0) result = function(static_cast<Arguments &&>(arguments)...);
    return group.shfl(result, 0);
}

// CUDA 11 had tiles of several warps here, and CUDA 12 still takes these names.
namespace experimental {
using cooperative_groups::this_thread_block, cooperative_groups::tiled_partition;
template <unsigned value_bytes = 8, unsigned most_threads = 1024>
struct block_tile_memory : cooperative_groups::block_tile_memory<most_threads> {};
} // namespace experimental

} // namespace cooperative_groups
