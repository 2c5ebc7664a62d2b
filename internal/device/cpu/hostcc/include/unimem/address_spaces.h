// Which kind of memory a pointer points into. All kinds lie in one address space here.
#pragma once

#include "block.h"

// The linker defines these if the module has __constant__ variables.
extern "C" __attribute__((weak, visibility("default"))) const char unimem_constants_start[], unimem_constants_end[];

namespace __unimem {

inline size_t number_of(const void *p) { return reinterpret_cast<size_t>(p); }

inline size_t thread_pointer() {
    size_t pointer;
    asm("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

inline size_t shared_start() { return thread_pointer() + UNIMEM_BLOCK_MEMORY_OFFSET; }

// A live local variable lies between the frame of this call and the top of its stack. That is either the host thread's,
// which ends below the thread pointer, or one that the scheduler has given out.
__UNIMEM_RUNTIME bool is_on_stack(const void *p) {
    constexpr size_t host_stack_bytes = 8 << 20;
    const size_t frame = number_of(__builtin_frame_address(0)), to_thread_pointer = thread_pointer() - frame;
    const bool on_host_stack = to_thread_pointer < host_stack_bytes;
    return number_of(p) - frame < (on_host_stack ? to_thread_pointer : stack_tops[thread_rank()] - stack_mark());
}

} // namespace __unimem

inline unsigned __isShared(const void *p) {
    return __unimem::number_of(p) - __unimem::shared_start() < UNIMEM_BLOCK_MEMORY_BYTES;
}
inline unsigned __isConstant(const void *p) { return p >= unimem_constants_start && p < unimem_constants_end; }
inline unsigned __isLocal(const void *p) { return __unimem::is_on_stack(p); }
inline unsigned __isGlobal(const void *p) { return !__isShared(p) && !__isConstant(p) && !__isLocal(p); }

// Kernels keep an address in __shared__ memory in 32 bits.
inline size_t __cvta_generic_to_shared(const void *p) { return __unimem::number_of(p) - __unimem::shared_start(); }
inline void *__cvta_shared_to_generic(size_t at) { return reinterpret_cast<void *>(__unimem::shared_start() + at); }

#define __UNIMEM_SAME_ADDRESSES(space)                                                        \
    inline size_t __cvta_generic_to_##space(const void *p) { return __unimem::number_of(p); } \
    inline void *__cvta_##space##_to_generic(size_t at) { return reinterpret_cast<void *>(at); }
__UNIMEM_SAME_ADDRESSES(global)
__UNIMEM_SAME_ADDRESSES(constant)
__UNIMEM_SAME_ADDRESSES(local)
