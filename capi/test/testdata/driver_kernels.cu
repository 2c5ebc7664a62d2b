// The kernels of driver.c.
extern "C" __global__ void add(int *x, int k, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) x[i] += k;
}

extern "C" __global__ void add_through(int **where, int k) { **where += k; }

// Sets its own flag, and waits some seconds for the other's. It reports whether that has come.
extern "C" __global__ void meet(volatile int *mine, volatile int *others, int *met) {
    *mine = 1;
    __threadfence_system();
    for (long long start = clock64(); !*others && clock64() - start < 8000000000;) __nanosleep(1000);
    *met = *others;
}

extern "C" __global__ void nap() {
    for (long long start = clock64(); clock64() - start < 200000000;) __nanosleep(1000);
}
