// Kernels that count on a warp's lanes to run in step through volatile accesses, as much older code does.
#include "spin.cuh"

__device__ void finish_sum(volatile int *s, int t) {
    s[t] += s[t + 32];
    s[t] += s[t + 16];
    s[t] += s[t + 8];
    s[t] += s[t + 4];
    s[t] += s[t + 2];
    s[t] += s[t + 1];
}

__global__ void sum(int *out, const int *in) {
    __shared__ int s[128];
    int t = threadIdx.x;
    s[t] = in[blockIdx.x * 128 + t];
    __syncthreads();
    if (t < 64) s[t] += s[t + 64];
    __syncthreads();
    if (t < 32) finish_sum(s, t);
    if (t == 0) out[blockIdx.x] = s[0];
}

// Lanes that skip a branch must wait for the others, or they would read the total too early.
__global__ void scan_with_branches(int *out, const int *in) {
    __shared__ volatile int s[128];
    int t = threadIdx.x, lane = t % 32, i = blockIdx.x * 128 + t;
    s[t] = in[i];
    if (lane >= 1) s[t] += s[t - 1];
    if (lane >= 2) s[t] += s[t - 2];
    if (lane >= 4) s[t] += s[t - 4];
    if (lane >= 8) s[t] += s[t - 8];
    if (lane >= 16) s[t] += s[t - 16];
    out[i] = s[t] + 1000 * s[t | 31];
}

// In the second loop, lanes that skip the early rounds must not run ahead into the later ones.
__global__ void scan_up_and_down(int *out, const int *in) {
    __shared__ volatile int all[128];
    int t = threadIdx.x, lane = t % 32, i = blockIdx.x * 128 + t;
    volatile int *s = all + (t - lane);
    s[lane] = in[i];
    for (int d = 1; d < 32; d *= 2)
        if (lane < 16 / d) s[2 * d * (lane + 1) - 1] += s[2 * d * lane + d - 1];
    for (int d = 8; d; d /= 2)
        if (lane < 16 / d - 1) s[2 * d * (lane + 1) + d - 1] += s[2 * d * (lane + 1) - 1];
    out[i] = s[lane] + 1000 * s[31];
}

// A compiler can make an if and an else of two opposite tests, and put either side first.
__global__ void opposite_tests(int *out) {
    __shared__ volatile int slot;
    int t = threadIdx.x, sum = 0;
    slot = 0;
    if (t == 0) slot = 1;
    if (t != 0) sum += slot;
    if (t >= 31) slot = 20;
    if (t < 31) sum += slot;
    out[t] = sum;
}

__device__ __noinline__ void add_neighbour(volatile int *s, int from, int to) { s[to] += s[from]; }

// Lanes leave a loop at different times, and call one function from two places.
__global__ void loops_and_calls(int *out) {
    __shared__ volatile int s[32];
    int t = threadIdx.x;
    s[t] = 0;
    for (int i = 0; i < t; i++) s[t] += 2;
    if (t % 2) add_neighbour(s, 31 - t, t);
    add_neighbour(s, t ^ 1, t);
    out[t] = s[t];
}

// Each thread waits for the one after it, which may be a lane of its own warp.
__global__ void relay(int *out) {
    __shared__ volatile int baton;
    int t = threadIdx.x;
    if (t == 0) baton = blockDim.x;
    __syncthreads();
    bool done = false;
    SPIN_WHILE(!done) {
        done = baton == t + 1;
        if (done) out[t] = baton--;
    }
}

__global__ void spin_on_global(volatile int *flags) {
    if (threadIdx.x == 0) {
        SPIN_WHILE(!flags[0] || !flags[1]) {}
        flags[2] = 3;
    }
    if (threadIdx.x == 32) flags[0] = 1;
    if (threadIdx.x == 33) flags[1] = 2;
}

// The lane that is waited for is at a later place in the code. A GPU may run the two in either order, or never switch.
__global__ void spin_within_warp(volatile int *flags) {
    if (threadIdx.x == 0) {
        SPIN_WHILE(!flags[0] || !flags[1]) {}
        flags[2] = 3;
    }
    if (threadIdx.x == 1) flags[0] = 1, flags[1] = 2;
}

// The kernels below have no volatile, and share a module with those that do.
__global__ void side_by_side(int *out) {
    __shared__ int slot;
    if (threadIdx.x == 0) slot = 7;
    __syncthreads();
    int seen = atomicAdd(&slot, 0), v = seen;
    for (int i = 0; i < 1000; i++) v = __shfl_xor_sync(~0u, v, 1);
    if (threadIdx.x == 0) atomicExch(&slot, v + 100);
    out[threadIdx.x] = seen;
}

__global__ void inner_cells(int *out, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x > 0 && x < width - 1 && y > 0 && y < height - 1) out[y * width + x] = x + 1000 * y + 1000000 * threadIdx.x;
}
