// What cooperative groups, CUB and libcu++'s barrier share: the ways in which values pass between threads.
//
// The toolkit's versions of those libraries are built on inline PTX, and are absent from most machines without a GPU.
// Ours are built on CUDA's built-in functions alone, so the checker sees how their threads synchronise.
#pragma once

namespace __unimem_collective {

using __unimem::lane_rank;

// Plain is T without reference, const and volatile.
template <class T> struct Unqualified { using Type = T; };
template <class T> struct Unqualified<const T> { using Type = T; };
template <class T> struct Unqualified<volatile T> { using Type = T; };
template <class T> struct Unqualified<const volatile T> { using Type = T; };
template <class T> using Plain = typename Unqualified<__unimem::Value<T>>::Type;

// Storage has room for values and runs no constructor, so that it can be __shared__ or in a union.
template <class T, int count> struct Storage {
    __attribute__((aligned(alignof(T)))) unsigned char bytes[count * sizeof(T)];

    T &operator[](int i) { return reinterpret_cast<T *>(bytes)[i]; }
};

// The mask of the calling thread's part of a warp that is cut into parts of width lanes.
inline unsigned lanes_around(unsigned width) { return ~0u >> (32 - width) << lane_rank() / width * width; }

// Returns the value that the lane source of the warp has passed.
template <class T> inline T from_lane(unsigned lanes, T value, unsigned source) {
    constexpr unsigned count = (sizeof(T) + 7) / 8;
    unsigned long long words[count] = {};
    __builtin_memcpy(words, &value, sizeof value);
    for (unsigned i = 0; i < count; i++) words[i] = __shfl_sync(lanes, words[i], source);
    __builtin_memcpy(static_cast<void *>(&value), words, sizeof value);
    return value;
}

// A loop that waits for another thread calls this.
inline void let_others_run() { __nanosleep(0); }

template <class T> constexpr size_t copy_unit = alignof(T) < 16 ? alignof(T) : 16;
template <> inline constexpr size_t copy_unit<void> = 1;

// Does one thread's share of a copy. The threads take turns by the element, as on a GPU.
template <class T> void copy_share(size_t rank, size_t threads, T *to, const void *from, size_t bytes) {
    constexpr size_t unit = copy_unit<T>;
    for (size_t at = rank * unit; at < bytes; at += threads * unit)
        memcpy(reinterpret_cast<char *>(to) + at, static_cast<const char *>(from) + at, min(unit, bytes - at));
}

} // namespace __unimem_collective
