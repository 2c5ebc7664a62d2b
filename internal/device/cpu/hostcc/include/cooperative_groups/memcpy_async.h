// A group's asynchronous copies. Here each thread copies its share at once, and waiting is the group's barrier.
#pragma once

#include "../cooperative_groups.h"

namespace cooperative_groups {

namespace details {

// Threads take turns by the element, as on a GPU.
template <class T> constexpr size_t copy_unit = alignof(T) < 16 ? alignof(T) : 16;
template <> inline constexpr size_t copy_unit<void> = 1;

} // namespace details

template <class Group, class T> void memcpy_async(const Group &group, T *to, const T *from, size_t bytes) {
    constexpr size_t unit = details::copy_unit<T>;
    for (size_t at = group.thread_rank() * unit; at < bytes; at += group.size() * unit)
        memcpy(reinterpret_cast<char *>(to) + at, reinterpret_cast<const char *>(from) + at, min(unit, bytes - at));
}

template <class Group, class T>
void memcpy_async(const Group &group, T *to, size_t to_count, const T *from, size_t from_count) {
    memcpy_async(group, to, from, min(to_count, from_count) * sizeof(T));
}

template <class Group> void wait(const Group &group) { group.sync(); }
template <unsigned stages, class Group> void wait_prior(const Group &group) { group.sync(); }

} // namespace cooperative_groups
