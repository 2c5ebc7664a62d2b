// cuRAND's distributions for device code.
//
// Each takes as many numbers from its generator as it does on a GPU, and uses them in the same way, so a seed gives the
// same stream. The one exception is marked.
#pragma once

#include "unimem/curand/mrg32k3a.h"
#include "unimem/curand/philox.h"
#include "unimem/curand/sobol.h"
#include "unimem/curand/xorwow.h"

// A uniform number is above 0 and at most 1.
inline float _curand_uniform(unsigned bits) { return bits * 0x1p-32f + 0x1p-33f; }
inline float4 _curand_uniform4(uint4 bits) {
    return {_curand_uniform(bits.x), _curand_uniform(bits.y), _curand_uniform(bits.z), _curand_uniform(bits.w)};
}
inline double _curand_uniform_double_hq(unsigned low, unsigned high) {
    return (low ^ static_cast<unsigned long long>(high) << 21) * 0x1p-53 + 0x1p-54;
}

inline double curand_uniform_double(curandStateXORWOW *state) {
    const unsigned low = curand(state);
    return _curand_uniform_double_hq(low, curand(state));
}
inline double curand_uniform_double(curandStatePhilox4_32_10 *state) { return (curand(state) + 1.0) * 0x1p-32; }
inline double curand_uniform_double(curandStateMRG32k3a *state) {
    return __unimem_random::mrg::next(state) * 2.3283065498378288e-10;
}

inline float curand_uniform(curandStateXORWOW *state) { return _curand_uniform(curand(state)); }
inline float curand_uniform(curandStatePhilox4_32_10 *state) { return _curand_uniform(curand(state)); }
inline float curand_uniform(curandStateMRG32k3a *state) { return curand_uniform_double(state); }

inline float4 curand_uniform4(curandStatePhilox4_32_10 *state) { return _curand_uniform4(curand4(state)); }
inline double2 curand_uniform2_double(curandStatePhilox4_32_10 *state) {
    const uint4 bits = curand4(state);
    return {_curand_uniform_double_hq(bits.x, bits.y), _curand_uniform_double_hq(bits.z, bits.w)};
}

namespace __unimem_random {

// Box and Muller's transform turns two uniform numbers into two normal ones.
__noinline__ inline float2 normal_pair(float uniform, float turns) {
    const float radius = sqrtf(-2 * logf(uniform)), angle = turns * 6.2831855f;
    return {radius * sinf(angle), radius * cosf(angle)};
}
__noinline__ inline double2 normal_pair(double uniform, double turns) {
    const double radius = sqrt(-2 * log(uniform));
    return {radius * sinpi(2 * turns), radius * cospi(2 * turns)};
}

// Returns what a pair has first, and keeps the second for the next call with the same kind.
enum Kind { none, normal, log_normal };
template <class Number, class MakePair>
Number one_of_pair(Kind kind, int &spare_kind, Number &spare, MakePair make_pair) {
    if (spare_kind == kind) {
        spare_kind = none;
        return spare;
    }
    const auto pair = make_pair();
    spare_kind = kind;
    spare = pair.y;
    return pair.x;
}

template <class Four, class MakePair> Four two_pairs(MakePair make_pair) {
    const auto first = make_pair(), second = make_pair();
    return {first.x, first.y, second.x, second.y};
}

} // namespace __unimem_random

inline double4 curand_uniform4_double(curandStatePhilox4_32_10 *state) {
    return __unimem_random::two_pairs<double4>([=] { return curand_uniform2_double(state); });
}

template <class State> float2 curand_normal2(State *state) {
    const float first = curand_uniform(state);
    return __unimem_random::normal_pair(first, curand_uniform(state));
}
template <class State> double2 curand_normal2_double(State *state) {
    const double first = curand_uniform_double(state);
    return __unimem_random::normal_pair(first, curand_uniform_double(state));
}
inline double2 curand_normal2_double(curandStatePhilox4_32_10 *state) {
    const double2 uniform = curand_uniform2_double(state);
    return __unimem_random::normal_pair(uniform.x, uniform.y);
}

