// The intrinsics that treat a word as four bytes or two shorts, and those for dynamic programming.
#pragma once

#include "min_max.h"

namespace __unimem::simd {

enum Operation {
    add,
    add_saturated,
    subtract,
    subtract_saturated,
    negate,
    negate_saturated,
    absolute,
    absolute_saturated,
    distance,
    average,
    half_sum,
    least,
    most,
    eq,
    ne,
    lt,
    le,
    gt,
    ge,
};

// low and high are the limits of a part.
inline int of_parts(Operation operation, int a, int b, int low, int high) {
    switch (operation) {
    case add: return a + b;
    case add_saturated: return greater(low, lesser(a + b, high));
    case subtract: return a - b;
    case subtract_saturated: return greater(low, lesser(a - b, high));
    case negate: return -a;
    case negate_saturated: return lesser(-a, high);
    case absolute: return greater(a, -a);
    case absolute_saturated: return lesser(greater(a, -a), high);
    case distance: return greater(a - b, b - a);
    case average: return (a + b + (a + b >= 0)) >> 1; // a half is rounded away from zero
    case half_sum: return (a + b) >> 1;
    case least: return lesser(a, b);
    case most: return greater(a, b);
    case eq: return -(a == b);
    case ne: return -(a != b);
    case lt: return -(a < b);
    case le: return -(a <= b);
    case gt: return -(a > b);
    case ge: return -(a >= b);
    }
    __builtin_unreachable();
}

// As in the intrinsics' names, s is for parts with a sign and u for those without.
enum Sign { u, s };

inline unsigned of_words(Operation operation, Sign sign, int parts, unsigned a, unsigned b) {
    const int bits = 32 / parts, mask = (1 << bits) - 1, bias = sign << (bits - 1);
    unsigned result = 0;
    for (int at = 0; at < 32; at += bits) {
        const int x = ((a >> at & mask) ^ bias) - bias, y = ((b >> at & mask) ^ bias) - bias;
        result |= static_cast<unsigned>(of_parts(operation, x, y, -bias, mask - bias) & mask) << at;
    }
    return result;
}

inline unsigned ones(int parts, unsigned word) { return word & (parts == 2 ? 0x10001 : 0x1010101); }
inline unsigned sum(int parts, unsigned word) {
    if (parts == 4) word = (word & 0xff00ff) + (word >> 8 & 0xff00ff);
    return (word & 0xffff) + (word >> 16);
}

} // namespace __unimem::simd

#define __UNIMEM_PARTS(operation, sign, parts, b) \
    __unimem::simd::of_words(__unimem::simd::operation, __unimem::simd::sign, parts, a, b)
#define __UNIMEM_SIMD1(name, operation)                                                     \
    inline unsigned __v##name##2(unsigned a) { return __UNIMEM_PARTS(operation, s, 2, 0); } \
    inline unsigned __v##name##4(unsigned a) { return __UNIMEM_PARTS(operation, s, 4, 0); }
#define __UNIMEM_SIMD2(name, operation, sign)                                                              \
    inline unsigned __v##name##2(unsigned a, unsigned b) { return __UNIMEM_PARTS(operation, sign, 2, b); } \
    inline unsigned __v##name##4(unsigned a, unsigned b) { return __UNIMEM_PARTS(operation, sign, 4, b); }
// Defines name as a function of the result of other.
#define __UNIMEM_SIMD_FROM(name, function, other)                                                                     \
    inline unsigned __v##name##2(unsigned a, unsigned b) { return __unimem::simd::function(2, __v##other##2(a, b)); } \
    inline unsigned __v##name##4(unsigned a, unsigned b) { return __unimem::simd::function(4, __v##other##4(a, b)); }
