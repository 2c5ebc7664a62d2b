// nvcuda::wmma: the matrices that the lanes of a warp hold and multiply together.
//
// CUDA does not say which lane holds which element. Here a matrix is cut into tiles of 8 by 8, which count downwards
// first. Of each tile, four lanes share a row and each holds two neighbours. A matrix_b is held transposed.
#pragma once

#include "cuda_bf16.h"
#include "cuda_fp16.h"

namespace nvcuda::wmma {

struct row_major;
struct col_major;
struct matrix_a;
struct matrix_b;
struct accumulator;
namespace precision {
struct tf32;
}
enum layout_t { mem_row_major, mem_col_major };

// Rounds to ten bits of fraction, with ties away from zero.
inline float __float_to_tf32(float __x) {
    return __builtin_isfinite(__x) ? __uint_as_float((__float_as_uint(__x) + 0x1000) & ~0x1fffu) : __x;
}

} // namespace nvcuda::wmma

// The source's macros may be defined already, and often have names such as M and K. So these names are reserved ones.
namespace __unimem_wmma {

using namespace nvcuda::wmma;

template <class, class> constexpr bool __same = false;
template <class _T> constexpr bool __same<_T, _T> = true;
template <class _T, class... _Others> constexpr bool __among = (__same<_T, _Others> || ...);

// How an element is stored, and the type in which it is multiplied.
template <class _Stored, class _Wide> struct _Types {
    using __stored = _Stored;
    using __wide = _Wide;
    static _Wide __widen(_Stored __x) { return __x; }
};
template <class _T> struct _Element : _Types<_T, float> {};
template <> struct _Element<double> : _Types<double, double> {};
template <> struct _Element<signed char> : _Types<signed char, int> {};
template <> struct _Element<unsigned char> : _Types<unsigned char, int> {};
template <> struct _Element<precision::tf32> : _Types<float, float> {
    static float __widen(float __x) { return __uint_as_float(__float_as_uint(__x) & ~0x1fffu); }
};

template <class _Use, int __m, int __n, int __k, class _T, class _Layout> constexpr bool __exists() {
    constexpr bool __sums = __same<_Use, accumulator>;
    if (__sums ? !__same<_Layout, void> : !__among<_Layout, row_major, col_major>) return false;
    if (__k == 4) return __m == 8 && __n == 8 && __same<_T, double>;
    if (__k == 8) return __m == 16 && __n == 16 && (__sums ? __same<_T, float> : __same<_T, precision::tf32>);
    return __k == 16 && __m * __n == 256 && __m >= 8 && __n >= 8 &&
           (__sums ? __among<_T, __half, float, int> : __among<_T, __half, __nv_bfloat16, signed char, unsigned char>);
}

// Where the calling lane's elements lie in a matrix.
template <int __rows, int __columns> struct _Share {
    static constexpr int __count = __rows * __columns / 32, __run = __columns < 8 ? 1 : 2;
    static unsigned __row(int __i) { return __i / __run % (__rows / 8) * 8 + __unimem::lane_rank() / 4; }
    static unsigned __column(int __i) {
        return __i / __run / (__rows / 8) * 8 + __unimem::lane_rank() % 4 * __run + __i % __run;
    }
    static size_t __offset(int __i, size_t __stride, bool __by_rows) {
        return __by_rows ? __row(__i) * __stride + __column(__i) : __column(__i) * __stride + __row(__i);
    }
};

inline void __meet_whole_warp() {
    if (__ballot_sync(~0u, 1) != ~0u)
        __unimem::fail_thread("a wmma function needs all 32 lanes of the warp, but has fewer");
}

template <class _Fragment, class _T> void __load(_Fragment &__f, const _T *__p, unsigned __stride, bool __by_rows) {
    using _S = typename _Fragment::__share;
    __meet_whole_warp();
    for (int __i = 0; __i < __f.num_elements; __i++)
        __f.x[__i] = __p[_S::__offset(__i % _S::__count, __stride, __by_rows)];
    __syncwarp();
}

// Copies the calling lane's part of a fragment into the whole matrix.
template <class _Fragment, class _Matrix> void __spread(const _Fragment &__f, _Matrix &__whole) {
    using _S = typename _Fragment::__share;
    for (int __i = 0; __i < _S::__count; __i++)
        __whole[_S::__row(__i)][_S::__column(__i)] = _Element<typename _Fragment::element_type>::__widen(__f.x[__i]);
}

} // namespace __unimem_wmma

