// <complex>. Products and quotients of infinite numbers may be NaN, where Annex G of C would make them infinite.
#pragma once

#include <STD_FOLDER/c_names.h>
#include <STD_FOLDER/type_traits.h>

namespace STD {

// libcu++ aligns a complex number as a whole, and the host's library does not.
template <class _T> class alignas((STD_IS_CUDA ? 2 * sizeof(_T) : alignof(_T))) complex {
    _T __re, __im;

public:
    using value_type = _T;

    constexpr complex(const _T &__x = _T(), const _T &__y = _T()) : __re(__x), __im(__y) {}
    template <class _U, enable_if_t<sizeof(_U) <= sizeof(_T), int> = 0>
    constexpr complex(const complex<_U> &__z) : __re(__z.real()), __im(__z.imag()) {}
    template <class _U, enable_if_t<(sizeof(_U) > sizeof(_T)), int> = 0>
    explicit constexpr complex(const complex<_U> &__z) : __re(__z.real()), __im(__z.imag()) {}

    constexpr _T real() const { return __re; }
    constexpr _T imag() const { return __im; }
    constexpr void real(_T __x) { __re = __x; }
    constexpr void imag(_T __x) { __im = __x; }

    constexpr complex &operator=(const _T &__x) { return *this = complex(__x); }
    template <class _U> constexpr complex &operator=(const complex<_U> &__z) { return *this = complex(__z); }

#define __UNIMEM_ASSIGN(op)                                                           \
    constexpr complex &operator op##=(const _T &__x) { return *this = *this op __x; } \
    template <class _U> constexpr complex &operator op##=(const complex<_U> &__z) {   \
        return *this = *this op complex(__z);                                         \
    }
    __UNIMEM_ASSIGN(+)
    __UNIMEM_ASSIGN(-)
    __UNIMEM_ASSIGN(*)
    __UNIMEM_ASSIGN(/)
#undef __UNIMEM_ASSIGN
};

#define __UNIMEM_Z const complex<_T> &

template <class _T> constexpr _T real(__UNIMEM_Z __z) { return __z.real(); }
template <class _T> constexpr _T imag(__UNIMEM_Z __z) { return __z.imag(); }
template <class _T> constexpr _T norm(__UNIMEM_Z __z) { return __z.real() * __z.real() + __z.imag() * __z.imag(); }
template <class _T> constexpr complex<_T> conj(__UNIMEM_Z __z) { return {__z.real(), -__z.imag()}; }
template <class _T> _T abs(__UNIMEM_Z __z) { return ::hypot(__z.real(), __z.imag()); }
template <class _T> _T arg(__UNIMEM_Z __z) { return ::atan2(__z.imag(), __z.real()); }
template <class _T> complex<_T> polar(const _T &__length, const _T &__angle = _T()) {
    return {__length * ::cos(__angle), __length * ::sin(__angle)};
}

template <class _T> constexpr complex<_T> operator+(__UNIMEM_Z __z) { return __z; }
template <class _T> constexpr complex<_T> operator-(__UNIMEM_Z __z) { return {-__z.real(), -__z.imag()}; }

template <class _T> constexpr complex<_T> operator+(__UNIMEM_Z __a, __UNIMEM_Z __b) {
    return {__a.real() + __b.real(), __a.imag() + __b.imag()};
}
template <class _T> constexpr complex<_T> operator+(__UNIMEM_Z __a, const _T &__b) {
    return {__a.real() + __b, __a.imag()};
}
template <class _T> constexpr complex<_T> operator+(const _T &__a, __UNIMEM_Z __b) { return __b + __a; }
template <class _T> constexpr complex<_T> operator-(__UNIMEM_Z __a, __UNIMEM_Z __b) { return __a + -__b; }
template <class _T> constexpr complex<_T> operator-(__UNIMEM_Z __a, const _T &__b) {
    return {__a.real() - __b, __a.imag()};
}
template <class _T> constexpr complex<_T> operator-(const _T &__a, __UNIMEM_Z __b) { return -__b + __a; }
template <class _T> constexpr complex<_T> operator*(__UNIMEM_Z __a, __UNIMEM_Z __b) {
    return {__a.real() * __b.real() - __a.imag() * __b.imag(), __a.real() * __b.imag() + __a.imag() * __b.real()};
}
template <class _T> constexpr complex<_T> operator*(__UNIMEM_Z __a, const _T &__b) {
    return {__a.real() * __b, __a.imag() * __b};
}
template <class _T> constexpr complex<_T> operator*(const _T &__a, __UNIMEM_Z __b) { return __b * __a; }
template <class _T> constexpr complex<_T> operator/(__UNIMEM_Z __a, const _T &__b) {
    return {__a.real() / __b, __a.imag() / __b};
}

