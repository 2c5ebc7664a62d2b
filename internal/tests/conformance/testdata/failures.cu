// Kernels that fail. They never run on a GPU, where they could hang it.

__global__ void asserts(int *out) {
    __syncthreads();
    assert(blockIdx.x != 1 || threadIdx.x != 5);
    *out = 1;
}

__global__ void traps(int *) {
    if (blockIdx.x == 0 && threadIdx.x == 3) __trap();
}

__global__ void barrier_against_shuffle(int *out) {
    if (threadIdx.x % 2) __syncthreads();
    else *out = __shfl_sync(0xffffffff, 1, 0);
}

__global__ void masks_differ(int *out) { *out = __ballot_sync(threadIdx.x % 32 ? 0xffffffff : 3, 1); }

__global__ void outside_mask(int *) { __syncwarp(1); }

__device__ __noinline__ int descend(int depth) {
    volatile int frame[100000];
    frame[depth] = depth;
    return depth ? descend(depth - 1) + frame[depth] : 0;
}

__device__ __noinline__ int fill(int depth, const int *outer) {
    int frame[256];
    for (int i = 0; i < 256; i++) frame[i] = outer[i] + 1;
    return depth ? fill(depth - 1, frame) ^ frame[depth % 256] : 0;
}

__global__ void overflows_stack(int *out) {
    __syncthreads();
    *out = descend(1000);
}

// This thread's stack has another below it, and no guard between them.
__global__ void overflows_into_neighbour(int *out) {
    int first[256] = {*out};
    __syncthreads();
    if (blockIdx.x == 1 && threadIdx.x == 5) *out = fill(9000, first);
}

__device__ int positive(int n) {
    if (n > 0) return n;
}

__global__ void lacks_return(int *out) { *out = positive(*out); }
