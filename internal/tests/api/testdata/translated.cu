// A kernel of the shape that the translator gives, written by hand. The Go struct is called step.
struct Slice {
    unsigned *at;
    long long length, capacity;
};

struct Step {
    Slice in, out;
    unsigned *extra; // a stored pointer, or null
    unsigned add;
    bool panics;
};

struct alignas(8) Value {
    unsigned char bytes[sizeof(Step)];
};

__device__ void raise_alarm(char *alarm, unsigned digit) {
    if (atomicCAS((unsigned *)alarm, 0u, 1u)) return;
    const char text[] = "kernel step, at step.go:7: number ";
    for (unsigned i = 0; i < sizeof text - 1; i++) alarm[8 + i] = text[i];
    alarm[8 + sizeof text - 1] = '0' + digit % 10;
    __threadfence_system();
    *(volatile unsigned *)(alarm + 4) = 1;
}

extern "C" __global__ void step_1234(const Value value, long long n, char *alarm) {
    const Step &k = *(const Step *)&value;
    long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
    if (i >= n) return;
    k.out.at[i] = k.add + (i < k.in.length ? k.in.at[i] : 0) + (k.extra ? k.extra[i] : 0);
    if (k.panics) raise_alarm(alarm, k.add);
}
