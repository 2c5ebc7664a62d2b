// The shadow is the checker's record of the Out elements that nothing has written. It is one sparse file for each
// Runtime, which the program and its checking workers all map. It goes by the addresses of the user's view, so it does
// not care where the data is.
//
// It has a bit for each byte. A worker taints the bytes of a launch's Out arguments just before the kernel runs, and
// fills them with poison. Each write that the checker sees clears its taints. If some are left when the kernel ends,
// the worker adds an origin, which says how long the elements are, and has the names for a report.
//
// Some writes cannot be seen one by one, such as those of a system call. Their pages are forgiven beforehand: the
// taints of all launches so far stop counting there. That includes launches that are still queued, so it needs no wait.
//
// A correct program must never get a report, so every race between those who use the shadow loses taints, and makes
// none.
#ifndef UNIMEM_WORKER_SHADOW_H
#define UNIMEM_WORKER_SHADOW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define UM_SHADOW_PAGE ((uint64_t)4096)
#define UM_POISON 0xa5
#define UM_ORIGINS 4096 // taints whose origin is older than this many are dropped

// The bytes of an Out argument that no other argument reads. They are whole elements.
struct um_output {
    uint64_t lo, hi, element_bytes;
};

struct um_origin {
    uint64_t number; // counts from 1, and is 0 while the rest is being written
    struct um_output output;
    uint64_t allocation;   // its address
    char description[176]; // of the allocation
    char kernel[96];
};

// The taints of a page count while tainted_by is greater than forgiven_to. Both are numbers of launches.
struct um_shadow_page {
    uint64_t tainted_by, forgiven_to;
    uint64_t steps; // that the host has taken here since the page was tainted
    uint64_t unused;
};

// The start of the file. An um_shadow_page for each page follows it, and then the bits.
struct um_shadow {
    uint64_t base, bytes; // of the user's view
    uint64_t launches;    // the number of the last launch that has an output
    uint64_t origin_count;
    struct um_origin origins[UM_ORIGINS];
} __attribute__((aligned(4096)));

static inline uint64_t um_shadow_load(const uint64_t *word) { return __atomic_load_n(word, __ATOMIC_ACQUIRE); }
static inline void um_shadow_store(uint64_t *word, uint64_t value) { __atomic_store_n(word, value, __ATOMIC_RELEASE); }

static inline uint64_t um_shadow_bytes(uint64_t view_bytes) {
    return sizeof(struct um_shadow) + view_bytes / UM_SHADOW_PAGE * sizeof(struct um_shadow_page) + view_bytes / 8;
}

static inline struct um_shadow_page *um_shadow_page_at(struct um_shadow *s, uint64_t addr) {
    return (struct um_shadow_page *)(s + 1) + (addr - s->base) / UM_SHADOW_PAGE;
}

static inline uint64_t *um_shadow_word_at(struct um_shadow *s, uint64_t addr) {
    return (uint64_t *)um_shadow_page_at(s, s->base + s->bytes) + (addr - s->base) / 64;
}

static inline bool um_taints_count(const struct um_shadow_page *page) {
    return um_shadow_load(&page->tainted_by) > um_shadow_load(&page->forgiven_to);
}

// Returns the end of the aligned unit that holds addr, or hi if that comes first.
static inline uint64_t um_unit_end(uint64_t addr, uint64_t unit, uint64_t hi) {
    uint64_t end = (addr | (unit - 1)) + 1;
    return end < hi ? end : hi;
}

// The bits of [lo, hi) in the word of lo.
static inline uint64_t um_bits_of(uint64_t lo, uint64_t hi) {
    return ~(uint64_t)0 >> (64 - (um_unit_end(lo, 64, hi) - lo)) << lo % 64;
}

