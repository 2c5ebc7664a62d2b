// Decodes the few x86-64 instructions with which compilers load and store plain values. Any other is unknown, which
// costs the checker a finding, and is never wrong.
#include "decode.h"

#include <string.h>

#include "arch.h"

static struct code { uintptr_t lo, hi; } go_code, memmove_code;

void um_know_go_code(uintptr_t lo, uintptr_t hi, uintptr_t memmove_lo, uintptr_t memmove_hi) {
    go_code = (struct code){lo, hi};
    memmove_code = (struct code){memmove_lo, memmove_hi};
}

static bool runs_in(const mcontext_t *machine, struct code code) {
    return um_program_counter(machine) - code.lo < code.hi - code.lo;
}

enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8, HAS_REX = 0x40 };
enum { ESCAPED = 0x0f00 }; // is added to an opcode that follows the byte 0x0f

struct instruction {
    const mcontext_t *machine;
    const uint8_t *next; // the first byte that has not been decoded
    uint8_t rex;
    uint8_t prefix;      // the last of 0x66, 0xf2 and 0xf3, or 0
    size_t vector_bytes; // if it has a VEX prefix, and else 0
    unsigned opcode;
};

static void read_vex(struct instruction *in) {
    static const uint8_t prefixes[] = {0, 0x66, 0xf3, 0xf2};
    bool is_long = *in->next++ == 0xc4, escaped = !is_long || (*in->next & 0x1f) == 1;
    in->rex = (uint8_t) ~*in->next >> 5 & (is_long ? REX_R | REX_X | REX_B : REX_R);
    in->next += is_long;
    in->prefix = prefixes[*in->next & 3];
    in->vector_bytes = *in->next++ & 4 ? 32 : 16;
    in->opcode = escaped ? ESCAPED + *in->next++ : ESCAPED; // which is the opcode of nothing that is known here
}

// Prefixes that change the address are taken for opcodes, so their instructions are unknown.
static void read_opcode(struct instruction *in) {
    enum { LOCK = 0xf0 };
    for (; *in->next == 0x66 || *in->next == 0xf2 || *in->next == 0xf3 || *in->next == LOCK; in->next++)
        if (*in->next != LOCK) in->prefix = *in->next;
    if (*in->next == 0xc4 || *in->next == 0xc5) {
        read_vex(in);
        return;
    }
    if ((*in->next & 0xf0) == HAS_REX) in->rex = *in->next++;
    in->opcode = *in->next++;
    if (in->opcode == 0x0f) in->opcode = ESCAPED + *in->next++;
}

