// What NVRTC declares before the first line of a module, for the host's compiler.
//
// Kernel source may use any name that NVRTC leaves free. So these headers include nothing from
// libc, keep their own names in namespace __unimem, and call as little of libc as they can: a
// kernel with C linkage would take the place of the libc function that has its name.
#pragma once

#include <limits.h>
#include <math.h>

#include "keywords.h"
#include "language.h"
#include "vectors.h"

#include "address_spaces.h"
#include "atomics.h"
#include "barriers.h"
#include "casts.h"
#include "clock.h"
#include "constants.h"
#include "entry.h"
#include "float_intrinsics.h"
#include "hooks.h"
#include "integer_intrinsics.h"
#include "math_special.h"
#include "memory.h"
#include "min_max.h"
#include "narrow_format.h"
#include "ordered_atomics.h"
#include "printf.h"
#include "ptx.h"
#include "warp.h"

// These are slow to read and seldom used. See prelude.go.
#ifdef __UNIMEM_SIMD
#include "simd.h"
#endif

namespace std {
using ::abs, ::labs, ::llabs, ::malloc, ::free, ::memcpy, ::memset, ::printf;
using ::acos, ::acosh, ::asin, ::asinh, ::atan, ::atan2, ::atanh, ::cbrt, ::ceil, ::copysign, ::cos, ::cosh, ::erf,
    ::erfc, ::exp, ::exp2, ::expm1, ::fabs, ::fdim, ::floor, ::fma, ::fmax, ::fmin, ::fmod, ::frexp, ::hypot, ::ilogb,
    ::isfinite, ::isinf, ::isnan, ::ldexp, ::lgamma, ::llrint, ::llround, ::log, ::log10, ::log1p, ::log2, ::logb,
    ::lrint, ::lround, ::modf, ::nearbyint, ::nextafter, ::pow, ::remainder, ::remquo, ::rint, ::round, ::scalbln,
    ::scalbn, ::signbit, ::sin, ::sinh, ::sqrt, ::tan, ::tanh, ::tgamma, ::trunc;
} // namespace std

// Last, because the headers above hold assembly of their own.
#define asm _Pragma("GCC error \"this inline PTX is not supported on cpu and sim\"") asm
#define __asm__ asm
#define __asm asm
