// What all kernels that were written in Go have in common.
#ifndef UNIMEM_GO_PRELUDE
#define UNIMEM_GO_PRELUDE

#define GO_INLINE static __device__ __forceinline__

// With this, threads need no copy of a struct that they index. NVRTC makes slower code of all other uses, though.
#if __CUDA_ARCH__ >= 700
#define GO_IN_PLACE const __grid_constant__
#else
#define GO_IN_PLACE const
#endif

#define GO_FIRST_INDEX ((unsigned long long)blockIdx.x * blockDim.x + threadIdx.x)
#define GO_ONE_INDEX(i, n) if (long long i = GO_FIRST_INDEX; i < n)

#ifdef __UNIMEM_CPU__
#define GO_EACH_INDEX GO_ONE_INDEX
#define GO_EXIT return
#else
#define GO_EACH_INDEX(i, n) \
    _Pragma("unroll 1") for (unsigned long long i = GO_FIRST_INDEX; i < n; i += (unsigned long long)gridDim.x * blockDim.x)
// The compiler must see that a panic never rejoins the other threads, or they would stay apart until the kernel's end.
#define GO_EXIT            \
    asm volatile("exit;"); \
    __builtin_unreachable()
#endif

namespace go {

#ifdef __UNIMEM_CPU__
constexpr bool on_gpu = false;
#else
constexpr bool on_gpu = true;
#endif

// Go may see the same bytes as different types.
typedef signed char i8;
typedef unsigned char u8;
typedef short __attribute__((may_alias)) i16;
typedef unsigned short __attribute__((may_alias)) u16;
typedef int __attribute__((may_alias)) i32;
typedef unsigned __attribute__((may_alias)) u32;
typedef long long __attribute__((may_alias)) i64;
typedef unsigned long long __attribute__((may_alias)) u64;
typedef float __attribute__((may_alias)) f32;
typedef double __attribute__((may_alias)) f64;
typedef char *__attribute__((may_alias)) ptr;

template <int Words> struct Value { unsigned long long words[Words]; };

template <class To, class From> GO_INLINE To bits_as(From from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

template <class Dim> GO_INLINE i64 along(const Dim &d, int axis) { return axis == 0 ? d.x : axis == 1 ? d.y : d.z; }

template <class T> GO_INLINE void copy(T *to, const T *from, i64 n) {
    if ((u64)to - (u64)from >= (u64)n * sizeof(T))
        for (i64 i = 0; i < n; i++) to[i] = from[i];
    else
        for (i64 i = n - 1; i >= 0; i--) to[i] = from[i];
}

template <class T> GO_INLINE void clear(T *p, i64 n) {
    for (i64 i = 0; i < n; i++) p[i] = 0;
}

// Numbers.

// Keeps an operation on short integers from being done in 16 bits, where ptxas takes -(-32768) to be 32768.
GO_INLINE u32 in_32_bits(u32 x) {
#ifndef __UNIMEM_CPU__
    asm("" : "+r"(x));
#endif
    return x;
}

template <class T> struct Division { T quotient, remainder; };

// The least number divided by -1 wraps around in Go, and is undefined in C++.
template <class T> GO_INLINE Division<T> divide(T x, T y) {
    if (sizeof(T) == 8 && (u64)(x | y) >> 32 == 0) return {(T)((u32)x / (u32)y), (T)((u32)x % (u32)y)};
    if (y == -1) return {(T)(sizeof(T) == 8 ? -(u64)x : in_32_bits(-(u32)x)), 0};
    return {(T)(x / y), (T)(x % y)};
}

GO_INLINE f64 infinity() { return bits_as<f64>(0x7FFull << 52); }
GO_INLINE f32 magnitude(f32 x) { return fabsf(x); }
GO_INLINE f64 magnitude(f64 x) { return fabs(x); }
GO_INLINE f32 unfused_product(f32 x, f32 y) { return __fmul_rn(x, y); }
GO_INLINE f64 unfused_product(f64 x, f64 y) { return __dmul_rn(x, y); }

// In Go a NaN wins, and -0 is less than 0.
template <class T> GO_INLINE T minimum(T x, T y) { return x < y ? x : y < x ? y : x != y ? x + y : signbit(x) ? x : y; }
template <class T> GO_INLINE T maximum(T x, T y) { return x > y ? x : y > x ? y : x != y ? x + y : signbit(x) ? y : x; }

#if __CUDA_ARCH__ >= 800 && !defined(__UNIMEM_CPU__)
GO_INLINE float minimum(float x, float y) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(y));
    return x;
}
GO_INLINE float maximum(float x, float y) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(y));
    return x;
}
#endif

// In math.Min and math.Max, an infinity wins even against a NaN.
template <class T> GO_INLINE T least(T x, T y) { return x == -(T)infinity() ? x : y == -(T)infinity() ? y : minimum(x, y); }
template <class T> GO_INLINE T greatest(T x, T y) { return x == (T)infinity() ? x : y == (T)infinity() ? y : maximum(x, y); }
GO_INLINE f32 leastf(f32 x, f32 y) { return least(x, y); }
GO_INLINE f32 greatestf(f32 x, f32 y) { return greatest(x, y); }

