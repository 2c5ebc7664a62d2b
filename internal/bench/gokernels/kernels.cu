// The kernels of kernels.go, as a CUDA programmer writes them: with 32-bit indexes, __restrict__, and no checks.

__global__ void saxpy(float a, const float *__restrict__ x, float *__restrict__ y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}

__global__ void stencil(int width, int height, const float *__restrict__ from, float *__restrict__ to) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= width * height) return;
    int x = i % width, y = i / width;
    if (x == 0 || y == 0 || x == width - 1 || y == height - 1) {
        to[i] = from[i];
        return;
    }
    to[i] = 0.25f * (from[i - 1] + from[i + 1] + from[i - width] + from[i + width]);
}

__global__ void sparse_product(const int *__restrict__ starts, const int *__restrict__ columns, const float *__restrict__ values,
                               const float *__restrict__ x, float *__restrict__ y, int rows) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    float sum = 0;
    for (int j = starts[row]; j < starts[row + 1]; j++) sum += values[j] * x[columns[j]];
    y[row] = sum;
}

constexpr int block_threads = 256;

__global__ void reduction(const float *__restrict__ x, float *__restrict__ sums, int n) {
    __shared__ float parts[block_threads];
    int me = threadIdx.x;
    float sum = 0;
    for (int i = blockIdx.x * blockDim.x + me; i < n; i += gridDim.x * blockDim.x) sum += x[i];
    parts[me] = sum;
    __syncthreads();
    for (int half = block_threads / 2; half > 0; half /= 2) {
        if (me < half) parts[me] += parts[me + half];
        __syncthreads();
    }
    if (me == 0) sums[blockIdx.x] = parts[0];
}

constexpr int tile = 16;

__global__ void tiled_product(int n, const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ c) {
    __shared__ float tile_a[tile][tile], tile_b[tile][tile];
    int x = threadIdx.x, y = threadIdx.y;
    int row = blockIdx.y * tile + y, column = blockIdx.x * tile + x;
    float sum = 0;
    for (int first = 0; first < n; first += tile) {
        tile_a[y][x] = row < n && first + x < n ? a[row * n + first + x] : 0;
        tile_b[y][x] = column < n && first + y < n ? b[(first + y) * n + column] : 0;
        __syncthreads();
        for (int j = 0; j < tile; j++) sum += tile_a[y][j] * tile_b[j][x];
        __syncthreads();
    }
    if (row < n && column < n) c[row * n + column] = sum;
}

struct Vector {
    float x, y, z;
};

struct Body {
    Vector place;
    float mass;
};

__global__ void n_body(const Body *__restrict__ bodies, Vector *__restrict__ pulls, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    Vector me = bodies[i].place, pull = {0, 0, 0};
    for (int j = 0; j < n; j++) {
        Body other = bodies[j];
        float x = other.place.x - me.x, y = other.place.y - me.y, z = other.place.z - me.z;
        float inverse = 1 / sqrtf(x * x + y * y + z * z + 1);
        float f = other.mass * inverse * inverse * inverse;
        pull = {pull.x + x * f, pull.y + y * f, pull.z + z * f};
    }
    pulls[i] = pull;
}

__global__ void increase(unsigned long long *counters, long long amount, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) counters[i] += amount;
}
