// The __nv_atomic functions, which take a memory order and a scope. Every scope is the whole system here.
#pragma once

#include "min_max.h"
#include "thread.h"

enum {
    __NV_ATOMIC_RELAXED = __ATOMIC_RELAXED,
    __NV_ATOMIC_CONSUME = __ATOMIC_CONSUME,
    __NV_ATOMIC_ACQUIRE = __ATOMIC_ACQUIRE,
    __NV_ATOMIC_RELEASE = __ATOMIC_RELEASE,
    __NV_ATOMIC_ACQ_REL = __ATOMIC_ACQ_REL,
    __NV_ATOMIC_SEQ_CST = __ATOMIC_SEQ_CST,
};
enum {
    __NV_THREAD_SCOPE_THREAD,
    __NV_THREAD_SCOPE_BLOCK,
    __NV_THREAD_SCOPE_CLUSTER,
    __NV_THREAD_SCOPE_DEVICE,
    __NV_THREAD_SCOPE_SYSTEM,
};

// Any of these but a store may be one turn of a spin loop. The scope, which is optional, follows the order.
#define __UNIMEM_ORDER(order, ...) order
#define __UNIMEM_POLLING(name, ...) (__unimem::poll(), __atomic_##name(__VA_ARGS__))
#define __nv_atomic_thread_fence(...) __UNIMEM_POLLING(thread_fence, __UNIMEM_ORDER(__VA_ARGS__))
#define __nv_atomic_load(p, out, ...) __UNIMEM_POLLING(load, p, out, __UNIMEM_ORDER(__VA_ARGS__))
#define __nv_atomic_load_n(p, ...) __UNIMEM_POLLING(load_n, p, __UNIMEM_ORDER(__VA_ARGS__))
#define __nv_atomic_store(p, in, ...) __atomic_store(p, in, __UNIMEM_ORDER(__VA_ARGS__))
#define __nv_atomic_store_n(p, value, ...) __atomic_store_n(p, value, __UNIMEM_ORDER(__VA_ARGS__))
#define __nv_atomic_exchange(p, in, out, ...) __UNIMEM_POLLING(exchange, p, in, out, __UNIMEM_ORDER(__VA_ARGS__))
#define __nv_atomic_exchange_n(p, value, ...) __UNIMEM_POLLING(exchange_n, p, value, __UNIMEM_ORDER(__VA_ARGS__))
#define __nv_atomic_compare_exchange(p, expected, in, weak, order, ...) \
    __UNIMEM_POLLING(compare_exchange, p, expected, in, false, order, __UNIMEM_ORDER(__VA_ARGS__))
#define __nv_atomic_compare_exchange_n(p, expected, value, weak, order, ...) \
    __UNIMEM_POLLING(compare_exchange_n, p, expected, value, false, order, __UNIMEM_ORDER(__VA_ARGS__))

// The compiler's own operations take no reals, and have no min or max.
#define __UNIMEM_ORDERED_ATOMIC(name, expression)                                                             \
    template <class T> T __nv_atomic_fetch_##name(T *address, __unimem::Value<T> value, int order, int = 0) { \
        T old, changed;                                                                                       \
        __nv_atomic_load(address, &old, __ATOMIC_RELAXED);                                                    \
        do changed = expression;                                                                              \
        while (!__atomic_compare_exchange(address, &old, &changed, true, order, __ATOMIC_RELAXED));           \
        return old;                                                                                           \
    }                                                                                                         \
    template <class T> void __nv_atomic_##name(T *address, __unimem::Value<T> value, int order, int = 0) {    \
        __nv_atomic_fetch_##name(address, value, order);                                                      \
    }
__UNIMEM_ORDERED_ATOMIC(add, old + value)
__UNIMEM_ORDERED_ATOMIC(sub, old - value)
__UNIMEM_ORDERED_ATOMIC(and, old &value)
__UNIMEM_ORDERED_ATOMIC(or, old | value)
__UNIMEM_ORDERED_ATOMIC(xor, old ^ value)
__UNIMEM_ORDERED_ATOMIC(min, min(old, value))
__UNIMEM_ORDERED_ATOMIC(max, max(old, value))
