// For kernels that check their own results against plain loops. Each has these two parameters, and no others.
#define CHECKS(name) extern "C" __global__ void name(unsigned *failed_line, unsigned *passed)
#define REPORT unsigned *failed_line, unsigned *passed
#define EXPECT(...) expect(failed_line, passed, __LINE__, __VA_ARGS__)

// The functions of the tests are not inlined, which halves the time to compile them.
__device__ __noinline__ void expect(REPORT, unsigned line, bool holds) {
    holds ? atomicAdd(passed, 1) : atomicCAS(failed_line, 0, line);
}

// Values without a pattern, from -50 to 49, and reals whose sum depends on the order of adding.
__device__ __noinline__ int number(unsigned i) { return (i * 2654435761u >> 9) % 100 - 50; }
__device__ __noinline__ float real(unsigned i) { return __fdiv_rn(number(i), 7 + i % 13); }

// The sum of the numbers from first up to end.
__device__ __noinline__ int sum_of(int first, int end) {
    int sum = 0;
    for (int i = first; i < end; i++) sum += number(i);
    return sum;
}
