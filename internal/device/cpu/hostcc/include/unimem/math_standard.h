// The math functions that CUDA shares with the C library, which computes them here.
#pragma once

#include "check.h"

// NVRTC lets a source define a math function again, or declare it with C linkage. A template gives way to both. But it
// cannot be passed where a type is deduced, so only a source that has clashed with the plain functions gets templates.
#ifdef __UNIMEM_MATH_GIVES_WAY
#define __UNIMEM_STANDARD template <class = void> inline
#else
#define __UNIMEM_STANDARD inline
#endif

namespace __unimem {

template <class T> inline T lesser(T a, T b) { return a < b ? a : b; }
template <class T> inline T greater(T a, T b) { return a > b ? a : b; }

// NaN loses to any number, and -0 is less than +0. The C library's version would not be inlined.
template <class T> inline T lesser_real(T a, T b) {
    return a < b || b != b || (a == b && __builtin_signbit(a)) ? a : b;
}
template <class T> inline T greater_real(T a, T b) {
    return a > b || b != b || (a == b && __builtin_signbit(b)) ? a : b;
}

// Compilers differ in which of these they have built in.
#define __UNIMEM_LIBM(name, ...)                                              \
    double libm_##name(__VA_ARGS__ double) asm(#name) __attribute__((const)); \
    float libm_##name##f(__VA_ARGS__ float) asm(#name "f") __attribute__((const));
__UNIMEM_LIBM(exp10, )
__UNIMEM_LIBM(j0, )
__UNIMEM_LIBM(j1, )
__UNIMEM_LIBM(y0, )
__UNIMEM_LIBM(y1, )
__UNIMEM_LIBM(jn, int, )
__UNIMEM_LIBM(yn, int, )

} // namespace __unimem

// Each defines name for double, and name and name##f for float. NVRTC has none for integers either.
#define __UNIMEM_MATH1(name, Double, Float, of_double, of_float)     \
    __UNIMEM_STANDARD Double name(double x) { return of_double(x); } \
    __UNIMEM_STANDARD Float name(float x) { return of_float(x); }    \
    __UNIMEM_STANDARD Float name##f(float x) { return of_float(x); }
#define __UNIMEM_MATH2(name, of_double, of_float)                                 \
    __UNIMEM_STANDARD double name(double x, double y) { return of_double(x, y); } \
    __UNIMEM_STANDARD float name(float x, float y) { return of_float(x, y); }     \
    __UNIMEM_STANDARD float name##f(float x, float y) { return of_float(x, y); }

#define __UNIMEM_BUILTIN1(name) __UNIMEM_MATH1(name, double, float, __builtin_##name, __builtin_##name##f)
#define __UNIMEM_BUILTIN2(name) __UNIMEM_MATH2(name, __builtin_##name, __builtin_##name##f)
#define __UNIMEM_TO_INTEGER(name, T) __UNIMEM_MATH1(name, T, T, __builtin_##name, __builtin_##name##f)
#define __UNIMEM_FROM_LIBM(name) __UNIMEM_MATH1(name, double, float, __unimem::libm_##name, __unimem::libm_##name##f)

__UNIMEM_BUILTIN1(acos)
__UNIMEM_BUILTIN1(acosh)
__UNIMEM_BUILTIN1(asin)
__UNIMEM_BUILTIN1(asinh)
__UNIMEM_BUILTIN1(atan)
__UNIMEM_BUILTIN1(atanh)
__UNIMEM_BUILTIN1(cbrt)
__UNIMEM_BUILTIN1(ceil)
__UNIMEM_BUILTIN1(cos)
__UNIMEM_BUILTIN1(cosh)
__UNIMEM_BUILTIN1(erf)
__UNIMEM_BUILTIN1(erfc)
__UNIMEM_BUILTIN1(exp)
__UNIMEM_BUILTIN1(exp2)
__UNIMEM_BUILTIN1(expm1)
__UNIMEM_BUILTIN1(fabs)
__UNIMEM_BUILTIN1(floor)
__UNIMEM_BUILTIN1(lgamma)
__UNIMEM_BUILTIN1(log)
__UNIMEM_BUILTIN1(log10)
__UNIMEM_BUILTIN1(log1p)
__UNIMEM_BUILTIN1(log2)
__UNIMEM_BUILTIN1(logb)
__UNIMEM_BUILTIN1(nearbyint)
__UNIMEM_BUILTIN1(rint)
__UNIMEM_BUILTIN1(round)
__UNIMEM_BUILTIN1(sin)
__UNIMEM_BUILTIN1(sinh)
__UNIMEM_BUILTIN1(sqrt)
__UNIMEM_BUILTIN1(tan)
__UNIMEM_BUILTIN1(tanh)
__UNIMEM_BUILTIN1(tgamma)
__UNIMEM_BUILTIN1(trunc)
__UNIMEM_BUILTIN2(atan2)
__UNIMEM_BUILTIN2(copysign)
__UNIMEM_BUILTIN2(fdim)
__UNIMEM_BUILTIN2(fmod)
__UNIMEM_BUILTIN2(hypot)
__UNIMEM_BUILTIN2(nextafter)
__UNIMEM_BUILTIN2(pow)
__UNIMEM_BUILTIN2(remainder)
__UNIMEM_FROM_LIBM(exp10)
__UNIMEM_FROM_LIBM(j0)
__UNIMEM_FROM_LIBM(j1)
__UNIMEM_FROM_LIBM(y0)
__UNIMEM_FROM_LIBM(y1)
__UNIMEM_TO_INTEGER(ilogb, int)
__UNIMEM_TO_INTEGER(lrint, long)
__UNIMEM_TO_INTEGER(lround, long)
__UNIMEM_TO_INTEGER(llrint, long long)
__UNIMEM_TO_INTEGER(llround, long long)
__UNIMEM_MATH2(fmin, __unimem::lesser_real, __unimem::lesser_real)
__UNIMEM_MATH2(fmax, __unimem::greater_real, __unimem::greater_real)

