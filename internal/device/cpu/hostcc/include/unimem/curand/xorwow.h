// XORWOW, cuRAND's default generator: Marsaglia's xorshift on five words, plus a counter.
#pragma once

#include "state.h"

struct curandStateXORWOW {
    unsigned d, v[5];
    __UNIMEM_SPARE_NORMALS
};
typedef curandStateXORWOW curandStateXORWOW_t, curandState_t, curandState;

namespace __unimem_random::xorwow {

constexpr unsigned counter_step = 362437;
constexpr int subsequence_bits = 67; // a subsequence is 2^67 numbers long

inline void step(unsigned (&words)[5]) {
    const unsigned oldest = words[0] ^ words[0] >> 2, newest = words[4];
    for (int i = 0; i < 4; i++) words[i] = words[i + 1];
    words[4] = newest ^ newest << 4 ^ oldest ^ oldest << 1;
}

// A step is a linear map on 160 bits, so it is a root of its characteristic polynomial over GF(2). Hence n steps are
// the same map as the remainder of x^n by that polynomial, which takes 160 steps to apply however large n is.
struct Polynomial {
    __uint128_t low; // the coefficients of x^0 to x^127
    unsigned high;   // and of x^128 to x^159
};

// The characteristic polynomial without its term x^160. Berlekamp and Massey's algorithm finds it from 320 outputs.
constexpr Polynomial characteristic = {__uint128_t{0x0f3c003500062121} << 64 | 0x0861003000060001, 0x00000f0e};

// Squaring over GF(2) doubles each exponent. This is Horner's rule on the 320 coefficients of the square.
constexpr Polynomial squared(Polynomial p) {
    __uint128_t low = 0;
    unsigned long long high = 0;
    for (int i = 159; i >= 0; i--) {
        high = high << 2 | static_cast<unsigned>(low >> 126);
        low = low << 2 | ((i < 128 ? p.low >> i : p.high >> (i - 128)) & 1);
        if (high >> 33) low ^= characteristic.low << 1, high ^= (1ull << 32 | characteristic.high) << 1;
        if (high >> 32) low ^= characteristic.low, high ^= 1ull << 32 | characteristic.high;
    }
    return {low, static_cast<unsigned>(high)};
}

// jumps[i] stands for 2^i steps. As a template, the table costs time to compile only in a source that jumps.
template <int count> struct Jumps {
    Polynomial of[count] = {{2, 0}};
    constexpr Jumps() {
        for (int i = 1; i < count; i++) of[i] = squared(of[i - 1]);
    }
};
template <int count> constexpr Jumps<count> jumps;

inline void apply(const Polynomial &p, unsigned (&state)[5]) {
    unsigned words[5], sum[5] = {};
    for (int i = 0; i < 5; i++) words[i] = state[i];
    for (int part = 0; part < 5; part++) {
        const unsigned coefficients = part < 4 ? p.low >> 32 * part : p.high;
        for (int bit = 0; bit < 32; bit++, step(words)) {
            for (int i = 0; i < 5; i++) sum[i] ^= words[i] & -(coefficients >> bit & 1);
        }
    }
    for (int i = 0; i < 5; i++) state[i] = sum[i];
}

// Takes n * 2^scale steps.
template <int count = subsequence_bits + 64>
__noinline__ void jump(unsigned long long n, int scale, unsigned (&state)[5]) {
    for (; n; n &= n - 1) apply(jumps<count>.of[scale + __builtin_ctzll(n)], state);
}

} // namespace __unimem_random::xorwow

inline unsigned curand(curandStateXORWOW *state) {
    __unimem_random::xorwow::step(state->v);
    state->d += __unimem_random::xorwow::counter_step;
    return state->v[4] + state->d;
}

inline void skipahead(unsigned long long n, curandStateXORWOW *state) {
    __unimem_random::xorwow::jump(n, 0, state->v);
    state->d += __unimem_random::xorwow::counter_step * static_cast<unsigned>(n);
}

// The counter comes round to where it was after each 2^32 steps.
inline void skipahead_sequence(unsigned long long n, curandStateXORWOW *state) {
    __unimem_random::xorwow::jump(n, __unimem_random::xorwow::subsequence_bits, state->v);
}

// The seed is stirred into Marsaglia's starting values with the constants that define cuRAND's streams.
inline void curand_init(unsigned long long seed, unsigned long long subsequence, unsigned long long offset,
                        curandStateXORWOW *state) {
    const unsigned low = (seed ^ 0xaad26b49) * 1099087573, high = (seed >> 32 ^ 0xf7dcefdd) * 2591861531;
    *state = {6615241 + low + high,
              {123456789 + low, 362436069 ^ low, 521288629 + high, 88675123 ^ high, 5783321 + low}};
    skipahead_sequence(subsequence, state);
    skipahead(offset, state);
}