static uint64_t general_register(const struct instruction *in, unsigned number) {
    static const int indexes[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                  REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    return in->machine->gregs[indexes[number]];
}

static unsigned extended(const struct instruction *in, unsigned field, uint8_t rex_bit) {
    return (field & 7) + (in->rex & rex_bit ? 8 : 0);
}

static int64_t read_signed(struct instruction *in, size_t bytes) {
    uint64_t value = 0;
    memcpy(&value, in->next, bytes);
    in->next += bytes;
    return (int64_t)(value << (64 - 8 * bytes)) >> (64 - 8 * bytes);
}

// Decodes the ModRM byte and what belongs to it. Returns 0 for an operand that cannot be shared memory.
static uintptr_t read_address(struct instruction *in) {
    enum { HAS_SIB = 4, NO_INDEX = 4, NO_BASE = 5 };
    unsigned mode = *in->next >> 6, base = *in->next & 7;
    in->next++;
    if (mode == 3 || (mode == 0 && base == NO_BASE)) return 0; // a register, or a place in the program's image
    uintptr_t addr = 0;
    if (base == HAS_SIB) {
        unsigned sib = *in->next++, index = extended(in, sib >> 3, REX_X);
        if (index != NO_INDEX) addr = general_register(in, index) << (sib >> 6);
        base = sib & 7;
        if (mode == 0 && base == NO_BASE) return addr + read_signed(in, 4);
    }
    addr += general_register(in, extended(in, base, REX_B));
    return mode == 0 ? addr : addr + read_signed(in, mode == 1 ? 1 : 4);
}

// Of an integer instruction whose opcode is even if it works on bytes.
static size_t operand_bytes(const struct instruction *in) {
    return in->opcode % 2 == 0 ? 1 : in->rex & REX_W ? 8 : in->prefix == 0x66 ? 2 : 4;
}

static size_t scalar_bytes(const struct instruction *in) { return in->prefix == 0xf3 ? 4 : in->prefix == 0xf2 ? 8 : 0; }

static struct um_touch touch_of(enum um_touch_kind kind, size_t bytes) {
    return (struct um_touch){.kind = kind, .bytes = bytes};
}

// Where the width does not matter, a load counts as one of its first byte.
static const struct um_touch load = {.kind = UM_LOAD, .bytes = 1}, unknown;

static struct um_touch load_if(bool known) { return known ? load : unknown; }

// And, or and xor with a destination in memory are left out, since they set bit fields.
static struct um_touch classify_integer(const struct instruction *in) {
    enum { ADD = 0, SUB = 5, CMP = 7 };
    unsigned op = in->opcode;
    if (op < 0x40 && op % 8 < 4) return load_if(op % 8 >= 2 || op / 8 == ADD || op / 8 == SUB || op / 8 == CMP);
    switch (op) {
    case 0x80:
    case 0x81:
    case 0x83: {
        unsigned operation = *in->next >> 3 & 7;
        return load_if(operation == ADD || operation == SUB || operation == CMP);
    }
    case 0x63: // movsxd
    case 0x69: // imul
    case 0x6b:
    case 0x85: // test; 0x84 is Go's check for nil
    case 0xf6: // test, neg, mul, div
    case 0xf7:
    case 0xfe: // inc, dec
    case 0xff: return load;
    case 0x8a: // mov
    case 0x8b: return touch_of(runs_in(in->machine, memmove_code) ? UM_LOAD : UM_LOOSE_LOAD, operand_bytes(in));
    case 0x88:
    case 0x89:
    case 0xc6:
    case 0xc7: return touch_of(UM_STORE, operand_bytes(in));
    }
    return unknown;
}

// Whole vectors count only where Go copies memory: in memmove, and in the movups that its compiler emits.
static struct um_touch classify_escaped(const struct instruction *in) {
    unsigned op = in->opcode - ESCAPED;
    size_t scalar = scalar_bytes(in), vector = in->vector_bytes ? in->vector_bytes : 16;
    bool is_legacy = !in->vector_bytes;
    switch (op) {
    case 0x10: // movss, movsd, movups
        if (scalar) return load;
        return is_legacy && runs_in(in->machine, go_code) ? touch_of(UM_LOAD, vector) : unknown;
    case 0x6f: // movdqu
        return in->prefix && runs_in(in->machine, memmove_code) ? touch_of(UM_LOAD, vector) : unknown;
    case 0x11: return is_legacy ? touch_of(UM_STORE, scalar ? scalar : vector) : unknown;
    case 0x7f: return is_legacy && in->prefix ? touch_of(UM_STORE, vector) : unknown;
    case 0xb7: // movzx
        return touch_of(UM_LOAD, runs_in(in->machine, memmove_code) ? 2 : 1);
    case 0xb6: // movzx, movsx
    case 0xbe:
    case 0xbf:
    case 0xaf: // imul
    case 0x2e: // comparisons of floats
    case 0x2f: return load;
    case 0xc1: return load_if(is_legacy); // xadd
    }
    bool converts = op == 0x2a || op == 0x2c || op == 0x2d, computes = op >= 0x51 && op <= 0x5f;
    return load_if(scalar && (converts || computes));
}

static void read_value(struct instruction *in, unsigned number, struct um_touch *touch) {
    if (in->opcode >= ESCAPED)
        memcpy(touch->value, &in->machine->fpregs->_xmm[number], sizeof touch->value);
    else if (in->opcode >= 0xc6)
        touch->value[0] = read_signed(in, touch->bytes < 4 ? touch->bytes : 4);
    else if (touch->bytes == 1 && !in->rex && number >= 4)
        touch->value[0] = general_register(in, number - 4) >> 8; // AH to BH
    else
        touch->value[0] = general_register(in, number);
    touch->next_instruction = (uintptr_t)in->next;
}

struct um_touch um_decode(const mcontext_t *machine, uintptr_t fault_addr, bool write) {
    struct instruction in = {.machine = machine, .next = (const uint8_t *)um_program_counter(machine)};
    read_opcode(&in);
    bool copies_string = in.opcode == 0xa4 || in.opcode == 0xa5; // each round of rep movs is a step
    if (copies_string && !write && fault_addr - machine->gregs[REG_RSI] < operand_bytes(&in))
        return (struct um_touch){.kind = UM_LOAD, .addr = machine->gregs[REG_RSI], .bytes = operand_bytes(&in)};
    struct um_touch touch = in.opcode >= ESCAPED ? classify_escaped(&in) : classify_integer(&in);
    if (touch.kind == UM_UNKNOWN_TOUCH) return unknown;
    unsigned number = extended(&in, *in.next >> 3, REX_R);
    touch.addr = read_address(&in);
    if (fault_addr - touch.addr >= touch.bytes) return unknown;
    if (touch.kind == UM_STORE) read_value(&in, number, &touch);
    return touch;
}

// Each width is one store, as the instruction's was.
void um_do_store(mcontext_t *machine, const struct um_touch *touch, uintptr_t to) {
    switch (touch->bytes) {
    case 1: *(volatile uint8_t *)to = touch->value[0]; break;
    case 2: memcpy((void *)to, touch->value, 2); break;
    case 4: memcpy((void *)to, touch->value, 4); break;
    case 8: memcpy((void *)to, touch->value, 8); break;
    default: memcpy((void *)to, touch->value, sizeof touch->value);
    }
    um_set_program_counter(machine, touch->next_instruction);
}
