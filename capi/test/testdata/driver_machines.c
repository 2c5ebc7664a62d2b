// Machines that only the stand-in driver can be.
#include "driver_rig.h"

#include "../../../internal/device/cuda/cudatest/control.h"

static void start_on(int gpus, size_t memory) {
    struct stand_in_gpu gpu = {.arch = 90, .memory = memory};
    stand_in_set_machine(
        &(struct stand_in_machine){.version = CUDA_VERSION, .gpu_count = gpus, .gpus = {gpu, gpu}, .nvml = true});
    start();
}

static void small_gpu(void) {
    enum { BYTES = 600 * MIB, LAST = BYTES / sizeof(int) - 1 };
    start_on(1, 1024 * MIB);
    int *x = shared(BYTES);
    CUdeviceptr own;
    launch_add(NULL, x, 1, 1);
    CHECK(cuMemAlloc(&own, 2000ul * MIB) == CUDA_ERROR_OUT_OF_MEMORY && stats_of(x).evictions == 0);
    CHECK(!cuMemAlloc(&own, BYTES) && stats_of(x).device_bytes > 300 * MIB);
    launch_add(NULL, x, 1, 1);
    launch_add(NULL, &x[LAST], 1, 1);
    CHECK(x[0] == 2 && x[LAST] == 1);
}

// The second GPU cannot reach what is anchored on the first, and can still use the rest.
static void two_gpus(void) {
    start_on(2, 4096ul * MIB);
    int *anchored = shared(sizeof(int)), *x = shared(PAGE);
    CUstream stream = new_stream();
    CUgraph graph;
    CHECK(!cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL) &&
          !cuMemsetD32Async(AT(anchored), 0, 1, stream));
    CHECK(!cuStreamEndCapture(stream, &graph));
    launch_add(stream, anchored, 1, 1);
    launch_add(stream, x, 1, 1);
    start_gpu(1);
    launch_add(NULL, x, 10, 1);
    CHECK(*x == 11 && *anchored == 1);
}

int main(int argc, char **argv) {
    CASE(small_gpu);
    CASE(two_gpus);
    return 2;
}
