// The part of the C and C++ run time that device code has without an #include.
#pragma once

#include <stddef.h>

#include "check.h"

extern "C" {
void *malloc(size_t) noexcept;
void free(void *) noexcept;
}

inline void *memcpy(void *to, const void *from, size_t n) {
    __unimem::check(from, n, UNIMEM_READ);
    __unimem::check(to, n, UNIMEM_WRITE);
    return __builtin_memcpy(to, from, n);
}
inline void *memset(void *to, int byte, size_t n) {
    __unimem::check(to, n, UNIMEM_WRITE);
    return __builtin_memset(to, byte, n);
}

#define alloca(n) __builtin_alloca(n)

// Modules do not link libstdc++, which would cost more than compiling them.
__attribute__((weak)) void *operator new(size_t n) { return malloc(n); }
__attribute__((weak)) void *operator new[](size_t n) { return malloc(n); }
__attribute__((weak)) void operator delete(void *p) noexcept { free(p); }
__attribute__((weak)) void operator delete[](void *p) noexcept { free(p); }
__attribute__((weak)) void operator delete(void *p, size_t) noexcept { free(p); }
__attribute__((weak)) void operator delete[](void *p, size_t) noexcept { free(p); }
inline void *operator new(size_t, void *place) noexcept { return place; }
inline void *operator new[](size_t, void *place) noexcept { return place; }

extern "C" {
__attribute__((weak)) void __cxa_pure_virtual() { __builtin_trap(); }
// CUDA allows a __shared__ variable only an empty destructor, so none needs to run.
__attribute__((weak, used)) int __cxa_thread_atexit(void (*)(void *), void *, void *) noexcept { return 0; }
}

namespace __unimem {

template <class T> struct WithoutReference { using Type = T; };
template <class T> struct WithoutReference<T &> { using Type = T; };
template <class T> struct WithoutReference<T &&> { using Type = T; };
template <class T> using Value = typename WithoutReference<T>::Type;

template <class To, class From> inline To bit_cast(From from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    __builtin_memcpy(static_cast<void *>(&to), &from, sizeof to);
    return to;
}

} // namespace __unimem

namespace std {

using ::ptrdiff_t;
using ::size_t;
using nullptr_t = decltype(nullptr);

template <class T> constexpr __unimem::Value<T> &&move(T &&x) noexcept { return static_cast<__unimem::Value<T> &&>(x); }
template <class T> constexpr T &&forward(__unimem::Value<T> &x) noexcept { return static_cast<T &&>(x); }
template <class T> constexpr T &&forward(__unimem::Value<T> &&x) noexcept { return static_cast<T &&>(x); }

// The compiler fills in the two members itself.
template <class T> class initializer_list {
    const T *first = nullptr;
    size_t count = 0;
    constexpr initializer_list(const T *p, size_t n) : first(p), count(n) {}

public:
    constexpr initializer_list() = default;
    constexpr size_t size() const { return count; }
    constexpr const T *begin() const { return first; }
    constexpr const T *end() const { return first + count; }
};

} // namespace std
