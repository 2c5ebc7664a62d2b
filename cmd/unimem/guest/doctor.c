#include <unimem_wasm.h>

// As in ../doctor.cu.
UNIMEM_KERNEL(triple)(unsigned *values, size_t n) {
    size_t i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) values[i] *= 3;
}
