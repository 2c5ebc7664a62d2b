// CUDA's libraries and the rest of its runtime on shared memory, with the host writing in between.
// The memory is GMAC's. With -DMANAGED it is managed memory, and the program is not linked with unimem.
#include <cublas_v2.h>
#include <cuda.h>
#include <cufft.h>
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>

#include <algorithm>
#include <thread>

#ifdef MANAGED
#include "served.h"
#define unimem_last_error() cudaGetErrorString(cudaPeekAtLastError())
#include "checks.h"
#else
#include <gmac.h>

#include "check.h"
#endif

enum { N = 3 << 19, LAST = N - 1 };

template <class T> static T *shared(size_t n) {
    void *p;
#ifdef MANAGED
    require_unimem_run();
    CHECK(!cudaMallocManaged(&p, n * sizeof(T)));
#else
    CHECK(!gmacMalloc(&p, n * sizeof(T)));
#endif
    return (T *)p;
}

__global__ void add(int *x, int k) { x[blockIdx.x * blockDim.x + threadIdx.x] += k; }

static void blas() {
    enum { ROWS = 512, CELLS = ROWS * ROWS };
    float *a = shared<float>(CELLS), *b = shared<float>(CELLS), *c = shared<float>(CELLS), *dot = shared<float>(1), one = 1, zero = 0;
    float **lists = shared<float *>(3);
    cublasHandle_t handle;
    CHECK(!cublasCreate(&handle));
    for (int round = 1; round <= 3; round++) {
        std::fill_n(a, CELLS, round), std::fill_n(b, CELLS, 2);
        CHECK(!cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, ROWS, ROWS, ROWS, &one, a, ROWS, b, ROWS, &zero, c, ROWS) && !cudaDeviceSynchronize());
        CHECK(c[0] == 2 * round * ROWS && c[CELLS - 1] == c[0]);
        c[5] = 40;
        CHECK(!cublasSaxpy(handle, CELLS, &one, b, 1, c, 1) && !cudaDeviceSynchronize() && c[5] == 42);

        // The matrices of a batch are only pointed to, and a result may go to shared memory as if that were the host's.
        lists[0] = a, lists[1] = b, lists[2] = c;
        a[0] += 1;
        CHECK(!cublasSgemmBatched(handle, CUBLAS_OP_N, CUBLAS_OP_N, 8, 8, 8, &one, lists, ROWS, lists + 1, ROWS, &zero, lists + 2, ROWS, 1));
        CHECK(!cudaDeviceSynchronize() && c[0] == 16 * round + 2);
        CHECK(!cublasSdot(handle, 100, b, 1, b, 1, dot) && *dot == 400);
    }
}

static void fft() {
    enum { POINTS = 1 << 18 };
    cufftComplex *x = shared<cufftComplex>(POINTS);
    cufftHandle plan;
    CHECK(!cufftPlan1d(&plan, POINTS, CUFFT_C2C, 1));
    for (int round = 1; round <= 3; round++) {
        std::fill_n(x, POINTS, cufftComplex{0, 0});
        x[0].x = round;
        CHECK(!cufftExecC2C(plan, x, x, CUFFT_FORWARD) && !cudaDeviceSynchronize());
        CHECK(fabs(x[POINTS - 1].x - round) < 1e-4 && fabs(x[77].y) < 1e-4);
    }
}

static void sort() {
    int *x = shared<int>(N);
    for (int round = 1; round <= 3; round++) {
        for (int i = 0; i < N; i++) x[i] = LAST - i + round;
        thrust::sort(thrust::device, x, x + N);
        CHECK(x[0] == round && std::is_sorted(x, x + N));
        x[1] = 100;
        CHECK(thrust::reduce(thrust::device, x, x + 3) == 2 * round + 102);
    }
}

static void replay(cudaGraph_t graph, int *x, int *y, int *pinned) {
    cudaGraphExec_t exec;
    CHECK(!cudaGraphInstantiate(&exec, graph, 0));
    for (int round = 1; round <= 3; round++) {
        x[LAST] = y[0] = y[LAST] = 10 * round;
        CHECK(!cudaGraphLaunch(exec, cudaStreamPerThread) && !cudaStreamSynchronize(cudaStreamPerThread));
        CHECK(y[LAST] == 10 * round + 1 && y[0] == 0x01010102 && *pinned == y[LAST]);
    }
}

