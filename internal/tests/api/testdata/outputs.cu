// Kernels that write and read parts of their arguments, for the checker's record of Out elements.
typedef unsigned u32;
#define EACH(i, n) for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)

struct Padded {
    char tag;
    double value;
};

extern "C" {

__global__ void fill(u32 *out, int n) { EACH(i, n) out[i] = i + 1; }
__global__ void fill_bytes(unsigned char *out, int n) { EACH(i, n) out[i] = 'a' + i % 26; }
__global__ void fill_padded(Padded *out, int n) { EACH(i, n) out[i].tag = 1, out[i].value = i; }
__global__ void fill_every(u32 *out, int n, int step) { EACH(i, n) out[i * step] = i + 1; }
__global__ void increase(u32 *x, int n) { EACH(i, n) x[i] += 1; }
__global__ void count(u32 *x) { atomicAdd(x, 1); }
__global__ void exchange(u32 *x) { atomicExch(x, 1); }
__global__ void move(u32 *to, const u32 *from, int n) { EACH(i, n) to[i] = from[i]; }
__global__ void fill_in_bytes(char *out, int n) { EACH(i, n)((Padded *)out)[i].tag = 1, ((Padded *)out)[i].value = i; }
__global__ void move_from_bytes(Padded *to, const char *from, int n) { EACH(i, n) to[i] = ((const Padded *)from)[i]; }
__global__ void move_padded(Padded *to, const Padded *from, int n) { EACH(i, n) to[i] = from[i]; }

// An optimiser would like to load *out before the loop, and keep it in a register.
__global__ void sum_late(u32 *__restrict__ out, const u32 *__restrict__ x, int n, int first) {
    for (int i = 0; i < n; i++) {
        if (i == first) *out = 0;
        if (i >= first) *out += x[i];
    }
}

__global__ void write_through(u32 *const *where) { **where = 1; }
}
