#include <mma.h>

#include "expect.cuh"

using namespace nvcuda;

// Small integers, so that every type holds them and every sum is exact.
__device__ __noinline__ int entry(int matrix, int row, int column, int least) {
    return (number(matrix * 1024 + row * 32 + column + threadIdx.x / 32) + 50) % 7 + least;
}

constexpr int stride = 48; // wider than any matrix

template <class T> __device__ __noinline__ void fill(T *p, int matrix, bool by_rows, int least) {
    for (int i = 0, lane = threadIdx.x % 32; i < 32; i++)
        p[by_rows ? i * stride + lane : lane * stride + i] = T(float(entry(matrix, i, lane, least)));
    __syncwarp();
}

template <class Layout> constexpr bool by_rows = false;
template <> constexpr bool by_rows<wmma::row_major> = true;

// Computes 2 * a * b + c + 1 in each warp. Stored is how a T lies in memory.
template <int m, int n, int k, class T, class Stored, class Sum, class LayoutA, class LayoutB>
__device__ __noinline__ void check_product(REPORT, void *scratch, wmma::layout_t layout, int least = -3) {
    wmma::fragment<wmma::matrix_a, m, n, k, T, LayoutA> a;
    wmma::fragment<wmma::matrix_b, m, n, k, T, LayoutB> b;
    wmma::fragment<wmma::accumulator, m, n, k, Sum> c, ones;
    fill((Stored *)scratch, 0, by_rows<LayoutA>, least);
    wmma::load_matrix_sync(a, (Stored *)scratch, stride);
    __syncwarp();
    fill((Stored *)scratch, 1, by_rows<LayoutB>, least);
    wmma::load_matrix_sync(b, (Stored *)scratch, stride);
    __syncwarp();
    Sum *sums = (Sum *)scratch;
    fill(sums, 2, layout == wmma::mem_row_major, least);
    wmma::load_matrix_sync(c, sums, stride, layout);

    for (int i = 0; i < a.num_elements; i++) a.x[i] = Stored(2 * float(a.x[i]));
    wmma::mma_sync(c, a, b, c);
    wmma::fill_fragment(ones, Sum(1.0f));
    for (int i = 0; i < c.num_elements; i++) c.x[i] += ones.x[i];
    wmma::store_matrix_sync(sums, c, stride, layout);
    __syncwarp();

    for (int i = threadIdx.x % 32; i < 32 * 32; i += 32) {
        const int row = i / 32, column = i % 32;
        int want = entry(2, row, column, least);
        if (row < m && column < n) {
            for (int j = 0; j < k; j++) want += 2 * entry(0, row, j, least) * entry(1, j, column, least);
            want++;
        }
        EXPECT(float(sums[layout == wmma::mem_row_major ? row * stride + column : column * stride + row]) == want);
    }
    __syncwarp();
}

__device__ void *scratch_of_warp() {
    __shared__ __align__(32) double scratch[2][32 * stride];
    return scratch[threadIdx.x / 32];
}

CHECKS(products) {
    using Rows = wmma::row_major;
    using Columns = wmma::col_major;
    void *p = scratch_of_warp();
    check_product<16, 16, 16, half, half, float, Rows, Columns>(failed_line, passed, p, wmma::mem_row_major);
    check_product<32, 8, 16, half, half, half, Columns, Rows>(failed_line, passed, p, wmma::mem_col_major);
    check_product<8, 32, 16, __nv_bfloat16, __nv_bfloat16, float, Rows, Rows>(failed_line, passed, p, wmma::mem_col_major);
    check_product<16, 16, 8, wmma::precision::tf32, float, float, Columns, Columns>(failed_line, passed, p, wmma::mem_row_major);
    check_product<32, 8, 16, signed char, signed char, int, Rows, Columns>(failed_line, passed, p, wmma::mem_row_major);
    check_product<8, 32, 16, unsigned char, unsigned char, int, Columns, Rows>(failed_line, passed, p, wmma::mem_row_major, 100);
    check_product<8, 8, 4, double, double, double, Rows, Columns>(failed_line, passed, p, wmma::mem_col_major);
}

CHECKS(rounding_and_saturation) {
    EXPECT(wmma::__float_to_tf32(1 + 0x1p-11f) == 1 + 0x1p-10f && wmma::__float_to_tf32(-1 - 0x1p-12f) == -1);

    wmma::fragment<wmma::matrix_a, 16, 16, 16, signed char, wmma::row_major> a;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, signed char, wmma::col_major> b;
    wmma::fragment<wmma::accumulator, 16, 16, 16, int> c, d;
    wmma::fill_fragment(a, 1);
    wmma::fill_fragment(b, 1);
    wmma::fill_fragment(c, 0x7fffffff - 3);
    wmma::mma_sync(d, a, b, c, true);
    EXPECT(d.x[0] == 0x7fffffff);
    wmma::mma_sync(d, a, b, c);
    EXPECT(d.x[7] == -0x7fffffff + 11);
}

// CUDA does not promise this layout, but GPUs from sm_75 on have it, and kernels count on it.
CHECKS(accumulator_layout) {
    float *p = (float *)scratch_of_warp();
    fill(p, 0, true, 0);
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> c;
    wmma::load_matrix_sync(c, p, stride, wmma::mem_row_major);
    for (int i = 0, lane = threadIdx.x % 32; i < 8; i++)
        EXPECT(c.x[i] == entry(0, lane / 4 + (i & 2) * 4, lane % 4 * 2 + i % 2 + (i & 4) * 2, 0));
}

static_assert(wmma::fragment<wmma::matrix_b, 32, 8, 16, half, wmma::row_major>::num_elements == 16);
static_assert(wmma::fragment<wmma::matrix_b, 32, 8, 16, __nv_bfloat16, wmma::row_major>::num_elements == 4);
static_assert(wmma::fragment<wmma::matrix_a, 16, 16, 8, wmma::precision::tf32, wmma::row_major>::num_elements == 4);
static_assert(wmma::fragment<wmma::accumulator, 8, 8, 4, double>::num_elements == 2);
