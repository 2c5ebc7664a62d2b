// <limits>
#pragma once

#include <STD_FOLDER/type_traits.h>
#include <math.h>

#if STD_IS_CUDA
struct __half;
struct __nv_bfloat16;
#endif

namespace STD {

enum float_round_style {
    round_indeterminate = -1,
    round_toward_zero,
    round_to_nearest,
    round_toward_infinity,
    round_toward_neg_infinity
};
enum float_denorm_style { denorm_indeterminate = -1, denorm_absent, denorm_present };

// What the standard gives a type that has no limits. The others replace what differs.
template <class _T> struct __no_limits {
    static constexpr bool is_specialized = false, is_signed = false, is_integer = false, is_exact = false,
                          has_infinity = false, has_quiet_NaN = false, has_signaling_NaN = false,
                          has_denorm_loss = false, is_iec559 = false, is_bounded = false, is_modulo = false,
                          traps = false, tinyness_before = false;
    static constexpr int digits = 0, digits10 = 0, max_digits10 = 0, radix = 0, min_exponent = 0, min_exponent10 = 0,
                         max_exponent = 0, max_exponent10 = 0;
    static constexpr float_denorm_style has_denorm = denorm_absent;
    static constexpr float_round_style round_style = round_toward_zero;
    // The parentheses keep a source's macros min and max away.
    static constexpr _T(min)() noexcept { return _T(); }
    static constexpr _T(max)() noexcept { return _T(); }
    static constexpr _T lowest() noexcept { return _T(); }
    static constexpr _T epsilon() noexcept { return _T(); }
    static constexpr _T round_error() noexcept { return _T(); }
    static constexpr _T infinity() noexcept { return _T(); }
    static constexpr _T quiet_NaN() noexcept { return _T(); }
    static constexpr _T signaling_NaN() noexcept { return _T(); }
    static constexpr _T denorm_min() noexcept { return _T(); }
};

// The decimal digits that so many bits hold in full.
constexpr int __decimal_digits(int __bits) { return __bits * 30103 / 100000; }

// 2 to the power of __n.
constexpr double __power(int __n) {
    double __result = 1, __factor = __n < 0 ? 0.5 : 2;
    for (int __left = __n < 0 ? -__n : __n; __left; __left /= 2) {
        if (__left % 2) __result *= __factor;
        if (__left > 1) __factor *= __factor;
    }
    return __result;
}

template <class _T> struct __integer_limits : __no_limits<_T> {
    static constexpr bool is_specialized = true, is_signed = is_signed_v<_T>, is_integer = true, is_exact = true,
                          is_bounded = true, is_modulo = !is_signed && !is_same_v<_T, bool>;
    static constexpr int digits = is_same_v<_T, bool> ? 1 : 8 * sizeof(_T) - is_signed,
                         digits10 = __decimal_digits(digits), radix = 2;
    static constexpr _T(max)() noexcept { return _T(~0ull >> (64 - digits)); }
    static constexpr _T(min)() noexcept { return is_signed ? _T(-(max)() - 1) : _T(0); }
    static constexpr _T lowest() noexcept { return (min)(); }
};

// A binary format of IEEE 754, whose values have the bits of the integer _Bits.
template <class _T, class _Bits, int __digits> struct __real_limits : __no_limits<_T> {
    static constexpr bool is_specialized = true, is_signed = true, has_infinity = true, has_quiet_NaN = true,
                          has_signaling_NaN = true, is_iec559 = true, is_bounded = true;
    static constexpr int digits = __digits, digits10 = __decimal_digits(digits - 1),
                         max_digits10 = __decimal_digits(digits) + 2, radix = 2,
                         max_exponent = 1 << (8 * sizeof(_Bits) - digits - 1), min_exponent = 3 - max_exponent,
                         max_exponent10 = __decimal_digits(max_exponent),
                         min_exponent10 = -__decimal_digits(1 - min_exponent);
    static constexpr float_denorm_style has_denorm = denorm_present;
    static constexpr float_round_style round_style = round_to_nearest;

    static constexpr _T(min)() noexcept { return _T(__normal); }
    static constexpr _T(max)() noexcept { return _T(__largest); }
    static constexpr _T lowest() noexcept { return _T(-__largest); }
    static constexpr _T epsilon() noexcept { return _T(__step); }
    static constexpr _T round_error() noexcept { return _T(0.5); }
    static constexpr _T denorm_min() noexcept { return _T(__smallest); }
    static constexpr _T infinity() noexcept { return _T(INFINITY); }
    static constexpr _T quiet_NaN() noexcept { return _T(NAN); }
    static _T signaling_NaN() noexcept {
        const _Bits __bits = _Bits(2 * max_exponent - 1) << (digits - 1) | _Bits(1) << (digits - 3);
        _T __x;
        ::memcpy(&__x, &__bits, sizeof __bits);
        return __x;
    }

private:
    static constexpr double __step = __power(1 - digits), __largest = (2 - __step) * __power(max_exponent - 1),
                            __normal = __power(min_exponent - 1), __smallest = __power(min_exponent - digits);
};

template <class _T>
class numeric_limits : public conditional_t<is_integral_v<_T>, __integer_limits<_T>, __no_limits<_T>> {};
template <class _T> class numeric_limits<const _T> : public numeric_limits<_T> {};
template <class _T> class numeric_limits<volatile _T> : public numeric_limits<_T> {};
template <class _T> class numeric_limits<const volatile _T> : public numeric_limits<_T> {};
template <> class numeric_limits<float> : public __real_limits<float, int, 24> {};
template <> class numeric_limits<double> : public __real_limits<double, long long, 53> {};
template <> class numeric_limits<long double> : public __real_limits<long double, long long, 53> {}; // as on a GPU
#if STD_IS_CUDA
template <> class numeric_limits<::__half> : public __real_limits<::__half, short, 11> {};
template <> class numeric_limits<::__nv_bfloat16> : public __real_limits<::__nv_bfloat16, short, 8> {};
#endif

} // namespace STD