// Go finds small whole powers by multiplying, so programs can count on 10 * 10 being 100. CUDA's pow may be off by a bit.
GO_INLINE bool is_small_whole(f64 y) { return y >= 0 && y <= 64 && y == (int)y; }
GO_INLINE f64 whole_power(f64 x, int n) {
    f64 product = 1;
    for (; n > 0; n >>= 1, x *= x)
        if (n & 1) product *= x;
    return product;
}
GO_INLINE f64 power(f64 x, f64 y) {
    if (is_small_whole(y)) return whole_power(x, (int)y);
    if (is_small_whole(-y) && fabs(x) > 0x1p-15 && fabs(x) < 0x1p15) return 1 / whole_power(x, (int)-y);
    return pow(x, y);
}
GO_INLINE f32 powerf(f32 x, f32 y) { return is_small_whole(y) ? (f32)whole_power(x, (int)y) : powf(x, y); }

// Threads.

// Go lets the threads of a warp reach a barrier by different ways, which __syncthreads does not.
GO_INLINE void barrier() {
#if __CUDA_ARCH__ >= 700 && !defined(__UNIMEM_CPU__)
    __barrier_sync(0);
#else
    __syncthreads();
#endif
}

GO_INLINE void clear_shared(char *memory, unsigned words) {
    const unsigned threads = blockDim.x * blockDim.y * blockDim.z;
#pragma unroll 1
    for (unsigned i = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; i < words; i += threads)
        ((u64 *)memory)[i] = 0;
}

// Atomics. CUDA has most of them only for unsigned words.

template <int Bytes> struct Words { typedef unsigned type; };
template <> struct Words<8> { typedef unsigned long long type; };
template <class T> using Word = typename Words<sizeof(T)>::type;

template <class T> GO_INLINE T atomic_load(char *p, T) { return *(volatile T *)p; }
template <class T> GO_INLINE T atomic_swap(char *p, T v) { return bits_as<T>(atomicExch((Word<T> *)p, bits_as<Word<T>>(v))); }
template <class T> GO_INLINE T atomic_and(char *p, T v) { return atomicAnd((Word<T> *)p, (Word<T>)v); }
template <class T> GO_INLINE T atomic_or(char *p, T v) { return atomicOr((Word<T> *)p, (Word<T>)v); }
template <class T> GO_INLINE T atomic_add(char *p, T v) { return atomicAdd((T *)p, v); }
GO_INLINE long long atomic_add(char *p, long long v) { return atomic_add(p, (unsigned long long)v); }

template <class T> GO_INLINE bool atomic_cas(char *p, T old, T v) {
    return atomicCAS((Word<T> *)p, bits_as<Word<T>>(old), bits_as<Word<T>>(v)) == bits_as<Word<T>>(old);
}

// Replaces a float by what change makes of it. A NaN stays.
template <class T, class Change> GO_INLINE T atomic_update(char *p, Change change) {
    for (;;) {
        const T old = atomic_load(p, T()), next = change(old);
        if (old != old || bits_as<Word<T>>(old) == bits_as<Word<T>>(next) || atomic_cas(p, old, next)) return old;
    }
}

// A GPU's atomicAdd takes a subnormal float to be 0. Beside a v of 2^-100 or more, such a term is rounded away in any case, and
// the sum cannot be subnormal.
GO_INLINE float atomic_add(char *p, float v) {
    if (on_gpu && fabsf(v) < 0x1p-100f) return atomic_update<float>(p, [v](float old) { return old + v; });
    return atomicAdd((float *)p, v);
}

template <bool Max, class T> GO_INLINE T atomic_extreme(char *p, T v) {
    return atomic_update<T>(p, [v](T old) { return Max ? maximum(old, v) : minimum(old, v); });
}
template <class T> GO_INLINE T atomic_min(char *p, T v) { return atomicMin((T *)p, v); }
template <class T> GO_INLINE T atomic_max(char *p, T v) { return atomicMax((T *)p, v); }
GO_INLINE float atomic_min(char *p, float v) { return atomic_extreme<false>(p, v); }
GO_INLINE float atomic_max(char *p, float v) { return atomic_extreme<true>(p, v); }
GO_INLINE double atomic_min(char *p, double v) { return atomic_extreme<false>(p, v); }
GO_INLINE double atomic_max(char *p, double v) { return atomic_extreme<true>(p, v); }

// Panics. See Alarm in package gokernel, and the markers in package ir.

struct Alarm {
    unsigned claimed, raised;
    char text[248];
};

static __device__ __noinline__ void raise(char *address, const char *text, u64 first, u64 second) {
    volatile Alarm *alarm = (Alarm *)address;
    if (alarm->claimed || atomicCAS((unsigned *)&alarm->claimed, 0u, 1u)) return;
    unsigned length = 0;
    bool is_negative = false, skips = false;
    auto put = [&](char c) {
        if (!skips && length < sizeof alarm->text - 1) alarm->text[length++] = c;
    };
#pragma unroll 1
    for (; *text; text++) {
        if (*text == 5) {
            skips = is_negative && !skips;
        } else if (*text == 4) {
#pragma unroll 1
            for (u64 i = 0; i < second; i++) put(((const char *)first)[i]);
        } else if (*text >= 1 && *text <= 3) {
            u64 rest = *text == 3 ? second : first, unit = 1;
            if (*text == 1 && (i64)rest < 0) put('-'), rest = -rest, is_negative = true;
#pragma unroll 1
            while (unit <= rest / 10) unit *= 10;
#pragma unroll 1
            for (; unit > 0; unit /= 10) {
                char digit = '0';
#pragma unroll 1
                for (; rest >= unit; rest -= unit) digit++;
                put(digit);
            }
        } else {
            put(*text);
        }
    }
    alarm->text[length] = 0;
    __threadfence_system();
    alarm->raised = 1;
}

} // namespace go

#define GO_PANIC(text, first, second)                        \
    {                                                        \
        go::raise(alarm, text, (u64)(first), (u64)(second)); \
        GO_EXIT;                                             \
    }

#endif
