// Conversions between the 16-bit floating-point formats and wider numbers.
#pragma once

#include "rounding.h"

namespace __unimem {

// a * b + c, where the product is exact. An inexact sum gets an odd last digit, so that it cannot
// pass for a tie when it is rounded again to a narrow format.
inline double fused_to_odd(double a, double b, double c) {
    const double product = a * b, sum = product + c, added = sum - product;
    const double lost = (product - (sum - added)) + (c - added);
    const unsigned long long bits = bit_cast<unsigned long long>(sum);
    if (lost == 0 || lost != lost || bits & 1) return sum;
    return bit_cast<double>((lost > 0) == (sum > 0) ? bits + 1 : bits - 1);
}

// A sign bit, 15 - fraction_bits of exponent, and the fraction.
template <int fraction_bits> struct NarrowFormat {
    static constexpr int bias = (1 << (14 - fraction_bits)) - 1, least_exponent = 1 - bias;
    static constexpr unsigned sign = 0x8000, infinity = (2 * bias + 1) << fraction_bits, nan = 0x7fff;

    static float widen(unsigned bits) {
        if constexpr (bias == 127) return bit_cast<float>(bits << 16);
#ifdef __F16C__
        typedef short Halves __attribute__((vector_size(16)));
        return __builtin_ia32_vcvtph2ps(Halves{static_cast<short>(bits)})[0];
#else
        const unsigned magnitude = bits & ~sign, moved = magnitude << 13;
        const float x = magnitude >= infinity ? bit_cast<float>(moved | 0x7f800000) : bit_cast<float>(moved) * 0x1p112f;
        return bits & sign ? -x : x;
#endif
    }

    template <Rounding mode> static unsigned narrow(float x) {
        if (x != x) return nan;
        if constexpr (bias == 127 && mode == rn) {
            const unsigned bits = bit_cast<unsigned>(x);
            return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
        }
#ifdef __F16C__
        typedef float Floats __attribute__((vector_size(16)));
        if constexpr (bias == 15) return __builtin_ia32_vcvtps2ph(Floats{x}, mode)[0] & 0xffff;
#endif
        return narrow<mode>(static_cast<double>(x));
    }

    // Going through float would round twice.
    template <Rounding mode> static unsigned narrow(double x) {
        if (x != x) return nan;
        const unsigned long long bits = bit_cast<unsigned long long>(x), implied = 1ull << 52;
        const bool negative = bits >> 63;
        const int exponent = bits >> 52 & 0x7ff;
        if (exponent == 0x7ff) return negative * sign | infinity;
        return round<mode>(negative, (bits & (implied - 1)) | (exponent ? implied : 0), exponent - 1075);
    }

    template <Rounding mode, class Integer> static unsigned narrow(Integer n) {
        return n < static_cast<Integer>(0) ? round<mode>(true, 0ull - n, 0) : round<mode>(false, n, 0);
    }

    // Rounds digits * 2^scale.
    template <Rounding mode> static unsigned round(bool negative, unsigned long long digits, int scale) {
        if (digits == 0) return negative * sign;
        const int zeros = __builtin_clzll(digits), top = scale + 63 - zeros;
        const int exponent = top < least_exponent ? least_exponent : top;
        // The upper word becomes the significand, and the lower what is rounded away.
        const int shift = 63 - fraction_bits + exponent - top;
        const __uint128_t wide = shift > 64 ? 1 : static_cast<__uint128_t>(digits << zeros) << (64 - shift);
        const unsigned long long kept = wide >> 64, lost = wide, half = 1ull << 63;
        const bool away = mode == (negative ? rd : ru);
        const bool up = mode == rn ? lost > half || (lost == half && kept & 1) : away && lost;
        // A carry out of the significand raises the exponent.
        const unsigned magnitude = ((exponent - least_exponent) << fraction_bits) + kept + up;
        return negative * sign | (magnitude < infinity ? magnitude : mode == rn || away ? infinity : infinity - 1);
    }
};

} // namespace __unimem
