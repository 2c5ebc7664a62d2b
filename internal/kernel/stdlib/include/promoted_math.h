// The further overloads of <cmath>, for integers and for mixed types, as in pow(2, n). They compute with double.
#pragma once

#include <STD_FOLDER/type_traits.h>

namespace __unimem_promoted {

// Arguments that are all float or all double have a function already.
template <class... _T>
using __if_promoted = STD::enable_if_t<(STD::is_arithmetic_v<_T> && ...) && !(STD::is_same_v<_T, float> && ...) &&
                                       !(STD::is_same_v<_T, double> && ...)>;

} // namespace __unimem_promoted

#define __UNIMEM_PROMOTE(name)                                              \
    template <class... _T, class = __unimem_promoted::__if_promoted<_T...>> \
    inline auto name(_T... __x)->decltype(::name(double(__x)...)) {         \
        return ::name(double(__x)...);                                      \
    }                                                                       \
    namespace STD {                                                         \
    using ::name;                                                           \
    }
#define __UNIMEM_FOUR(a, b, c, d) __UNIMEM_PROMOTE(a) __UNIMEM_PROMOTE(b) __UNIMEM_PROMOTE(c) __UNIMEM_PROMOTE(d)

__UNIMEM_FOUR(sin, cos, tan, atan2)
__UNIMEM_FOUR(asin, acos, atan, hypot)
__UNIMEM_FOUR(sinh, cosh, tanh, sqrt)
__UNIMEM_FOUR(exp, exp2, pow, cbrt)
__UNIMEM_FOUR(log, log2, log10, log1p)
__UNIMEM_FOUR(ceil, floor, trunc, round)
__UNIMEM_FOUR(fabs, fmin, fmax, fmod)
__UNIMEM_FOUR(fma, copysign, isnan, isinf)

#undef __UNIMEM_PROMOTE
#undef __UNIMEM_FOUR
