// Every parameter has 8 bytes, which is all that the bare launches can pass.
// The file has no variable and no printf, since those would keep the kernels of a Batch from overlapping.

extern "C" __global__ void add(float *c, const float *a, const float *b, size_t n) {
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i] + b[i];
}

// As Pattern.At in package harness.
__device__ float pattern_at(size_t pattern, size_t i) { return (float)(((unsigned)i * 0x9E3779B1u >> 20) + (unsigned)pattern); }

extern "C" __global__ void generate(float *a, float *b, size_t n, size_t pattern_a, size_t pattern_b) {
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (i >= n) return;
    a[i] = pattern_at(pattern_a, i);
    b[i] = pattern_at(pattern_b, i);
}

// Counting the right sums, not the wrong ones, also catches a check that never ran.
extern "C" __global__ void count_right(unsigned long long *count, const float *c, size_t n, size_t pattern_a, size_t pattern_b) {
    unsigned long long right = 0;
    for (size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x; i < n; i += gridDim.x * (size_t)blockDim.x)
        right += c[i] == pattern_at(pattern_a, i) + pattern_at(pattern_b, i);
    atomicAdd(count, right);
}

extern "C" __global__ void increase(unsigned long long *counters, size_t amount) { counters[0] += amount; }

extern "C" __global__ void pass_on(unsigned long long *to, const unsigned long long *from, size_t amount) { to[0] = from[0] + amount; }

extern "C" __global__ void copy_twice(float *out, const float *in, size_t n) {
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (i < n) out[i] = out[n + i] = in[i];
}

extern "C" __global__ void copy_first(unsigned long long *dst, const unsigned long long *src) { dst[0] = src[0]; }

// As loadsPerThread in scanner.go.
#define LOADS 4

// Compares this thread's share of n vectors, which start at element first of the pattern. All of
// its loads are in flight at once, and each of a warp's loads is 512 adjacent bytes.
__device__ bool share_is_right(const float4 *data, size_t n, size_t first, size_t pattern) {
    size_t at[LOADS];
    float4 v[LOADS];
#pragma unroll
    for (int j = 0; j < LOADS; j++) {
        size_t i = (blockIdx.x * (size_t)LOADS + j) * blockDim.x + threadIdx.x;
        at[j] = i < n ? i : n - 1;
        v[j] = data[at[j]];
    }
    bool right = true;
#pragma unroll
    for (int j = 0; j < LOADS; j++) {
        size_t i = first + 4 * at[j];
        right &= (v[j].x == pattern_at(pattern, i)) & (v[j].y == pattern_at(pattern, i + 1)) &
                 (v[j].z == pattern_at(pattern, i + 2)) & (v[j].w == pattern_at(pattern, i + 3));
    }
    return right;
}

// See tally in scanner.go. Atomics would make the baseline's pass over resident memory slower.
extern "C" __global__ void scan(unsigned long long *tally, const float4 *data, size_t n, size_t first, size_t pattern) {
    if (!share_is_right(data, n, first, pattern)) tally[1] = 1;
    if (blockIdx.x == gridDim.x - 1 && threadIdx.x == 0) tally[0] += 4 * n;
}

// Each row of blocks reads the first n vectors. The one after them holds the words of thrash.go.
extern "C" __global__ void take_turn(float4 *data, size_t n, size_t pattern) {
    if (n > 0 && !share_is_right(data, n, 0, pattern)) data[n].z = 1;
    if (blockIdx.x == 0 && blockIdx.y == 0 && threadIdx.x == 0) data[n].y += data[n].x;
}

// A request's work: each output is its input plus a column of the weights.
extern "C" __global__ void weigh(float *out, const float *in, const float *weights, size_t n, size_t rows) {
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (i >= n) return;
    float sum = in[i];
    for (size_t row = 0; row < rows; row++) sum += weights[row * n + i];
    out[i] = sum;
}

// A GPU's clock64 counts cycles, whose length varies.
__device__ unsigned long long nanoseconds() {
#ifdef __UNIMEM_CPU__
    return clock64();
#else
    unsigned long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
#endif
}

// Runs until its deadline, and adds the time that it took to a total. A clock that steps back ends it.
extern "C" __global__ void linger(unsigned long long *total, size_t duration) {
    unsigned long long start = nanoseconds(), elapsed;
    while ((elapsed = nanoseconds() - start) < duration) __nanosleep(100000);
    *total += elapsed;
}

// As pass_on, once each thread block has run until its deadline.
extern "C" __global__ void pass_on_slowly(unsigned long long *to, const unsigned long long *from, size_t amount, size_t duration) {
    if (threadIdx.x > 0) return;
    for (unsigned long long start = nanoseconds(); nanoseconds() - start < duration;) {}
    if (blockIdx.x == 0) to[0] = from[0] + amount;
}
