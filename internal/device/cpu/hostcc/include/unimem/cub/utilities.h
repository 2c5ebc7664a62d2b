// CUB's small types and functions.
#pragma once

#include "teams.h"

#define CUB_PTX_WARP_THREADS 32
#define CUB_PTX_LOG_WARP_THREADS 5
#define CUB_MAX(a, b) ((b) > (a) ? (b) : (a))
#define CUB_MIN(a, b) ((b) < (a) ? (b) : (a))
#define CUB_QUOTIENT_CEILING(a, b) (((a) + (b)-1) / (b))
#define CUB_ROUND_UP_NEAREST(a, b) (CUB_QUOTIENT_CEILING(a, b) * (b))

namespace cub {

template <int number> struct Int2Type {
    enum { VALUE = number };
};
template <int number> struct Log2 {
    enum { VALUE = number > 1 ? 32 - __builtin_clz(number - 1) : 0 }; // rounded up
};
template <int number> struct PowerOfTwo {
    enum { VALUE = (number & (number - 1)) == 0 };
};
template <class T, class Divisor> constexpr T DivideAndRoundUp(T a, Divisor b) { return a / b + (a % b != 0); }

inline unsigned LaneId() { return detail::lane_rank(); }
inline unsigned WarpId() { return __unimem::thread_rank() / 32; }
inline unsigned LaneMaskLt() { return (1u << LaneId()) - 1; }
inline unsigned LaneMaskLe() { return (2u << LaneId()) - 1; }
inline unsigned LaneMaskGt() { return ~LaneMaskLe(); }
inline unsigned LaneMaskGe() { return ~LaneMaskLt(); }
inline int RowMajorTid(int dim_x, int dim_y, int dim_z) {
    return ((dim_z > 1 ? threadIdx.z * dim_y : 0) + (dim_y > 1 ? threadIdx.y : 0)) * dim_x + threadIdx.x;
}
template <int width> unsigned WarpMask(unsigned warp) {
    return ~0u >> (32 - width) << (PowerOfTwo<width>::VALUE ? warp * width % 32 : 0);
}

inline void CTA_SYNC() { __syncthreads(); }
inline void WARP_SYNC(unsigned lanes) { __syncwarp(lanes); }
inline int WARP_ANY(int predicate, unsigned lanes) { return __any_sync(lanes, predicate); }
inline int WARP_ALL(int predicate, unsigned lanes) { return __all_sync(lanes, predicate); }
inline int WARP_BALLOT(int predicate, unsigned lanes) { return __ballot_sync(lanes, predicate); }

template <class Bits> unsigned BFE(Bits bits, unsigned first, unsigned count) {
    return bits >> first & ((1ull << count) - 1);
}

template <int width, class T> T ShuffleIndex(T value, int rank, unsigned lanes) {
    return detail::from_lane(lanes, value, LaneId() / width * width + (rank & (width - 1)));
}
template <int width, class T> T ShuffleUp(T value, int distance, int first_rank, unsigned lanes) {
    const int rank = LaneId() % width;
    return ShuffleIndex<width>(value, rank - distance < first_rank ? rank : rank - distance, lanes);
}
template <int width, class T> T ShuffleDown(T value, int distance, int last_rank, unsigned lanes) {
    const int rank = LaneId() % width;
    return ShuffleIndex<width>(value, rank + distance > last_rank ? rank : rank + distance, lanes);
}

enum CacheLoadModifier { LOAD_DEFAULT, LOAD_CA, LOAD_CG, LOAD_CS, LOAD_CV, LOAD_LDG, LOAD_VOLATILE };
enum CacheStoreModifier { STORE_DEFAULT, STORE_WB, STORE_CG, STORE_CS, STORE_WT, STORE_VOLATILE };

template <CacheLoadModifier modifier, class Iterator> auto ThreadLoad(Iterator from) { return *from; }
template <CacheLoadModifier modifier, class T> detail::Plain<T> ThreadLoad(T *from) {
    const auto *plain = const_cast<const detail::Plain<T> *>(from);
    return modifier == LOAD_CG || modifier == LOAD_CV || modifier == LOAD_VOLATILE ? __ldcv(plain) : *plain;
}
template <CacheStoreModifier modifier, class Iterator, class T> void ThreadStore(Iterator to, T value) { *to = value; }

template <class T, int count, class Operator> T ThreadReduce(const T (&items)[count], Operator op) {
    return detail::fold(items, op);
}

// The first place in a sorted sequence whose item is not below value, and the first whose item is above it.
template <class Iterator, class Offset, class T> Offset LowerBound(Iterator items, Offset count, T value) {
    Offset low = 0;
    while (low < count) {
        const Offset middle = low + (count - low) / 2;
        items[middle] < value ? low = middle + 1 : count = middle;
    }
    return low;
}
template <class Iterator, class Offset, class T> Offset UpperBound(Iterator items, Offset count, T value) {
    Offset low = 0;
    while (low < count) {
        const Offset middle = low + (count - low) / 2;
        value < items[middle] ? count = middle : low = middle + 1;
    }
    return low;
}

} // namespace cub
