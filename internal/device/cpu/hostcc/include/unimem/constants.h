// What package hostcc puts beside an assignment, to learn whether it stores to a __constant__ variable; see
// constants.go.
#pragma once

namespace __unimem::constants {

template <class T> constexpr bool is_array = false;
template <class T, unsigned long n> constexpr bool is_array<T (&)[n]> = true;

// Holds only where the optimiser can tell.
template <class A, class B> __attribute__((always_inline)) inline bool is_same_object(A &a, B &b) {
    const bool same = static_cast<const volatile void *>(__builtin_addressof(a)) == __builtin_addressof(b);
    return __builtin_constant_p(same) && same;
}

} // namespace __unimem::constants
