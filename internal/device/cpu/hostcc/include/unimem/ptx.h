// What the translations of inline PTX call; see ptx.go. They stand amid the user's macros, so the names are reserved
// ones.
#pragma once

#include "integer_intrinsics.h"
#include "memory.h"
#include "ordered_atomics.h"

namespace __ptx {

// A register holds bits. Only an integer can be wider or narrower than the instruction's type.
template <class To, class From> inline To __as(From x) {
    if constexpr (sizeof(To) == sizeof(From)) {
        return __unimem::bit_cast<To>(x);
    } else {
        static_assert(sizeof(To() % From()), "the operand does not have the size of the instruction's type");
        return static_cast<To>(x);
    }
}
template <class To, class From> inline void __set(To &to, From x) { to = __as<To>(x); }
template <class To, class From> inline void __set(volatile To &to, From x) { to = __as<To>(x); }

inline unsigned __lane() { return __unimem::lane_rank(); }
inline unsigned __warp() { return __unimem::thread_rank() / warpSize; }

inline float __flush(float x) { return __builtin_fabsf(x) < 0x1p-126f ? __builtin_copysignf(0, x) : x; }

inline unsigned __high(int a, int b) { return __mulhi(a, b); }
inline unsigned __high(unsigned a, unsigned b) { return __umulhi(a, b); }
inline unsigned long long __high(long long a, long long b) { return __mul64hi(a, b); }
inline unsigned long long __high(unsigned long long a, unsigned long long b) { return __umul64hi(a, b); }

// The flag lasts from one asm statement to the next, and other threads may run between them.
inline bool &__carry() {
    static __thread bool flags[__unimem::max_threads];
    return flags[__unimem::thread_rank()];
}
template <class T> inline T __add(T a, T b, bool carry) {
    const T sum = a + b + carry;
    __carry() = carry ? sum <= a : sum < a;
    return sum;
}
template <class T> inline T __subtract(T a, T b, bool borrow) {
    __carry() = borrow ? a <= b : a < b;
    return a - b - borrow;
}

// The mask of a field's length. Only the low bytes of a position and of a length count.
inline unsigned long long __ones(unsigned length) { return length % 256 < 64 ? (1ull << length % 256) - 1 : ~0ull; }

template <class T> inline T __extract(T x, unsigned position, unsigned length) {
    const unsigned long long mask = __ones(length),
                             field = static_cast<__int128_t>(x) >> umin(position % 256, 64) & mask;
    const bool negative = T(-1) < 0 && field & ~(mask >> 1);
    return negative ? field | ~mask : field;
}
template <class T> inline T __insert(T field, T into, unsigned position, unsigned length) {
    if ((position %= 256) >= 8 * sizeof(T)) return into;
    const T mask = __ones(length) << position;
    return (into & ~mask) | (field << position & mask);
}

// Unlike in __byte_perm, the top bit of a selector spreads the sign of its byte.
inline unsigned __permute(unsigned low, unsigned high, unsigned selectors) {
    unsigned result = __byte_perm(low, high, selectors);
    for (int i = 0; i < 4; i++)
        if (selectors >> 4 * i & 8) result = __insert(0u - (result >> (8 * i + 7) & 1), result, 8 * i, 8);
    return result;
}

inline unsigned __look_up(unsigned a, unsigned b, unsigned c, unsigned table) {
    unsigned result = 0;
    for (int row = 0; row < 8; row++)
        if (table >> row & 1) result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return result;
}

enum Order { __weak, __uncached, __relaxed, __ordered };

template <Order order, class T> inline T __load(T *p) {
    if constexpr (order == __weak)
        return *p;
    else if constexpr (order == __uncached)
        return __ldcv(p);
    else {
        T x;
        __nv_atomic_load(p, &x, order == __ordered ? __NV_ATOMIC_ACQUIRE : __NV_ATOMIC_RELAXED,
                         __NV_THREAD_SCOPE_SYSTEM);
        return x;
    }
}
template <Order order, class T> inline void __store(T *p, T x) {
    if constexpr (order == __weak || order == __uncached)
        *p = x;
    else
        __nv_atomic_store(p, &x, order == __ordered ? __NV_ATOMIC_RELEASE : __NV_ATOMIC_RELAXED,
                          __NV_THREAD_SCOPE_SYSTEM);
}

} // namespace __ptx