static void captured_graph() {
    int *x = shared<int>(N), *y = shared<int>(N), *pinned;
    cudaStream_t s;
    cudaGraph_t graph;
    CHECK(!cudaMallocHost(&pinned, sizeof *pinned) && !cudaStreamCreate(&s) && !cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal));
    CHECK(!cudaMemsetAsync(x, 1, sizeof *x, s));
    add<<<N / 256, 256, 0, s>>>(x, 1);
    CHECK(!cudaMemcpyAsync(y, x, N * sizeof *x, cudaMemcpyDefault, s) && !cudaMemcpyAsync(pinned, y + LAST, sizeof *y, cudaMemcpyDeviceToHost, s));
    CHECK(!cudaStreamEndCapture(s, &graph));
    replay(graph, x, y, pinned);
}

static void built_graph() {
    int *x = shared<int>(N), *y = shared<int>(N), *pinned, one = 1;
    cudaGraph_t graph;
    cudaGraphNode_t nodes[4];
    cudaMemsetParams fill = {x, 0, 0x01010101, 4, 1, 1};
    void *args[] = {&x, &one};
    cudaKernelNodeParams kernel = {(void *)add, N / 256, 256, 0, args, nullptr};
    CHECK(!cudaMallocHost(&pinned, sizeof *pinned) && !cudaGraphCreate(&graph, 0));
    CHECK(!cudaGraphAddMemsetNode(&nodes[0], graph, nullptr, 0, &fill) && !cudaGraphAddKernelNode(&nodes[1], graph, &nodes[0], 1, &kernel));
    CHECK(!cudaGraphAddMemcpyNode1D(&nodes[2], graph, &nodes[1], 1, y, x, N * sizeof *x, cudaMemcpyHostToDevice));
    CHECK(!cudaGraphAddMemcpyNode1D(&nodes[3], graph, &nodes[2], 1, pinned, y + LAST, sizeof *y, cudaMemcpyDefault));
    replay(graph, x, y, pinned);
}

__global__ void sample(int *to, cudaTextureObject_t texture) { *to = tex1Dfetch<int>(texture, 5); }

static void textures_and_arrays() {
    enum { ROWS = 1024, PITCH = 1024 * sizeof(int) };
    int *x = shared<int>(N), *y = shared<int>(N), *in_place = shared<int>(N);
    cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {x, format, N * sizeof *x};
    cudaTextureDesc description = {};
    cudaTextureObject_t texture;
    cudaArray_t array;
    CHECK(!cudaCreateTextureObject(&texture, &resource, &description, nullptr) && !cudaMallocArray(&array, &format, 1000, ROWS + 200));
    CHECK(!cudaMemAdvise(in_place, N * sizeof *x, cudaMemAdviseSetPreferredLocation, cudaMemLocation{cudaMemLocationTypeHost, 0}));
    for (int round = 1; round <= 3; round++) {
        x[5] = round;
        sample<<<1, 1>>>(y, texture);
        CHECK(!cudaDeviceSynchronize() && *y == round);
        for (int *from : {x, in_place}) {
            int *to = from == x ? in_place : y;
            for (int i = 0; i < N; i++) from[i] = i + round, to[i] = -1;
            CHECK(!cudaMemcpy2DToArray(array, 8, 3, from, PITCH, 990 * sizeof(int), ROWS + 100, cudaMemcpyHostToDevice));
            CHECK(!cudaMemcpy2DFromArray(to, PITCH, array, 8, 3, 990 * sizeof(int), ROWS + 100, cudaMemcpyDeviceToHost));
            for (int i = 0; i < N; i++) CHECK(to[i] == (i % 1024 < 990 && i / 1024 < ROWS + 100 ? i + round : -1));
        }
    }
}

static void batches() {
    int *x = shared<int>(N), *y = shared<int>(N), *device, plain[4];
    cudaStream_t s;
    CHECK(!cudaMalloc(&device, sizeof plain) && !cudaStreamCreate(&s));
    for (int i = 0; i < 4; i++) x[i] = i + 1, plain[i] = 10 * i;
    void *to[] = {y, device};
    const void *from[] = {x, plain};
    size_t bytes[] = {sizeof plain, sizeof plain}, first = 0;
    cudaMemcpyAttributes attributes = {cudaMemcpySrcAccessOrderDuringApiCall};
    CHECK(!cudaMemcpyBatchAsync(to, from, bytes, 2, &attributes, &first, 1, s) && !cudaStreamSynchronize(s) && y[3] == 4);

    cudaMemcpy3DBatchOp rows = {{cudaMemcpyOperandTypePointer}, {cudaMemcpyOperandTypePointer}, {8, 2, 1}, cudaMemcpySrcAccessOrderStream};
    rows.src.op.ptr.ptr = device;
    rows.dst.op.ptr = {y, 16};
    CHECK(!cudaMemcpy3DBatchAsync(1, &rows, 0, s) && !cudaStreamSynchronize(s));
    CHECK(y[1] == 10 && y[2] == 3 && y[5] == 30);
}

