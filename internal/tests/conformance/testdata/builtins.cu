#include <cuComplex.h>
#include <cuda_bf16.h>
#include <cuda_fp8.h>
#include <math_constants.h>

#include "expect.cuh"
#include "spin.cuh"

CHECKS(complex_numbers) {
    const float scale = threadIdx.x + 1;
    const cuComplex a = make_cuComplex(3 * scale, 4 * scale), b = make_cuFloatComplex(1, -1);
    const auto is = [=](cuComplex z, float re, float im) { return cuCrealf(z) == re * scale && cuCimagf(z) == im * scale; };
    EXPECT(is(cuCaddf(a, a), 6, 8) && is(cuCsubf(a, cuConjf(a)), 0, 8) && is(cuCmulf(a, b), 7, 1));
    EXPECT(is(cuCdivf(a, b), -0.5f, 3.5f) && is(cuCfmaf(a, b, a), 10, 5) && cuCabsf(a) == 5 * scale);
    // The squares of these are too large for a double.
    const cuDoubleComplex huge = cuCmul(cuComplexFloatToDouble(a), make_cuDoubleComplex(0x1p600, 0));
    EXPECT(cuCabs(huge) == 5 * scale * 0x1p600);
    EXPECT(is(cuComplexDoubleToFloat(cuCdiv(huge, make_cuDoubleComplex(0, 0x1p600))), 4, -3));
}

// The value of a magnitude's bits, from the definition of the format.
__device__ __noinline__ float fp8_value(int bits, int fraction_bits, int bias) {
    const int exponent = bits >> fraction_bits, fraction = bits % (1 << fraction_bits);
    return ldexpf(exponent ? fraction + (1 << fraction_bits) : fraction, max(exponent, 1) - bias - fraction_bits);
}

template <class Fp8> __device__ void check_fp8(REPORT, int fraction_bits, int bias, int largest) {
    for (int bits = threadIdx.x; bits < largest; bits += blockDim.x) {
        const float value = fp8_value(bits, fraction_bits, bias), tie = (value + fp8_value(bits + 1, fraction_bits, bias)) / 2;
        EXPECT(Fp8(value).__x == bits && Fp8(-value).__x == (bits | 0x80) && Fp8(__half(value)).__x == bits);
        EXPECT(float(Fp8(-value)) == -value && int(Fp8(value)) == int(value) && float(__nv_bfloat16(Fp8(value))) == value);
        EXPECT(Fp8(tie).__x == bits + bits % 2 && Fp8(tie * (1 + 0x1p-40)).__x == bits + 1 && Fp8(nextafterf(tie, 0)).__x == bits);
    }
    EXPECT(Fp8(1e9f).__x == largest && Fp8(-CUDART_INF_F).__x == (largest | 0x80) && isnan(float(Fp8(CUDART_NAN_F))));
}

CHECKS(fp8) {
    check_fp8<__nv_fp8_e4m3>(failed_line, passed, 3, 7, 0x7e);
    check_fp8<__nv_fp8_e5m2>(failed_line, passed, 2, 15, 0x7b);
    EXPECT(__nv_cvt_float_to_fp8(465, __NV_NOSAT, __NV_E4M3) == 0x7f && __nv_cvt_float_to_fp8(464, __NV_NOSAT, __NV_E4M3) == 0x7e);
    EXPECT(__nv_cvt_float2_to_fp8x2(make_float2(1, -1e9f), __NV_NOSAT, __NV_E5M2) == 0xfc3c);
    const float4 four = float4(__nv_fp8x4_e4m3(make_float4(1, -2, 1000, 0.3f)));
    EXPECT(four.x == 1 && four.y == -2 && four.z == 448 && four.w == 0.3125f);
    EXPECT(float2(__nv_fp8x2_e5m2(__floats2half2_rn(3, 9))).y == 8);
}

// A source may declare a math function again, and define one anew.
extern "C" __device__ float cbrtf(float);
__device__ inline float rcbrtf(float x) { return 1 / cbrtf(x); }

