// The C++ library. stdlib_test.go repeats stdlib_both.cuh after this, once for std and once for cuda::std. On a GPU the
// latter is NVIDIA's, which shows that the checks ask only what the standard says.

// A source's macros come first, and must not upset the headers.
#define N 1
#define T 2
#define I 3
#define x 4
#include <algorithm>
#include <array>
#include <atomic>
#include <complex>
#include <functional>
#include <limits>
#include <numeric>
#include <stdarg.h>
#include <tuple>
#include <type_traits>
#include <utility>
#undef N
#undef T
#undef I
#undef x

#include <cuda/atomic>
#include <cuda/std/array>
#include <cuda/std/cmath>
#include <cuda/std/complex>
#include <cuda/std/cstdint>
#include <cuda/std/functional>
#include <cuda/std/limits>
#include <cuda/std/tuple>
#include <cuda/std/type_traits>
#include <cuda/std/utility>
#include <float.h>

#include "spin.cuh"

// Keeps the first line whose check fails.
#define CHECK(...) (*failed = *failed || (__VA_ARGS__) ? *failed : __LINE__)

struct Fixed {
    int raw;
};
template <> class std::numeric_limits<Fixed> {
public:
    static constexpr int digits = 16;
};
namespace cuda::std {
template <> class numeric_limits<Fixed> {
public:
    static constexpr int digits = 15;
};
} // namespace cuda::std
static_assert(std::numeric_limits<const Fixed>::digits == 16 && cuda::std::numeric_limits<Fixed>::digits == 15);
static_assert(alignof(std::complex<float>) == 4 && alignof(cuda::std::complex<float>) == 8);
static_assert(sizeof(cuda::std::uint16_t) == 2 && sizeof(cuda::std::sqrt(1.0f)) == 4);

__device__ int sum_of(int count, ...) {
    va_list args;
    va_start(args, count);
    int sum = 0;
    while (count--) sum += va_arg(args, int);
    va_end(args);
    return sum;
}

// one is 1, which the compiler cannot know.
__global__ void algorithms(int *failed, int one) {
    int a[] = {one, 4, 4, 9}, b[4];
    CHECK(std::min(one, 2) == 1 && std::max({3, one, 7}) == 7 && std::clamp(9, 0, one) == 1);
    CHECK(std::lower_bound(a, a + 4, 4) == a + 1 && std::upper_bound(a, a + 4, 4) == a + 3);
    CHECK(std::binary_search(a, a + 4, 9) && !std::binary_search(a, a + 4, 5) && std::count(a, a + 4, 4) == 2);
    CHECK(std::max_element(a, a + 3) == a + 1 && std::accumulate(std::begin(a), std::end(a), 0) == 18);
    std::copy_n(a, 4, b);
    std::reverse(b, b + 4);
    CHECK(b[0] == 9 && b[3] == 1 && std::all_of(b, b + 4, [](int v) { return v > 0; }));
    std::iota(b, b + 4, one);
    CHECK(std::inner_product(a, a + 4, b, 0) == 57 && std::gcd(-12, 18 * one) == 6 && std::lcm(4, 6 * one) == 12);
    CHECK(__float_as_int(std::numeric_limits<float>::signaling_NaN()) == 0x7fa00000);
    CHECK(sum_of(3, one, 20, 300) == 321);

    using namespace std; // CUDA's min and max, and its math, still win
    CHECK(min(one, 2) == 1 && max(1.5f, float(one)) == 1.5f && min(one, 2u) == 1 && abs(-one) == 1 && sqrt(4.0f * one) == 2);
}

static_assert(sizeof(std::atomic<short>) == 2 && sizeof(cuda::std::atomic<short>) == 4);

// The two counts share a word, and neither may carry into the other.
__global__ void small_atomics(unsigned short *counts) {
    std::atomic_ref<unsigned short>{counts[0]}--;
    ++std::atomic_ref<unsigned short>{counts[1]};
}

// Thread 0 waits for the block's last thread, and then each thread adds to the counts.
__global__ void scoped_atomics(int *counts, float *sum) {
    __shared__ cuda::atomic<int, cuda::thread_scope_block> ready;
    __shared__ int message;
    if (threadIdx.x == 0) ready.store(0);
    __syncthreads();
    if (threadIdx.x == blockDim.x - 1) {
        message = 7;
        ready.store(1, cuda::memory_order_release);
    }
    if (threadIdx.x == 0) {
        SPIN_WHILE(!ready.load(cuda::std::memory_order_acquire)) {}
        cuda::atomic_ref<int>(counts[0]) += message;
    }
    cuda::atomic_ref<int, cuda::thread_scope_device>(counts[1]).fetch_max(threadIdx.x, cuda::memory_order_relaxed);
    cuda::atomic_ref<float, cuda::thread_scope_device>(*sum).fetch_add(0.5f);
}
