// The kernels of a Llama-style transformer. reference.go does the same in plain Go.
// Thread blocks are whole warps of 32 threads.

constexpr int WARP = 32;
constexpr int WARPS = 8; // in a thread block, as warpsInBlock in model.go
constexpr int HEAD = 64; // floats in an attention head, as HeadSize in config.go: two for each thread of a warp

__device__ size_t thread_index() { return blockIdx.x * (size_t)blockDim.x + threadIdx.x; }

// Every thread of the warp must call this, and each gets the total.
__device__ float warp_sum(float mine) {
    for (int distance = WARP / 2; distance > 0; distance /= 2) mine += __shfl_xor_sync(~0u, mine, distance);
    return mine;
}

// Copies the token's row of the table to x.
extern "C" __global__ void embed(float *x, const float *table, size_t dim, size_t token) {
    size_t i = thread_index();
    if (i < dim) x[i] = table[token * dim + i];
}

// Scales x to a root mean square of 1, and then by the gains. It runs as one thread block.
extern "C" __global__ void normalise(float *out, const float *x, const float *gains, size_t dim) {
    __shared__ float of_warps[WARPS];
    float squares = 0;
    for (size_t i = threadIdx.x; i < dim; i += blockDim.x) squares += x[i] * x[i];
    squares = warp_sum(squares);
    if (threadIdx.x % WARP == 0) of_warps[threadIdx.x / WARP] = squares;
    __syncthreads();
    float total = 0;
    for (int w = 0; w < WARPS; w++) total += of_warps[w];
    float scale = rsqrtf(total / dim + 1e-5f);
    for (size_t i = threadIdx.x; i < dim; i += blockDim.x) out[i] = x[i] * scale * gains[i];
}

// A warp multiplies one row by x. Each of its loads is 512 adjacent bytes.
__device__ float row_times(const float4 *matrix, size_t row, const float4 *x, size_t columns) {
    const float4 *weights = matrix + row * (columns / 4);
    float sum = 0;
#pragma unroll 4
    for (unsigned i = threadIdx.x % WARP; i < columns / 4; i += WARP) {
        float4 w = weights[i], v = x[i];
        sum += w.x * v.x + w.y * v.y + w.z * v.z + w.w * v.w;
    }
    return warp_sum(sum);
}

// out = matrix × x, with a warp for each row.
extern "C" __global__ void multiply(float *out, const float4 *matrix, const float4 *x, size_t rows, size_t columns) {
    size_t row = thread_index() / WARP;
    if (row >= rows) return;
    float product = row_times(matrix, row, x, columns);
    if (threadIdx.x % WARP == 0) out[row] = product;
}

// out += matrix × x.
extern "C" __global__ void multiply_add(float *out, const float4 *matrix, const float4 *x, size_t rows, size_t columns) {
    size_t row = thread_index() / WARP;
    if (row >= rows) return;
    float product = row_times(matrix, row, x, columns);
    if (threadIdx.x % WARP == 0) out[row] += product;
}

__device__ float2 turned(float2 v, float sine, float cosine) {
    return make_float2(v.x * cosine - v.y * sine, v.x * sine + v.y * cosine);
}

// Turns each pair of the query and the key by an angle that tells the position, and adds the key and the value to
// the cache.
extern "C" __global__ void remember(float2 *keys, float2 *values, float2 *query, const float2 *key, const float2 *value, size_t dim,
                                    size_t position) {
    size_t i = thread_index(), pairs = dim / 2;
    if (i >= pairs) return;
    float angle = position * powf(10000.0f, -2.0f * (i % (HEAD / 2)) / HEAD);
    float sine = sinf(angle), cosine = cosf(angle);
    query[i] = turned(query[i], sine, cosine);
    keys[position * pairs + i] = turned(key[i], sine, cosine);
    values[position * pairs + i] = value[i];
}

// A Mixture is a sum of values, each weighted by the exponential of its score. It is kept relative to the highest
// score so far, so that nothing overflows.
struct Mixture {
    float highest, weight;
    float2 sum;
};

__device__ Mixture merged(Mixture a, Mixture b) {
    float highest = fmaxf(a.highest, b.highest), of_a = expf(a.highest - highest), of_b = expf(b.highest - highest);
    return {highest, a.weight * of_a + b.weight * of_b, make_float2(a.sum.x * of_a + b.sum.x * of_b, a.sum.y * of_a + b.sum.y * of_b)};
}

// Mixes the cached values by how well their keys match the query. Each head has a thread block, whose warps share
// out the positions.
extern "C" __global__ void attend(float2 *out, const float2 *query, const float2 *keys, const float2 *values, size_t dim, size_t position) {
    __shared__ Mixture of_warps[WARPS][WARP];
    unsigned warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    size_t i = blockIdx.x * WARP + lane, pairs = dim / 2;
    float2 q = query[i];
    Mixture mine = {-1e30f, 0, make_float2(0, 0)};
    for (size_t p = warp; p <= position; p += WARPS) {
        float2 k = keys[p * pairs + i], v = values[p * pairs + i];
        mine = merged(mine, {warp_sum(q.x * k.x + q.y * k.y) * rsqrtf((float)HEAD), 1, v});
    }
    of_warps[warp][lane] = mine;
    __syncthreads();
    if (warp > 0) return;
    for (int w = 1; w < WARPS; w++) mine = merged(mine, of_warps[w][lane]);
    out[i] = make_float2(mine.sum.x / mine.weight, mine.sum.y / mine.weight);
}

// hidden *= SiLU(gate).
extern "C" __global__ void activate(float *hidden, const float *gate, size_t n) {
    size_t i = thread_index();
    if (i < n) hidden[i] *= gate[i] / (1 + expf(-gate[i]));
}