// Smith's method divides by the larger part first, so that no square overflows.
template <class _T> constexpr complex<_T> operator/(__UNIMEM_Z __a, __UNIMEM_Z __b) {
    const _T __c = __b.real(), __d = __b.imag();
    if (__d == _T()) return __a / __c;
    if ((__c < _T() ? -__c : __c) >= (__d < _T() ? -__d : __d)) {
        const _T __ratio = __d / __c;
        return complex<_T>(__a.real() + __a.imag() * __ratio, __a.imag() - __a.real() * __ratio) /
               (__c + __d * __ratio);
    }
    const _T __ratio = __c / __d;
    return complex<_T>(__a.real() * __ratio + __a.imag(), __a.imag() * __ratio - __a.real()) / (__c * __ratio + __d);
}
template <class _T> constexpr complex<_T> operator/(const _T &__a, __UNIMEM_Z __b) { return complex<_T>(__a) / __b; }

template <class _T> constexpr bool operator==(__UNIMEM_Z __a, __UNIMEM_Z __b) {
    return __a.real() == __b.real() && __a.imag() == __b.imag();
}
template <class _T> constexpr bool operator==(__UNIMEM_Z __a, const _T &__b) { return __a == complex<_T>(__b); }
template <class _T> constexpr bool operator==(const _T &__a, __UNIMEM_Z __b) { return __b == __a; }
template <class _T> constexpr bool operator!=(__UNIMEM_Z __a, __UNIMEM_Z __b) { return !(__a == __b); }
template <class _T> constexpr bool operator!=(__UNIMEM_Z __a, const _T &__b) { return !(__a == __b); }
template <class _T> constexpr bool operator!=(const _T &__a, __UNIMEM_Z __b) { return !(__a == __b); }

template <class _T> complex<_T> exp(__UNIMEM_Z __z) {
    if (__z.imag() == 0) return {::exp(__z.real()), __z.imag()};
    return STD::polar(::exp(__z.real()), __z.imag());
}
template <class _T> complex<_T> log(__UNIMEM_Z __z) { return {::log(STD::abs(__z)), STD::arg(__z)}; }
template <class _T> complex<_T> log10(__UNIMEM_Z __z) { return STD::log(__z) / _T(M_LN10); }

// The larger part of the root comes from a sum, and the other from a quotient, so that nothing cancels.
template <class _T> complex<_T> sqrt(__UNIMEM_Z __z) {
    if (__z == _T()) return {_T(), __z.imag()};
    const _T __large = ::sqrt(STD::abs(__z) / 2 + ::fabs(__z.real()) / 2), __small = ::fabs(__z.imag()) / (2 * __large);
    if (__z.real() >= 0) return {__large, ::copysign(__small, __z.imag())};
    return {__small, ::copysign(__large, __z.imag())};
}

template <class _T> complex<_T> pow(__UNIMEM_Z __z, __UNIMEM_Z __power) {
    if (__z == _T()) return _T(__power == _T());
    return STD::exp(__power * STD::log(__z));
}
template <class _T, class _U, class = enable_if_t<is_arithmetic_v<_U>>> auto pow(__UNIMEM_Z __z, const _U &__power) {
    using _R = complex<common_type_t<_T, _U>>;
    return STD::pow(_R(__z), _R(__power));
}
template <class _T, class _U, class = enable_if_t<is_arithmetic_v<_U>>> auto pow(const _U &__x, __UNIMEM_Z __power) {
    using _R = complex<common_type_t<_T, _U>>;
    return STD::pow(_R(__x), _R(__power));
}

template <class _T> complex<_T> sinh(__UNIMEM_Z __z) {
    return {::sinh(__z.real()) * ::cos(__z.imag()), ::cosh(__z.real()) * ::sin(__z.imag())};
}
template <class _T> complex<_T> cosh(__UNIMEM_Z __z) {
    return {::cosh(__z.real()) * ::cos(__z.imag()), ::sinh(__z.real()) * ::sin(__z.imag())};
}
// This form stays finite where sinh and cosh overflow.
template <class _T> complex<_T> tanh(__UNIMEM_Z __z) {
    const _T __a = ::tanh(__z.real()), __b = ::tan(__z.imag());
    return complex<_T>(__a, __b) / complex<_T>(1, __a * __b);
}

// The circular functions are the hyperbolic ones, turned by a right angle.
template <class _T> constexpr complex<_T> __times_i(__UNIMEM_Z __z) { return {-__z.imag(), __z.real()}; }
template <class _T> complex<_T> sin(__UNIMEM_Z __z) { return -STD::__times_i(STD::sinh(STD::__times_i(__z))); }
template <class _T> complex<_T> cos(__UNIMEM_Z __z) { return STD::cosh(STD::__times_i(__z)); }
template <class _T> complex<_T> tan(__UNIMEM_Z __z) { return -STD::__times_i(STD::tanh(STD::__times_i(__z))); }

#undef __UNIMEM_Z

} // namespace STD
