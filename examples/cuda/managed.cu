// Times programs that are written for managed memory, with no hints, against the same programs with pinned copies.
// It is plain CUDA, and is not linked with unimem. The two versions take turns, and every result is checked.
//
//   nvcc -O2 managed.cu -o managed
//   unimem run ./managed [MiB of an array] [runs]
//   unimem run --memory-limit 1GiB ./managed scan 1024 [runs]
#include <algorithm>
#include <chrono>
#include <vector>

#include "served.h"

static void require(bool ok, const char *what) {
    if (ok) return;
    fprintf(stderr, "managed: %s (%s)\n", what, cudaGetErrorString(cudaGetLastError()));
    exit(1);
}

static double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }
static double median(std::vector<double> &v) { return std::sort(v.begin(), v.end()), v[v.size() / 2]; }

// A program is written once, with every copy. With managed memory those do nothing.
template <class T> struct Array {
    T *host, *device;
    size_t n;
    bool managed;

    Array(size_t n, bool managed) : n(n), managed(managed) {
        if (managed) {
            require(!cudaMallocManaged(&host, n * sizeof(T)), "no managed memory");
            device = host;
        } else {
            require(!cudaMallocHost(&host, n * sizeof(T)) && !cudaMalloc(&device, n * sizeof(T)), "no memory");
        }
    }
    ~Array() { require(!cudaFree(device) && (managed || !cudaFreeHost(host)), "a free has failed"); }
    void upload() {
        if (!managed) cudaMemcpyAsync(device, host, n * sizeof(T), cudaMemcpyHostToDevice);
    }
    void download(size_t first, size_t count) {
        if (!managed) cudaMemcpyAsync(host + first, device + first, count * sizeof(T), cudaMemcpyDeviceToHost);
    }
};

static void wait() { require(!cudaDeviceSynchronize(), "a kernel has failed"); }

__attribute__((noinline)) static void fill(float *x, size_t n, int seed) {
    for (size_t i = 0; i < n; i++) x[i] = (int)(i & 1023) + seed;
}

// Whole numbers keep the sum exact.
__attribute__((noinline)) static long sum(const float *x, size_t n) {
    long total = 0;
    for (size_t i = 0; i < n; i++) total += (int)x[i];
    return total;
}

__global__ void add(float *c, const float *a, const float *b) {
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    c[i] = a[i] + b[i];
}

struct VectorAdd {
    static constexpr const char *name = "vector add";
    Array<float> a, b, c;
    VectorAdd(size_t n, bool managed) : a(n, managed), b(n, managed), c(n, managed) {}
    double run(int seed) {
        fill(a.host, a.n, seed);
        fill(b.host, b.n, 1);
        a.upload();
        b.upload();
        add<<<c.n / 256, 256>>>(c.device, a.device, b.device);
        c.download(0, c.n);
        wait();
        long total = sum(c.host, c.n);
        require(total == (long)c.n * (1023 + seed + 1), "a sum is wrong");
        return total;
    }
};

const size_t columns = 8192;

__global__ void relax(float *to, const float *from, size_t n) {
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    bool is_edge = i < columns || i >= n - columns;
    to[i] = is_edge ? from[i] : (from[i - 1] + from[i + 1] + from[i - columns] + from[i + columns]) / 4;
}

// Makes 500 steps, and reads 128 cells after every tenth.
struct Stencil {
    static constexpr const char *name = "stencil";
    Array<float> a, b;
    Stencil(size_t n, bool managed) : a(n, managed), b(n, managed) {}
    double run(int seed) {
        double samples = 0;
        fill(a.host, a.n, seed);
        a.upload();
        for (int step = 0; step < 500; step += 10) {
            for (int i = 0; i < 5; i++) {
                relax<<<a.n / 256, 256>>>(b.device, a.device, a.n);
                relax<<<a.n / 256, 256>>>(a.device, b.device, a.n);
            }
            a.download(a.n / 2, 128);
            wait();
            samples += sum(a.host + a.n / 2, 128);
        }
        return samples;
    }
};

const int centres = 32, dimensions = 8;

// Each centre's sums are followed by its count. Whole numbers keep them the same in any order.
__global__ void assign(unsigned long long *sums, const float *points, const float *means, size_t count) {
    __shared__ unsigned own[centres * (dimensions + 1)];
    for (int i = threadIdx.x; i < centres * (dimensions + 1); i += blockDim.x) own[i] = 0;
    __syncthreads();
    for (size_t p = blockIdx.x * (size_t)blockDim.x + threadIdx.x; p < count; p += gridDim.x * (size_t)blockDim.x) {
        int nearest = 0;
        float least = INFINITY;
        for (int c = 0; c < centres; c++) {
            float distance = 0;
            for (int d = 0; d < dimensions; d++) {
                float gap = points[d * count + p] - means[c * dimensions + d];
                distance += gap * gap;
            }
            if (distance < least) least = distance, nearest = c;
        }
        for (int d = 0; d < dimensions; d++) atomicAdd(&own[nearest * (dimensions + 1) + d], points[d * count + p]);
        atomicAdd(&own[nearest * (dimensions + 1) + dimensions], 1);
    }
    __syncthreads();
    for (int i = threadIdx.x; i < centres * (dimensions + 1); i += blockDim.x) atomicAdd(&sums[i], own[i]);
}