#define __UNIMEM_SIMD_TEST(name, operation, sign) \
    __UNIMEM_SIMD2(cmp##name, operation, sign)    \
    __UNIMEM_SIMD_FROM(set##name, ones, cmp##name)
#define __UNIMEM_SIMD_SIGNED(sign)                         \
    __UNIMEM_SIMD2(add##sign##s, add_saturated, sign)      \
    __UNIMEM_SIMD2(sub##sign##s, subtract_saturated, sign) \
    __UNIMEM_SIMD2(absdiff##sign, distance, sign)          \
    __UNIMEM_SIMD_FROM(sad##sign, sum, absdiff##sign)      \
    __UNIMEM_SIMD2(avg##sign, average, sign)               \
    __UNIMEM_SIMD2(min##sign, least, sign)                 \
    __UNIMEM_SIMD2(max##sign, most, sign)                  \
    __UNIMEM_SIMD_TEST(lt##sign, lt, sign)                 \
    __UNIMEM_SIMD_TEST(le##sign, le, sign)                 \
    __UNIMEM_SIMD_TEST(gt##sign, gt, sign)                 \
    __UNIMEM_SIMD_TEST(ge##sign, ge, sign)

__UNIMEM_SIMD1(neg, negate)
__UNIMEM_SIMD1(negss, negate_saturated)
__UNIMEM_SIMD1(abs, absolute)
__UNIMEM_SIMD1(absss, absolute_saturated)
__UNIMEM_SIMD2(add, add, u)
__UNIMEM_SIMD2(sub, subtract, u)
__UNIMEM_SIMD2(haddu, half_sum, u)
__UNIMEM_SIMD_TEST(eq, eq, u)
__UNIMEM_SIMD_TEST(ne, ne, u)
__UNIMEM_SIMD_SIGNED(s)
__UNIMEM_SIMD_SIGNED(u)

// extreme is min or max, and pick is that function for the type.
#define __UNIMEM_EXTREME(extreme, type, T, pick, plus)                              \
    inline T __vi##extreme##3_##type(T a, T b, T c) { return pick(pick(a, b), c); } \
    inline T __viadd##extreme##_##type(T a, T b, T c) { return pick(static_cast<T>(plus), c); }
// A name that ends in relu raises a negative result to zero.
#define __UNIMEM_RELU(extreme, type, T, pick, most)                                                              \
    inline T __vi##extreme##_##type##_relu(T a, T b) { return most(pick(a, b), 0); }                             \
    inline T __vi##extreme##3_##type##_relu(T a, T b, T c) { return most(__vi##extreme##3_##type(a, b, c), 0); } \
    inline T __viadd##extreme##_##type##_relu(T a, T b, T c) { return most(__viadd##extreme##_##type(a, b, c), 0); }
// These also say where the first operand was picked.
#define __UNIMEM_WHICH(extreme, sign, T)                                                           \
    inline T __vib##extreme##_##sign##32(T a, T b, bool *first) {                                  \
        *first = extreme(a, b) == a;                                                               \
        return extreme(a, b);                                                                      \
    }                                                                                              \
    inline unsigned __vib##extreme##_##sign##16x2(unsigned a, unsigned b, bool *high, bool *low) { \
        const unsigned picked = __v##extreme##sign##2(a, b);                                       \
        *high = (picked ^ a) >> 16 == 0;                                                           \
        *low = (picked ^ a) << 16 == 0;                                                            \
        return picked;                                                                             \
    }
#define __UNIMEM_EXTREMES(extreme)                                              \
    __UNIMEM_EXTREME(extreme, s32, int, extreme, 0u + a + b)                    \
    __UNIMEM_EXTREME(extreme, u32, unsigned, extreme, a + b)                    \
    __UNIMEM_EXTREME(extreme, s16x2, unsigned, __v##extreme##s2, __vadd2(a, b)) \
    __UNIMEM_EXTREME(extreme, u16x2, unsigned, __v##extreme##u2, __vadd2(a, b)) \
    __UNIMEM_RELU(extreme, s32, int, extreme, max)                              \
    __UNIMEM_RELU(extreme, s16x2, unsigned, __v##extreme##s2, __vmaxs2)         \
    __UNIMEM_WHICH(extreme, s, int)                                             \
    __UNIMEM_WHICH(extreme, u, unsigned)

__UNIMEM_EXTREMES(min)
__UNIMEM_EXTREMES(max)
