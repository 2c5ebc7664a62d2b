// A barrier for some of a thread block's warps, which CUDA has no built-in function for, and an exchange across it.
#pragma once

#include "../collective.h"

namespace __unimem {
// Variables of this namespace do not count as the kernel's __shared__ memory.
template <class T> static __thread __unimem_collective::Storage<T, 32> warp_values;
} // namespace __unimem

namespace __unimem_collective {

// Waits for the calling thread's tile of so many threads, which is the whole thread block or a power of two of warps.
//
// Each tile of 64 to 512 threads has a count of the warps that have ever arrived. The tiles are numbered as the nodes
// of a binary tree. Between barriers a count is a multiple of the tile's warps, so the next thread block can go on from
// it.
__noinline__ inline void sync_warps(unsigned threads) {
    const unsigned in_block = blockDim.x * blockDim.y * blockDim.z;
    if (threads == in_block) return __syncthreads();
    if (in_block % threads)
        __unimem::fail_thread("a thread block of %u threads cannot be divided into tiles of %u", in_block, threads);
    __syncwarp();
    if (lane_rank() == 0) {
        unsigned *arrivals = &__unimem::run->tile_arrivals[(1024 + __unimem::thread_rank()) / threads];
        const unsigned warps = threads / 32;
        __threadfence_block();
        const unsigned turn = atomicAdd(arrivals, 1) / warps;
        while (atomicAdd(arrivals, 0) / warps == turn) let_others_run();
        __threadfence_block();
    }
    __syncwarp();
}

// One thread of each warp of the tile gives a value. Lane i of every warp gets that of the tile's warp i % warps.
template <unsigned threads, class T> inline T from_warps(T value, bool gives) {
    constexpr unsigned warps = threads / 32;
    const unsigned warp = __unimem::thread_rank() / 32;
    if (gives) __unimem::warp_values<T>[warp] = value;
    sync_warps(threads);
    value = __unimem::warp_values<T>[warp / warps * warps + lane_rank() % warps];
    sync_warps(threads);
    return value;
}

} // namespace __unimem_collective
