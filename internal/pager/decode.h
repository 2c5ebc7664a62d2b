// What a faulting instruction does to memory, as far as the checker needs to know. Like arch.h, this depends on the
// processor.
#ifndef UNIMEM_PAGER_DECODE_H
#define UNIMEM_PAGER_DECODE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

// Not every load is a read of the program's. Go tests a pointer for nil with one, and functions such as bytes.Equal and
// strlen load more than they were given, and ignore the rest.
enum um_touch_kind {
    UM_UNKNOWN_TOUCH,
    UM_LOAD,       // the program has asked for all of the bytes. The instruction may also write them
    UM_LOOSE_LOAD, // it has asked for the first or the last
    UM_STORE,      // the instruction does nothing but store the value
};

struct um_touch {
    enum um_touch_kind kind;
    uintptr_t addr;
    size_t bytes;
    // For a store:
    uint64_t value[2];
    uintptr_t next_instruction;
};

// Says where Go's code lies, and within that the function behind copy. It comes before any um_decode.
void um_know_go_code(uintptr_t lo, uintptr_t hi, uintptr_t memmove_lo, uintptr_t memmove_hi);

struct um_touch um_decode(const mcontext_t *, uintptr_t fault_addr, bool write);

// Stores the value at another address, and has the thread go on with the next instruction.
void um_do_store(mcontext_t *, const struct um_touch *, uintptr_t to);

#endif
