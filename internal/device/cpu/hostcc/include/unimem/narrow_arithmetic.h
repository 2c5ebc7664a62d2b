// The functions of a 16-bit floating-point type and its pair. Only narrow_type.h includes this.
//
// A float has more than twice the digits of either format, so computing in float and rounding again
// gives the correctly rounded sum, difference, product, quotient and root.

#define __UNIMEM_LANEWISE1(pair, name) \
    inline __UNIMEM_TWO pair(__UNIMEM_TWO __a) { return {name(__a.x), name(__a.y)}; }
#define __UNIMEM_LANEWISE2(pair, name) \
    inline __UNIMEM_TWO pair(__UNIMEM_TWO __a, __UNIMEM_TWO __b) { return {name(__a.x, __b.x), name(__a.y, __b.y)}; }
#define __UNIMEM_UNARY(name, pair, expression)   \
    inline __UNIMEM_ONE name(__UNIMEM_ONE __a) { \
        const float __x = __a;                   \
        return expression;                       \
    }                                            \
    __UNIMEM_LANEWISE1(pair, name)
#define __UNIMEM_BINARY(name, pair, expression)                    \
    inline __UNIMEM_ONE name(__UNIMEM_ONE __a, __UNIMEM_ONE __b) { \
        const float __x = __a, __y = __b;                          \
        return expression;                                         \
    }                                                              \
    __UNIMEM_LANEWISE2(pair, name)

#define __UNIMEM_OPERATOR(T, op, name)                            \
    inline T operator op(T __a, T __b) { return name(__a, __b); } \
    inline T &operator op##=(T &__a, T __b) { return __a = name(__a, __b); }
