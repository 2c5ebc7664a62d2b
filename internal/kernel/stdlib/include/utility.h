// <utility>
#pragma once

#include <STD_FOLDER/type_traits.h>

// Structured bindings look for these two in ::std. They take any number of types, because that is how libcu++ declares
// them under NVRTC, and a source may include both libraries.
namespace std {
template <class...> struct tuple_size;
template <size_t, class...> struct tuple_element;
} // namespace std

namespace STD {

#if STD_IS_CUDA
using ::std::forward, ::std::move, ::std::tuple_element, ::std::tuple_size;
#endif

template <class _T> constexpr size_t tuple_size_v = tuple_size<_T>::value;
template <size_t __i, class _T> using tuple_element_t = typename tuple_element<__i, _T>::type;

template <class _T> constexpr const _T &as_const(_T &__x) noexcept { return __x; }

template <class _T> constexpr void swap(_T &__a, _T &__b) {
    _T __old = STD::move(__a);
    __a = STD::move(__b);
    __b = STD::move(__old);
}
template <class _T, size_t __n> constexpr void swap(_T (&__a)[__n], _T (&__b)[__n]) {
    for (size_t __i = 0; __i < __n; __i++) swap(__a[__i], __b[__i]);
}

template <class _T, class _U = _T> constexpr _T exchange(_T &__x, _U &&__new) {
    _T __old = STD::move(__x);
    __x = STD::forward<_U>(__new);
    return __old;
}

template <class _T, _T... __i> struct integer_sequence {
    using value_type = _T;
    static constexpr size_t size() noexcept { return sizeof...(__i); }
};
template <size_t... __i> using index_sequence = integer_sequence<size_t, __i...>;

// A sequence is made from one of half its length, which keeps the depth of templates low.
template <class _Half, bool __odd> struct __doubled;
template <class _T, _T... __i, bool __odd> struct __doubled<integer_sequence<_T, __i...>, __odd> {
    static constexpr _T __n = sizeof...(__i);
    using type = conditional_t<__odd, integer_sequence<_T, __i..., (__n + __i)..., 2 * __n>,
                               integer_sequence<_T, __i..., (__n + __i)...>>;
};
template <class _T, size_t __n> struct __count : __doubled<typename __count<_T, __n / 2>::type, __n % 2 == 1> {};
template <class _T> struct __count<_T, 0> : type_identity<integer_sequence<_T>> {};
template <class _T, _T __n> using make_integer_sequence = typename __count<_T, __n>::type;
template <size_t __n> using make_index_sequence = make_integer_sequence<size_t, __n>;
template <class... _T> using index_sequence_for = make_index_sequence<sizeof...(_T)>;

template <class _A, class _B> struct pair {
    using first_type = _A;
    using second_type = _B;
    _A first;
    _B second;

    constexpr pair() : first(), second() {}
    constexpr pair(const _A &__a, const _B &__b) : first(__a), second(__b) {}
    template <class _C, class _D, class = enable_if_t<is_constructible_v<_A, _C> && is_constructible_v<_B, _D>>>
    constexpr pair(_C &&__c, _D &&__d) : first(STD::forward<_C>(__c)), second(STD::forward<_D>(__d)) {}
    template <class _C, class _D,
              class = enable_if_t<is_constructible_v<_A, const _C &> && is_constructible_v<_B, const _D &>>>
    constexpr pair(const pair<_C, _D> &__p) : first(__p.first), second(__p.second) {}
    constexpr void swap(pair &__other) { STD::swap(*this, __other); }
};
template <class _A, class _B> pair(_A, _B) -> pair<_A, _B>;

template <class _A, class _B> constexpr pair<decay_t<_A>, decay_t<_B>> make_pair(_A &&__a, _B &&__b) {
    return {STD::forward<_A>(__a), STD::forward<_B>(__b)};
}

#define __UNIMEM_GET(qualifier, reference)                                                                    \
    template <size_t __i, class _A, class _B>                                                                 \
    constexpr qualifier conditional_t<__i == 0, _A, _B> reference get(qualifier pair<_A, _B> reference __p) { \
        static_assert(__i < 2, "a pair has two elements");                                                    \
        if constexpr (__i == 0)                                                                               \
            return static_cast<qualifier _A reference>(__p.first);                                            \
        else                                                                                                  \
            return static_cast<qualifier _B reference>(__p.second);                                           \
    }
__UNIMEM_GET(, &)
__UNIMEM_GET(, &&)
__UNIMEM_GET(const, &)
__UNIMEM_GET(const, &&)
#undef __UNIMEM_GET

// Defines the other comparisons from == and <. The first argument is the template's head, and the others its
// parameters.
#ifndef __UNIMEM_COMPARISONS
#define __UNIMEM_SPREAD(...) __VA_ARGS__
#define __UNIMEM_COMPARISONS(head, ...)                                                              \
    template <__UNIMEM_SPREAD head> constexpr bool operator!=(__VA_ARGS__) { return !(__a == __b); } \
    template <__UNIMEM_SPREAD head> constexpr bool operator>(__VA_ARGS__) { return __b < __a; }      \
    template <__UNIMEM_SPREAD head> constexpr bool operator<=(__VA_ARGS__) { return !(__b < __a); }  \
    template <__UNIMEM_SPREAD head> constexpr bool operator>=(__VA_ARGS__) { return !(__a < __b); }
#endif

template <class _A, class _B> constexpr bool operator==(const pair<_A, _B> &__a, const pair<_A, _B> &__b) {
    return __a.first == __b.first && __a.second == __b.second;
}
template <class _A, class _B> constexpr bool operator<(const pair<_A, _B> &__a, const pair<_A, _B> &__b) {
    return __a.first < __b.first || (!(__b.first < __a.first) && __a.second < __b.second);
}
__UNIMEM_COMPARISONS((class _A, class _B), const pair<_A, _B> &__a, const pair<_A, _B> &__b)

} // namespace STD

// Tells structured bindings how many elements a type has, and of which type element __i is. The first two arguments are
// the template's head and the type, in parentheses. libcu++ has no rule for const types in general, so each gets its
// own.
#ifndef __UNIMEM_TUPLE_LIKE
#define __UNIMEM_TUPLE_LIKE_AS(qualifier, head, whole, count, ...)                                                \
    template <__UNIMEM_SPREAD head> struct std::tuple_size<qualifier __UNIMEM_SPREAD whole> {                     \
        static constexpr size_t value = count;                                                                    \
    };                                                                                                            \
    template <size_t __i, __UNIMEM_SPREAD head> struct std::tuple_element<__i, qualifier __UNIMEM_SPREAD whole> { \
        using type = qualifier __VA_ARGS__;                                                                       \
    };
#define __UNIMEM_TUPLE_LIKE(...) __UNIMEM_TUPLE_LIKE_AS(, __VA_ARGS__) __UNIMEM_TUPLE_LIKE_AS(const, __VA_ARGS__)
#endif

__UNIMEM_TUPLE_LIKE((class _A, class _B), (STD::pair<_A, _B>), 2, STD::conditional_t<__i == 0, _A, _B>)
