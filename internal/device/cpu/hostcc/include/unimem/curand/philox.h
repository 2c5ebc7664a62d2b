// Philox4x32-10 of Salmon, Moraes, Dror and Shaw, which enciphers a counter of 128 bits into four numbers.
#pragma once

#include "state.h"

struct curandStatePhilox4_32_10 {
    uint4 ctr, output;
    uint2 key;
    unsigned STATE; // how many numbers of output have been used
    __UNIMEM_SPARE_NORMALS
};
typedef curandStatePhilox4_32_10 curandStatePhilox4_32_10_t;

inline uint4 curand_Philox4x32_10(uint4 counter, uint2 key) {
    for (int pass = 0; pass < 10; pass++) {
        const unsigned long long first = 0xd2511f53ull * counter.x, second = 0xcd9e8d57ull * counter.z;
        counter = make_uint4(second >> 32 ^ counter.y ^ key.x, second, first >> 32 ^ counter.w ^ key.y, first);
        key = {key.x + 0x9e3779b9, key.y + 0xbb67ae85};
    }
    return counter;
}

namespace __unimem_random {

__noinline__ inline void advance_counter(__uint128_t steps, curandStatePhilox4_32_10 *state) {
    state->ctr = __unimem::bit_cast<uint4>(__unimem::bit_cast<__uint128_t>(state->ctr) + steps);
    state->output = curand_Philox4x32_10(state->ctr, state->key);
}

} // namespace __unimem_random

inline unsigned curand(curandStatePhilox4_32_10 *state) {
    const unsigned used = state->STATE,
                   numbers[] = {state->output.x, state->output.y, state->output.z, state->output.w};
    state->STATE = (used + 1) % 4;
    if (used == 3) __unimem_random::advance_counter(1, state);
    return numbers[used % 4];
}

inline uint4 curand4(curandStatePhilox4_32_10 *state) {
    const uint4 old = state->output;
    __unimem_random::advance_counter(1, state);
    const unsigned numbers[] = {old.x, old.y, old.z, old.w, state->output.x, state->output.y, state->output.z};
    const unsigned *next = numbers + state->STATE % 4;
    return {next[0], next[1], next[2], next[3]};
}

inline void skipahead(unsigned long long n, curandStatePhilox4_32_10 *state) {
    const __uint128_t position = __uint128_t{n} + state->STATE;
    state->STATE = position % 4;
    __unimem_random::advance_counter(position / 4, state);
}

inline void skipahead_sequence(unsigned long long n, curandStatePhilox4_32_10 *state) {
    __unimem_random::advance_counter(__uint128_t{n} << 64, state);
}

inline void curand_init(unsigned long long seed, unsigned long long subsequence, unsigned long long offset,
                        curandStatePhilox4_32_10 *state) {
    *state = {make_uint4(0, 0, subsequence, subsequence >> 32), {}, make_uint2(seed, seed >> 32)};
    skipahead(offset, state);
}
