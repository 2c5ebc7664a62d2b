// The source of scheduled.unimem, whose threads the worker schedules. It was made by the first release that did so, with
//
//     unimem build -t cpu,checked scheduled.cu
//
// Never make it again: it shows that the stored code of that release still runs.
#include <cooperative_groups.h>

// Each of 2 cooperative blocks of 64 threads sums its numbers in three ways, and then reads the other block's sum.
__global__ void sums(unsigned *x) {
    __shared__ volatile unsigned s[64];
    unsigned t = threadIdx.x, v = s[t] = x[blockIdx.x * 64 + t];
    for (int d = 16; d; d /= 2) v += __shfl_xor_sync(~0u, v, d);
    unsigned odd = __syncthreads_count(t % 2), most = __reduce_max_sync(~0u, t);
    if (t < 32)
        for (int d = 32; d; d /= 2) s[t] += s[t + d];
    if (t == 0) x[128 + blockIdx.x] = s[0] + v + odd + most;
    cooperative_groups::this_grid().sync();
    if (t == 0) x[blockIdx.x] = x[129 - blockIdx.x];
}

__global__ void race(unsigned *x) { x[0]++; }
