// Times a round trip with GMAC and with copies pipelined by hand: threads fill two vectors, a kernel adds
// them, and the threads sum the result. The two take turns, and every sum is checked.
//
//   nvcc -O2 roundtrip.cu $(pkg-config --cflags --libs unimem-cuda) && ./a.out [MiB of a vector] [runs]
#include <gmac.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <thread>
#include <vector>

const size_t piece = (8 << 20) / sizeof(float);
static size_t n;

__global__ void add(float *c, const float *a, const float *b, size_t n) {
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i] + b[i];
}

static void require(bool ok, const char *what) {
    if (ok) return;
    fprintf(stderr, "roundtrip: %s\n", what);
    exit(1);
}

__attribute__((noinline)) static void fill(float *x, size_t lo, size_t hi, int seed) {
    for (size_t i = lo; i < hi; i++) x[i] = (int)(i & 1023) + seed;
}

// Whole numbers keep the sum exact, in any order.
__attribute__((noinline)) static long sum(const float *x, size_t lo, size_t hi) {
    long total = 0;
    for (size_t i = lo; i < hi; i++) total += (int)x[i];
    return total;
}

// Gives each thread a share of whole pieces, and adds up the results.
template <class F> static long in_parallel(int threads, F f) {
    std::vector<long> results(threads);
    std::vector<std::thread> running;
    for (int t = 0; t < threads; t++)
        running.emplace_back([&, t] { results[t] = f(t, n / piece * t / threads * piece, n / piece * (t + 1) / threads * piece); });
    for (std::thread &thread : running) thread.join();
    return std::accumulate(results.begin(), results.end(), 0L);
}

struct WithGmac {
    float *x[3];
    WithGmac() {
        for (float *&p : x) require(gmacMalloc((void **)&p, n * sizeof(float)) == gmacSuccess, "gmacMalloc failed");
    }
    long run(int threads, int seed) {
        in_parallel(threads, [&](int, size_t lo, size_t hi) { return fill(x[0], lo, hi, seed), fill(x[1], lo, hi, 1), 0; });
        add<<<n / 256, 256>>>(x[2], x[0], x[1], n);
        require(gmacThreadSynchronize() == gmacSuccess, "the kernel failed");
        return in_parallel(threads, [&](int, size_t lo, size_t hi) { return sum(x[2], lo, hi); });
    }
};

struct ByHand {
    float *host[3], *device[3];
    cudaStream_t streams[8];
    std::vector<cudaEvent_t> arrived{n / piece};
    ByHand() {
        for (int i = 0; i < 3; i++) require(!cudaMallocHost(&host[i], n * sizeof(float)) && !cudaMalloc(&device[i], n * sizeof(float)), "CUDA has no memory");
        for (cudaStream_t &s : streams) cudaStreamCreateWithFlags(&s, cudaStreamNonBlocking);
        for (cudaEvent_t &e : arrived) cudaEventCreateWithFlags(&e, cudaEventDisableTiming);
    }
    long run(int threads, int seed) {
        in_parallel(threads, [&](int t, size_t lo, size_t hi) {
            for (int v = 0; v < 2; v++) {
                for (size_t at = lo; at < hi; at += piece) {
                    fill(host[v], at, at + piece, v ? 1 : seed);
                    cudaMemcpyAsync(device[v] + at, host[v] + at, piece * sizeof(float), cudaMemcpyHostToDevice, streams[t]);
                }
            }
            return cudaStreamSynchronize(streams[t]);
        });
        // This launch has nothing to do with GMAC's vectors, and must not be made to bring them to the GPU.
        std::thread([&] { add<<<n / 256, 256, 0, streams[0]>>>(device[2], device[0], device[1], n), cudaStreamSynchronize(streams[0]); }).join();
        return in_parallel(threads, [&](int t, size_t lo, size_t hi) {
            const size_t ahead = 2 * piece; // a piece that has just arrived is still in the cache
            long total = 0;
            for (size_t at = lo; at < hi + ahead; at += piece) {
                if (at < hi) {
                    cudaMemcpyAsync(host[2] + at, device[2] + at, piece * sizeof(float), cudaMemcpyDeviceToHost, streams[t]);
                    cudaEventRecord(arrived[at / piece], streams[t]);
                }
                if (at < lo + ahead) continue;
                cudaEventSynchronize(arrived[(at - ahead) / piece]);
                total += sum(host[2], at - ahead, at - ahead + piece);
            }
            return total;
        });
    }
};

template <class Way> static double timed(Way &way, int threads) {
    static int seed;
    auto start = std::chrono::steady_clock::now();
    long total = way.run(threads, ++seed);
    double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    require(total == (long)n * (1023 + seed + 1), "a sum is wrong");
    return seconds;
}

static double median(std::vector<double> &v) { return std::sort(v.begin(), v.end()), v[v.size() / 2]; }

int main(int argc, char **argv) {
    long mib = argc > 1 ? atol(argv[1]) : 1024, runs = argc > 2 ? atol(argv[2]) : 7;
    require(mib > 0 && mib <= 16384 && mib % 8 == 0 && runs > 0, "give a multiple of 8 MiB up to 16384, and at least one run");
    n = mib / 8 * piece;
    WithGmac gmac;
    ByHand by_hand;
    for (int threads : {1, 8}) {
        std::vector<double> ours, theirs, ratios;
        for (int run = -1; run < runs; run++) {
            double hand = timed(by_hand, threads), shared = timed(gmac, threads);
            if (run >= 0) ours.push_back(shared), theirs.push_back(hand), ratios.push_back(shared / hand);
        }
        double ratio = median(ratios);
        printf("%d threads: by hand %.1f ms, GMAC %.1f ms, ratio %.3f (%.3f to %.3f)\n", threads, 1e3 * median(theirs), 1e3 * median(ours), ratio,
               ratios.front(), ratios.back());
    }
}
