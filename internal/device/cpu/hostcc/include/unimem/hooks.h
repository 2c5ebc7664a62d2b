// What the compiler's instrumentation calls in place of a sanitizer's functions. No sanitizer is linked.
#pragma once

#ifdef __UNIMEM_INSTRUMENTED

#include "steps.h"

namespace __unimem {

__UNIMEM_PART void check_at(const void *code, const volatile void *p, size_t bytes, unsigned kind) {
    if (!is_checked || !run) return;
    if (const char *problem = run->launch.checker->access(reinterpret_cast<size_t>(p), bytes, kind, code))
        fail(problem);
}

#define __UNIMEM_CALLER __builtin_return_address(0)

#ifdef __UNIMEM_CHECK
__attribute__((unused)) static void check(const volatile void *p, size_t bytes, unsigned kind) {
    if (bytes) check_at(__UNIMEM_CALLER, p, bytes, kind);
}
#endif

constexpr unsigned atomic_read = UNIMEM_ATOMIC | UNIMEM_READ, atomic_write = UNIMEM_ATOMIC | UNIMEM_WRITE;
constexpr unsigned atomic_change = atomic_read | atomic_write;

__UNIMEM_PART void check_atomic(const void *code, const volatile void *p, size_t bytes, unsigned kind, int order) {
    check_at(code, p, bytes, order >= __ATOMIC_RELEASE && kind & UNIMEM_WRITE ? kind | UNIMEM_RELEASES : kind);
}

} // namespace __unimem

// Loads and stores. A volatile one takes its step first, so that nothing comes between its check and itself.
#define __UNIMEM_ACCESS_HOOKS(prefix, bytes)                                                                          \
    __UNIMEM_HOOK void prefix##read##bytes(void *p) { __unimem::check_at(__UNIMEM_CALLER, p, bytes, UNIMEM_READ); }   \
    __UNIMEM_HOOK void prefix##write##bytes(void *p) { __unimem::check_at(__UNIMEM_CALLER, p, bytes, UNIMEM_WRITE); } \
    __UNIMEM_HOOK void prefix##volatile_read##bytes(void *p) {                                                        \
        __unimem::watch_for_spinning(p, true);                                                                        \
        __unimem::step(__UNIMEM_CALLER);                                                                              \
        __unimem::check_at(__UNIMEM_CALLER, p, bytes, __unimem::atomic_read);                                         \
    }                                                                                                                 \
    __UNIMEM_HOOK void prefix##volatile_write##bytes(void *p) {                                                       \
        __unimem::watch_for_spinning(p, false);                                                                       \
        __unimem::step(__UNIMEM_CALLER);                                                                              \
        __unimem::check_at(__UNIMEM_CALLER, p, bytes, __unimem::atomic_write);                                        \
    }
#ifdef __clang__
#define __UNIMEM_HOOKS(bytes) __UNIMEM_ACCESS_HOOKS(__tsan_, bytes) __UNIMEM_ACCESS_HOOKS(__tsan_unaligned_, bytes)
#else
#define __UNIMEM_HOOKS(bytes) __UNIMEM_ACCESS_HOOKS(__tsan_, bytes)
#endif
__UNIMEM_HOOKS(1)
__UNIMEM_HOOKS(2)
__UNIMEM_HOOKS(4)
__UNIMEM_HOOKS(8)
__UNIMEM_HOOKS(16)
__UNIMEM_HOOK void __tsan_read_range(void *p, long bytes) {
    __unimem::check_at(__UNIMEM_CALLER, p, bytes, UNIMEM_READ);
}
__UNIMEM_HOOK void __tsan_write_range(void *p, long bytes) {
    __unimem::check_at(__UNIMEM_CALLER, p, bytes, UNIMEM_WRITE);
}
__UNIMEM_HOOK void __tsan_vptr_read(void *p) { __unimem::check_at(__UNIMEM_CALLER, p, sizeof p, UNIMEM_READ); }
__UNIMEM_HOOK void __tsan_vptr_update(void *p, void *) {
    __unimem::check_at(__UNIMEM_CALLER, p, sizeof p, UNIMEM_WRITE);
}
__UNIMEM_HOOK void __tsan_init() {}
__UNIMEM_HOOK void __tsan_func_entry(void *) {}
__UNIMEM_HOOK void __tsan_func_exit(void *) {}

// The linker sends the compiler's own calls of these three here. Newer versions of clang call them by other names.
extern "C" void *__real_memmove(void *, const void *, size_t), *__real_memset(void *, int, size_t);
#define __UNIMEM_COPY_HOOK(name)                                          \
    __UNIMEM_HOOK void *name(void *to, const void *from, size_t n) {      \
        if (n) __unimem::check_at(__UNIMEM_CALLER, from, n, UNIMEM_READ); \
        if (n) __unimem::check_at(__UNIMEM_CALLER, to, n, UNIMEM_WRITE);  \
        return __real_memmove(to, from, n);                               \
    }
#define __UNIMEM_FILL_HOOK(name)                                         \
    __UNIMEM_HOOK void *name(void *to, int byte, size_t n) {             \
        if (n) __unimem::check_at(__UNIMEM_CALLER, to, n, UNIMEM_WRITE); \
        return __real_memset(to, byte, n);                               \
    }
