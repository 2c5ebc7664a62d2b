// Kernels for the race checker. Each runs as 4 blocks of 64 threads, on 256 zeros. A test finds a line by its comment.
#define T threadIdx.x
#define I (blockIdx.x * 64 + threadIdx.x)

__global__ void histogram(int *x) {
    __shared__ int bins[4];
    if (T < 4) bins[T] = 0;
    __syncthreads();
    bins[T % 4]++; // histogram
    __syncthreads();
    if (T < 4) atomicAdd(x + T, bins[T]);
}

__global__ void no_barrier(int *x) {
    extern __shared__ int tile[];
    tile[T] = I + 1;     // no_barrier 1
    x[I] = tile[T % 32]; // no_barrier 2
}

__global__ void no_second_barrier(int *x) {
    __shared__ int tile[64];
    for (int round = 1; round < 3; round++) {
        tile[T] = round; // no_second_barrier 2
        __syncthreads();
        x[I] += tile[T / 32 * 32 ^ 32]; // no_second_barrier 1
    }
}

__global__ void shuffles_order_one_warp(int *x) {
    __shared__ int slot;
    if (T == 0) slot = 7;
    __syncthreads();
    int v = __shfl_xor_sync(~0u, slot, 1); // shuffles_order_one_warp 1
    if (T == 0) slot = v + 1;              // shuffles_order_one_warp 2
    x[I] = v;
}

__global__ void half_a_warp(int *x) {
    __shared__ int s[32];
    if (T >= 32) return;
    s[T] = T + 1; // half_a_warp 1
    __syncwarp(T < 16 ? 0xffff : 0xffff0000);
    x[I] = s[T ^ 16]; // half_a_warp 2
}

__global__ void sum_read_early(int *x) {
    __shared__ float total;
    if (T == 0) total = 0;
    __syncthreads();
    atomicAdd(&total, 1.0f);    // sum_read_early 1
    if (T == 63) x[I] = total;  // sum_read_early 2
}

__global__ void sum_started_late(int *x) {
    __shared__ int total;
    if (T == 0) total = 0; // sum_started_late 1
    atomicAdd(&total, 1);  // sum_started_late 2
    __syncthreads();
    x[I] = total;
}

__global__ void between_blocks(int *x) {
    if (T == 0) x[3] += 1; // between_blocks
}

__device__ int counter;
__global__ void on_a_variable(int *) {
    if (blockIdx.x == 0) counter = T; // on_a_variable
}

__global__ void byte_in_a_word(int *x) {
    if (I == 0) x[1] = 1;                // byte_in_a_word 1
    if (I == 40) ((char *)x)[6] = 2;     // byte_in_a_word 2
}

__global__ void flag_without_fence(int *x) {
    if (I == 0) x[1] = 5, atomicExch(x, 1);          // flag_without_fence 1
    if (I == 32 && atomicAdd(x, 0)) x[2] = x[1];     // flag_without_fence 2
}

__global__ void misaligned(int *x) {
    int4 v = *(int4 *)(x + 1); // misaligned
    if (I == 0) x[100] = v.x + v.w;
}

__global__ void misaligned_shared(int *x) {
    __shared__ __align__(8) char bytes[64];
    if (T == 0) *(double *)(bytes + 4 + x[0]) = 1; // misaligned_shared
    __syncthreads();
    x[I + 1 & 255] = bytes[T];
}

__global__ void too_little_shared(int *x) {
    extern __shared__ int tile[];
    tile[T + 1] = x[I]; // too_little_shared
}

// The rest are right.

__global__ void neighbouring_bytes(int *x) {
    __shared__ char s[64];
    s[T] = T;
    __syncthreads();
    ((char *)x)[I] = s[63 - T];
}

__global__ void same_value(int *x) {
    __shared__ int n;
    n = 9;
    x[0] = __shfl_sync(~0u, n, 0) + n;
    x[1] = 1;
}

__global__ void halves_then_whole(int *x) {
    __shared__ int s[64];
    s[T] = T;
    __syncwarp(T % 32 < 16 ? 0xffff : 0xffff0000);
    int v = s[T ^ 1];
    __syncwarp(T % 2 ? 0xaaaaaaaa : 0x55555555);
    x[I] = v + s[T ^ 17];
}

__global__ void compare_and_swap(int *x) {
    int old = x[0], seen;
    while ((seen = atomicCAS(x, old, old + 1)) != old) old = seen;
    if (I > x[1]) atomicMax(x + 1, I);
}

__global__ void last_block_sums(int *x) {
    __shared__ bool last;
    if (T == 1) x[8 + blockIdx.x] = 5;
    __syncthreads();
    if (T == 0) {
        __threadfence();
        last = atomicInc((unsigned *)x, 3) == 3;
    }
    __syncthreads();
    if (last && T < 4) atomicAdd(x + 1, x[8 + T]);
}

__global__ void locked(int *x) {
    for (bool done = false; !done;) {
        if (atomicCAS(x, 0, 1)) continue;
        __threadfence();
        x[1]++;
        __threadfence();
        atomicExch(x, 0);
        done = true;
    }
}

struct Empty {
    int v;
    __device__ Empty() {}
};

__global__ void constructed(int *x) {
    __shared__ Empty e[64];
    e[T].v = T;
    __syncthreads();
    x[I] = e[63 - T].v;
}

__global__ void locked_by_exchange(int *x) {
    for (bool done = false; !done;) {
        if (atomicExch(x, 1)) continue;
        __threadfence();
        x[1]++;
        __threadfence();
        atomicExch(x, 0);
        done = true;
    }
}

// In each round of Floyd and Warshall's algorithm, the row and the column that all threads read keep their values.
__global__ void shortest_paths(int *x) {
    __shared__ int s[64];
    const int from = T / 8, to = T % 8;
    s[T] = from == to ? 0 : from + to;
    for (int via = 0; via < 8; via++) {
        __syncthreads();
        s[T] = min(s[T], s[from * 8 + via] + s[via * 8 + to]);
    }
    x[I] = x[0] + s[T];
}

// Neither array asks for the alignment with which it is used, and a GPU needs no such request.
__global__ void aligned_by_chance(int *x) {
    __shared__ char odd[3];
    __shared__ int s[256];
    __shared__ char other[3];
    char before[3], bytes[4], after[5];
    const int zero = x[I];
    if (T < 3) odd[T] = other[T] = T;
    before[zero] = after[zero] = 0;
    *(int *)bytes = 7;
    ((int4 *)s)[T] = make_int4(T, T, T, T);
    __syncthreads();
    x[I] = s[255 - T] + odd[zero] + other[zero] + before[x[I]] + bytes[x[I]] + after[x[I]];
}

// Only the first lane sets start.
__global__ void unset_in_shuffle(int *x) {
    int start;
    if (T % 32 == 0) start = atomicAdd(x + 1, 32);
    if (__shfl_sync(~0u, start, 0) % 32) __trap();
}
