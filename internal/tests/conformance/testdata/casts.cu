// Every way to write a conversion from a float to an integer. A row of results starts with each type, and goes on with
// each spelling for unsigned, where a GPU and an x86 differ most.
#include <stdint.h>

typedef unsigned word;
namespace ns {
using Word = unsigned;
}
#define TO_WORD(x) ((word)(x))

struct Holder {
    unsigned value;
    __device__ Holder(float x) : value(x) {}
};
__device__ unsigned returned(float x) { return x; }
__device__ unsigned passed(unsigned x) { return x; }
template <class T, class U> __device__ T functional(U x) { return T(x); }
template <class T, class U> __device__ T c_style(U x) { return (T)x; }
template <class T, class U> __device__ T implicit(U x) { return x; }

template <class Real> __device__ void each_type(long long *out, Real x) {
    *out++ = (signed char)x;
    *out++ = (unsigned char)x;
    *out++ = (short)x;
    *out++ = (unsigned short)x;
    *out++ = (int)x;
    *out++ = (unsigned)x;
    *out++ = (long long)x;
    *out++ = (unsigned long long)x;
}

// These hold no such conversion, and must compile as they are.
struct Bits {
    int low : 4;
    static const int constant = 3;
    __device__ explicit operator int() const { return low; }
};
template <class T> __device__ T same(const float &x) { return static_cast<T>(x); }
__device__ int first(int (*rows)[2], int (&pair)[2]) { return rows[0][0] + pair[0]; }
__device__ float padded(float x, float epsilon = 1e-5, int times = 2.5) { return x + epsilon * times; }
template <class T> __device__ bool is_float(T) { return false; }
__device__ bool is_float(float) { return true; }
template <class T> __device__ int bound(T x) {
    const int &twice = x + x;
    int others[4] = {1, 2, 3, 4};
    return twice + others[twice % 4];
}
__device__ int others(const void *p) {
    if (!is_float(padded(*(const float *)p))) return -2;
    if (bound(int(threadIdx.x)) != bound(float(threadIdx.x))) return -3;
    if (&same<const float &>(*(const float *)p) != p) return -1;
    Bits bits{1};
    constexpr int local = 2;
    int array[(int)2.5f] = {(int)bits.low, (int)Bits::constant};
    const char *text = R"x((int)1.5 ")
)x";
    return first(&array, array) + (int)bits + [] { return (int)local; }() + (int)((size_t)p & 0) + (text[1] == 'i');
}

extern "C" __global__ void of_floats(long long *out, const float *in) {
    const float *p = in + threadIdx.x, x = *p;
    out += 32 * threadIdx.x;
    each_type(out, x);
    out += 8;
    unsigned initialised = x, assigned, updated = 1, chosen = threadIdx.x < 99 ? (threadIdx.x ? x : *p) : 0;
    assigned = x * 1.f;
    updated *= x;
    const unsigned results[] = {
        initialised,
        assigned,
        updated,
        chosen,
        static_cast<unsigned int>(x),
        unsigned(x),
        uint32_t(*p),
        word(x),
        ns::Word(x),
        TO_WORD(x),
        (unsigned)(unsigned long long)(unsigned)-(-x),
        (unsigned)*(const float *)(p + (int)0.5f),
        (unsigned)(p)[0],
        (unsigned)::fmaf(x, 1, 0),
        (word)implicit<float, float>(x),
        returned(x),
        passed(x),
        Holder(x).value,
        functional<unsigned>(x),
        c_style<unsigned>(x),
        implicit<unsigned>(x),
        implicit<unsigned>(implicit<double>(c_style<long long>(functional<unsigned>(x)))),
        [=]() -> unsigned { return x; }(),
    };
    for (unsigned result : results) *out++ = result;
    *out = others(in);
}

__global__ void of_doubles(long long *out, const double *in) { each_type(out + 8 * threadIdx.x, in[threadIdx.x]); }

// The compiler vectorises this.
__global__ void pixels(unsigned char *out, const float *in, int n) {
    for (int i = 0; i < n; i++) out[i] = in[i];
}
