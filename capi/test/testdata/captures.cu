// The library's work beside the program's stream captures, which must all stay valid.
#include <gmac.h>

#include <thread>

#include "check.h"

enum { N = 3 * PAGE / 4 };

__global__ void add(int *x, int k) { x[blockIdx.x * blockDim.x + threadIdx.x] += k; }

__global__ void slow_set(int *x, int value) {
    for (long long start = clock64(); clock64() - start < 100000000;) {}
    *x = value;
}

static cudaStream_t captured, other;
static int *plain;

static int *shared(size_t n) {
    void *p;
    CHECK(!gmacMalloc(&p, n * sizeof(int)));
    return (int *)p;
}

// Runs work between two captured launches, and then the graph.
template <class Work> static void beside(cudaStreamCaptureMode mode, unsigned flags, bool same_thread, Work work) {
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    int sum;
    printf("mode %d, stream flags %u, same thread %d\n", mode, flags, same_thread);
    if (!plain) CHECK(!cudaMalloc(&plain, 2 * sizeof(int)) && !cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    CHECK(!cudaStreamCreateWithFlags(&captured, flags) && !cudaMemsetAsync(plain, 0, sizeof(int), captured));
    CHECK(!cudaStreamBeginCapture(captured, mode));
    add<<<1, 1, 0, captured>>>(plain, 1);
    if (same_thread) work();
    else std::thread(work).join();
    add<<<1, 1, 0, captured>>>(plain, 2);
    CHECK(!cudaStreamEndCapture(captured, &graph) && !cudaGetLastError());
    CHECK(!cudaGraphInstantiate(&exec, graph, 0) && !cudaGraphLaunch(exec, captured) && !cudaStreamSynchronize(captured));
    CHECK(!cudaMemcpy(&sum, plain, sizeof sum, cudaMemcpyDefault) && sum == 3);

    // The thread has its own mode back.
    cudaStreamCaptureMode own = cudaStreamCaptureModeGlobal;
    CHECK(!cudaThreadExchangeStreamCaptureMode(&own) && own == cudaStreamCaptureModeGlobal);
}

template <class Work> static void beside_each(Work work) {
    for (cudaStreamCaptureMode mode : {cudaStreamCaptureModeGlobal, cudaStreamCaptureModeThreadLocal, cudaStreamCaptureModeRelaxed})
        for (unsigned flags : {cudaStreamNonBlocking, cudaStreamDefault})
            for (bool same_thread : {true, false}) beside(mode, flags, same_thread, work);
}

static void round_trip(int *x) {
    for (int i = 0; i < N; i++) x[i] = i;
    add<<<N / 256, 256, 0, other>>>(x, 7);
    CHECK(!cudaGetLastError());
    for (int i = 0; i < N; i++) CHECK(x[i] == i + 7);
}

static void first_call() {
    beside(cudaStreamCaptureModeGlobal, cudaStreamDefault, true, [] { round_trip(shared(N)); });
}

static void faults() {
    int *x = shared(N);
    beside_each([&] { round_trip(x); });
}

static void unpinning() {
    beside_each([] {
        int *x = shared(300 * MIB / sizeof(int)); // too large to be kept for reuse
        round_trip(x);
        CHECK(!unimem_discard(x, 300 * MIB, NULL) && !unimem_sync(NULL) && x[5] == 0);
        round_trip(x);
        CHECK(!gmacFree(x) && !unimem_sync(NULL));

        x = shared(N);
        CHECK(!unimem_advise(x, N * sizeof *x, UNIMEM_PREFER, UNIMEM_HOST));
        round_trip(x);
        CHECK(stats_of(x).bytes_to_device == 0);
        CHECK(!unimem_discard(x, N * sizeof *x, NULL) && !unimem_sync(NULL) && x[5] == 0 && !gmacFree(x));
    });
}

static void modules() {
    int *x = shared(1);
    beside_each([&] {
        unimem_module module;
        unimem_kernel kernel;
        unimem_arg args[] = {UNIMEM_ARG(x)};
        CHECK(!unimem_compile(&module, "__global__ void twice(int *x) { volatile int stack[4096]; stack[*x] = *x; *x += stack[*x]; }"));
        *x = 21;
        CHECK(!unimem_get_kernel(&kernel, module, "twice") && !unimem_launch(kernel, unimem_grid{{1}, {1}, 0}, args, 1, NULL, 0));
        CHECK(*x == 42 && !unimem_close_module(module));
    });
}

static void copies() {
    int *x = shared(2);
    beside_each([&] {
        x[0]++;
        CHECK(!cudaMemcpyAsync(plain + 1, x, sizeof *x, cudaMemcpyDefault, other));
        CHECK(!cudaMemcpyAsync(x + 1, plain + 1, sizeof *x, cudaMemcpyDefault, other) && x[1] == x[0]);
    });
}

// A thread's first wait is also for what it has queued before the library knew of it.
static void first_sync() {
    int *pinned, *device, round = 0;
    CHECK(!cudaMallocHost(&pinned, sizeof *pinned) && !cudaMalloc(&device, sizeof *device));
    *pinned = 0;
    for (cudaStreamCaptureMode mode : {cudaStreamCaptureModeGlobal, cudaStreamCaptureModeGlobal, cudaStreamCaptureModeRelaxed})
        beside(mode, cudaStreamNonBlocking, false, [&] {
            slow_set<<<1, 1, 0, other>>>(device, ++round);
            CHECK(!cudaMemcpyAsync(pinned, device, sizeof *pinned, cudaMemcpyDefault, other));
            CHECK(!gmacThreadSynchronize() && *pinned == round);
        });
}

int main(int argc, char **argv) {
    CASE(first_call);
    CASE(faults);
    CASE(unpinning);
    CASE(modules);
    CASE(copies);
    CASE(first_sync);
    return 2;
}
