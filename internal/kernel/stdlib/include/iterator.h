// The part of <iterator> that serves pointers and arrays.
#pragma once

#include <STD_FOLDER/type_traits.h>

namespace STD {

struct input_iterator_tag {};
struct output_iterator_tag {};
struct forward_iterator_tag : input_iterator_tag {};
struct bidirectional_iterator_tag : forward_iterator_tag {};
struct random_access_iterator_tag : bidirectional_iterator_tag {};

template <class _Category, class _T, class _Difference = ptrdiff_t, class _Pointer = _T *, class _Reference = _T &>
struct iterator {
    using difference_type = _Difference;
    using value_type = _T;
    using pointer = _Pointer;
    using reference = _Reference;
    using iterator_category = _Category;
};

template <class _I> struct iterator_traits {
    using difference_type = typename _I::difference_type;
    using value_type = typename _I::value_type;
    using pointer = typename _I::pointer;
    using reference = typename _I::reference;
    using iterator_category = typename _I::iterator_category;
};
template <class _T> struct iterator_traits<_T *> {
    using difference_type = ptrdiff_t;
    using value_type = remove_cv_t<_T>;
    using pointer = _T *;
    using reference = _T &;
    using iterator_category = random_access_iterator_tag;
};

template <class _T, size_t __n> constexpr _T *begin(_T (&__a)[__n]) noexcept { return __a; }
template <class _T, size_t __n> constexpr _T *end(_T (&__a)[__n]) noexcept { return __a + __n; }
template <class _T, size_t __n> constexpr _T *data(_T (&__a)[__n]) noexcept { return __a; }
template <class _T, size_t __n> constexpr size_t size(const _T (&)[__n]) noexcept { return __n; }
template <class _C> constexpr auto begin(_C &__c) -> decltype(__c.begin()) { return __c.begin(); }
template <class _C> constexpr auto end(_C &__c) -> decltype(__c.end()) { return __c.end(); }
template <class _C> constexpr auto data(_C &__c) -> decltype(__c.data()) { return __c.data(); }
template <class _C> constexpr auto size(const _C &__c) -> decltype(__c.size()) { return __c.size(); }

template <class _I> constexpr auto distance(_I __first, _I __last) { return __last - __first; }
template <class _I> constexpr void advance(_I &__i, ptrdiff_t __n) { __i += __n; }
template <class _I> constexpr _I next(_I __i, ptrdiff_t __n = 1) { return __i + __n; }
template <class _I> constexpr _I prev(_I __i, ptrdiff_t __n = 1) { return __i - __n; }

} // namespace STD