CHECKS(small_functions) {
    const float one = 1 + threadIdx.x / 1024, infinite = one * CUDART_INF_F;
    EXPECT(__isnanf(infinite - infinite) && !__isnan(1.0 * one) && __isinff(infinite) && !__finite(1.0 * infinite));
    EXPECT(__signbitf(-one) && __finitef(one) && __fmaf_ieee_ru(one, one, 0x1p-30f) == 1 + 0x1p-23f);
    EXPECT(rcbrtf(8 * one) == 0.5f);
    const __half2 product = __hcmadd(__floats2half2_rn(one, 2), __floats2half2_rn(3, 4), __floats2half2_rn(5, 6));
    EXPECT(__low2float(product) == 0 && __high2float(product) == 16);
    EXPECT(CUDART_3PIO4 == 3 * CUDART_PIO4 && fabs(CUDART_L2T * CUDART_LG2 - 1) < 1e-15 && CUDART_TWO_TO_24_F == 1 << 24);
    EXPECT(fabs(CUDART_PI_LO / sin(CUDART_PI_HI * one) - 1) < 1e-15 && CUDART_SQRT_2_OVER_PI_F == 0.7978845608f);
}

// Toolkits before 12.8 lack the first, and GPUs before sm_90 the second.
CHECKS(more_atomics) {
    __shared__ int sum, most, ready;
    __shared__ float real_sum;
    if (threadIdx.x == 0) sum = most = ready = real_sum = 0;
    __syncthreads();
#if defined __UNIMEM_CPU__ || __CUDACC_VER_MAJOR__ >= 13
    __nv_atomic_add(&sum, 2, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_BLOCK);
    __nv_atomic_max(&most, int(threadIdx.x), __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_BLOCK);
    EXPECT(__nv_atomic_fetch_sub(&real_sum, 0.5f, __NV_ATOMIC_ACQ_REL, __NV_THREAD_SCOPE_DEVICE) > -32);
    if (threadIdx.x == 63) __nv_atomic_store_n(&ready, 1, __NV_ATOMIC_RELEASE, __NV_THREAD_SCOPE_BLOCK);
    if (threadIdx.x == 0) SPIN_WHILE(!__nv_atomic_load_n(&ready, __NV_ATOMIC_ACQUIRE, __NV_THREAD_SCOPE_BLOCK));
    __syncthreads();
    EXPECT(sum == 128 && most == 63 && real_sum == -32 && __nv_bswap32(sum) == 1u << 31);
#endif
#if defined __UNIMEM_CPU__ || __CUDA_ARCH__ >= 900
    static __device__ float4 vectors[2];
    atomicAdd(&vectors[blockIdx.x], make_float4(1, 2, 3, 4));
    __syncthreads();
    EXPECT(vectors[blockIdx.x].x == 64 && vectors[blockIdx.x].w == 256);
#endif
    EXPECT(blockDim.x == 64);
}

// Applies operation to each part of the words, as the manual of the intrinsics describes them.
template <class Part, class Operation> __device__ unsigned by_parts(unsigned a, unsigned b, Operation operation) {
    Part first[4 / sizeof(Part)], second[4 / sizeof(Part)];
    memcpy(first, &a, 4);
    memcpy(second, &b, 4);
    for (int i = 0; i < 4 / sizeof(Part); i++) first[i] = operation(first[i], second[i]);
    memcpy(&a, first, 4);
    return a;
}
#define PARTS(Part, ...) by_parts<Part>(a, b, [=](int x, int y) { return __VA_ARGS__; })

typedef signed char s8;
typedef unsigned char u8;
typedef unsigned short u16;

