// What the pager knows of the processor. A port to another one replaces this file, decode_amd64.c, and
// arch_amd64.S, which includes this one.
#ifndef UNIMEM_PAGER_ARCH_H
#define UNIMEM_PAGER_ARCH_H

#ifndef __x86_64__
#error "unimem runs on Linux on x86-64"
#endif

// The stacks of um_call_on_stack. The assembler cannot read <sys/mman.h>, so stack.c checks the last two.
#define UM_STACK_BYTES 0x80000
#define UM_STACK_HEADER_BYTES 16
#define UM_STACK_PROTECTION 0x3
#define UM_STACK_MAP_FLAGS 0x20022

#ifndef __ASSEMBLER__

#include <emmintrin.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

#define UM_HIDDEN __attribute__((visibility("hidden")))

// Tells the processor that the thread is spinning.
static inline void um_spin_hint(void) { __builtin_ia32_pause(); }

// The address of the instruction that a signal interrupted, at which the thread goes on when the handler returns.
static inline uintptr_t um_program_counter(const mcontext_t *machine) { return machine->gregs[REG_RIP]; }
static inline void um_set_program_counter(mcontext_t *machine, uintptr_t pc) { machine->gregs[REG_RIP] = pc; }

#define UM_TRAP_FLAG 0x100

// A thread that is stepping gets SIGTRAP after each instruction.
static inline bool um_is_stepping(const mcontext_t *machine) { return machine->gregs[REG_EFL] & UM_TRAP_FLAG; }
static inline void um_set_stepping(mcontext_t *machine, bool on) {
    machine->gregs[REG_EFL] = (machine->gregs[REG_EFL] & ~UM_TRAP_FLAG) | (on ? UM_TRAP_FLAG : 0);
}

// Hashes the general registers and the program counter.
static inline uint64_t um_hash_registers(const mcontext_t *machine) {
    uint64_t hash = 0;
    for (int i = 0; i <= REG_RIP; i++) hash = (hash ^ machine->gregs[i]) * 0x100000001b3;
    return hash;
}

enum um_fault_kind { UM_FAULT_UNKNOWN, UM_FAULT_READ, UM_FAULT_WRITE };

// The processor's error code always has its user bit set. Sandboxes such as gVisor leave the code 0.
static inline enum um_fault_kind um_fault_kind(const mcontext_t *machine) {
    enum { WRITE_BIT = 2, USER_BIT = 4 };
    greg_t code = machine->gregs[REG_ERR];
    if (!(code & USER_BIT)) return UM_FAULT_UNKNOWN;
    return code & WRITE_BIT ? UM_FAULT_WRITE : UM_FAULT_READ;
}

// Stores those bytes of `now` in `to` that differ from `was`, and leaves the others to whoever else is storing there.
static inline void um_store_changes(char *to, const char *was, const char *now, size_t bytes) {
    size_t i = 0;
    for (; i + sizeof(__m128i) <= bytes; i += sizeof(__m128i)) {
        __m128i values = _mm_loadu_si128((const void *)(now + i));
        __m128i changed = ~_mm_cmpeq_epi8(values, _mm_loadu_si128((const void *)(was + i)));
        if (_mm_movemask_epi8(changed)) _mm_maskmoveu_si128(values, changed, to + i);
    }
    _mm_sfence(); // a masked store is not ordered with later ones by itself
    for (; i < bytes; i++)
        if (now[i] != was[i]) ((volatile char *)to)[i] = now[i];
}

// Copies a word, and returns true. Only its first instruction can fault. If the thread is then sent on to
// um_peek_failed, the call returns false.
UM_HIDDEN bool um_peek_word(uint64_t *to, uintptr_t from);
UM_HIDDEN extern const char um_peek_failed[];

// The one instruction of um_copy_bytes that can fault. From there too, a thread can be sent on to um_peek_failed.
UM_HIDDEN extern const char um_copy_touch[];

#endif
#endif
