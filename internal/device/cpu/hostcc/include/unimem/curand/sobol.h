// Sobol's quasirandom sequences, and their distributions. The kernel's caller supplies the direction numbers.
//
// Only successive points of such a sequence are spread evenly, so each distribution takes one number for each result.
#pragma once

typedef unsigned curandDirectionVectors32_t[32];
typedef unsigned long long curandDirectionVectors64_t[64];

namespace __unimem_random::sobol {

// Point n is the scramble, xor the direction of each bit that is set in the Gray code of n.
template <class State, class Word> void skip(Word count, State *state) {
    const Word changed = state->i ^ (state->i + count);
    state->i += count;
    for (Word code = changed ^ changed >> 1; code; code &= code - 1)
        state->x ^= state->direction_vectors[__builtin_ctzll(code)];
}

template <class State, class Word> void start(const Word *directions, Word scramble, Word offset, State *state) {
    state->i = 0;
    state->x = state->c = scramble;
    memcpy(state->direction_vectors, directions, sizeof state->direction_vectors);
    skip(offset, state);
}

inline unsigned upper_word(unsigned bits) { return bits; }
inline unsigned upper_word(unsigned long long bits) { return bits >> 32; }

inline double uniform(unsigned bits) { return (bits + 1.0) * 0x1p-32; }
inline double uniform(unsigned long long bits) { return (bits >> 11) * 0x1p-53 + 0x1p-54; }

// Inverts the normal distribution at the middle of a step. The upper half is mirrored, or it would lose its digits.
__noinline__ inline double normal(unsigned long long step, int bits) {
    const unsigned long long steps = 1ull << bits;
    if (step > steps / 2) return -normal(steps - 1 - step, bits);
    return normcdfinv((step + 0.5) / steps);
}
inline double normal(unsigned bits) { return normal(bits, 32); }
inline double normal(unsigned long long bits) { return normal(bits >> 11, 53); }

} // namespace __unimem_random::sobol

#define __UNIMEM_SOBOL_STATE(State, Word)                                                                        \
    struct State {                                                                                               \
        Word i, x, c; /* the number of the next point, that point, and the scramble */                           \
        Word direction_vectors[8 * sizeof(Word)];                                                                \
    };                                                                                                           \
    typedef State State##_t;                                                                                     \
    template <class = State *> void skipahead(Word n, State *state) { __unimem_random::sobol::skip(n, state); }  \
    inline Word curand(State *state) {                                                                           \
        const Word point = state->x;                                                                             \
        skipahead(1, state);                                                                                     \
        return point;                                                                                            \
    }                                                                                                            \
    inline float curand_uniform(State *state) {                                                                  \
        return __unimem_random::sobol::upper_word(curand(state)) * 0x1p-32f + 0x1p-33f;                          \
    }                                                                                                            \
    inline double curand_uniform_double(State *state) { return __unimem_random::sobol::uniform(curand(state)); } \
    inline float curand_normal(State *state) {                                                                   \
        return __unimem_random::sobol::normal(__unimem_random::sobol::upper_word(curand(state)));                \
    }                                                                                                            \
    inline double curand_normal_double(State *state) { return __unimem_random::sobol::normal(curand(state)); }   \
    inline float curand_log_normal(State *state, float mean, float deviation) {                                  \
        return expf(mean + deviation * curand_normal(state));                                                    \
    }                                                                                                            \
    inline double curand_log_normal_double(State *state, double mean, double deviation) {                        \
        return exp(mean + deviation * curand_normal_double(state));                                              \
    }

#define __UNIMEM_SOBOL(bits, Word)                                                                                  \
    __UNIMEM_SOBOL_STATE(curandStateSobol##bits, Word)                                                              \
    __UNIMEM_SOBOL_STATE(curandStateScrambledSobol##bits, Word)                                                     \
    inline void curand_init(Word *directions, Word offset, curandStateSobol##bits *state) {                         \
        __unimem_random::sobol::start(directions, static_cast<Word>(0), offset, state);                             \
    }                                                                                                               \
    inline void curand_init(Word *directions, Word scramble, Word offset, curandStateScrambledSobol##bits *state) { \
        __unimem_random::sobol::start(directions, scramble, offset, state);                                         \
    }
__UNIMEM_SOBOL(32, unsigned)
__UNIMEM_SOBOL(64, unsigned long long)