CHECKS(simd) {
    const unsigned edges[] = {0, 0x80008000, 0x7fff7fff, 0xffffffff, 0x80807f7f, 0x00ff0180};
    const unsigned t = blockIdx.x * 64 + threadIdx.x;
    const unsigned a = t < 36 ? edges[t / 6] : t * 2654435761u, b = t < 36 ? edges[t % 6] : a * a * 40503, c = a * 77 + b;
    EXPECT(__vadd4(a, b) == PARTS(u8, x + y) && __vsub2(a, b) == PARTS(u16, x - y));
    EXPECT(__vaddss4(a, b) == PARTS(s8, max(-128, min(x + y, 127))) && __vaddus2(a, b) == PARTS(u16, min(x + y, 65535)));
    EXPECT(__vsubss2(a, b) == PARTS(short, max(-32768, min(x - y, 32767))) && __vsubus4(a, b) == PARTS(u8, max(x - y, 0)));
    EXPECT(__vneg4(a) == PARTS(s8, -x) && __vnegss2(a) == PARTS(short, min(-x, 32767)));
    EXPECT(__vabs2(a) == PARTS(short, abs(x)) && __vabsss4(a) == PARTS(s8, min(abs(x), 127)));
    EXPECT(__vabsdiffs4(a, b) == PARTS(s8, abs(x - y)) && __vabsdiffu2(a, b) == PARTS(u16, abs(x - y)));
    EXPECT(__vavgs4(a, b) == PARTS(s8, int(roundf((x + y) / 2.f))) && __vavgu2(a, b) == PARTS(u16, (x + y + 1) / 2));
    EXPECT(__vhaddu4(a, b) == PARTS(u8, (x + y) / 2));
    EXPECT(__vmins4(a, b) == PARTS(s8, min(x, y)) && __vmaxu2(a, b) == PARTS(u16, max(x, y)));
    EXPECT(__vcmpeq4(a, b) == PARTS(u8, -(x == y)) && __vsetne2(a, b) == PARTS(u16, x != y));
    EXPECT(__vcmplts2(a, b) == PARTS(short, -(x < y)) && __vsetgeu4(a, b) == PARTS(u8, x >= y));
    EXPECT(__vcmpgtu4(a, b) == PARTS(u8, -(x > y)) && __vsetles4(a, b) == PARTS(s8, x <= y));
    EXPECT(__vsadu4(a, b) == __dp4a(PARTS(u8, abs(x - y)), 0x01010101u, 0u));
    EXPECT(__vsads2(a, b) == __dp2a_lo(PARTS(short, abs(x - y)), 0x0101u, 0u));

    EXPECT(__vimax3_s32(a, b, c) == max(int(a), max(int(b), int(c))) && __viaddmin_u32(a, b, c) == min(a + b, c));
    EXPECT(__vimin_s16x2_relu(a, b) == PARTS(short, max(min(x, y), 0)));
    EXPECT(__viaddmax_s16x2(a, b, c) == __vmaxs2(__vadd2(a, b), c));
    bool high, low;
    EXPECT(__vibmax_u16x2(a, b, &high, &low) == __vmaxu2(a, b) && high == (a >> 16 >= b >> 16) && low == (u16(a) >= u16(b)));
    EXPECT(__vibmin_s32(a, b, &low) == min(int(a), int(b)) && low == (int(a) <= int(b)));
}

__constant__ int in_constant[2] = {1, 2};

__device__ __noinline__ unsigned spaces_of(const void *p) {
    return !!__isGlobal(p) | !!__isShared(p) << 1 | !!__isConstant(p) << 2 | !!__isLocal(p) << 3;
}

// After the barrier, threads run on other stacks on cpu and sim.
CHECKS(address_spaces) {
    __shared__ int in_shared[64];
    int local = 0;
    for (int turn = 0; turn < 2; turn++, __syncthreads())
        EXPECT(spaces_of(passed) == 1 && spaces_of(in_shared) == 2 && spaces_of(in_constant + 1) == 4 && spaces_of(&local) == 8);
    const unsigned address = __cvta_generic_to_shared(in_shared);
    EXPECT(__cvta_shared_to_generic(address + 4 * threadIdx.x) == &in_shared[threadIdx.x]);
}
