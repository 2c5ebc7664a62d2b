// A kernel works on MAP_PEER_SHARED memory, in a stream's order with a prefetch and a free.
//
//   nvcc gmem.cu $(pkg-config --cflags --libs unimem-cuda)
#include <libgmem.h>
#include <stdio.h>

__global__ void increment(int *x) { x[blockIdx.x * blockDim.x + threadIdx.x]++; }

int main() {
    const size_t n = 1 << 21, bytes = n * sizeof(int);
    int *x = (int *)mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_PEER_SHARED, -1, 0);
    if (x == MAP_FAILED) return perror("mmap"), 1;
    for (size_t i = 0; i < n; i++) x[i] = i;

    cudaStream_t stream;
    cudaStreamCreate(&stream);
    if (gmemPrefetch((unsigned long)x, bytes, gmemGetNumaId(), stream)) return perror("gmemPrefetch"), 1;
    increment<<<n / 256, 256, 0, stream>>>(x);
    if (gmemFreeEager((unsigned long)x, bytes / 2, stream)) return perror("gmemFreeEager"), 1;
    increment<<<n / 256, 256, 0, stream>>>(x);
    if (cudaError_t error = cudaStreamSynchronize(stream)) return fprintf(stderr, "%s\n", cudaGetErrorString(error)), 1;

    size_t wrong = 0;
    for (size_t i = 0; i < n; i++) wrong += x[i] != (i < n / 2 ? 1 : (int)i + 2);
    printf("%zu elements are wrong\n", wrong);
    return wrong || munmap(x, bytes);
}
