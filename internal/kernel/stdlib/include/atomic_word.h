// The operations that <atomic> is built on. Each takes an unsigned integer of 1, 2, 4 or 8 bytes, and an order with the
// number that GCC gives it.
#pragma once

#include <stddef.h>

namespace __unimem_atomic {

enum { __relaxed, __consume, __acquire, __release, __acq_rel, __seq_cst };

#ifdef __UNIMEM_CPU__

// An operation that changes nothing may be part of a loop that waits, so it lets the block's other threads run.
template <class _W> inline _W __polled(_W __old, bool __unchanged) {
    if (__unchanged) __unimem::poll();
    return __old;
}

inline void __fence(int __order) {
    __atomic_thread_fence(__order);
    __unimem::poll();
}
template <class _W> inline _W __load(_W *__p, int __order) {
    __unimem::poll();
    return __atomic_load_n(__p, __order);
}
template <class _W> inline void __store(_W *__p, _W __x, int __order) { __atomic_store_n(__p, __x, __order); }
template <class _W> inline _W __add(_W *__p, _W __x, int __order) {
    return __polled(__atomic_fetch_add(__p, __x, __order), __x == 0);
}
// Returns the old value, which is __expected if the swap took place.
template <class _W> inline _W __swap_if(_W *__p, _W __expected, _W __x, int __order) {
    const int __on_failure = __order == __release ? __relaxed : __order == __acq_rel ? __acquire : __order;
    const bool __swapped = __atomic_compare_exchange_n(__p, &__expected, __x, false, __order, __on_failure);
    return __polled(__expected, !__swapped || __expected == __x);
}

#else

// A GPU's own operations are relaxed, so fences on both sides give every stronger order.
inline void __fence(int __order) {
    if (__order != __relaxed) __threadfence_system();
}
struct __fenced {
    const int __order;
    __fenced(int __o) : __order(__o) { __fence(__order); }
    ~__fenced() { __fence(__order); }
};

template <class _W> inline _W __load(_W *__p, int __order) {
    __fenced __around(__order);
    return *static_cast<volatile _W *>(__p);
}
template <class _W> inline void __store(_W *__p, _W __x, int __order) {
    __fenced __around(__order);
    *static_cast<volatile _W *>(__p) = __x;
}
template <class _W> inline _W __swap_if(_W *__p, _W __expected, _W __x, int __order) {
    __fenced __around(__order);
    if constexpr (sizeof(_W) >= 4) {
        return atomicCAS_system(__p, __expected, __x);
    } else { // swap the four bytes around it
        unsigned *const __word = reinterpret_cast<unsigned *>(size_t(__p) & ~size_t(3));
        const unsigned __shift = 8 * (size_t(__p) & 3);
        for (unsigned __old = __load(__word, __relaxed), __seen;; __old = __seen) {
            if (_W(__old >> __shift) != __expected) return _W(__old >> __shift);
            __seen = atomicCAS_system(__word, __old, __old ^ unsigned(__expected ^ __x) << __shift);
            if (__seen == __old) return __expected;
        }
    }
}
template <class _W> inline _W __add(_W *__p, _W __x, int __order) {
    __fenced __around(__order);
    if constexpr (sizeof(_W) >= 4) {
        return atomicAdd_system(__p, __x);
    } else {
        for (_W __old = __load(__p, __relaxed), __seen;; __old = __seen) {
            __seen = __swap_if(__p, __old, _W(__old + __x), __relaxed);
            if (__seen == __old) return __old;
        }
    }
}

#endif

template <class _To, class _From> inline _To __as(const _From &__from) {
    union _Bytes {
        _From __from;
        _To __to;
    };
    return _Bytes{__from}.__to;
}

} // namespace __unimem_atomic
