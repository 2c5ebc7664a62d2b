// <atomic>, and in the namespace cuda also <cuda/atomic>. Every scope is served as the whole system's.
#pragma once

#include <unimem/std/atomic_word.h>
#include <STD_FOLDER/type_traits.h>

namespace STD {

enum memory_order {
    memory_order_relaxed,
    memory_order_consume,
    memory_order_acquire,
    memory_order_release,
    memory_order_acq_rel,
    memory_order_seq_cst
};

inline void atomic_thread_fence(memory_order __order) { __unimem_atomic::__fence(__order); }
inline void atomic_signal_fence(memory_order __order) { __unimem_atomic::__fence(__order); }

// The two places where an atomic value can lie: in the object itself, or elsewhere.
template <class _T> struct __held {
    // libcu++ keeps a small integer in four bytes, and a struct must have one layout on all devices.
    using _Stored = conditional_t<STD_IS_CUDA && is_integral_v<_T> && sizeof(_T) < 4, unsigned, _T>;
    alignas(sizeof(_Stored)) mutable _Stored __value;
    __held() = default;
    constexpr __held(_T __x) : __value(__x) {}
    __held(const __held &) = delete;
    void *__address() const volatile { return const_cast<_Stored *>(&__value); }
};
template <class _T> struct __referred {
    _T *__pointer;
    explicit constexpr __referred(_T &__x) : __pointer(&__x) {}
    void *__address() const volatile {
        return const_cast<remove_cv_t<_T> *>(const_cast<__referred *>(this)->__pointer);
    }
};

#define __UNIMEM_ORDER memory_order __order = memory_order_seq_cst

template <class _T, class _Place> class __atomic_value : _Place {
    static_assert(sizeof(_T) == 1 || sizeof(_T) == 2 || sizeof(_T) == 4 || sizeof(_T) == 8,
                  "an atomic value must have 1, 2, 4 or 8 bytes");
    using _W = conditional_t<
        sizeof(_T) == 1, unsigned char,
        conditional_t<sizeof(_T) == 2, unsigned short, conditional_t<sizeof(_T) == 4, unsigned, unsigned long long>>>;
    using _Step = conditional_t<is_pointer_v<_T>, ptrdiff_t, _T>;

    _W *__bits() const volatile { return static_cast<_W *>(this->__address()); }
    static _W __to_bits(_T __x) { return __unimem_atomic::__as<_W>(__x); }
    static _T __from_bits(_W __x) { return __unimem_atomic::__as<_T>(__x); }

    // Replaces the value by what a function makes of it, and returns the old value.
    template <class _F> _T __update(_F __f, memory_order __order) const volatile {
        for (_W __old = __unimem_atomic::__load(__bits(), memory_order_relaxed), __seen;; __old = __seen) {
            __seen = __unimem_atomic::__swap_if(__bits(), __old, __to_bits(__f(__from_bits(__old))), __order);
            if (__seen == __old) return __from_bits(__old);
        }
    }

public:
    using value_type = _T;
    using _Place::_Place;
    static constexpr bool is_always_lock_free = true;
    static constexpr size_t required_alignment = sizeof(_T);
    bool is_lock_free() const volatile { return true; }

    _T load(__UNIMEM_ORDER) const volatile { return __from_bits(__unimem_atomic::__load(__bits(), __order)); }
    void store(_T __x, __UNIMEM_ORDER) const volatile { __unimem_atomic::__store(__bits(), __to_bits(__x), __order); }
    operator _T() const volatile { return load(); }
    _T operator=(_T __x) const volatile { return store(__x), __x; }

    bool compare_exchange_strong(_T &__expected, _T __x, __UNIMEM_ORDER) const volatile {
        const _W __wanted = __to_bits(__expected),
                 __old = __unimem_atomic::__swap_if(__bits(), __wanted, __to_bits(__x), __order);
        if (__old != __wanted) __expected = __from_bits(__old);
        return __old == __wanted;
    }
    bool compare_exchange_strong(_T &__expected, _T __x, memory_order __order, memory_order __on_failure) const
        volatile {
        if (__order == memory_order_release && __on_failure != memory_order_relaxed) __order = memory_order_acq_rel;
        return compare_exchange_strong(__expected, __x, __on_failure > __order ? __on_failure : __order);
    }
    template <class... _Orders> bool compare_exchange_weak(_T &__expected, _T __x, _Orders... __orders) const volatile {
        return compare_exchange_strong(__expected, __x, __orders...);
    }

    _T fetch_add(_Step __x, __UNIMEM_ORDER) const volatile {
        if constexpr (is_integral_v<_T>)
            return __unimem_atomic::__add(__bits(), _W(__x), __order);
        else
            return __update([=](_T __old) { return __old + __x; }, __order);
    }
    _T fetch_sub(_Step __x, __UNIMEM_ORDER) const volatile {
        if constexpr (is_integral_v<_T>)
            return fetch_add(0 - _W(__x), __order);
        else
            return fetch_add(-__x, __order);
    }

#define __UNIMEM_UPDATE(name, result)                               \
    _T name(_T __x, __UNIMEM_ORDER) const volatile {                \
        return __update([=](_T __old) { return result; }, __order); \
    }
    __UNIMEM_UPDATE(exchange, __x)
    __UNIMEM_UPDATE(fetch_and, __old &__x)
    __UNIMEM_UPDATE(fetch_or, __old | __x)
    __UNIMEM_UPDATE(fetch_xor, __old ^ __x)
    __UNIMEM_UPDATE(fetch_min, __x < __old ? __x : __old)
    __UNIMEM_UPDATE(fetch_max, __old < __x ? __x : __old)
#undef __UNIMEM_UPDATE

    _T operator++(int) const volatile { return fetch_add(1); }
    _T operator--(int) const volatile { return fetch_sub(1); }
    _T operator++() const volatile { return *this += 1; }
    _T operator--() const volatile { return *this -= 1; }
    _T operator+=(_Step __x) const volatile { return fetch_add(__x) + __x; }
    _T operator-=(_Step __x) const volatile { return fetch_sub(__x) - __x; }
    _T operator&=(_T __x) const volatile { return fetch_and(__x) & __x; }
    _T operator|=(_T __x) const volatile { return fetch_or(__x) | __x; }
    _T operator^=(_T __x) const volatile { return fetch_xor(__x) ^ __x; }

    // A thread that waits keeps looking, so nobody needs to wake it.
    void wait(_T __old, __UNIMEM_ORDER) const volatile {
        while (__to_bits(load(__order)) == __to_bits(__old)) {
        }
    }
    void notify_one() const volatile {}
    void notify_all() const volatile {}
};

// The members of a class that only gives __atomic_value a name.
#define __UNIMEM_ATOMIC(name, Place) : STD::__atomic_value<STD::remove_cv_t<_T>, STD::Place<_T>> { \
        using __base = STD::__atomic_value<STD::remove_cv_t<_T>, STD::Place<_T>>;                  \
        using __base::__base;                                                                      \
        using __base::operator=;                                                                   \
        name &operator=(const name &) = delete;                                                    \
    }

