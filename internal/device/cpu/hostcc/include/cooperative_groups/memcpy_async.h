// A group's asynchronous copies. Here each thread copies its share at once, and waiting is the group's barrier.
#pragma once

#include "../cooperative_groups.h"

namespace cooperative_groups {

template <class Group, class T> void memcpy_async(const Group &group, T *to, const T *from, size_t bytes) {
    details::copy_share(group.thread_rank(), group.size(), to, from, bytes);
}

template <class Group, class T>
void memcpy_async(const Group &group, T *to, size_t to_count, const T *from, size_t from_count) {
    memcpy_async(group, to, from, min(to_count, from_count) * sizeof(T));
}

template <class Group> void wait(const Group &group) { group.sync(); }
template <unsigned stages, class Group> void wait_prior(const Group &group) { group.sync(); }

} // namespace cooperative_groups