namespace nvcuda::wmma {

template <class _Use, int __m, int __n, int __k, class _T, class _Layout = void> struct __align__(8) fragment {
    static_assert(__unimem_wmma::__exists<_Use, __m, __n, __k, _T, _Layout>(),
                  "wmma has no fragment of this shape, type and layout");
    static constexpr bool __sums = __unimem_wmma::__same<_Use, accumulator>,
                          __transposed = __unimem_wmma::__same<_Use, matrix_b>;
    using __share = __unimem_wmma::_Share<__transposed ? __n : __m, __sums ? __n : __k>;

    using element_type = _T;
    using storage_element_type = typename __unimem_wmma::_Element<_T>::__stored;
    // As on a GPU, a factor of halves has 16 elements whatever its shape. They repeat.
    enum { num_elements = !__sums && __unimem_wmma::__same<_T, __half> ? 16 : __share::__count };
    enum { num_storage_elements = num_elements };
    storage_element_type x[num_elements];
};

template <class _Fragment> void fill_fragment(_Fragment &__f, const typename _Fragment::storage_element_type &__value) {
    const auto __copy = __value;
    for (auto &__element : __f.x) __element = __copy;
}

template <class _Use, int __m, int __n, int __k, class _T, class _Layout>
void load_matrix_sync(fragment<_Use, __m, __n, __k, _T, _Layout> &__f,
                      const typename __unimem_wmma::_Element<_T>::__stored *__p, unsigned __stride) {
    static_assert(!__unimem_wmma::__same<_Use, accumulator>,
                  "loading an accumulator takes mem_row_major or mem_col_major");
    __unimem_wmma::__load(__f, __p, __stride, __unimem_wmma::__same<_Layout, row_major> != __f.__transposed);
}

template <int __m, int __n, int __k, class _T>
void load_matrix_sync(fragment<accumulator, __m, __n, __k, _T> &__f, const _T *__p, unsigned __stride,
                      layout_t __layout) {
    __unimem_wmma::__load(__f, __p, __stride, __layout == mem_row_major);
}

template <int __m, int __n, int __k, class _T>
void store_matrix_sync(_T *__p, const fragment<accumulator, __m, __n, __k, _T> &__f, unsigned __stride,
                       layout_t __layout) {
    using _S = __unimem_wmma::_Share<__m, __n>;
    __unimem_wmma::__meet_whole_warp();
    for (int __i = 0; __i < _S::__count; __i++)
        __p[_S::__offset(__i, __stride, __layout == mem_row_major)] = __f.x[__i];
    __syncwarp();
}

// d = a * b + c. Only integers can saturate.
template <int __m, int __n, int __k, class _D, class _T, class _LayoutA, class _LayoutB, class _C, class... _Flag>
__noinline__ void mma_sync(fragment<accumulator, __m, __n, __k, _D> &__d,
                           const fragment<matrix_a, __m, __n, __k, _T, _LayoutA> &__a,
                           const fragment<matrix_b, __m, __n, __k, _T, _LayoutB> &__b,
                           const fragment<accumulator, __m, __n, __k, _C> &__c, _Flag... __saturate) {
    using namespace __unimem_wmma;
    using _Wide = typename _Element<_T>::__wide;
    using _S = _Share<__m, __n>;
    static_assert(__same<_T, __half> ? __among<_C, __half, float> && __among<_D, __half, float>
                                     : __same<_C, _Wide> && __same<_D, _Wide>,
                  "the accumulators' type does not suit that of the factors");
    static_assert(sizeof...(_Flag) <= __same<_Wide, int>, "only a product of integers can saturate");

    // The lanes put both factors together on the stack of the first, which waits until all have read them.
    struct _Factors {
        _Wide __left[__m][__k], __right[__n][__k];
    } __own;
    __meet_whole_warp();
    _Factors &__all = *reinterpret_cast<_Factors *>(__shfl_sync(~0u, reinterpret_cast<size_t>(&__own), 0));
    __spread(__a, __all.__left);
    __spread(__b, __all.__right);
    __syncwarp();
    for (int __i = 0; __i < _S::__count; __i++) {
        const _Wide *__row = __all.__left[_S::__row(__i)], *__column = __all.__right[_S::__column(__i)];
        _Wide __sum = __same<_Wide, int> ? _Wide() : static_cast<_Wide>(__c.x[__i]);
        for (int __j = 0; __j < __k; __j++) {
            if constexpr (__same<_Wide, double>)
                __sum = __builtin_fma(__row[__j], __column[__j], __sum);
            else
                __sum += __row[__j] * __column[__j]; // the product is exact
        }
        if constexpr (__same<_Wide, int>) {
            if (__builtin_add_overflow(__sum, __c.x[__i], &__sum) && (__saturate || ...))
                __sum = __sum < 0 ? INT_MAX : INT_MIN;
        }
        __d.x[__i] = __sum;
    }
    __syncwarp();
}

} // namespace nvcuda::wmma