// The functions whose parameters fit neither pattern. suffix ends our name, and f the C library's.
#define __UNIMEM_IRREGULAR(T, suffix, f)                                                                             \
    __UNIMEM_STANDARD T fma##suffix(T x, T y, T z) { return __builtin_fma##f(x, y, z); }                             \
    __UNIMEM_STANDARD T frexp##suffix(T x, int *exponent) {                                                          \
        return __builtin_frexp##f(x, __unimem::for_libc(exponent));                                                  \
    }                                                                                                                \
    __UNIMEM_STANDARD T ldexp##suffix(T x, int exponent) { return __builtin_ldexp##f(x, exponent); }                 \
    __UNIMEM_STANDARD T scalbn##suffix(T x, int exponent) { return __builtin_scalbn##f(x, exponent); }               \
    __UNIMEM_STANDARD T scalbln##suffix(T x, long exponent) { return __builtin_scalbln##f(x, exponent); }            \
    __UNIMEM_STANDARD T modf##suffix(T x, T *whole) { return __builtin_modf##f(x, __unimem::for_libc(whole)); }      \
    __UNIMEM_STANDARD T remquo##suffix(T x, T y, int *quotient) {                                                    \
        return __builtin_remquo##f(x, y, __unimem::for_libc(quotient));                                              \
    }                                                                                                                \
    __UNIMEM_STANDARD T jn##suffix(int n, T x) { return n < 0 ? __builtin_nan##f("") : __unimem::libm_jn##f(n, x); } \
    __UNIMEM_STANDARD T yn##suffix(int n, T x) { return n < 0 ? __builtin_nan##f("") : __unimem::libm_yn##f(n, x); } \
    __UNIMEM_STANDARD void sincos##suffix(T x, T *sine, T *cosine) {                                                 \
        *sine = sin(x);                                                                                              \
        *cosine = cos(x);                                                                                            \
    }

__UNIMEM_IRREGULAR(double, , )
__UNIMEM_IRREGULAR(float, , f)
__UNIMEM_IRREGULAR(float, f, f)

__UNIMEM_STANDARD float pow(float x, int n) { return __builtin_pow(x, n); } // a float would make a large n even
__UNIMEM_STANDARD double pow(double x, int n) { return __builtin_pow(x, n); }
__UNIMEM_STANDARD double copysign(double x, float y) { return __builtin_copysign(x, y); }
__UNIMEM_STANDARD double copysign(float x, double y) { return __builtin_copysign(x, y); }
__UNIMEM_STANDARD double nan(const char *) { return __builtin_nan(""); }
__UNIMEM_STANDARD float nanf(const char *) { return __builtin_nanf(""); }

#define __UNIMEM_REAL_FUNCTIONS(T)                                         \
    __UNIMEM_STANDARD bool isnan(T x) { return __builtin_isnan(x); }       \
    __UNIMEM_STANDARD bool isinf(T x) { return __builtin_isinf(x); }       \
    __UNIMEM_STANDARD bool isfinite(T x) { return __builtin_isfinite(x); } \
    __UNIMEM_STANDARD bool signbit(T x) { return __builtin_signbit(x); }   \
    __UNIMEM_STANDARD T abs(T x) { return fabs(x); }

__UNIMEM_REAL_FUNCTIONS(float)
__UNIMEM_REAL_FUNCTIONS(double)
