// Adds two files of floats. This is a GMAC program, and knows nothing of unimem.
//
//   nvcc vecadd.cu $(pkg-config --cflags --libs unimem-cuda) && ./a.out A B SUM
#include <gmac/cuda.h>
#include <stdio.h>
#include <stdlib.h>

__global__ void add(float *c, const float *a, const float *b, size_t n) {
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i] + b[i];
}

static void require(bool ok, const char *why) {
    if (ok) return;
    fprintf(stderr, "vecadd: %s\n", why);
    exit(1);
}

static void check(gmacError_t error) { require(error == gmacSuccess, gmacGetErrorString(error)); }

static float *read_floats(const char *path, size_t *n) {
    float *x;
    FILE *file = fopen(path, "rb");
    require(file && fseek(file, 0, SEEK_END) == 0, "cannot open an input");
    *n = ftell(file) / sizeof *x;
    rewind(file);
    check(gmacMalloc((void **)&x, *n * sizeof *x));
    require(fread(x, sizeof *x, *n, file) == *n, "cannot read an input");
    fclose(file);
    return x;
}

int main(int argc, char **argv) {
    require(argc == 4, "name two inputs and an output");
    size_t n, other;
    float *a = read_floats(argv[1], &n), *b = read_floats(argv[2], &other), *c;
    require(n == other, "the inputs differ in length");
    check(gmacMalloc((void **)&c, n * sizeof *c));

    add<<<n / 256 + 1, 256>>>(gmacPtr(c), gmacPtr(a), gmacPtr(b), n);
    check(gmacThreadSynchronize());

    FILE *sum = fopen(argv[3], "wb");
    require(sum && fwrite(c, sizeof *c, n, sum) == n && fclose(sum) == 0, "cannot write the output");
    return gmacFree(a) || gmacFree(b) || gmacFree(c);
}
