// <tuple>
#pragma once

#include <STD_FOLDER/utility.h>

namespace STD {

template <class... _T> class tuple;

// Each element is a base class of its own, so the elements lie in their order, as in libcu++.
template <size_t __i, class _T> struct __element {
    _T __value;
    constexpr __element() : __value() {}
    template <class _U> constexpr __element(int, _U &&__x) : __value(STD::forward<_U>(__x)) {}
};

// A reference is assigned through, and not bound anew.
template <size_t __i, class _T> struct __element<__i, _T &> {
    _T &__value;
    constexpr __element(int, _T &__x) : __value(__x) {}
    __element(const __element &) = default;
    constexpr __element &operator=(const __element &__other) {
        __value = __other.__value;
        return *this;
    }
};

template <size_t __i, class _T> type_identity<_T> __type_at(const __element<__i, _T> *);
template <class _T, size_t __i> integral_constant<size_t, __i> __index_of(const __element<__i, _T> *);

template <class _Indexes, class... _T> struct __elements;
template <size_t... __i, class... _T> struct __elements<index_sequence<__i...>, _T...> : __element<__i, _T>... {
    __elements() = default;
    template <class... _U> constexpr __elements(int, _U &&...__x) : __element<__i, _T>(0, STD::forward<_U>(__x))... {}
    template <class... _U>
    constexpr __elements(const __elements<index_sequence<__i...>, _U...> &__other, int)
        : __element<__i, _T>(0, static_cast<const __element<__i, _U> &>(__other).__value)... {}
    template <class _Other> constexpr void __assign(const _Other &__other);
};

// Whether elements of the types _T can be made from as many values of the types _U.
template <class _Tuple, class _Values, class = void> struct __made_from : false_type {};
template <class... _T, class... _U>
struct __made_from<tuple<_T...>, tuple<_U...>, enable_if_t<sizeof...(_T) == sizeof...(_U)>>
    : conjunction<is_constructible<_T, _U>...> {};

template <class... _T> class tuple : public __elements<index_sequence_for<_T...>, _T...> {
    using __base = __elements<index_sequence_for<_T...>, _T...>;

public:
    tuple() = default;
    template <bool __any = sizeof...(_T) != 0, class = enable_if_t<__any>>
    constexpr tuple(const _T &...__x) : __base(0, __x...) {}
    template <class _U, class... _R,
              class = enable_if_t<conjunction_v<bool_constant<sizeof...(_R) != 0 || !is_same_v<decay_t<_U>, tuple>>,
                                                __made_from<tuple, tuple<_U, _R...>>>>>
    constexpr tuple(_U &&__x, _R &&...__rest) : __base(0, STD::forward<_U>(__x), STD::forward<_R>(__rest)...) {}
    template <class... _U, class = enable_if_t<__made_from<tuple, tuple<const _U &...>>::value>>
    constexpr tuple(const tuple<_U...> &__other) : __base(__other, 0) {}
    template <class _A, class _B, class = enable_if_t<__made_from<tuple, tuple<const _A &, const _B &>>::value>>
    constexpr tuple(const pair<_A, _B> &__p) : __base(0, __p.first, __p.second) {}

    template <class... _U> constexpr tuple &operator=(const tuple<_U...> &__other) {
        static_assert(sizeof...(_U) == sizeof...(_T), "the tuples differ in length");
        this->__assign(__other);
        return *this;
    }
    template <class _A, class _B> constexpr tuple &operator=(const pair<_A, _B> &__p) {
        return *this = tuple<const _A &, const _B &>(__p.first, __p.second);
    }
};
template <class... _T> tuple(_T...) -> tuple<_T...>;
template <class _A, class _B> tuple(pair<_A, _B>) -> tuple<_A, _B>;

template <size_t __i, class... _T>
using __type_in = typename decltype(STD::__type_at<__i>(static_cast<tuple<_T...> *>(nullptr)))::type;

#define __UNIMEM_GET(qualifier, reference)                                                                        \
    template <size_t __i, class... _T>                                                                            \
    constexpr qualifier __type_in<__i, _T...> reference get(qualifier tuple<_T...> reference __t) noexcept {      \
        using _U = __type_in<__i, _T...>;                                                                         \
        return static_cast<qualifier _U reference>(static_cast<qualifier __element<__i, _U> &>(__t).__value);     \
    }                                                                                                             \
    template <class _U, class... _T> constexpr qualifier _U reference get(qualifier tuple<_T...> reference __t) { \
        return STD::get<decltype(STD::__index_of<_U>(&__t))::value>(static_cast<decltype(__t)>(__t));             \
    }
__UNIMEM_GET(, &)
__UNIMEM_GET(, &&)
__UNIMEM_GET(const, &)
__UNIMEM_GET(const, &&)
#undef __UNIMEM_GET

template <size_t... __i, class... _T>
template <class _Other>
constexpr void __elements<index_sequence<__i...>, _T...>::__assign(const _Other &__other) {
    ((void)(static_cast<__element<__i, _T> &>(*this).__value = STD::get<__i>(__other)), ...);
}

struct __ignored {
    template <class _T> constexpr const __ignored &operator=(const _T &) const { return *this; }
};
constexpr __ignored ignore{};

template <class... _T> constexpr tuple<decay_t<_T>...> make_tuple(_T &&...__x) {
    return tuple<decay_t<_T>...>(STD::forward<_T>(__x)...);
}
template <class... _T> constexpr tuple<_T &...> tie(_T &...__x) noexcept { return tuple<_T &...>(__x...); }
template <class... _T> constexpr tuple<_T &&...> forward_as_tuple(_T &&...__x) noexcept {
    return tuple<_T &&...>(STD::forward<_T>(__x)...);
}

template <class _Tuple> using __indexes_of = make_index_sequence<tuple_size<remove_reference_t<_Tuple>>::value>;

// get is not qualified, so that it also finds the one of a header that is included later.
template <class _F, class _Tuple, size_t... __i>
constexpr decltype(auto) __apply(_F &&__f, _Tuple &&__t, index_sequence<__i...>) {
    return STD::forward<_F>(__f)(get<__i>(STD::forward<_Tuple>(__t))...);
}
template <class _F, class _Tuple> constexpr decltype(auto) apply(_F &&__f, _Tuple &&__t) {
    return STD::__apply(STD::forward<_F>(__f), STD::forward<_Tuple>(__t), __indexes_of<_Tuple>());
}

template <class _A, class _B, size_t... __i, size_t... __j>
constexpr auto __join(const _A &__a, const _B &__b, index_sequence<__i...>, index_sequence<__j...>) {
    return tuple<tuple_element_t<__i, _A>..., tuple_element_t<__j, _B>...>(get<__i>(__a)..., get<__j>(__b)...);
}
constexpr tuple<> tuple_cat() { return {}; }
template <class _A, class... _R> constexpr auto tuple_cat(const _A &__a, const _R &...__rest) {
    if constexpr (sizeof...(_R) == 0) {
        return STD::__join(__a, tuple<>(), __indexes_of<_A>(), index_sequence<>());
    } else {
        auto __b = STD::tuple_cat(__rest...);
        return STD::__join(__a, __b, __indexes_of<_A>(), __indexes_of<decltype(__b)>());
    }
}

template <class _A, class _B, size_t... __i>
constexpr bool __same(const _A &__a, const _B &__b, index_sequence<__i...>) {
    return ((STD::get<__i>(__a) == STD::get<__i>(__b)) && ...);
}
template <class _A, class _B, size_t... __i>
constexpr bool __before(const _A &__a, const _B &__b, index_sequence<__i...>) {
    bool __less = false;
    (void)(((__less = STD::get<__i>(__a) < STD::get<__i>(__b)) || STD::get<__i>(__b) < STD::get<__i>(__a)) || ...);
    return __less;
}
template <class... _T, class... _U> constexpr bool operator==(const tuple<_T...> &__a, const tuple<_U...> &__b) {
    static_assert(sizeof...(_U) == sizeof...(_T), "the tuples differ in length");
    return STD::__same(__a, __b, index_sequence_for<_T...>());
}
template <class... _T, class... _U> constexpr bool operator<(const tuple<_T...> &__a, const tuple<_U...> &__b) {
    static_assert(sizeof...(_U) == sizeof...(_T), "the tuples differ in length");
    return STD::__before(__a, __b, index_sequence_for<_T...>());
}
__UNIMEM_COMPARISONS((class... _T, class... _U), const tuple<_T...> &__a, const tuple<_U...> &__b)

// The swap of <utility> would keep a reference to the old value, where it must keep the value.
template <class... _T, size_t... __i>
constexpr void __swap_each(tuple<_T...> &__a, tuple<_T...> &__b, index_sequence<__i...>) {
    (swap(STD::get<__i>(__a), STD::get<__i>(__b)), ...);
}
template <class... _T> constexpr void swap(tuple<_T...> &__a, tuple<_T...> &__b) {
    STD::__swap_each(__a, __b, index_sequence_for<_T...>());
}

} // namespace STD

__UNIMEM_TUPLE_LIKE((class... _T), (STD::tuple<_T...>), sizeof...(_T), STD::__type_in<__i, _T...>)
