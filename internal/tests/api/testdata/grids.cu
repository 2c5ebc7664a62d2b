// Kernels that need their whole grid to run at once, or much shared memory, and kernels that only look so.
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

__device__ __noinline__ void await_grid(cg::grid_group grid) { grid.sync(); }
__device__ __noinline__ void await_group(cg::thread_group group) { group.sync(); }

// Moves each element one place down, and the first to the end. x has an element for each block.
extern "C" __global__ void rotate_blocks(unsigned *x) {
    unsigned next = x[(blockIdx.x + 1) % gridDim.x];
    await_grid(cg::this_grid());
    if (threadIdx.x == 0) x[blockIdx.x] = next;
}

extern "C" __global__ void count_from_end(unsigned *x, unsigned *threads) {
    cg::grid_group grid = cg::this_grid();
    if (grid.size() == 0) __trap();
    await_group(cg::this_thread_block());
    x[grid.thread_rank()] = grid.size() - grid.thread_rank();
    atomicAdd(threads, 1);
}

// Each block waits for all others by itself. A block that waits in vain for some seconds adds to *lonely.
extern "C" __global__ void meet_by_hand(unsigned *arrived, unsigned *lonely) {
    if (threadIdx.x != 0) return;
    unsigned all = (atomicAdd(arrived, 1) / gridDim.x + 1) * gridDim.x;
    for (long long start = clock64(); atomicAdd(arrived, 0) < all && !atomicAdd(lonely, 0); __nanosleep(100000))
        if (clock64() - start > 20000000000LL) atomicAdd(lonely, 1);
}

// Passes x through the dynamic shared memory, which must have room for it, and reverses it.
extern "C" __global__ void reverse_in_shared(unsigned *x, unsigned n) {
    extern __shared__ unsigned staged[];
    for (unsigned i = threadIdx.x; i < n; i += blockDim.x) staged[i] = x[i];
    __syncthreads();
    for (unsigned i = threadIdx.x; i < n; i += blockDim.x) x[i] = staged[n - 1 - i];
}

extern "C" __global__ void use_32_kib(unsigned *x) {
    __shared__ unsigned fixed[8192];
    fixed[x[0]] = x[1];
    __syncthreads();
    x[2] = fixed[x[3]];
}