// Returns the first byte of [lo, hi) that is tainted, or the first that is not. If there is none, it returns hi.
static inline uint64_t um_next_byte(struct um_shadow *s, uint64_t lo, uint64_t hi, bool tainted) {
    while (lo < hi) {
        uint64_t end = um_unit_end(lo, UM_SHADOW_PAGE, hi);
        if (um_taints_count(um_shadow_page_at(s, lo))) {
            for (; lo < end; lo = um_unit_end(lo, 64, end)) {
                uint64_t word = um_shadow_load(um_shadow_word_at(s, lo));
                uint64_t found = (tainted ? word : ~word) & um_bits_of(lo, end);
                if (found) return lo / 64 * 64 + __builtin_ctzll(found);
            }
        } else if (!tainted) {
            return lo;
        }
        lo = end;
    }
    return hi;
}

static inline uint64_t um_next_taint(struct um_shadow *s, uint64_t lo, uint64_t hi) {
    return um_next_byte(s, lo, hi, true);
}

static inline void um_clear_taints(struct um_shadow *s, uint64_t lo, uint64_t hi) {
    for (lo = um_next_taint(s, lo, hi); lo < hi; lo = um_next_taint(s, um_unit_end(lo, 64, hi), hi))
        __atomic_fetch_and(um_shadow_word_at(s, lo), ~um_bits_of(lo, hi), __ATOMIC_RELEASE);
}

static inline void um_forgive(struct um_shadow *s, uint64_t lo, uint64_t hi) {
    uint64_t now = um_shadow_load(&s->launches);
    for (; now && lo < hi; lo = um_unit_end(lo, UM_SHADOW_PAGE, hi)) {
        uint64_t *to = &um_shadow_page_at(s, lo)->forgiven_to, old = um_shadow_load(to);
        while (old < now && !__atomic_compare_exchange_n(to, &old, now, true, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) {
        }
    }
}

// Copies the newest origin that has addr, and reports whether there is one.
static inline bool um_origin_of(struct um_shadow *s, uint64_t addr, struct um_origin *copy) {
    uint64_t newest = um_shadow_load(&s->origin_count);
    for (uint64_t n = newest; n > 0 && newest - n < UM_ORIGINS; n--) {
        const struct um_origin *origin = &s->origins[n % UM_ORIGINS];
        if (um_shadow_load(&origin->number) != n || addr < origin->output.lo || addr >= origin->output.hi) continue;
        memcpy(copy, origin, sizeof *copy);
        __atomic_signal_fence(__ATOMIC_SEQ_CST); // x86 keeps loads in order
        return um_shadow_load(&origin->number) == n;
    }
    return false;
}

// Reports whether the element that has a tainted byte is unwritten, and else clears its taints. An element counts as
// written if any byte of it is, which spares the padding of structs. The poison is a second witness, against a write
// that nobody has told the shadow of. The caller finds the byte's page at addr + view.
static inline bool um_confirm_taint(struct um_shadow *s, const struct um_output *output, uint64_t addr, uint64_t view) {
    uint64_t lo = addr - (addr - output->lo) % output->element_bytes, hi = lo + output->element_bytes;
    bool unwritten = um_next_byte(s, lo, hi, false) == hi;
    uint64_t page = addr / UM_SHADOW_PAGE * UM_SHADOW_PAGE;
    for (uint64_t at = lo > page ? lo : page; unwritten && at < um_unit_end(addr, UM_SHADOW_PAGE, hi); at++)
        unwritten = *(const volatile uint8_t *)(at + view) == UM_POISON;
    if (!unwritten) um_clear_taints(s, lo, hi);
    return unwritten;
}

// Reports whether a tainted byte is in an element that a finished kernel has left unwritten. If so, it fills in the
// origin, and else it clears the taint.
static inline bool um_left_unwritten(struct um_shadow *s, uint64_t addr, uint64_t view, struct um_origin *origin) {
    if (um_origin_of(s, addr, origin)) return um_confirm_taint(s, &origin->output, addr, view);
    um_clear_taints(s, addr, um_unit_end(addr, 64, UINT64_MAX));
    return false;
}

// The index of the element at addr, counted from the start of its allocation.
static inline uint64_t um_element_at(const struct um_origin *origin, uint64_t addr) {
    return (addr - origin->allocation) / origin->output.element_bytes;
}

#endif