static void host_functions() {
    int *x = shared<int>(N);
    for (int i = 0; i < 20; i++) {
        add<<<N / 256, 256>>>(x, 1);
        CHECK(!cudaLaunchHostFunc(0, [](void *x) { ((int *)x)[LAST] += 100; }, x));
    }
    CHECK(!cudaDeviceSynchronize() && x[LAST] == 2020 && x[0] == 20);
}

// A new thread has no context until the runtime finds that a call has failed for the lack of one.
static void new_threads() {
    int *x = shared<int>(256), plain = 0;
    *x = 1;
    std::thread([&] { add<<<1, 256>>>(x, 1), cudaDeviceSynchronize(); }).join();
    std::thread([&] { CHECK(!cudaMemcpy(&plain, x, sizeof plain, cudaMemcpyDefault)); }).join();
    std::thread([&] { CHECK(!cudaMemset(x + 1, 0, sizeof *x) && !cudaDeviceSynchronize()); }).join();
    CHECK(*x == 2 && plain == 2 && x[1] == 0);
}

static void arguments_in_shared_memory() {
    int *x = shared<int>(256), *k = shared<int>(1);
    void *args[] = {&x, k};
    *k = 7;
    for (int i = 0; i < 3; i++) CHECK(!cudaLaunchKernel((void *)add, 1, 256, args, 0, 0));
    CHECK(!cudaDeviceSynchronize() && x[255] == 21);
}

// Each attribute takes as many bytes as the driver's own answer does.
static void queries() {
    char *x = shared<char>(100), *device;
    cudaPointerAttributes described;
    CHECK(!cudaPointerGetAttributes(&described, x + 1) && described.type == cudaMemoryTypeManaged);
    CHECK(described.device == 0 && described.hostPointer == x + 1 && described.devicePointer == x + 1);

    CUresult (*ask)(void *, int, void *);
    CHECK(!cudaMalloc(&device, 100) && !cudaGetDriverEntryPointByVersion("cuPointerGetAttribute", (void **)&ask, 12000, cudaEnableDefault));
    bool same = true;
    for (int attribute = 1; attribute <= CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE; attribute++) {
        if (attribute == CU_POINTER_ATTRIBUTE_P2P_TOKENS) continue;
        int lengths[2] = {};
        for (int i = 0; i < 2; i++) {
            unsigned char value[16];
            memset(value, 0xee, sizeof value);
            if (ask(value, attribute, i ? x : device)) continue;
            for (lengths[i] = sizeof value; lengths[i] > 0 && value[lengths[i] - 1] == 0xee;) lengths[i]--;
        }
        if (lengths[0] && lengths[0] != lengths[1]) same = false, printf("attribute %d has %d bytes, and not %d\n", attribute, lengths[1], lengths[0]);
    }
    CHECK(same);
}

__device__ int resets_seen = 5;

// The rest is for managed memory.

static void resets() {
    for (int round = 0; round < 3; round++) {
        int *x = shared<int>(N), seen, next = 6;
        x[LAST] += round;
        add<<<N / 256, 256>>>(x, 1);
        CHECK(!cudaMemcpyFromSymbol(&seen, resets_seen, sizeof seen) && !cudaMemcpyToSymbol(resets_seen, &next, sizeof next));
        CHECK(seen == 5 && x[LAST] == round + 1 && !cudaDeviceReset());
    }
}

__global__ void crash(int *x) { x[1L << 40] = 1; }

static void failures() {
    int *x = shared<int>(1), *y = shared<int>(1);
    CHECK(cudaFree(x + 1) == cudaErrorInvalidValue && cudaGetLastError() && !cudaFree(x));
    crash<<<1, 1>>>(y);
    CHECK(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
    add<<<1, 1>>>(y, 1);
    CHECK(cudaGetLastError() == cudaErrorIllegalAddress && cudaFree(y) == cudaErrorIllegalAddress);
}

int main(int argc, char **argv) {
    CASE(blas);
    CASE(fft);
    CASE(sort);
    CASE(captured_graph);
    CASE(built_graph);
    CASE(textures_and_arrays);
    CASE(batches);
    CASE(host_functions);
    CASE(new_threads);
    CASE(arguments_in_shared_memory);
    CASE(queries);
    CASE(resets);
    CASE(failures);
    return 2;
}
