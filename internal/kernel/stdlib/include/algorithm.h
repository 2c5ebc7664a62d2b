// The parts of <algorithm> that one thread commonly uses on a few elements.
#pragma once

#include <STD_FOLDER/functional.h>
#include <STD_FOLDER/iterator.h>
#include <STD_FOLDER/min_max.h>

namespace STD {

template <class _I, class _F> constexpr _F for_each(_I __first, _I __last, _F __f) {
    for (; __first != __last; ++__first) __f(*__first);
    return __f;
}
template <class _I, class _O, class _F> constexpr _O transform(_I __first, _I __last, _O __out, _F __f) {
    for (; __first != __last; ++__first, ++__out) *__out = __f(*__first);
    return __out;
}
template <class _I, class _O> constexpr _O copy(_I __first, _I __last, _O __out) {
    for (; __first != __last; ++__first, ++__out) *__out = *__first;
    return __out;
}
template <class _I, class _Count, class _O> constexpr _O copy_n(_I __first, _Count __n, _O __out) {
    return __n > 0 ? STD::copy(__first, __first + __n, __out) : __out;
}
template <class _I, class _T> constexpr void fill(_I __first, _I __last, const _T &__x) {
    for (; __first != __last; ++__first) *__first = __x;
}
template <class _I, class _Count, class _T> constexpr _I fill_n(_I __first, _Count __n, const _T &__x) {
    for (; __n > 0; --__n, ++__first) *__first = __x;
    return __first;
}
template <class _I> constexpr void reverse(_I __first, _I __last) {
    for (; __first != __last && __first != --__last; ++__first) swap(*__first, *__last);
}

template <class _I, class _F> constexpr _I find_if(_I __first, _I __last, _F __f) {
    while (__first != __last && !__f(*__first)) ++__first;
    return __first;
}
template <class _I, class _T> constexpr _I find(_I __first, _I __last, const _T &__x) {
    return STD::find_if(__first, __last, [&](const auto &__y) { return __y == __x; });
}
template <class _I, class _F> constexpr ptrdiff_t count_if(_I __first, _I __last, _F __f) {
    ptrdiff_t __n = 0;
    for (; __first != __last; ++__first) __n += bool(__f(*__first));
    return __n;
}
template <class _I, class _T> constexpr ptrdiff_t count(_I __first, _I __last, const _T &__x) {
    return STD::count_if(__first, __last, [&](const auto &__y) { return __y == __x; });
}
template <class _I, class _F> constexpr bool any_of(_I __first, _I __last, _F __f) {
    return STD::find_if(__first, __last, __f) != __last;
}
template <class _I, class _F> constexpr bool none_of(_I __first, _I __last, _F __f) {
    return !STD::any_of(__first, __last, __f);
}
template <class _I, class _F> constexpr bool all_of(_I __first, _I __last, _F __f) {
    return STD::none_of(__first, __last, [&](auto &&__x) { return !__f(__x); });
}
template <class _I, class _J> constexpr bool equal(_I __first, _I __last, _J __other) {
    for (; __first != __last; ++__first, ++__other)
        if (!(*__first == *__other)) return false;
    return true;
}

template <class _I, class _F> constexpr _I partition_point(_I __first, _I __last, _F __before) {
    while (__first != __last) {
        _I __middle = __first + (__last - __first) / 2;
        if (__before(*__middle))
            __first = __middle + 1;
        else
            __last = __middle;
    }
    return __first;
}
template <class _I, class _T, class _Less = __by_less>
constexpr _I lower_bound(_I __first, _I __last, const _T &__x, _Less __less = {}) {
    return STD::partition_point(__first, __last, [&](const auto &__y) { return __less(__y, __x); });
}
template <class _I, class _T, class _Less = __by_less>
constexpr _I upper_bound(_I __first, _I __last, const _T &__x, _Less __less = {}) {
    return STD::partition_point(__first, __last, [&](const auto &__y) { return !__less(__x, __y); });
}
template <class _I, class _T, class _Less = __by_less>
constexpr bool binary_search(_I __first, _I __last, const _T &__x, _Less __less = {}) {
    __first = STD::lower_bound(__first, __last, __x, __less);
    return __first != __last && !__less(__x, *__first);
}

} // namespace STD
