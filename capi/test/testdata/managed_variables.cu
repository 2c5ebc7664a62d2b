namespace state {
__managed__ int counter = 3;
}
__device__ int plain;

__global__ void count() { state::counter += ++plain; }

#ifndef __CUDA_ARCH__
// The record that the CUDA runtime gives to the driver.
extern "C" const void *own_code() {
    extern const char record[] asm("_ZL15__fatDeviceText");
    return record;
}
#endif
