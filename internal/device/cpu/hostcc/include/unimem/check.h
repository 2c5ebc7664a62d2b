// Has the worker judge each access to memory, in a module that was compiled with checks.
#pragma once

#include <stddef.h>

#include "../unimem_abi.h"
#include "instrumented.h"

namespace __unimem {

#ifdef __UNIMEM_CHECK
constexpr bool is_checked = true;
// For an access that the compiler has no hook for. kind is a sum of unimem_access. hooks.h defines this.
__UNIMEM_NO_HOOKS __attribute__((noinline)) static void check(const volatile void *p, size_t bytes, unsigned kind);
#else
constexpr bool is_checked = false;
inline void check(const volatile void *, size_t, unsigned) {}
#endif

// The C library has no hooks, so where it is to put a result is checked beforehand.
template <class T> inline T *for_libc(T *result) { return check(result, sizeof(T), UNIMEM_WRITE), result; }

} // namespace __unimem