__UNIMEM_COPY_HOOK(__wrap_memmove)
__UNIMEM_COPY_HOOK(__wrap_memcpy)
__UNIMEM_FILL_HOOK(__wrap_memset)
#ifdef __clang__
__UNIMEM_COPY_HOOK(__tsan_memmove)
__UNIMEM_COPY_HOOK(__tsan_memcpy)
__UNIMEM_FILL_HOOK(__tsan_memset)
#endif

// These take the place of the fences and the atomic operations, and must do them.
__UNIMEM_HOOK void __tsan_atomic_thread_fence(int) {
    __unimem::check_at(__UNIMEM_CALLER, nullptr, 0, UNIMEM_RELEASES);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}
__UNIMEM_HOOK void __tsan_atomic_signal_fence(int) { __unimem::check_at(__UNIMEM_CALLER, nullptr, 0, UNIMEM_RELEASES); }

#define __UNIMEM_CHANGE_HOOK(bits, T, name, builtin, kind)                               \
    __UNIMEM_HOOK T __tsan_atomic##bits##_##name(volatile void *p, T value, int order) { \
        __unimem::check_atomic(__UNIMEM_CALLER, p, sizeof(T), __unimem::kind, order);    \
        return builtin(static_cast<volatile T *>(p), value, __ATOMIC_SEQ_CST);           \
    }
#define __UNIMEM_SWAP_HOOK(bits, T, strength)                                                                  \
    __UNIMEM_HOOK bool __tsan_atomic##bits##_compare_exchange_##strength(volatile void *p, void *old, T value, \
                                                                         int order, int) {                     \
        __unimem::check_atomic(__UNIMEM_CALLER, p, sizeof(T), __unimem::atomic_change, order);                 \
        return __atomic_compare_exchange_n(static_cast<volatile T *>(p), static_cast<T *>(old), value, false,  \
                                           __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);                                \
    }
#define __UNIMEM_ATOMIC_HOOKS(bits, T)                                                                             \
    __UNIMEM_HOOK T __tsan_atomic##bits##_load(const volatile void *p, int) {                                      \
        __unimem::check_at(__UNIMEM_CALLER, p, sizeof(T), __unimem::atomic_read);                                  \
        return __atomic_load_n(static_cast<const volatile T *>(p), __ATOMIC_SEQ_CST);                              \
    }                                                                                                              \
    __UNIMEM_HOOK void __tsan_atomic##bits##_store(volatile void *p, T value, int order) {                         \
        __unimem::check_atomic(__UNIMEM_CALLER, p, sizeof(T), __unimem::atomic_write, order);                      \
        __atomic_store_n(static_cast<volatile T *>(p), value, __ATOMIC_SEQ_CST);                                   \
    }                                                                                                              \
    __UNIMEM_HOOK T __tsan_atomic##bits##_compare_exchange_val(volatile void *p, T old, T value, int order, int) { \
        __unimem::check_atomic(__UNIMEM_CALLER, p, sizeof(T), __unimem::atomic_change, order);                     \
        return __sync_val_compare_and_swap(static_cast<volatile T *>(p), old, value);                              \
    }                                                                                                              \
    __UNIMEM_CHANGE_HOOK(bits, T, exchange, __atomic_exchange_n, atomic_write | UNIMEM_EXCHANGES)                  \
    __UNIMEM_CHANGE_HOOK(bits, T, fetch_add, __atomic_fetch_add, atomic_change | UNIMEM_COUNTS)                    \
    __UNIMEM_CHANGE_HOOK(bits, T, fetch_sub, __atomic_fetch_sub, atomic_change | UNIMEM_COUNTS)                    \
    __UNIMEM_CHANGE_HOOK(bits, T, fetch_and, __atomic_fetch_and, atomic_change)                                    \
    __UNIMEM_CHANGE_HOOK(bits, T, fetch_or, __atomic_fetch_or, atomic_change)                                      \
    __UNIMEM_CHANGE_HOOK(bits, T, fetch_xor, __atomic_fetch_xor, atomic_change)                                    \
    __UNIMEM_SWAP_HOOK(bits, T, strong)                                                                            \
    __UNIMEM_SWAP_HOOK(bits, T, weak)
__UNIMEM_ATOMIC_HOOKS(8, unsigned char)
__UNIMEM_ATOMIC_HOOKS(16, unsigned short)
__UNIMEM_ATOMIC_HOOKS(32, unsigned)
__UNIMEM_ATOMIC_HOOKS(64, unsigned long)

#ifdef __UNIMEM_CHECK

// Of the sanitizer of undefined behaviour, only the checks of alignment and of return values are on.
__UNIMEM_HOOK void __ubsan_handle_type_mismatch_v1(void *description, void *p) {
    struct Description {
        const char *file;
        unsigned line, column;
        const void *type;
        unsigned char log_alignment;
    };
    const size_t alignment = size_t(1) << static_cast<const Description *>(description)->log_alignment;
    __unimem::check_at(__UNIMEM_CALLER, p, alignment, UNIMEM_MISALIGNED);
}
__UNIMEM_HOOK void __ubsan_handle_missing_return(void *) { __builtin_trap(); }

#endif
#endif
