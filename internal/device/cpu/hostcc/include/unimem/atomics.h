// Atomic functions.
#pragma once

#include "thread.h"

namespace __unimem {

// CUDA's atomics order nothing, and the checker must know that. Otherwise the strongest order costs nothing, since a
// locked instruction orders everything on x86 anyway.
constexpr int order = is_checked ? __ATOMIC_RELAXED : __ATOMIC_SEQ_CST;

// An atomic that changed nothing may be one turn of a spin loop.
template <class T> inline T poll_if(bool unchanged, T old) {
    if (__builtin_expect(unchanged, false)) poll();
    return old;
}

// A NaN may stand for "not yet".
template <class T> inline bool same(T a, T b) { return a == b || (a != a && b != b); }

template <class T, class Change> inline T update(T *address, Change change) {
    T old, changed;
    __atomic_load(address, &old, order);
    do changed = change(old);
    while (!__atomic_compare_exchange(address, &old, &changed, true, order, order));
    return poll_if(same(old, changed), old);
}

template <class T> inline T exchange(T *address, T value) {
    T old;
    __atomic_exchange(address, &value, &old, order);
    return poll_if(same(old, value), old);
}

template <class T> inline T compare_and_swap(T *address, T expected, T value) {
    T old = expected;
    __atomic_compare_exchange_n(address, &old, value, false, order, order);
    return poll_if(old != expected || old == value, old);
}

// Most calls of atomicMin and atomicMax lose, and need not take the cache line from other cores.
template <bool upward, class T> inline T keep_extreme(T *address, T value) {
    T old = __atomic_load_n(address, order);
    while (upward ? value > old : value < old) {
        if (__atomic_compare_exchange_n(address, &old, value, true, order, order)) return old;
    }
    return poll_if(true, old);
}

template <class T> inline T fetch_add(T *a, T v) { return poll_if(v == 0, __atomic_fetch_add(a, v, order)); }
template <class T> inline T fetch_sub(T *a, T v) { return poll_if(v == 0, __atomic_fetch_sub(a, v, order)); }
template <class T> inline T fetch_xor(T *a, T v) { return poll_if(v == 0, __atomic_fetch_xor(a, v, order)); }
template <class T> inline T fetch_or(T *a, T v) {
    T old = __atomic_fetch_or(a, v, order);
    return poll_if((old | v) == old, old);
}
template <class T> inline T fetch_and(T *a, T v) {
    T old = __atomic_fetch_and(a, v, order);
    return poll_if((old & v) == old, old);
}
template <class T> inline T add_real(T *a, T v) {
    check(a, sizeof(T), UNIMEM_ATOMIC | UNIMEM_READ | UNIMEM_WRITE | UNIMEM_COUNTS);
    return update(a, [v](T old) { return old + v; });
}
inline unsigned increment(unsigned *a, unsigned top) {
    return update(a, [top](unsigned old) { return old >= top ? 0 : old + 1; });
}
inline unsigned decrement(unsigned *a, unsigned top) {
    return update(a, [top](unsigned old) { return old == 0 || old > top ? top : old - 1; });
}

} // namespace __unimem

#define __UNIMEM_ATOMIC(name, T, function)                                            \
    inline T name(T *address, T value) { return __unimem::function(address, value); } \
    inline T name##_block(T *address, T value) { return name(address, value); }       \
    inline T name##_system(T *address, T value) { return name(address, value); }

#define __UNIMEM_ATOMIC_CAS(name, T) \
    inline T name(T *address, T expected, T value) { return __unimem::compare_and_swap(address, expected, value); }

#define __UNIMEM_ATOMIC_ORDER_AND_BITS(T)              \
    __UNIMEM_ATOMIC(atomicMin, T, keep_extreme<false>) \
    __UNIMEM_ATOMIC(atomicMax, T, keep_extreme<true>)  \
    __UNIMEM_ATOMIC(atomicAnd, T, fetch_and)           \
    __UNIMEM_ATOMIC(atomicOr, T, fetch_or)             \
    __UNIMEM_ATOMIC(atomicXor, T, fetch_xor)

#define __UNIMEM_INTEGER_ATOMICS(T)          \
    __UNIMEM_ATOMIC_ORDER_AND_BITS(T)        \
    __UNIMEM_ATOMIC(atomicAdd, T, fetch_add) \
    __UNIMEM_ATOMIC(atomicExch, T, exchange) \
    __UNIMEM_ATOMIC_CAS(atomicCAS, T)        \
    __UNIMEM_ATOMIC_CAS(atomicCAS_block, T)  \
    __UNIMEM_ATOMIC_CAS(atomicCAS_system, T)

// Exactly CUDA's overloads, since kernels commonly define the missing ones themselves.
__UNIMEM_INTEGER_ATOMICS(int)
__UNIMEM_INTEGER_ATOMICS(unsigned)
__UNIMEM_INTEGER_ATOMICS(unsigned long long)
__UNIMEM_ATOMIC_ORDER_AND_BITS(long long)
__UNIMEM_ATOMIC_CAS(atomicCAS, unsigned short)
__UNIMEM_ATOMIC(atomicSub, int, fetch_sub)
__UNIMEM_ATOMIC(atomicSub, unsigned, fetch_sub)
__UNIMEM_ATOMIC(atomicInc, unsigned, increment)
__UNIMEM_ATOMIC(atomicDec, unsigned, decrement)
__UNIMEM_ATOMIC(atomicAdd, float, add_real)
__UNIMEM_ATOMIC(atomicAdd, double, add_real)
__UNIMEM_ATOMIC(atomicExch, float, exchange)

// GPUs have these from sm_90 on, and make each element's sum atomic but not the whole. Sources define them for older
// GPUs, and templates give way to that.
template <class = void> float2 atomicAdd(float2 *address, float2 value) {
    return {atomicAdd(&address->x, value.x), atomicAdd(&address->y, value.y)};
}
template <class = void> float4 atomicAdd(float4 *address, float4 value) {
    return {atomicAdd(&address->x, value.x), atomicAdd(&address->y, value.y), atomicAdd(&address->z, value.z),
            atomicAdd(&address->w, value.w)};
}
