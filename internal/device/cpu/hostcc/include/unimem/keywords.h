// CUDA's qualifiers and predefined macros.
#pragma once

#define __UNIMEM_CPU__ 1
#define __CUDACC__ 1
#define __CUDACC_RTC__ 1
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 0
#define __CUDACC_VER_BUILD__ 0
#define __CUDA_API_VER_MAJOR__ 12
#define __CUDA_API_VER_MINOR__ 0
#define CUDART_VERSION 12000
#define __CUDART_API_VERSION 12000
#define __CUDA_ARCH__ 800 // the first architecture that has everything declared here
#define __CUDA_ARCH_LIST__ 800

// An alignment that nothing else asks for is how the symbol table tells kernels from other
// functions. Unlike a section or a visibility, it works on static functions and templates alike.
#ifdef __UNIMEM_KERNEL_MARK
#define __global__ __attribute__((used, aligned(__UNIMEM_KERNEL_MARK)))
#else
#define __global__
#endif

#define __device__
#define __host__
#define __grid_constant__
// A host thread runs one block at a time, and all of that block's threads.
#define __shared__ thread_local __UNIMEM_SHARED_MARK
// The first pass defines these two as alignments, which mark variables as __global__ marks kernels.
#ifndef __UNIMEM_SHARED_MARK
#define __UNIMEM_SHARED_MARK
#endif
#ifndef __constant__
#define __constant__
#endif

#define __align__(n) __attribute__((aligned(n)))
#define __builtin_align__(n) __align__(n)

// NVRTC takes alignas after __shared__, a place where the host's compilers take only this form.
namespace __unimem {
template <unsigned long n> constexpr unsigned long alignment() { return n; }
template <class T> constexpr unsigned long alignment() { return alignof(T); }
} // namespace __unimem
#define alignas(...) __align__((__unimem::alignment<__VA_ARGS__>()))

#define __launch_bounds__(...)
#define __maxnreg__(n)
#if defined __UNIMEM_INSTRUMENTED && !defined __clang__
// GCC has no hook for a struct that a call takes or returns, and only a Loop has the options for running in step.
#define __noinline__
#else
#define __noinline__ __attribute__((noinline))
#endif
#define __inline_hint__
// Entry points inline all that they can anyway, and GCC would refuse a recursive always_inline.
#define __forceinline__ inline

#ifndef __clang__
#define __builtin_assume(condition) ((condition) ? (void)0 : __builtin_unreachable())
#endif