// The host moves the centres after each of 50 passes.
struct KMeans {
    static constexpr const char *name = "k-means";
    Array<float> points, means;
    Array<unsigned long long> sums;
    KMeans(size_t n, bool managed) : points(n, managed), means(centres * dimensions, managed), sums(centres * (dimensions + 1), managed) {}
    double run(int seed) {
        for (size_t i = 0; i < points.n; i++) points.host[i] = (int)((unsigned)(i + seed) * 2654435761u >> 22);
        for (size_t i = 0; i < means.n; i++) means.host[i] = i * 37 % 1024;
        points.upload();
        for (int pass = 0; pass < 50; pass++) {
            means.upload();
            cudaMemsetAsync(sums.device, 0, sums.n * sizeof *sums.device);
            assign<<<1024, 256>>>(sums.device, points.device, means.device, points.n / dimensions);
            sums.download(0, sums.n);
            wait();
            for (int c = 0; c < centres; c++) {
                const unsigned long long *own = sums.host + c * (dimensions + 1);
                for (int d = 0; d < dimensions && own[dimensions]; d++) means.host[c * dimensions + d] = own[d] / own[dimensions];
            }
        }
        return sum(means.host, means.n);
    }
};

struct Times {
    double whole, again, result;
};

// The whole program allocates, runs once and frees. In between it runs twice more, and the last of those is timed too.
template <class Program> static Times timed(size_t n, bool managed, int seed) {
    Times t;
    double start = now(), paused;
    {
        Program program(n, managed);
        t.result = program.run(seed);
        paused = now();
        t.result += program.run(seed + 1);
        double again = now();
        t.result += program.run(seed + 2);
        t.again = now() - again;
        paused = now() - paused;
    }
    t.whole = now() - start - paused;
    return t;
}

static void report(const char *name, const char *what, std::vector<double> ours, std::vector<double> theirs) {
    std::vector<double> ratios;
    for (size_t i = 0; i < ours.size(); i++) ratios.push_back(ours[i] / theirs[i]);
    double ratio = median(ratios);
    printf("%s, %s: %.1f ms against %.1f ms, ratio %.3f (%.3f to %.3f)\n", name, what, 1e3 * median(ours), 1e3 * median(theirs), ratio,
           ratios.front(), ratios.back());
}

template <class Program> static void compare(size_t n, int runs) {
    std::vector<double> whole[2], again[2];
    for (int run = -1; run < runs; run++) {
        Times pinned = timed<Program>(n, false, run + 1), managed = timed<Program>(n, true, run + 1);
        require(pinned.result == managed.result, "the two versions disagree");
        if (run < 0) continue;
        whole[0].push_back(managed.whole), whole[1].push_back(pinned.whole);
        again[0].push_back(managed.again), again[1].push_back(pinned.again);
    }
    report(Program::name, "whole program", whole[0], whole[1]);
    report(Program::name, "a later run", again[0], again[1]);
}

__global__ void total(unsigned long long *result, const float4 *x, size_t count) {
    unsigned long long own = 0;
    for (size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x; i < count; i += gridDim.x * (size_t)blockDim.x) {
        float4 v = x[i];
        own += (int)(v.x + v.y + v.z + v.w);
    }
    for (int lanes = 16; lanes; lanes /= 2) own += __shfl_down_sync(~0u, own, lanes);
    if (threadIdx.x % 32 == 0) atomicAdd(result, own);
}

static double time_scan(Array<float> &x, Array<unsigned long long> &result) {
    double start = now();
    cudaMemsetAsync(result.device, 0, sizeof *result.device);
    total<<<2048, 256>>>(result.device, (float4 *)x.device, x.n / 4);
    result.download(0, 1);
    wait();
    require(*result.host == x.n / 2 * 1025, "a scan is wrong");
    return now() - start;
}

// Scans twice the memory limit. The floor is a pinned copy of what does not fit, and a scan of what does.
static void scan(size_t limit, int runs) {
    std::vector<double> floors, passes;
    {
        Array<float> x(limit, false);
        Array<unsigned long long> result(1, false);
        fill(x.host, x.n, 1);
        for (int run = -1; run < runs; run++) {
            double start = now();
            x.upload();
            wait();
            double copy = now() - start;
            if (run >= 0) floors.push_back(copy + time_scan(x, result));
        }
    }
    Array<float> x(2 * limit, true);
    Array<unsigned long long> result(1, true);
    fill(x.host, x.n, 1);
    for (int run = -3; run < runs; run++) {
        double pass = time_scan(x, result);
        if (run >= 0) passes.push_back(pass);
    }
    report("scan", "a pass and its floor", passes, floors);
}

int main(int argc, char **argv) {
    bool scans = argc > 1 && strcmp(argv[1], "scan") == 0;
    long mib = argc > 1 + scans ? atol(argv[1 + scans]) : 256, runs = argc > 2 + scans ? atol(argv[2 + scans]) : 7;
    require(mib > 0 && mib <= 1024 && runs > 0, "give up to 1024 MiB, and at least one run");
    require_unimem_run();
    size_t n = (mib << 20) / sizeof(float);
    if (scans) {
        scan(n, runs);
    } else {
        compare<VectorAdd>(n, runs);
        compare<Stencil>(n, runs);
        compare<KMeans>(n, runs);
    }
}
