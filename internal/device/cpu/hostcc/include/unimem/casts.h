// Converts floats to integers as a GPU does. Package hostcc puts calls of these into the user's code; see casts.go.
#pragma once

#include "language.h"

namespace __unimem::casts {

template <bool condition, class Yes, class No> struct Choice { using Type = Yes; };
template <class Yes, class No> struct Choice<false, Yes, No> { using Type = No; };

template <class T, class... Others>
constexpr bool is_one_of = (__is_same_as(const volatile T, const volatile Others) || ...);

template <class T> constexpr bool is_real = is_one_of<T, float, double>;
template <class T>
constexpr bool is_whole = is_one_of<T, char, signed char, unsigned char, short, unsigned short, int, unsigned, long,
                                    unsigned long, long long, unsigned long long>;

// A GPU converts to 32 bits or to 64, so a shorter type gets the low bits of the former. NaN gives 0, or the top bit
// alone where either type has 64 bits.
template <class To, class From> __attribute__((always_inline)) constexpr To saturated(From x) {
    constexpr bool is_signed = static_cast<To>(-1) < 0;
    using Narrow = typename Choice<is_signed, int, unsigned>::Type;
    using Word = typename Choice<sizeof(To) == 8, To, Narrow>::Type;
    constexpr Word top_bit = static_cast<Word>(1ull << (8 * sizeof(Word) - 1));
    constexpr Word least = is_signed ? top_bit : 0, most = ~least;
    constexpr Word of_nan = sizeof(Word) == 8 || sizeof(From) == 8 ? top_bit : 0;
    constexpr From beyond = static_cast<From>(most / 2 + 1) * 2;
    if (__builtin_expect(x > static_cast<From>(least) && x < beyond, true)) return static_cast<Word>(x);
    return static_cast<To>(x != x ? of_nan : x > 0 ? most : least);
}

template <class T> constexpr bool is_scalar = !__is_class(T) && !__is_union(T);
template <class T> constexpr bool is_scalar<T &> = is_scalar<T>;

template <bool condition> struct Provided {};
template <> struct Provided<true> { using Type = int; };
template <bool condition> using If = typename Provided<condition>::Type;

// Stands around the operand of a cast to To. Where To is an integer, a scalar is passed by value, since it may be a bit
// field, or a constant that has no address. Anything else stays the same object, since To may keep a reference to it.
template <class To, class From, If<is_whole<To> && is_scalar<From>> = 0>
__attribute__((always_inline)) constexpr auto cast_operand(From x) {
    if constexpr (is_real<From>)
        return saturated<To>(x);
    else
        return x;
}
template <class To, class From, If<!is_whole<To> || !is_scalar<From>> = 0>
__attribute__((always_inline)) constexpr From &&cast_operand(From &&x) {
    return static_cast<From &&>(x);
}

template <class From> struct Converted {
    From x;
    // So a misplaced one, as in an argument of printf, does not compile, and its edit is dropped.
    Converted(const Converted &) = delete;
    template <class To, If<is_scalar<To>> = 0> __attribute__((always_inline)) constexpr operator To() const {
        return cast_operand<To>(x);
    }
};

// Stands around an expression that is converted implicitly. In a template it may be a float in only some instances.
template <class From, If<is_real<From>> = 0> __attribute__((always_inline)) constexpr auto converted(From x) {
    return Converted<From>{x};
}
// A temporary is returned by value, since a reference may be bound to the result.
template <class From, If<!is_real<Value<From>>> = 0> __attribute__((always_inline)) constexpr From converted(From &&x) {
    return static_cast<From &&>(x);
}

template <class T> struct Updated {
    T &whole;
#define __UNIMEM_UPDATE(op)                                                                    \
    template <class U> __attribute__((always_inline)) constexpr T &operator op##=(U x) const { \
        whole = cast_operand<T>(whole op x);                                                   \
        return whole;                                                                          \
    }
    __UNIMEM_UPDATE(+)
    __UNIMEM_UPDATE(-)
    __UNIMEM_UPDATE(*)
    __UNIMEM_UPDATE(/)
};

// Stands around the left side of an assignment such as n *= 1.5f.
template <class T> __attribute__((always_inline)) constexpr decltype(auto) updated(T &left) {
    if constexpr (is_whole<T>)
        return Updated<T>{left};
    else
        return left;
}

} // namespace __unimem::casts
