// Integer functions and intrinsics.
#pragma once

#include "language.h"
#include "min_max.h"
#include "vectors.h"

__UNIMEM_STANDARD int abs(int x) { return x < 0 ? 0u - x : 0u + x; }
__UNIMEM_STANDARD long abs(long x) { return x < 0 ? 0ul - x : 0ul + x; }
__UNIMEM_STANDARD long long abs(long long x) { return x < 0 ? 0ull - x : 0ull + x; }
__UNIMEM_STANDARD long labs(long x) { return abs(x); }
__UNIMEM_STANDARD long long llabs(long long x) { return abs(x); }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }

// The position of the offset-th set bit from base, counting down if offset is negative.
inline unsigned __fns(unsigned mask, unsigned base, int offset) {
    if (offset == 0) return base < 32 && mask >> base & 1 ? base : ~0u;
    const int step = offset > 0 ? 1 : -1;
    for (unsigned at = base; at < 32; at += step) {
        if (!(mask >> at & 1)) continue;
        offset -= step;
        if (offset == 0) return at;
    }
    return ~0u;
}

inline unsigned long long __brevll(unsigned long long x) {
    x = (x & 0x5555555555555555) << 1 | (x >> 1 & 0x5555555555555555);
    x = (x & 0x3333333333333333) << 2 | (x >> 2 & 0x3333333333333333);
    x = (x & 0x0f0f0f0f0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f0f0f0f0f);
    return __builtin_bswap64(x);
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }

inline unsigned short __nv_bswap16(unsigned short x) { return __builtin_bswap16(x); }
inline unsigned __nv_bswap32(unsigned x) { return __builtin_bswap32(x); }
inline unsigned long long __nv_bswap64(unsigned long long x) { return __builtin_bswap64(x); }

namespace __unimem {
inline unsigned long long join(unsigned low, unsigned high) { return (0ull + high) << 32 | low; }
} // namespace __unimem

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
    unsigned result = 0;
    for (int i = 0; i < 4; i++) result |= (__unimem::join(low, high) >> (selectors >> 4 * i & 7) * 8 & 0xff) << 8 * i;
    return result;
}

inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned n) {
    return __unimem::join(low, high) << umin(n, 32) >> 32;
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned n) {
    return __unimem::join(low, high) >> umin(n, 32);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned n) { return __funnelshift_lc(low, high, n % 32); }
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned n) { return __funnelshift_rc(low, high, n % 32); }

inline int __mulhi(int a, int b) { return static_cast<long long>(a) * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return static_cast<unsigned long long>(a) * b >> 32; }
inline long long __mul64hi(long long a, long long b) { return static_cast<__int128_t>(a) * b >> 64; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return static_cast<__uint128_t>(a) * b >> 64;
}
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
inline int __mul24(int a, int b) {
    auto low24 = [](unsigned x) -> unsigned { return static_cast<int>(x << 8) >> 8; };
    return low24(a) * low24(b);
}

inline int __hadd(int a, int b) { return (static_cast<long long>(a) + b) >> 1; }
inline int __rhadd(int a, int b) { return (static_cast<long long>(a) + b + 1) >> 1; }
inline unsigned __uhadd(unsigned a, unsigned b) { return (static_cast<unsigned long long>(a) + b) >> 1; }
inline unsigned __urhadd(unsigned a, unsigned b) { return (static_cast<unsigned long long>(a) + b + 1) >> 1; }
inline unsigned __sad(int a, int b, unsigned sum) { return sum + max(a, b) - min(a, b); }
inline unsigned __usad(unsigned a, unsigned b, unsigned sum) { return sum + max(a, b) - min(a, b); }

#define __UNIMEM_DOT_PRODUCTS(T, Bytes, Shorts)                                                                   \
    inline T __dp4a(Bytes a, Bytes b, T sum) { return 0u + sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; } \
    inline T __dp2a_lo(Shorts a, Bytes b, T sum) { return 0u + sum + a.x * b.x + a.y * b.y; }                     \
    inline T __dp2a_hi(Shorts a, Bytes b, T sum) { return 0u + sum + a.x * b.z + a.y * b.w; }                     \
    inline T __dp4a(T a, T b, T sum) {                                                                            \
        return __dp4a(__unimem::bit_cast<Bytes>(a), __unimem::bit_cast<Bytes>(b), sum);                           \
    }                                                                                                             \
    inline T __dp2a_lo(T a, T b, T sum) {                                                                         \
        return __dp2a_lo(__unimem::bit_cast<Shorts>(a), __unimem::bit_cast<Bytes>(b), sum);                       \
    }                                                                                                             \
    inline T __dp2a_hi(T a, T b, T sum) {                                                                         \
        return __dp2a_hi(__unimem::bit_cast<Shorts>(a), __unimem::bit_cast<Bytes>(b), sum);                       \
    }

__UNIMEM_DOT_PRODUCTS(int, char4, short2)
__UNIMEM_DOT_PRODUCTS(unsigned, uchar4, ushort2)