// suffix ends the names of the functions and of the state's members.
#define __UNIMEM_NORMALS(Real, suffix)                                                                           \
    template <class State> Real##2 curand_log_normal2##suffix(State *state, Real mean, Real deviation) {         \
        const Real##2 pair = curand_normal2##suffix(state);                                                      \
        return {exp(mean + deviation * pair.x), exp(mean + deviation * pair.y)};                                 \
    }                                                                                                            \
    template <class State> Real curand_normal##suffix(State *state) {                                            \
        return __unimem_random::one_of_pair(__unimem_random::normal, state->boxmuller_flag##suffix,              \
                                            state->boxmuller_extra##suffix,                                      \
                                            [=] { return curand_normal2##suffix(state); });                      \
    }                                                                                                            \
    template <class State> Real curand_log_normal##suffix(State *state, Real mean, Real deviation) {             \
        return __unimem_random::one_of_pair(__unimem_random::log_normal, state->boxmuller_flag##suffix,          \
                                            state->boxmuller_extra##suffix,                                      \
                                            [=] { return curand_log_normal2##suffix(state, mean, deviation); }); \
    }                                                                                                            \
    inline Real##4 curand_normal4##suffix(curandStatePhilox4_32_10 *state) {                                     \
        return __unimem_random::two_pairs<Real##4>([=] { return curand_normal2##suffix(state); });               \
    }                                                                                                            \
    inline Real##4 curand_log_normal4##suffix(curandStatePhilox4_32_10 *state, Real mean, Real deviation) {      \
        return __unimem_random::two_pairs<Real##4>(                                                              \
            [=] { return curand_log_normal2##suffix(state, mean, deviation); });                                 \
    }
__UNIMEM_NORMALS(float, )
__UNIMEM_NORMALS(double, _double)

namespace __unimem_random {

// Knuth's method counts how many uniform numbers it takes to bring their product down to exp(-mean).
template <class State> unsigned poisson_by_product(State *state, float mean) {
    unsigned count = 0;
    for (float product = expf(mean); (product *= curand_uniform(state)) > 1;) count++;
    return count;
}

// Hörmann's transformed rejection. A GPU uses another method, which rests on its approximate instructions, so here the
// distribution is the same and the numbers are not.
template <class State> unsigned poisson_by_rejection(State *state, double mean) {
    const double b = 0.931 + 2.53 * sqrt(mean), a = 0.02483 * b - 0.059, hat = 1.1239 + 1.1328 / (b - 3.4);
    for (;;) {
        const double centred = curand_uniform(state) - 0.5, height = curand_uniform(state),
                     margin = 0.5 - fabs(centred);
        const double count = floor((2 * a / margin + b) * centred + mean + 0.43);
        if (margin >= 0.07 && height <= 0.9277 - 3.6224 / (b - 2)) return count;
        if (count < 0 || (margin < 0.013 && height > margin)) continue;
        if (log(height * hat / (a / (margin * margin) + b)) <= count * log(mean) - mean - lgamma(count + 1))
            return count;
    }
}

constexpr double poisson_is_normal_above = 4000;
inline unsigned poisson_by_normal(double normal, double mean) {
    return __double2uint_rz(sqrt(mean) * normal + mean + 0.5);
}

} // namespace __unimem_random

template <class State> __noinline__ unsigned curand_poisson(State *state, double mean) {
    using namespace __unimem_random;
    if (mean < 64) return poisson_by_product(state, mean);
    if (mean <= poisson_is_normal_above) return poisson_by_rejection(state, mean);
    return poisson_by_normal(curand_normal_double(state), mean);
}

inline uint4 curand_poisson4(curandStatePhilox4_32_10 *state, double mean) {
    using __unimem_random::poisson_by_normal;
    if (mean <= __unimem_random::poisson_is_normal_above) {
        return {curand_poisson(state, mean), curand_poisson(state, mean), curand_poisson(state, mean),
                curand_poisson(state, mean)};
    }
    const double4 normals = curand_normal4_double(state);
    return {poisson_by_normal(normals.x, mean), poisson_by_normal(normals.y, mean), poisson_by_normal(normals.z, mean),
            poisson_by_normal(normals.w, mean)};
}
