// The math functions that CUDA adds to the C library's. Those for float are computed as doubles.
#pragma once

#include "math_standard.h"

namespace __unimem {

constexpr double pi = 3.14159265358979323846, root_pi = 1.77245385090551602730, root2 = 1.41421356237309504880;
constexpr double infinity = __builtin_inf(), not_a_number = __builtin_nan("");

template <class T> inline T reciprocal_root(T x) { return 1 / sqrt(x); }
inline double reciprocal_cube_root(double x) { return 1 / cbrt(x); }

// Reducing x before multiplying by pi is exact, so whole and half turns give exactly 0 and 1.
inline double sin_pi(double x) {
    const double r = remainder(x, 2.0), a = fabs(r);
    return a == 0 || a == 1 ? copysign(0.0, x) : copysign(sin(pi * (a > 0.5 ? 1 - a : a)), r);
}
inline double cos_pi(double x) {
    const double a = fabs(remainder(x, 2.0));
    return a < 0.25 ? cos(pi * a) : sin(pi * (0.5 - a));
}

// exp(x*x) * erfc(x). Where erfc would underflow, the asymptotic series has long converged.
inline double scaled_erfc(double x) {
    if (x < -27) return infinity;
    if (x < 25) {
        const double square = x * x;
        return exp(square) * erfc(x) * (1 + fma(x, x, -square));
    }
    double term = 1, sum = 1;
    for (int k = 1; k < 10; k++) sum += term *= (0.5 - k) / (x * x);
    return sum / root_pi / x;
}

// Solves erf(x) = y for |y| <= 1/2 by Newton's method.
inline double invert_erf_near_zero(double y) {
    double x = y * root_pi / 2;
    for (int i = 0; i < 5; i++) x -= (erf(x) - y) * root_pi / 2 * exp(x * x);
    return x;
}

// Solves erfc(x) = y for y <= 1/2 by Newton's method on log(erfc(x)), which is nearly a parabola.
inline double invert_erfc_tail(double y) {
    if (!(y > 0)) return y == 0 ? infinity : not_a_number;
    const double log_y = log(y);
    double x = sqrt(-log_y);
    for (int i = 0; i < 6; i++) {
        const double scaled = scaled_erfc(x);
        x += (log(scaled) - x * x - log_y) * scaled * root_pi / 2;
    }
    return x;
}

inline double inverse_erf(double y) {
    return copysign(fabs(y) <= 0.5 ? invert_erf_near_zero(y) : invert_erfc_tail(1 - fabs(y)), y);
}
inline double inverse_erfc(double y) {
    return y < 0.5 ? invert_erfc_tail(y) : y > 1.5 ? -invert_erfc_tail(2 - y) : invert_erf_near_zero(1 - y);
}

// In the lower tail erfc magnifies the error of x / root2, so its first-order effect is taken out.
inline double normal_cdf(double x) {
    constexpr double root2_error = -9.667293313452913e-17;
    const double t = -x / root2, tail = erfc(t) / 2;
    if (!(t > 1 && tail > 0)) return tail;
    return tail * (1 - 2 * t * (fma(-t, root2, -x) - t * root2_error) / root2);
}
inline double inverse_normal_cdf(double p) { return 0 - root2 * inverse_erfc(2 * p); }

// The power series has only positive terms, so it is accurate until it overflows.
template <int order> inline double bessel_i(double x) {
    long double term = order ? x / 2 : 1, sum = term;
    for (int k = 1; term / sum > 0x1p-64L && isfinite(static_cast<double>(sum)); k++) {
        sum += term *= 0.25L * x * x / (k * (k + order));
    }
    return x != x ? x : sum;
}

// A long double has the range for the square of any double. A length may overflow a double while its
// reciprocal does not.
template <class T> inline long double length(int n, const T *v) {
    long double sum = 0;
    for (int i = 0; i < n; i++) {
        if (isinf(v[i])) return infinity;
        sum += static_cast<long double>(v[i]) * v[i];
    }
    return __builtin_sqrtl(sum);
}

} // namespace __unimem

#define __UNIMEM_SPECIAL(name, function) __UNIMEM_MATH1(name, double, float, __unimem::function, __unimem::function)

__UNIMEM_SPECIAL(rsqrt, reciprocal_root)
__UNIMEM_SPECIAL(rcbrt, reciprocal_cube_root)
__UNIMEM_SPECIAL(sinpi, sin_pi)
__UNIMEM_SPECIAL(cospi, cos_pi)
__UNIMEM_SPECIAL(erfcx, scaled_erfc)
__UNIMEM_SPECIAL(erfinv, inverse_erf)
__UNIMEM_SPECIAL(erfcinv, inverse_erfc)
__UNIMEM_SPECIAL(normcdf, normal_cdf)
__UNIMEM_SPECIAL(normcdfinv, inverse_normal_cdf)
__UNIMEM_SPECIAL(cyl_bessel_i0, bessel_i<0>)
__UNIMEM_SPECIAL(cyl_bessel_i1, bessel_i<1>)

#define __UNIMEM_NORMS(T, f)                                                               \
    __UNIMEM_STANDARD T norm##f(int n, const T *v) { return __unimem::length(n, v); }      \
    __UNIMEM_STANDARD T rnorm##f(int n, const T *v) { return 1 / __unimem::length(n, v); } \
    __UNIMEM_STANDARD T norm4d##f(T x, T y, T z, T w) {                                    \
        const T v[] = {x, y, z, w};                                                        \
        return norm##f(4, v);                                                              \
    }                                                                                      \
    __UNIMEM_STANDARD T norm3d##f(T x, T y, T z) { return norm4d##f(x, y, z, 0); }         \
    __UNIMEM_STANDARD T rnorm4d##f(T x, T y, T z, T w) {                                   \
        const T v[] = {x, y, z, w};                                                        \
        return rnorm##f(4, v);                                                             \
    }                                                                                      \
    __UNIMEM_STANDARD T rhypot##f(T x, T y) { return rnorm4d##f(x, y, 0, 0); }             \
    __UNIMEM_STANDARD T rnorm3d##f(T x, T y, T z) { return rnorm4d##f(x, y, z, 0); }

__UNIMEM_NORMS(double, )
__UNIMEM_NORMS(float, f)

__UNIMEM_STANDARD void sincospi(double x, double *sine, double *cosine) {
    *sine = sinpi(x);
    *cosine = cospi(x);
}
__UNIMEM_STANDARD void sincospi(float x, float *sine, float *cosine) {
    *sine = sinpi(x);
    *cosine = cospi(x);
}
__UNIMEM_STANDARD void sincospif(float x, float *sine, float *cosine) { sincospi(x, sine, cosine); }
__UNIMEM_STANDARD float fdividef(float a, float b) { return a / b; }
