// Times what libunimem adds to a <<<>>> on resident data, beside 10,000 allocations. With no allocation at all the
// library passes a launch straight on, which is the baseline. The two take turns.
//
//   nvcc -O2 launches.cu $(pkg-config --cflags --libs unimem-cuda) && ./a.out [runs]
#include <gmac.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <thread>
#include <vector>

__global__ void count(int *x) { ++*x; }

const int batch = 200, batches = 25;

static void require(bool ok, const char *what) {
    if (ok) return;
    fprintf(stderr, "launches: %s\n", what);
    exit(1);
}

static double median(std::vector<double> &v) { return std::sort(v.begin(), v.end()), v[v.size() / 2]; }

// Returns the microseconds that it takes to queue a launch.
static double time_launches(int *x) {
    std::vector<double> times;
    require(!cudaMemset(x, 0, sizeof *x), "a fill has failed");
    for (int i = 0; i < batches; i++) {
        auto start = std::chrono::steady_clock::now();
        for (int j = 0; j < batch; j++) count<<<1, 1>>>(x);
        times.push_back(std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / batch);
        require(!cudaDeviceSynchronize(), "a kernel has failed");
    }
    int counted;
    require(!cudaMemcpy(&counted, x, sizeof counted, cudaMemcpyDefault) && counted == batch * batches, "the count is wrong");
    return median(times);
}

static void allocate(int *&x) { require(gmacMalloc((void **)&x, 1024) == gmacSuccess, "gmacMalloc has failed"); }

// If another thread has an allocation, the launches must leave that one out.
static void compare(int *plain, bool has_other_thread, int runs) {
    std::vector<double> bare, added;
    for (int run = 0; run < runs; run++) {
        bare.push_back(time_launches(plain));
        std::vector<int *> all(10000);
        for (size_t i = has_other_thread; i < all.size(); i++) allocate(all[i]);
        if (has_other_thread) std::thread([&] { allocate(all[0]); }).join();
        added.push_back(time_launches(all.back()) - bare.back());
        for (int *x : all) gmacFree(x);
    }
    double middle = median(added);
    printf("%s: a bare launch takes %.2f us, and unimem adds %.2f us (%.2f to %.2f)\n", has_other_thread ? "two threads" : "one thread",
           median(bare), middle, added.front(), added.back());
}

int main(int argc, char **argv) {
    int runs = argc > 1 ? atoi(argv[1]) : 7, *plain;
    require(runs > 0, "give at least one run");
    require(!cudaMalloc(&plain, sizeof *plain), "CUDA has no GPU, or no memory");
    compare(plain, false, runs);
    compare(plain, true, runs);
}
