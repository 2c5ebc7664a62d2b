// Warp functions: shuffles, votes, matches and reductions.
#pragma once

#include "thread.h"

namespace __unimem {

__UNIMEM_WAIT unsigned long long call_with_warp(unimem_warp_function function, unsigned mask, unsigned long long value,
                                                unsigned source = 0) {
    unimem_turn *t = arrive();
    const unsigned lane = current_lane(t);
    unimem_warp &warp = *t->warp;
    warp.call[lane] = static_cast<unsigned long long>(function) << 32 | mask;
    warp.value[lane] = value;
    if (function == UNIMEM_SHUFFLE) warp.source[lane] = source;
    warp.meeting |= 1u << lane;
    suspend(t);
    return warp.result[lane];
}

template <class T>
inline unsigned long long meet(unimem_warp_function function, unsigned mask, T value, unsigned source = 0) {
    unsigned long long bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    return call_with_warp(function, mask, bits, source);
}

inline bool unanimous(unsigned long long result) { return static_cast<unsigned>(result) == result >> warp_size; }

template <class T> inline T shuffle(unsigned mask, T value, unsigned source) {
    unsigned long long bits = meet(UNIMEM_SHUFFLE, mask, value, source % warp_size);
    __builtin_memcpy(static_cast<void *>(&value), &bits, sizeof value);
    return value;
}

// A width below 32 cuts the warp into segments. Only xor may read from an earlier segment.
inline unsigned source_at(int index, int width) { return (lane_rank() & -width) | (index & (width - 1)); }
inline unsigned source_up(unsigned delta, int width) {
    unsigned self = lane_rank(), step = delta % warp_size;
    return step <= (self & (width - 1)) ? self - step : self;
}
inline unsigned source_down(unsigned delta, int width) {
    unsigned self = lane_rank(), source = self + delta % warp_size;
    return source <= (self | (width - 1)) ? source : self;
}
inline unsigned source_xor(int flip, int width) {
    unsigned self = lane_rank(), source = (self ^ flip) % warp_size;
    return source <= (self | (width - 1)) ? source : self;
}

// Lanes are active together if they are at the same call. Its place in the source orders the calls. Its address tells
// apart the copies of a helper that is inlined into two branches, such as one that hands out tickets.
#ifdef __clang__
__attribute__((nomerge))
#endif
__UNIMEM_RUNTIME unsigned
active_mask(unsigned long long place) {
    const unsigned address = reinterpret_cast<size_t>(__builtin_return_address(0));
    return call_with_warp(UNIMEM_ACTIVE_MASK, ~0u, place << 32 | address);
}

} // namespace __unimem

#define __activemask() __unimem::active_mask(__COUNTER__)

inline void __syncwarp(unsigned mask = ~0u) { __unimem::meet(UNIMEM_SYNC_WARP, mask, 0); }

inline unsigned __ballot_sync(unsigned mask, int predicate) {
    return __unimem::meet(UNIMEM_BALLOT, mask, predicate != 0);
}
inline int __any_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate) != 0; }
inline int __all_sync(unsigned mask, int predicate) { return __ballot_sync(mask, !predicate) == 0; }
inline int __uni_sync(unsigned mask, int predicate) {
    unsigned long long ballot = __unimem::meet(UNIMEM_BALLOT, mask, predicate != 0);
    return static_cast<unsigned>(ballot) == 0 || __unimem::unanimous(ballot);
}

// Overloads, not templates, so that a short or a bool is promoted as it is in CUDA.
#define __UNIMEM_SHUFFLE(T, name, Operand, source)                                         \
    inline T name(unsigned __mask, T __value, Operand __operand, int __width = warpSize) { \
        return __unimem::shuffle(__mask, __value, __unimem::source(__operand, __width));   \
    }
#define __UNIMEM_SHUFFLES(T)                                     \
    __UNIMEM_SHUFFLE(T, __shfl_sync, int, source_at)             \
    __UNIMEM_SHUFFLE(T, __shfl_up_sync, unsigned, source_up)     \
    __UNIMEM_SHUFFLE(T, __shfl_down_sync, unsigned, source_down) \
    __UNIMEM_SHUFFLE(T, __shfl_xor_sync, int, source_xor)

#define __UNIMEM_WARP_FUNCTIONS(T)                                                                                 \
    __UNIMEM_SHUFFLES(T)                                                                                           \
    inline unsigned __match_any_sync(unsigned mask, T value) { return __unimem::meet(UNIMEM_MATCH, mask, value); } \
    inline unsigned __match_all_sync(unsigned mask, T value, int *equal) {                                         \
        unsigned long long match = __unimem::meet(UNIMEM_MATCH, mask, value);                                      \
        *equal = __unimem::unanimous(match);                                                                       \
        return *equal ? match : 0;                                                                                 \
    }

__UNIMEM_WARP_FUNCTIONS(int)
__UNIMEM_WARP_FUNCTIONS(unsigned)
__UNIMEM_WARP_FUNCTIONS(long)
__UNIMEM_WARP_FUNCTIONS(unsigned long)
__UNIMEM_WARP_FUNCTIONS(long long)
__UNIMEM_WARP_FUNCTIONS(unsigned long long)
__UNIMEM_WARP_FUNCTIONS(float)
__UNIMEM_WARP_FUNCTIONS(double)

#define __UNIMEM_REDUCE(name, function, T) \
    inline T __reduce_##name##_sync(unsigned mask, T value) { return __unimem::meet<long long>(function, mask, value); }

__UNIMEM_REDUCE(add, UNIMEM_REDUCE_ADD, int)
__UNIMEM_REDUCE(min, UNIMEM_REDUCE_MIN, int)
__UNIMEM_REDUCE(max, UNIMEM_REDUCE_MAX, int)
__UNIMEM_REDUCE(add, UNIMEM_REDUCE_ADD, unsigned)
__UNIMEM_REDUCE(min, UNIMEM_REDUCE_MIN, unsigned)
__UNIMEM_REDUCE(max, UNIMEM_REDUCE_MAX, unsigned)
__UNIMEM_REDUCE(and, UNIMEM_REDUCE_AND, unsigned)
__UNIMEM_REDUCE(or, UNIMEM_REDUCE_OR, unsigned)
__UNIMEM_REDUCE(xor, UNIMEM_REDUCE_XOR, unsigned)
