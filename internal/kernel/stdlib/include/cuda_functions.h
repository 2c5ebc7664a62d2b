// What <cuda/functional> and <cuda/cmath> add to the standard library.
#pragma once

#include <STD_FOLDER/functional.h>
#include <STD_FOLDER/min_max.h>

namespace cuda {

#define __UNIMEM_CHOICE(name, test)                                                                           \
    template <class _T = void> struct name {                                                                  \
        constexpr _T operator()(const _T &__a, const _T &__b) const { return test ? __b : __a; }              \
    };                                                                                                        \
    template <> struct name<void> {                                                                           \
        template <class _A, class _B> constexpr std::common_type_t<_A, _B> operator()(_A __a, _B __b) const { \
            return test ? __b : __a;                                                                          \
        }                                                                                                     \
    };
__UNIMEM_CHOICE(minimum, __b < __a)
__UNIMEM_CHOICE(maximum, __a < __b)
#undef __UNIMEM_CHOICE

template <class _A, class _B> constexpr std::common_type_t<_A, _B> ceil_div(_A __a, _B __b) {
    return __a / __b + (__a % __b != 0);
}

} // namespace cuda
