// The baseline of package parallel. For each line "NAME SEED" of its input, this program makes the elements that
// kernels.go makes, runs one of CUB's algorithms on them, and prints the seconds until the host knows that the result
// is ready.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <string>

static void check(cudaError_t error) {
    if (error == cudaSuccess) return;
    fprintf(stderr, "%s\n", cudaGetErrorString(error));
    exit(1);
}

__global__ void generate(unsigned *x, unsigned *indexes, int n, unsigned seed, unsigned mask) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned v = (i + seed) * 0x9E3779B1u;
    v = (v ^ v >> 15) * 0x85EBCA6Bu;
    x[i] = (v ^ v >> 13) & mask;
    if (indexes) indexes[i] = i;
}

struct IsEven {
    __device__ bool operator()(unsigned v) const { return v % 2 == 0; }
};

const int bins = 256;
static int n;
static unsigned *x, *y, *values, *otherValues, *result;

// With no scratch memory, this only sets bytes.
static cudaError_t run(const std::string &name, void *scratch, size_t &bytes) {
    cub::DoubleBuffer<unsigned> keys(x, y), both(values, otherValues);
    if (name == "Sum") return cub::DeviceReduce::Sum(scratch, bytes, x, result, n);
    if (name == "Scan") return cub::DeviceScan::InclusiveSum(scratch, bytes, x, y, n);
    if (name == "Filter") return cub::DeviceSelect::If(scratch, bytes, x, y, result, n, IsEven());
    if (name == "Histogram") return cub::DeviceHistogram::HistogramEven(scratch, bytes, x, y, bins + 1, 0, bins, n);
    if (name == "Sort") return cub::DeviceRadixSort::SortKeys(scratch, bytes, keys, n);
    if (name == "SortByKey") return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, both, n);
    return cudaErrorInvalidValue;
}

// The arguments are the GPU's number and the number of elements.
int main(int, char **arguments) {
    check(cudaSetDevice(atoi(arguments[1])));
    n = atoi(arguments[2]);
    for (unsigned **p : {&x, &y, &values, &otherValues}) check(cudaMalloc(p, sizeof(unsigned) * n));
    check(cudaMallocHost(&result, sizeof *result));
    char word[32];
    for (unsigned seed; scanf("%31s %u", word, &seed) == 2;) {
        const std::string name = word;
        void *scratch;
        size_t bytes;
        check(run(name, nullptr, bytes));
        check(cudaMalloc(&scratch, bytes));
        std::chrono::duration<double> elapsed;
        for (int round = 0; round < 3; round++) { // the first ones wake the GPU up
            generate<<<(n + 255) / 256, 256>>>(x, name == "SortByKey" ? values : nullptr, n, seed,
                                               name == "Histogram" ? bins - 1 : ~0u);
            check(cudaDeviceSynchronize());
            const auto start = std::chrono::steady_clock::now();
            check(run(name, scratch, bytes));
            check(cudaStreamSynchronize(0));
            elapsed = std::chrono::steady_clock::now() - start;
        }
        check(cudaFree(scratch));
        printf("%.9f\n", elapsed.count());
        fflush(stdout);
    }
}
