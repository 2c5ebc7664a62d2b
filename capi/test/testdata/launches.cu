// The ways in which a CUDA program launches and copies.
#include <gmac.h>
#include <unimem/omp.h>

#include <thread>

#include "check.h"

enum { N = 3 * PAGE / 4 };

__constant__ int *stored;
__constant__ int table[4];

__global__ void add(int *x, int k) { x[blockIdx.x * blockDim.x + threadIdx.x] += k; }
__global__ void through_symbol() { *stored += table[3]; }
__global__ void through_memory(int **where) { **where += 1; }
__global__ void crash() { __trap(); }

__global__ void slow_set(int *x, int value) {
    for (long long start = clock64(); clock64() - start < 40000000;) {}
    *x = value;
}

struct Job {
    char pad;
    int *from, *to;
};
template <class T> __global__ void copy(T job) { *job.to = *job.from; }

static int *shared(size_t n) {
    void *p;
    CHECK(!gmacMalloc(&p, n * sizeof(int)));
    return (int *)p;
}

static bool all_are(const int *x, int value) { return x[0] == value && !memcmp(x, x + 1, (N - 1) * sizeof *x); }

static void any_stream() {
    int *x = shared(N), k = 1, wanted = 0;
    cudaStream_t streams[] = {0, cudaStreamLegacy, cudaStreamPerThread, 0, 0};
    CHECK(!cudaStreamCreate(&streams[3]) && !cudaStreamCreateWithFlags(&streams[4], cudaStreamNonBlocking));
    for (cudaStream_t stream : streams) {
        void *args[] = {&x, &k};
        cudaLaunchConfig_t config = {dim3(N / 256), dim3(256), 0, stream, NULL, 0};
        add<<<N / 256, 256, 0, stream>>>(gmacPtr(x), 1);
        CHECK(all_are(x, ++wanted));
        CHECK(!cudaLaunchKernel((void *)add, N / 256, 256, args, 0, stream) && all_are(x, ++wanted));
        CHECK(!cudaLaunchKernelEx(&config, add, x, 1) && all_are(x, ++wanted));
        x[0]--;
        CHECK(!cudaLaunchCooperativeKernel((void *)add, 1, 1, args, 0, stream) && all_are(x, wanted));
    }
    // Launches on different streams, and the host's stores between them, keep the program's order.
    slow_set<<<1, 1, 0, streams[4]>>>(x, 100);
    add<<<1, 1, 0, streams[3]>>>(x, 1);
    x[0] *= 2;
    add<<<1, 1, 0, streams[4]>>>(x, 1);
    CHECK(x[0] == 203);

    // The stream's own order holds too, around the launch.
    int *device, *pinned;
    CHECK(!cudaMalloc(&device, sizeof(int)) && !cudaMallocHost(&pinned, sizeof(int)));
    slow_set<<<1, 1, 0, streams[4]>>>(device, 7);
    copy<<<1, 1, 0, streams[4]>>>(Job{0, device, x});
    CHECK(!cudaMemcpyAsync(pinned, device, sizeof(int), cudaMemcpyDefault, streams[4]) && !cudaStreamSynchronize(streams[4]) && *pinned == 7 && *x == 7);
}

static void hidden_pointers() {
    int *x = shared(1), *values = shared(4), **where = (int **)shared(2);
    *x = 1, values[3] = 10, *where = x;
    CHECK(!cudaMemcpyToSymbol(stored, &x, sizeof x) && !cudaMemcpyToSymbol(table, values, 4 * sizeof(int)));
    through_symbol<<<1, 1>>>();
    CHECK(*x == 11);
    through_memory<<<1, 1>>>(where);
    CHECK(*x == 12);

    // Another thread's launch reaches what its arguments point to, and leaves the rest alone.
    values[0] = 5;
    *where = NULL;
    int64_t before = stats_of(where).bytes_to_device;
    std::thread([&] { copy<<<1, 1>>>(Job{0, values, x}); }).join();
    CHECK(*x == 5 && stats_of(where).bytes_to_device == before);

    int *common = (int *)llvm_omp_target_alloc_shared(sizeof(int), 0);
    *common = 1;
    CHECK(!cudaMemcpyToSymbol(stored, &common, sizeof common));
    std::thread([] { through_symbol<<<1, 1>>>(); }).join();
    CHECK(*common == 11);
}

static void copies() {
    const size_t bytes = N * sizeof(int);
    int *x = shared(N), *y = shared(N), *device, *plain = (int *)malloc(bytes);
    CHECK(!cudaMalloc(&device, bytes) && !cudaMemset(x, 1, bytes) && all_are(x, 0x01010101) && !cudaMemsetAsync(x, 0, bytes));
    add<<<N / 256, 256>>>(x, 2);
    CHECK(!cudaMemcpy(plain, x, bytes, cudaMemcpyDeviceToHost) && all_are(plain, 2));
    for (int i = 0; i < N; i++) x[i] = 3;
    CHECK(!cudaMemcpyAsync(device, x, bytes, cudaMemcpyDeviceToDevice));
    add<<<N / 256, 256>>>(device, 1);
    CHECK(!cudaMemcpyAsync(y, device, bytes, cudaMemcpyDeviceToHost) && all_are(y, 4));
    CHECK(!cudaMemcpy(x, y, bytes, cudaMemcpyDefault) && all_are(x, 4) && !cudaMemcpy(x, plain, bytes, cudaMemcpyHostToDevice) && all_are(x, 2));
    CHECK(!cudaMemcpyToSymbolAsync(table, y, 8, 8) && !cudaMemcpyFromSymbol(x, table, 16) && x[1] == 0 && x[2] == 4);
    CHECK(cudaMemcpy(x + 1, plain, bytes, cudaMemcpyDefault) == cudaErrorInvalidValue && cudaGetLastError() == cudaErrorInvalidValue && !cudaGetLastError());
}

static void errors() {
    int *x = shared(1);
    add<<<1, 4096>>>(x, 1);
    CHECK(cudaGetLastError() && !gmacThreadSynchronize() && *x == 0);

    crash<<<1, 1>>>();
    CHECK(gmacThreadSynchronize() == gmacErrorLaunchFailure);
    SAYS("crash");
}

int main(int argc, char **argv) {
    CASE(any_stream);
    CASE(hidden_pointers);
    CASE(copies);
    CASE(errors);
    return 2;
}
