// min, max and their relatives of <algorithm>. They are apart because nvcc has them without an #include.
#pragma once

#include <STD_FOLDER/utility.h>

namespace STD {

struct __by_less {
    template <class _A, class _B> constexpr bool operator()(const _A &__a, const _B &__b) const { return __a < __b; }
};

template <class _I, class _Less = __by_less> constexpr _I min_element(_I __first, _I __last, _Less __less = {}) {
    _I __best = __first;
    for (; __first != __last; ++__first)
        if (__less(*__first, *__best)) __best = __first;
    return __best;
}
template <class _I, class _Less = __by_less> constexpr _I max_element(_I __first, _I __last, _Less __less = {}) {
    _I __best = __first;
    for (; __first != __last; ++__first)
        if (__less(*__best, *__first)) __best = __first;
    return __best;
}

// The parentheses keep a source's macros min and max away.
template <class _T> constexpr const _T &(min)(const _T &__a, const _T &__b) { return __b < __a ? __b : __a; }
template <class _T> constexpr const _T &(max)(const _T &__a, const _T &__b) { return __a < __b ? __b : __a; }
template <class _T, class _Less> constexpr const _T &(min)(const _T &__a, const _T &__b, _Less __less) {
    return __less(__b, __a) ? __b : __a;
}
template <class _T, class _Less> constexpr const _T &(max)(const _T &__a, const _T &__b, _Less __less) {
    return __less(__a, __b) ? __b : __a;
}
template <class _T, class _Less = __by_less> constexpr _T(min)(initializer_list<_T> __list, _Less __less = {}) {
    return *STD::min_element(__list.begin(), __list.end(), __less);
}
template <class _T, class _Less = __by_less> constexpr _T(max)(initializer_list<_T> __list, _Less __less = {}) {
    return *STD::max_element(__list.begin(), __list.end(), __less);
}
template <class _T> constexpr pair<const _T &, const _T &> minmax(const _T &__a, const _T &__b) {
    if (__b < __a) return {__b, __a};
    return {__a, __b};
}
template <class _T, class _Less = __by_less>
constexpr const _T &clamp(const _T &__x, const _T &__low, const _T &__high, _Less __less = {}) {
    return __less(__x, __low) ? __low : __less(__high, __x) ? __high : __x;
}

} // namespace STD