#define __UNIMEM_OPERATION(name, op)                                  \
    __UNIMEM_BINARY(name, name##2, __x op __y)                        \
    __UNIMEM_BINARY(name##_rn, name##2_rn, __x op __y)                \
    __UNIMEM_BINARY(name##_sat, name##2_sat, __saturatef(__x op __y)) \
    __UNIMEM_OPERATOR(__UNIMEM_ONE, op, name)                         \
    __UNIMEM_OPERATOR(__UNIMEM_TWO, op, name##2)

__UNIMEM_OPERATION(__hadd, +)
__UNIMEM_OPERATION(__hsub, -)
__UNIMEM_OPERATION(__hmul, *)
__UNIMEM_BINARY(__hdiv, __h2div, __x / __y)
__UNIMEM_OPERATOR(__UNIMEM_ONE, /, __hdiv)
__UNIMEM_OPERATOR(__UNIMEM_TWO, /, __h2div)
__UNIMEM_BINARY(__hmin, __hmin2, fminf(__x, __y))
__UNIMEM_BINARY(__hmax, __hmax2, fmaxf(__x, __y))
__UNIMEM_BINARY(__hmin_nan, __hmin2_nan, isnan(__x) || isnan(__y) ? __builtin_nanf("") : fminf(__x, __y))
__UNIMEM_BINARY(__hmax_nan, __hmax2_nan, isnan(__x) || isnan(__y) ? __builtin_nanf("") : fmaxf(__x, __y))

#define __UNIMEM_FUSED(suffix, expression)                                                      \
    inline __UNIMEM_ONE __hfma##suffix(__UNIMEM_ONE __a, __UNIMEM_ONE __b, __UNIMEM_ONE __c) {  \
        const float __wide[] = {__a, __b, __c};                                                 \
        const double __x = __unimem::fused_to_odd(__wide[0], __wide[1], __wide[2]);             \
        return expression;                                                                      \
    }                                                                                           \
    inline __UNIMEM_TWO __hfma2##suffix(__UNIMEM_TWO __a, __UNIMEM_TWO __b, __UNIMEM_TWO __c) { \
        return {__hfma##suffix(__a.x, __b.x, __c.x), __hfma##suffix(__a.y, __b.y, __c.y)};      \
    }

__UNIMEM_FUSED(, __x)
__UNIMEM_FUSED(_sat, __x > 0 ? fmin(__x, 1.0) : 0)
__UNIMEM_FUSED(_relu, __x <= 0 ? 0 : __x)

// a * b + c, where each pair is a complex number.
inline __UNIMEM_TWO __hcmadd(__UNIMEM_TWO __a, __UNIMEM_TWO __b, __UNIMEM_TWO __c) {
    return {__hfma(-static_cast<float>(__a.y), __b.y, __hfma(__a.x, __b.x, __c.x)),
            __hfma(__a.y, __b.x, __hfma(__a.x, __b.y, __c.y))};
}

__UNIMEM_UNARY(htanh_approx, h2tanh_approx, tanhf(__x))
__UNIMEM_UNARY(__hneg, __hneg2, -__x)
__UNIMEM_UNARY(__habs, __habs2, fabsf(__x))
__UNIMEM_UNARY(hrcp, h2rcp, 1 / __x)
#define __UNIMEM_MATH(name) __UNIMEM_UNARY(h##name, h2##name, name##f(__x))
__UNIMEM_MATH(ceil)
__UNIMEM_MATH(cos)
__UNIMEM_MATH(exp)
__UNIMEM_MATH(exp10)
__UNIMEM_MATH(exp2)
__UNIMEM_MATH(floor)
__UNIMEM_MATH(log)
__UNIMEM_MATH(log10)
__UNIMEM_MATH(log2)
__UNIMEM_MATH(rint)
__UNIMEM_MATH(rsqrt)
__UNIMEM_MATH(sin)
__UNIMEM_MATH(sqrt)
__UNIMEM_MATH(tanh)
__UNIMEM_MATH(trunc)

#define __UNIMEM_UNARY_OPERATORS(T, negate, one)        \
    inline T operator+(T __a) { return __a; }           \
    inline T operator-(T __a) { return negate(__a); }   \
    inline T &operator++(T &__a) { return __a += one; } \
    inline T &operator--(T &__a) { return __a -= one; } \
    inline T operator++(T &__a, int) {                  \
        const T __old = __a;                            \
        return ++__a, __old;                            \
    }                                                   \
    inline T operator--(T &__a, int) {                  \
        const T __old = __a;                            \
        return --__a, __old;                            \
    }

__UNIMEM_UNARY_OPERATORS(__UNIMEM_ONE, __hneg, __UNIMEM_ONE(1.f))
__UNIMEM_UNARY_OPERATORS(__UNIMEM_TWO, __hneg2, __UNIMEM_TWO(1.f, 1.f))

inline bool __hisnan(__UNIMEM_ONE __a) { return isnan(static_cast<float>(__a)); }
inline int __hisinf(__UNIMEM_ONE __a) { return __builtin_isinf_sign(static_cast<float>(__a)); }
__UNIMEM_LANEWISE1(__hisnan2, __hisnan)

#define __UNIMEM_TEST(name, expression)                                                   \
    inline bool __h##name(__UNIMEM_ONE __a, __UNIMEM_ONE __b) {                           \
        const float __x = __a, __y = __b;                                                 \
        return expression;                                                                \
    }                                                                                     \
    __UNIMEM_LANEWISE2(__h##name##2, __h##name)                                           \
    inline bool __hb##name##2(__UNIMEM_TWO __a, __UNIMEM_TWO __b) {                       \
        return __h##name(__a.x, __b.x) && __h##name(__a.y, __b.y);                        \
    }                                                                                     \
    inline unsigned __h##name##2_mask(__UNIMEM_TWO __a, __UNIMEM_TWO __b) {               \
        return __h##name(__a.x, __b.x) * 0xffffu | __h##name(__a.y, __b.y) * 0xffff0000u; \
    }
// The plain test is false for NaN, and the one that ends in u is true. Only operator!= is the latter.
#define __UNIMEM_COMPARISON(name, op, suffix)                                                           \
    __UNIMEM_TEST(name, !__builtin_isunordered(__x, __y) && __x op __y)                                 \
    __UNIMEM_TEST(name##u, __builtin_isunordered(__x, __y) || __x op __y)                               \
    inline bool operator op(__UNIMEM_ONE __a, __UNIMEM_ONE __b) { return __h##name##suffix(__a, __b); } \
    inline bool operator op(__UNIMEM_TWO __a, __UNIMEM_TWO __b) { return __hb##name##suffix##2(__a, __b); }

__UNIMEM_COMPARISON(eq, ==, )
__UNIMEM_COMPARISON(ne, !=, u)
__UNIMEM_COMPARISON(lt, <, )
__UNIMEM_COMPARISON(le, <=, )
__UNIMEM_COMPARISON(gt, >, )
__UNIMEM_COMPARISON(ge, >=, )

__UNIMEM_SHUFFLES(__UNIMEM_ONE)
__UNIMEM_SHUFFLES(__UNIMEM_TWO)

inline __UNIMEM_ONE atomicAdd(__UNIMEM_ONE *__address, __UNIMEM_ONE __x) {
    return __UNIMEM_NAME(__ushort_as_, )(__unimem::update(&__address->__bits, [__x](unsigned short __old) {
        return (__UNIMEM_NAME(__ushort_as_, )(__old) + __x).__bits;
    }));
}

// CUDA makes each half of this atomic, but not the whole.
inline __UNIMEM_TWO atomicAdd(__UNIMEM_TWO *__address, __UNIMEM_TWO __v) {
    return {atomicAdd(&__address->x, __v.x), atomicAdd(&__address->y, __v.y)};
}