template <class _T> struct atomic __UNIMEM_ATOMIC(atomic, __held);
template <class _T> struct atomic_ref __UNIMEM_ATOMIC(atomic_ref, __referred);
template <class _T> atomic_ref(_T &) -> atomic_ref<_T>;

using atomic_bool = atomic<bool>;
using atomic_int = atomic<int>;
using atomic_uint = atomic<unsigned>;
using atomic_long = atomic<long>;
using atomic_ulong = atomic<unsigned long>;
using atomic_llong = atomic<long long>;
using atomic_ullong = atomic<unsigned long long>;
using atomic_size_t = atomic<size_t>;

class atomic_flag {
    atomic<unsigned> __set;

public:
    atomic_flag() = default;
    constexpr atomic_flag(bool __x) : __set(__x) {}
    bool test(__UNIMEM_ORDER) const volatile { return __set.load(__order); }
    bool test_and_set(__UNIMEM_ORDER) volatile { return __set.exchange(1, __order); }
    void clear(__UNIMEM_ORDER) volatile { __set.store(0, __order); }
};
#ifndef ATOMIC_FLAG_INIT
#define ATOMIC_FLAG_INIT \
    { false }
#endif

#define __UNIMEM_FUNCTION(name)                                                                                 \
    template <class _A, class... _R> auto atomic_##name(_A *__a, _R... __rest) { return __a->name(__rest...); } \
    template <class _A, class... _R> auto atomic_##name##_explicit(_A *__a, _R... __rest) {                     \
        return __a->name(__rest...);                                                                            \
    }
__UNIMEM_FUNCTION(load)
__UNIMEM_FUNCTION(store)
__UNIMEM_FUNCTION(exchange)
__UNIMEM_FUNCTION(fetch_add)
__UNIMEM_FUNCTION(fetch_sub)
__UNIMEM_FUNCTION(fetch_and)
__UNIMEM_FUNCTION(fetch_or)
__UNIMEM_FUNCTION(fetch_xor)
#undef __UNIMEM_FUNCTION

} // namespace STD

#if STD_IS_CUDA
namespace cuda {

enum thread_scope { thread_scope_system, thread_scope_device, thread_scope_block, thread_scope_thread };

using std::memory_order, std::memory_order_relaxed, std::memory_order_consume, std::memory_order_acquire,
    std::memory_order_release, std::memory_order_acq_rel, std::memory_order_seq_cst, std::atomic_signal_fence;

inline void atomic_thread_fence(memory_order __order, thread_scope = thread_scope_system) {
    std::atomic_thread_fence(__order);
}

template <class _T, thread_scope = thread_scope_system> struct atomic __UNIMEM_ATOMIC(atomic, __held);
template <class _T, thread_scope = thread_scope_system> struct atomic_ref __UNIMEM_ATOMIC(atomic_ref, __referred);
template <class _T> atomic_ref(_T &) -> atomic_ref<_T>;

} // namespace cuda
#endif

#undef __UNIMEM_ORDER
#undef __UNIMEM_ATOMIC
