// Floating-point intrinsics: bit casts, directed rounding and the fast approximations.
#pragma once

#include "integer_intrinsics.h"
#include "math_standard.h"
#include "rounding.h"

inline int __float_as_int(float x) { return __unimem::bit_cast<int>(x); }
inline unsigned __float_as_uint(float x) { return __unimem::bit_cast<unsigned>(x); }
inline float __int_as_float(int x) { return __unimem::bit_cast<float>(x); }
inline float __uint_as_float(unsigned x) { return __unimem::bit_cast<float>(x); }
inline long long __double_as_longlong(double x) { return __unimem::bit_cast<long long>(x); }
inline double __longlong_as_double(long long x) { return __unimem::bit_cast<double>(x); }
inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline int __double2loint(double x) { return __double_as_longlong(x); }
inline double __hiloint2double(int high, int low) { return __longlong_as_double(__unimem::join(low, high)); }

#define __UNIMEM_CONVERSION(mode, name, To, From, convert) \
    inline To name##_##mode(From x) { return __unimem::convert<To, __unimem::mode>(x); }
#define __UNIMEM_CONVERSIONS(name, T)                                                   \
    __UNIMEM_EACH_ROUNDING(__UNIMEM_CONVERSION, __float2##name, T, float, to_integer)   \
    __UNIMEM_EACH_ROUNDING(__UNIMEM_CONVERSION, __double2##name, T, double, to_integer) \
    __UNIMEM_EACH_ROUNDING(__UNIMEM_CONVERSION, __##name##2float, float, T, to_real)

__UNIMEM_CONVERSIONS(int, int)
__UNIMEM_CONVERSIONS(uint, unsigned)
__UNIMEM_CONVERSIONS(ll, long long)
__UNIMEM_CONVERSIONS(ull, unsigned long long)
__UNIMEM_EACH_ROUNDING(__UNIMEM_CONVERSION, __ll2double, double, long long, to_real)
__UNIMEM_EACH_ROUNDING(__UNIMEM_CONVERSION, __ull2double, double, unsigned long long, to_real)
__UNIMEM_EACH_ROUNDING(__UNIMEM_CONVERSION, __double2float, float, double, to_real)
inline double __int2double_rn(int x) { return x; }
inline double __uint2double_rn(unsigned x) { return x; }

namespace __unimem {

// CUDA promises that these are never merged into a fused multiply-add.
template <class T> inline T sum(T a, T b) { return unfused(a) + unfused(b); }
template <class T> inline T difference(T a, T b) { return unfused(a) - unfused(b); }
template <class T> inline T product(T a, T b) { return unfused(a * b); }
template <class T> inline T quotient(T a, T b) { return a / b; }
template <class T> inline T root(T a) { return sqrt(a); }
template <class T> inline T fused(T a, T b, T c) { return fma(a, b, c); }

} // namespace __unimem

#define __UNIMEM_ROUNDED(mode, operation, ...) __unimem::rounded<__unimem::mode>(__unimem::operation, __VA_ARGS__)
#define __UNIMEM_ARITHMETIC(mode, T, prefix, fma)                                                 \
    inline T prefix##add_##mode(T a, T b) { return __UNIMEM_ROUNDED(mode, sum<T>, a, b); }        \
    inline T prefix##sub_##mode(T a, T b) { return __UNIMEM_ROUNDED(mode, difference<T>, a, b); } \
    inline T prefix##mul_##mode(T a, T b) { return __UNIMEM_ROUNDED(mode, product<T>, a, b); }    \
    inline T prefix##div_##mode(T a, T b) { return __UNIMEM_ROUNDED(mode, quotient<T>, a, b); }   \
    inline T prefix##rcp_##mode(T a) { return prefix##div_##mode(1, a); }                         \
    inline T prefix##sqrt_##mode(T a) { return __UNIMEM_ROUNDED(mode, root<T>, a); }              \
    inline T fma##_##mode(T a, T b, T c) { return __UNIMEM_ROUNDED(mode, fused<T>, a, b, c); }

__UNIMEM_EACH_ROUNDING(__UNIMEM_ARITHMETIC, float, __f, __fmaf)
__UNIMEM_EACH_ROUNDING(__UNIMEM_ARITHMETIC, double, __d, __fma)

#define __UNIMEM_IEEE_FMA(mode, ...) \
    inline float __fmaf_ieee_##mode(float a, float b, float c) { return __fmaf_##mode(a, b, c); }
__UNIMEM_EACH_ROUNDING(__UNIMEM_IEEE_FMA, )

#define __UNIMEM_CLASSES(T, f)                          \
    inline int __isnan##f(T x) { return isnan(x); }     \
    inline int __isinf##f(T x) { return isinf(x); }     \
    inline int __finite##f(T x) { return isfinite(x); } \
    inline int __signbit##f(T x) { return signbit(x); }
__UNIMEM_CLASSES(double, )
__UNIMEM_CLASSES(float, f)

inline float __frsqrt_rn(float x) { return 1 / __builtin_sqrt(x); }
inline float __saturatef(float x) { return x > 0 ? (x < 1 ? x : 1) : 0; }

// The fast approximations are the accurate functions here.
inline float __fdividef(float a, float b) { return a / b; }
inline float __powf(float a, float b) { return powf(a, b); }
inline float __expf(float x) { return expf(x); }
inline float __exp10f(float x) { return exp10f(x); }
inline float __logf(float x) { return logf(x); }
inline float __log2f(float x) { return log2f(x); }
inline float __log10f(float x) { return log10f(x); }
inline float __sinf(float x) { return sinf(x); }
inline float __cosf(float x) { return cosf(x); }
inline float __tanf(float x) { return tanf(x); }
inline float __tanhf(float x) { return tanhf(x); }
inline void __sincosf(float x, float *sine, float *cosine) { sincosf(x, sine, cosine); }
