#include <curand_kernel.h>

static_assert(sizeof(curandState) == 48 && sizeof(curandStatePhilox4_32_10_t) == 64 && sizeof(curandStateMRG32k3a) == 48);

// Digest folds the bits of many numbers into one.
struct Digest {
    unsigned long long sum = 0;
    __device__ void add(unsigned long long bits) { sum = sum * 0x100000001b3 + bits; }
    template <class T> __device__ void operator()(T value) {
        unsigned words[sizeof value / 4];
        memcpy(words, &value, sizeof value);
        for (unsigned word : words) add(word);
    }
};

// Each of 24 threads has another seed, subsequence and offset, of many lengths. MRG32k3a has only 2^51 subsequences.
template <class State> __device__ __noinline__ State start(unsigned thread) {
    const unsigned long long bits = 0x9e3779b97f4a7c15 * thread;
    State state;
    curand_init(bits >> thread % 3 * 30, bits >> (14 + thread % 4 * 15), bits >> thread % 5 * 15, &state);
    return state;
}

template <class State> __device__ unsigned long long exact_numbers(unsigned thread) {
    State state = start<State>(thread);
    Digest digest;
    for (int i = 0; i < 50; i++) {
        digest(curand(&state));
        digest(curand_uniform(&state));
        digest(curand_uniform_double(&state));
        if constexpr (sizeof state == 64) {
            digest(curand4(&state));
            digest(curand_uniform4(&state));
            digest(curand_uniform2_double(&state));
        }
        if (i == 20) skipahead(1000003, &state);
        if (i == 30) skipahead_sequence(77, &state);
    }
    digest(curand_poisson(&state, 7.5));
    digest(curand_poisson(&state, 1e5));
    return digest.sum;
}

__device__ int rounds = 4; // a constant would have the loops unrolled

// The weights make the sum depend on which number came when.
template <class State> __device__ double rounded_numbers(unsigned thread) {
    State state = start<State>(thread);
    double sum = 0;
    for (int i = 1; i < rounds; i++) {
        sum += 1 * i * curand_normal(&state);
        sum += 2 * i * curand_normal_double(&state);
        sum += 3 * i * curand_normal2(&state).y;
        sum += 4 * i * curand_normal2_double(&state).x;
        if constexpr (sizeof state == 64) {
            sum += 5 * i * curand_normal4(&state).w;
            sum += 6 * i * curand_log_normal4(&state, 0.5f, 0.25f).z;
        }
    }
    for (int i = 1; i < rounds; i++) {
        sum += 7 * i * curand_log_normal(&state, 0.5f, 0.25f);
        sum += 8 * i * curand_log_normal_double(&state, 0.5, 0.25);
    }
    return sum;
}

// The directions need not be good ones for this.
template <class State, class Word, class... Scramble> __device__ void quasirandom(unsigned long long *exact, double *rounded, Scramble... scramble) {
    Word directions[8 * sizeof(Word)];
    for (int i = 0; i < 8 * sizeof(Word); i++) directions[i] = 0x9e3779b97f4a7c15 * (i + 1);
    State state;
    curand_init(directions, scramble..., 1000 * threadIdx.x, &state);
    Digest digest;
    for (int i = 0; i < rounds; i++) {
        digest(curand(&state));
        digest(curand_uniform(&state));
        digest(curand_uniform_double(&state));
        skipahead(77, &state);
    }
    atomicAdd(exact, digest.sum);
    // A Sobol generator makes a normal number from a single uniform one.
    State same = state;
    atomicAdd(rounded, fabs(normcdf(curand_normal_double(&state)) - curand_uniform_double(&same)));
    atomicAdd(rounded, fabs(normcdf(1.0 * curand_normal(&state)) - curand_uniform(&same)));
}

extern "C" __global__ void streams(unsigned long long *exact, double *rounded) {
    atomicAdd(&exact[0], exact_numbers<curandState>(threadIdx.x));
    atomicAdd(&exact[1], exact_numbers<curandStatePhilox4_32_10_t>(threadIdx.x));
    atomicAdd(&exact[2], exact_numbers<curandStateMRG32k3a>(threadIdx.x));
    quasirandom<curandStateSobol32, unsigned>(&exact[3], &rounded[3]);
    quasirandom<curandStateScrambledSobol64, unsigned long long>(&exact[3], &rounded[3], 12345);
    atomicAdd(&rounded[0], rounded_numbers<curandState>(threadIdx.x));
    atomicAdd(&rounded[1], rounded_numbers<curandStatePhilox4_32_10_t>(threadIdx.x));
    atomicAdd(&rounded[2], rounded_numbers<curandStateMRG32k3a>(threadIdx.x));
}

extern "C" __global__ void poisson(unsigned *out, int each, double mean) {
    curandState state;
    curand_init(1, threadIdx.x, 0, &state);
    for (int i = 0; i < each; i++) out[threadIdx.x * each + i] = curand_poisson(&state, mean);
}
