// MRG32k3a of L'Ecuyer, the difference of two linear recurrences of order three.
#pragma once

#include "state.h"

struct curandStateMRG32k3a {
    unsigned s1[3], s2[3]; // the last values of each recurrence, oldest first
    __UNIMEM_SPARE_NORMALS
};
typedef curandStateMRG32k3a curandStateMRG32k3a_t;

namespace __unimem_random::mrg {

using Wide = unsigned long long;

// The next value is the sum of the last three, each times its factor.
template <Wide modulus, Wide oldest, Wide middle, Wide newest> struct Recurrence {
    static constexpr unsigned dot(const unsigned (&a)[3], Wide b0, Wide b1, Wide b2) {
        return (a[0] * b0 % modulus + a[1] * b1 % modulus + a[2] * b2 % modulus) % modulus;
    }

    static unsigned step(unsigned (&last)[3]) {
        const unsigned next = dot(last, oldest, middle, newest);
        last[0] = last[1];
        last[1] = last[2];
        return last[2] = next;
    }

    // of[i] is the matrix of 2^i steps.
    struct Jumps {
        unsigned of[127 + 64][3][3] = {{{0, 1, 0}, {0, 0, 1}, {oldest, middle, newest}}};
        constexpr Jumps() {
            for (int i = 1; i < 127 + 64; i++) {
                const auto &half = of[i - 1];
                for (int row = 0; row < 3; row++) {
                    for (int column = 0; column < 3; column++)
                        of[i][row][column] = dot(half[row], half[0][column], half[1][column], half[2][column]);
                }
            }
        }
    };

    // Takes n * 2^scale steps.
    __noinline__ static void jump(Wide n, int scale, unsigned (&last)[3]) {
        static constexpr Jumps jumps;
        for (; n; n &= n - 1) {
            const unsigned old[] = {last[0], last[1], last[2]};
            for (int row = 0; row < 3; row++)
                last[row] = dot(jumps.of[scale + __builtin_ctzll(n)][row], old[0], old[1], old[2]);
        }
    }

    static unsigned seeded(unsigned factor) { return Wide{12345} * factor % modulus; }
};

constexpr Wide first_modulus = 4294967087, second_modulus = 4294944443;
using First = Recurrence<first_modulus, first_modulus - 810728, 1403580, 0>;
using Second = Recurrence<second_modulus, second_modulus - 1370589, 0, 527612>;

// Returns a number from 1 to first_modulus.
__noinline__ inline double next(curandStateMRG32k3a *state) {
    const Wide first = First::step(state->s1), second = Second::step(state->s2);
    return first > second ? first - second : first + first_modulus - second;
}

inline void jump(Wide n, int scale, curandStateMRG32k3a *state) {
    First::jump(n, scale, state->s1);
    Second::jump(n, scale, state->s2);
}

} // namespace __unimem_random::mrg

// The factor stretches the numbers over all 32 bits.
inline unsigned curand(curandStateMRG32k3a *state) { return __unimem_random::mrg::next(state) * 1.000000048662; }

inline void skipahead(unsigned long long n, curandStateMRG32k3a *state) { __unimem_random::mrg::jump(n, 0, state); }
inline void skipahead_subsequence(unsigned long long n, curandStateMRG32k3a *state) {
    __unimem_random::mrg::jump(n, 76, state);
}
inline void skipahead_sequence(unsigned long long n, curandStateMRG32k3a *state) {
    __unimem_random::mrg::jump(n, 127, state);
}

inline void curand_init(unsigned long long seed, unsigned long long subsequence, unsigned long long offset,
                        curandStateMRG32k3a *state) {
    using __unimem_random::mrg::First, __unimem_random::mrg::Second;
    const unsigned low = seed ? seed ^ 0x55555555 : 1, high = seed ? seed >> 32 ^ 0xaaaaaaaa : 1;
    *state = {{First::seeded(low), First::seeded(high), First::seeded(low)},
              {Second::seeded(high), Second::seeded(low), Second::seeded(high)}};
    skipahead_subsequence(subsequence, state);
    skipahead(offset, state);
}
