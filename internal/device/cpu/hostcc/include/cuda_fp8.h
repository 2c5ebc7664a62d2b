// The floating-point types of 8 bits, which only store numbers and convert them.
#pragma once

#define __CUDA_FP8_TYPES_EXIST__

#include "cuda_bf16.h"

typedef unsigned char __nv_fp8_storage_t;
typedef unsigned short __nv_fp8x2_storage_t;
typedef unsigned __nv_fp8x4_storage_t;

enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE };
enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 };

// E5M2 is the upper byte of a half. E4M3 has no infinity, and only its largest magnitude is a NaN.
inline __nv_fp8_storage_t __nv_cvt_double_to_fp8(double number, __nv_saturation_t saturation,
                                                 __nv_fp8_interpretation_t format) {
    const bool e4m3 = format == __NV_E4M3;
    if (number != number) return e4m3 || saturation == __NV_SATFINITE ? 0x7f : 0x7e;
    const int fraction_bits = e4m3 ? 3 : 2, least_exponent = e4m3 ? -6 : -14, largest = e4m3 ? 0x7e : 0x7b;
    const double magnitude = fmin(fabs(number), 0x1p20);
    const int exponent = max(ilogb(magnitude), least_exponent);
    // A carry out of the significand raises the exponent.
    const int bits = ((exponent - least_exponent) << fraction_bits) + rint(ldexp(magnitude, fraction_bits - exponent));
    return signbit(number) << 7 | min(bits, saturation == __NV_SATFINITE ? largest : largest + 1);
}

inline __half_raw __nv_cvt_fp8_to_halfraw(__nv_fp8_storage_t bits, __nv_fp8_interpretation_t format) {
    const int magnitude = bits & 0x7f, sign = bits & 0x80;
    if (magnitude > (format == __NV_E4M3 ? 0x7e : 0x7c)) return {0x7fff};
    if (format == __NV_E5M2) return {static_cast<unsigned short>(bits << 8)};
    return __half(__half2float(__ushort_as_half(sign << 8 | magnitude << 7)) * 0x1p8f);
}

inline __half2_raw __nv_cvt_fp8x2_to_halfraw2(__nv_fp8x2_storage_t bits, __nv_fp8_interpretation_t format) {
    return {__nv_cvt_fp8_to_halfraw(bits, format).x, __nv_cvt_fp8_to_halfraw(bits >> 8, format).x};
}

// One and Two are the types of the operands, and Number and Pair those that they convert to on their way to double.
#define __UNIMEM_TO_FP8(name, One, Two, Number, Pair)                                              \
    inline __nv_fp8_storage_t __nv_cvt_##name##_to_fp8(One one, __nv_saturation_t saturation,      \
                                                       __nv_fp8_interpretation_t format) {         \
        return __nv_cvt_double_to_fp8(static_cast<float>(Number(one)), saturation, format);        \
    }                                                                                              \
    inline __nv_fp8x2_storage_t __nv_cvt_##name##2_to_fp8x2(Two two, __nv_saturation_t saturation, \
                                                            __nv_fp8_interpretation_t format) {    \
        const Pair pair = two;                                                                     \
        return __nv_cvt_##name##_to_fp8(pair.x, saturation, format) |                              \
               __nv_cvt_##name##_to_fp8(pair.y, saturation, format) << 8;                          \
    }
__UNIMEM_TO_FP8(float, float, float2, float, float2)
__UNIMEM_TO_FP8(halfraw, __half_raw, __half2_raw, __half, __half2)
__UNIMEM_TO_FP8(bfloat16raw, __nv_bfloat16_raw, __nv_bfloat162_raw, __nv_bfloat16, __nv_bfloat162)

inline __nv_fp8x2_storage_t __nv_cvt_double2_to_fp8x2(double2 two, __nv_saturation_t saturation,
                                                      __nv_fp8_interpretation_t format) {
    return __nv_cvt_double_to_fp8(two.x, saturation, format) | __nv_cvt_double_to_fp8(two.y, saturation, format) << 8;
}

namespace __unimem {
template <class Number> double fp8_operand(Number number) { return number; }
inline double fp8_operand(__half number) { return __half2float(number); }
inline double fp8_operand(__nv_bfloat16 number) { return __bfloat162float(number); }
} // namespace __unimem

// The constructors saturate. Those of the vectors take any type with the members x, y and so on.
#define __UNIMEM_FP8_TYPES(name, format)                                                                               \
    struct __nv_fp8_##name {                                                                                           \
        __nv_fp8_storage_t __x;                                                                                        \
                                                                                                                       \
        __nv_fp8_##name() = default;                                                                                   \
        template <class Number>                                                                                        \
        explicit __nv_fp8_##name(Number number)                                                                        \
            : __x(__nv_cvt_double_to_fp8(__unimem::fp8_operand(number), __NV_SATFINITE, format)) {}                    \
        explicit operator __half() const { return __nv_cvt_fp8_to_halfraw(__x, format); }                              \
        explicit operator float() const { return __half2float(operator __half()); }                                    \
        explicit operator double() const { return operator float(); }                                                  \
        explicit operator __nv_bfloat16() const { return operator float(); }                                           \
        template <class Integer, class = decltype(Integer() % 1)> explicit operator Integer() const {                  \
            return operator __half();                                                                                  \
        }                                                                                                              \
    };                                                                                                                 \
    struct __nv_fp8x2_##name {                                                                                         \
        __nv_fp8x2_storage_t __x;                                                                                      \
                                                                                                                       \
        __nv_fp8x2_##name() = default;                                                                                 \
        template <class Two>                                                                                           \
        explicit __nv_fp8x2_##name(Two two) : __x(__nv_fp8_##name(two.x).__x | __nv_fp8_##name(two.y).__x << 8) {}     \
        explicit operator __half2() const { return __nv_cvt_fp8x2_to_halfraw2(__x, format); }                          \
        explicit operator float2() const { return __half22float2(operator __half2()); }                                \
    };                                                                                                                 \
    struct __nv_fp8x4_##name {                                                                                         \
        __nv_fp8x4_storage_t __x;                                                                                      \
                                                                                                                       \
        __nv_fp8x4_##name() = default;                                                                                 \
        template <class Two>                                                                                           \
        explicit __nv_fp8x4_##name(Two low, Two high)                                                                  \
            : __x(__nv_fp8x2_##name(low).__x | unsigned{__nv_fp8x2_##name(high).__x} << 16) {}                         \
        template <class Four>                                                                                          \
        explicit __nv_fp8x4_##name(Four four) : __nv_fp8x4_##name(double2{four.x, four.y}, double2{four.z, four.w}) {} \
        explicit operator float4() const {                                                                             \
            const float2 low = __half22float2(__nv_cvt_fp8x2_to_halfraw2(__x, format));                                \
            const float2 high = __half22float2(__nv_cvt_fp8x2_to_halfraw2(__x >> 16, format));                         \
            return {low.x, low.y, high.x, high.y};                                                                     \
        }                                                                                                              \
    };
__UNIMEM_FP8_TYPES(e4m3, __NV_E4M3)
__UNIMEM_FP8_TYPES(e5m2, __NV_E5M2)
