// Where the running thread is in its block and its grid.
#pragma once

#include "vectors.h"

// Being static and apart, these cannot alias a kernel's pointers unless it takes their address.
// That lets the compiler keep them in registers and vectorise the loop over threads.
static __thread uint3 threadIdx, blockIdx;
static __thread dim3 blockDim, gridDim;
constexpr int warpSize = 32;

namespace __unimem {

constexpr unsigned warp_size = warpSize, max_threads = 1024;

__attribute__((always_inline)) inline unsigned thread_rank() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}
inline unsigned lane_rank() { return thread_rank() % warp_size; }

} // namespace __unimem
