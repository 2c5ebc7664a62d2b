// The names of the C library that device code can use, as <cmath>, <cstdint> and their relatives declare them.
#pragma once

#include <math.h>
#include <stddef.h>
#if STD_IS_CUDA
#include <float.h>
#include <stdint.h>
#endif

namespace STD {

using ::abs, ::labs, ::llabs, ::malloc, ::free, ::memcpy, ::memset, ::printf, ::clock, ::clock_t, ::size_t, ::ptrdiff_t;
using ::isfinite, ::isinf, ::isnan, ::signbit;

#define __UNIMEM_BOTH(name) ::name, ::name##f
#define __UNIMEM_FOUR(a, b, c, d) using __UNIMEM_BOTH(a), __UNIMEM_BOTH(b), __UNIMEM_BOTH(c), __UNIMEM_BOTH(d)
__UNIMEM_FOUR(sin, cos, tan, atan2);
__UNIMEM_FOUR(asin, acos, atan, hypot);
__UNIMEM_FOUR(sinh, cosh, tanh, sqrt);
__UNIMEM_FOUR(asinh, acosh, atanh, cbrt);
__UNIMEM_FOUR(exp, exp2, expm1, pow);
__UNIMEM_FOUR(log, log2, log10, log1p);
__UNIMEM_FOUR(erf, erfc, tgamma, lgamma);
__UNIMEM_FOUR(ceil, floor, trunc, nearbyint);
__UNIMEM_FOUR(round, lround, llround, modf);
__UNIMEM_FOUR(rint, lrint, llrint, fma);
__UNIMEM_FOUR(fabs, fmin, fmax, fdim);
__UNIMEM_FOUR(fmod, remainder, remquo, copysign);
__UNIMEM_FOUR(frexp, ldexp, scalbn, scalbln);
__UNIMEM_FOUR(logb, ilogb, nextafter, nan);
#undef __UNIMEM_BOTH
#undef __UNIMEM_FOUR

#if STD_IS_CUDA
using ::int8_t, ::int16_t, ::int32_t, ::int64_t, ::intptr_t, ::intmax_t;
using ::uint8_t, ::uint16_t, ::uint32_t, ::uint64_t, ::uintptr_t, ::uintmax_t;
using ::std::nullptr_t, ::std::initializer_list;
#endif

} // namespace STD
