// Complex numbers as pairs of floats or doubles.
#pragma once

typedef float2 cuFloatComplex, cuComplex;
typedef double2 cuDoubleComplex;

// The quotient scales its operands first, so that it overflows only if the result does.
#define __UNIMEM_COMPLEX(Complex, Real, f)                                                                       \
    inline Complex make_##Complex(Real __re, Real __im) { return {__re, __im}; }                                 \
    inline Real cuCreal##f(Complex __z) { return __z.x; }                                                        \
    inline Real cuCimag##f(Complex __z) { return __z.y; }                                                        \
    inline Real cuCabs##f(Complex __z) { return hypot(__z.x, __z.y); }                                           \
    inline Complex cuConj##f(Complex __z) { return {__z.x, -__z.y}; }                                            \
    inline Complex cuCadd##f(Complex __a, Complex __b) { return {__a.x + __b.x, __a.y + __b.y}; }                \
    inline Complex cuCsub##f(Complex __a, Complex __b) { return {__a.x - __b.x, __a.y - __b.y}; }                \
    inline Complex cuCmul##f(Complex __a, Complex __b) {                                                         \
        return {__a.x * __b.x - __a.y * __b.y, __a.x * __b.y + __a.y * __b.x};                                   \
    }                                                                                                            \
    inline Complex cuCfma##f(Complex __a, Complex __b, Complex __c) {                                            \
        return {__a.x * __b.x + __c.x - __a.y * __b.y, __a.x * __b.y + __c.y + __a.y * __b.x};                   \
    }                                                                                                            \
    inline Complex cuCdiv##f(Complex __a, Complex __b) {                                                         \
        const Real __scale = 1 / (fabs(__b.x) + fabs(__b.y));                                                    \
        const Complex __top = {__a.x * __scale, __a.y * __scale}, __bottom = {__b.x * __scale, __b.y * __scale}; \
        const Complex __product = cuCmul##f(__top, cuConj##f(__bottom));                                         \
        const Real __factor = 1 / (__bottom.x * __bottom.x + __bottom.y * __bottom.y);                           \
        return {__product.x * __factor, __product.y * __factor};                                                 \
    }

__UNIMEM_COMPLEX(cuFloatComplex, float, f)
__UNIMEM_COMPLEX(cuDoubleComplex, double, )

inline cuComplex make_cuComplex(float __re, float __im) { return {__re, __im}; }
inline cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex __z) { return {__z.x, __z.y}; }
inline cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex __z) { return make_cuComplex(__z.x, __z.y); }
