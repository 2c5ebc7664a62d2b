// <array>
#pragma once

#include <STD_FOLDER/iterator.h>
#include <STD_FOLDER/utility.h>

namespace STD {

template <class _T, size_t __n> struct array {
    using value_type = _T;
    using size_type = size_t;
    using difference_type = ptrdiff_t;
    using reference = _T &;
    using const_reference = const _T &;
    using pointer = _T *;
    using const_pointer = const _T *;
    using iterator = _T *;
    using const_iterator = const _T *;

    _T __elements[__n ? __n : 1];

    constexpr size_t size() const noexcept { return __n; }
    constexpr size_t max_size() const noexcept { return __n; }
    constexpr bool empty() const noexcept { return __n == 0; }

#define __UNIMEM_ACCESS(qualifier)                                                       \
    constexpr qualifier _T &operator[](size_t __i) qualifier { return __elements[__i]; } \
    constexpr qualifier _T &at(size_t __i) qualifier {                                   \
        if (__i >= __n) __trap();                                                        \
        return __elements[__i];                                                          \
    }                                                                                    \
    constexpr qualifier _T &front() qualifier { return __elements[0]; }                  \
    constexpr qualifier _T &back() qualifier { return __elements[__n - 1]; }             \
    constexpr qualifier _T *data() qualifier noexcept { return __elements; }             \
    constexpr qualifier _T *begin() qualifier noexcept { return __elements; }            \
    constexpr qualifier _T *end() qualifier noexcept { return __elements + __n; }
    __UNIMEM_ACCESS()
    __UNIMEM_ACCESS(const)
#undef __UNIMEM_ACCESS

    constexpr const _T *cbegin() const noexcept { return begin(); }
    constexpr const _T *cend() const noexcept { return end(); }
    constexpr void fill(const _T &__x) {
        for (_T &__element : *this) __element = __x;
    }
    constexpr void swap(array &__other) { STD::swap(__elements, __other.__elements); }
};
template <class _T, class... _R> array(_T, _R...) -> array<_T, 1 + sizeof...(_R)>;

#define __UNIMEM_GET(qualifier, reference)                                                  \
    template <size_t __i, class _T, size_t __n>                                             \
    constexpr qualifier _T reference get(qualifier array<_T, __n> reference __a) noexcept { \
        static_assert(__i < __n, "the index lies outside the array");                       \
        return static_cast<qualifier _T reference>(__a[__i]);                               \
    }
__UNIMEM_GET(, &)
__UNIMEM_GET(, &&)
__UNIMEM_GET(const, &)
__UNIMEM_GET(const, &&)
#undef __UNIMEM_GET

template <class _T, size_t __n> constexpr bool operator==(const array<_T, __n> &__a, const array<_T, __n> &__b) {
    for (size_t __i = 0; __i < __n; __i++)
        if (!(__a[__i] == __b[__i])) return false;
    return true;
}
template <class _T, size_t __n> constexpr bool operator<(const array<_T, __n> &__a, const array<_T, __n> &__b) {
    for (size_t __i = 0; __i < __n; __i++) {
        if (__a[__i] < __b[__i]) return true;
        if (__b[__i] < __a[__i]) return false;
    }
    return false;
}
__UNIMEM_COMPARISONS((class _T, size_t __n), const array<_T, __n> &__a, const array<_T, __n> &__b)

} // namespace STD

__UNIMEM_TUPLE_LIKE((class _T, size_t __n), (STD::array<_T, __n>), __n, _T)
