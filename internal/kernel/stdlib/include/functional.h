// The function objects of <functional>.
#pragma once

#include <STD_FOLDER/utility.h>

namespace STD {

#define __UNIMEM_BINARY(name, Result, op)                                                      \
    template <class _T = void> struct name {                                                   \
        constexpr Result operator()(const _T &__a, const _T &__b) const { return __a op __b; } \
    };                                                                                         \
    template <> struct name<void> {                                                            \
        template <class _A, class _B> constexpr auto operator()(_A &&__a, _B &&__b) const {    \
            return STD::forward<_A>(__a) op STD::forward<_B>(__b);                             \
        }                                                                                      \
    };
#define __UNIMEM_UNARY(name, Result, op)                                                                   \
    template <class _T = void> struct name {                                                               \
        constexpr Result operator()(const _T &__a) const { return op __a; }                                \
    };                                                                                                     \
    template <> struct name<void> {                                                                        \
        template <class _A> constexpr auto operator()(_A &&__a) const { return op STD::forward<_A>(__a); } \
    };

__UNIMEM_BINARY(plus, _T, +)
__UNIMEM_BINARY(minus, _T, -)
__UNIMEM_BINARY(multiplies, _T, *)
__UNIMEM_BINARY(divides, _T, /)
__UNIMEM_BINARY(modulus, _T, %)
__UNIMEM_BINARY(bit_and, _T, &)
__UNIMEM_BINARY(bit_or, _T, |)
__UNIMEM_BINARY(bit_xor, _T, ^)
__UNIMEM_BINARY(equal_to, bool, ==)
__UNIMEM_BINARY(not_equal_to, bool, !=)
__UNIMEM_BINARY(less, bool, <)
__UNIMEM_BINARY(less_equal, bool, <=)
__UNIMEM_BINARY(greater, bool, >)
__UNIMEM_BINARY(greater_equal, bool, >=)
__UNIMEM_BINARY(logical_and, bool, &&)
__UNIMEM_BINARY(logical_or, bool, ||)
__UNIMEM_UNARY(negate, _T, -)
__UNIMEM_UNARY(bit_not, _T, ~)
__UNIMEM_UNARY(logical_not, bool, !)

#undef __UNIMEM_BINARY
#undef __UNIMEM_UNARY

template <class _F, class... _A> constexpr invoke_result_t<_F, _A...> invoke(_F &&__f, _A &&...__args) {
    return STD::forward<_F>(__f)(STD::forward<_A>(__args)...);
}

} // namespace STD
