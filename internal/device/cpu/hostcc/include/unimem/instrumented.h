// How the prelude's own functions are compiled where the compiler puts calls of hooks into a module's code, for the
// checker or for warps that run in step. The hooks use those functions, which therefore must not call hooks.
#pragma once

#if !defined __UNIMEM_INSTRUMENTED
#define __UNIMEM_NO_HOOKS
#elif defined __clang__
#define __UNIMEM_NO_HOOKS \
    __attribute__((no_sanitize("thread", "coverage", "alignment"), disable_sanitizer_instrumentation))
#else
#define __UNIMEM_NO_HOOKS __attribute__((no_sanitize("thread", "alignment")))
#endif

// A function that stays a function, and has no hooks.
#ifdef __clang__
#define __UNIMEM_RUNTIME __UNIMEM_NO_HOOKS __attribute__((noinline)) inline
#else
// Once GCC has used a vector for blockDim, it takes any pointer to alias that, and vectorises no kernel afterwards.
#define __UNIMEM_RUNTIME __UNIMEM_NO_HOOKS __attribute__((noinline, optimize("no-tree-slp-vectorize"))) inline
#endif
// A part of such functions.
#define __UNIMEM_PART __attribute__((always_inline)) inline
// A function in which a thread waits. It is faster as a part of the kernel, where that has no hooks.
#ifdef __UNIMEM_INSTRUMENTED
#define __UNIMEM_WAIT __UNIMEM_RUNTIME
#else
#define __UNIMEM_WAIT __UNIMEM_PART
#endif

#define __UNIMEM_HOOK extern "C" __UNIMEM_NO_HOOKS __attribute__((used, noinline))
