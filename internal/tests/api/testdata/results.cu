// Variables that kernels write, for the host to read back.
struct Tally { int count; float mean; };

__device__ unsigned total = 7;
__device__ Tally tally;
__device__ unsigned squares[3000];
__device__ unsigned *noted;
__device__ signed char tiny = -3;
__device__ unsigned long long huge = 1ULL << 63;
__constant__ float ratio = 0.25f;

extern "C" __global__ void add_to_total(unsigned amount, long long ticks) {
    for (long long start = clock64(); clock64() - start < ticks;) __nanosleep(10000);
    total += amount;
}

extern "C" __global__ void write_results(unsigned *p) {
    tally = {tiny, ratio + huge % 2};
    for (unsigned i = 0; i < 3000; i++) squares[i] = i * i;
    noted = p;
}
