// The parts of <numeric> that one thread commonly uses.
#pragma once

#include <STD_FOLDER/functional.h>

namespace STD {

template <class _I, class _T, class _F = plus<>>
constexpr _T accumulate(_I __first, _I __last, _T __sum, _F __add = {}) {
    for (; __first != __last; ++__first) __sum = __add(__sum, *__first);
    return __sum;
}

template <class _I, class _J, class _T> constexpr _T inner_product(_I __first, _I __last, _J __other, _T __sum) {
    for (; __first != __last; ++__first, ++__other) __sum = __sum + *__first * *__other;
    return __sum;
}

template <class _I, class _T> constexpr void iota(_I __first, _I __last, _T __x) {
    for (; __first != __last; ++__first, ++__x) *__first = __x;
}

template <class _R, class _T> constexpr make_unsigned_t<_R> __magnitude(_T __x) {
    return __x < 0 ? 0 - make_unsigned_t<_R>(__x) : __x;
}

template <class _A, class _B, class _R = common_type_t<_A, _B>> constexpr _R gcd(_A __a, _B __b) {
    auto __x = STD::__magnitude<_R>(__a), __y = STD::__magnitude<_R>(__b);
    while (__y) __x = STD::exchange(__y, __x % __y);
    return __x;
}

template <class _A, class _B, class _R = common_type_t<_A, _B>> constexpr _R lcm(_A __a, _B __b) {
    return __a && __b ? STD::__magnitude<_R>(__a) / STD::gcd(__a, __b) * STD::__magnitude<_R>(__b) : 0;
}

} // namespace STD
