// Switches between the threads of a block without the operating system's help.
#pragma once

#include "../unimem_abi.h"
#include "instrumented.h"

#ifdef __AVX512F__
#define __UNIMEM_WIDE_REGISTERS                                                                                 \
    "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23", "xmm24", "xmm25", "xmm26", "xmm27", \
        "xmm28", "xmm29", "xmm30", "xmm31", "k0", "k1", "k2", "k3", "k4", "k5", "k6", "k7",
#else
#define __UNIMEM_WIDE_REGISTERS
#endif

namespace __unimem {

// Saves the caller in from, and runs to. Returns from, when that runs again. The compiler is told that every register
// is lost, so it saves just the values that the caller still needs.
__UNIMEM_PART unimem_thread *switch_threads(unimem_thread *from, unimem_thread *to) {
    asm volatile("lea 1f(%%rip), %%rax\n"
                 "mov %%rsp, (%0)\n"
                 "mov %%rbp, 8(%0)\n"
                 "mov %%rax, 16(%0)\n"
                 "mov (%1), %%rsp\n"
                 "mov 8(%1), %%rbp\n"
                 "jmp *16(%1)\n"
                 "1:"
                 : "+D"(from), "+S"(to)
                 :
                 : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "xmm0", "xmm1",
                   "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13",
                   "xmm14", "xmm15", "st", "st(1)", "st(2)", "st(3)", "st(4)", "st(5)", "st(6)", "st(7)",
                   __UNIMEM_WIDE_REGISTERS "cc", "memory");
    return to; // as the thread that switched back has left it
}

} // namespace __unimem
