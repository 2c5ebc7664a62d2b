// A space's shadow and its record of freed allocations, and the words for what is found in them.
#include "checker.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

bool um_open_checker(struct um_space *space, struct um_shadow *shadow) {
    space->checker = calloc(1, sizeof *space->checker);
    if (!space->checker) return false;
    shadow->base = space->base;
    shadow->bytes = space->bytes;
    space->checker->shadow = shadow;
    return true;
}

// A region is whole huge pages, so its parts of the shadow are whole pages.
void um_release_shadow(struct um_region *r) {
    struct um_shadow *s = r->space->checker->shadow;
    madvise(um_shadow_page_at(s, r->base), r->bytes / UM_SHADOW_PAGE * sizeof(struct um_shadow_page), MADV_REMOVE);
    madvise(um_shadow_word_at(s, r->base), r->bytes / 8, MADV_REMOVE);
}

uint64_t um_number_launch(struct um_space *space) {
    return __atomic_add_fetch(&space->checker->shadow->launches, 1, __ATOMIC_SEQ_CST);
}

void um_forgive_range(struct um_space *space, uintptr_t addr, size_t bytes) {
    um_forgive(space->checker->shadow, addr, addr + bytes);
}

bool um_any_taints(struct um_space *space, uintptr_t addr, size_t bytes) {
    return um_next_taint(space->checker->shadow, addr, addr + bytes) < addr + bytes;
}

static __thread uintptr_t finding;

int um_find_unwritten(struct um_region *r, uintptr_t lo, uintptr_t hi) {
    struct um_shadow *s = r->space->checker->shadow;
    for (uintptr_t at = lo; (at = um_next_taint(s, at, hi)) < hi; at++) {
        struct um_origin origin;
        if (!um_left_unwritten(s, at, um_transfer_view(r, at) - at, &origin)) continue;
        finding = at;
        return UM_UNWRITTEN;
    }
    return UM_OK;
}

int um_check_written(struct um_space *space, uintptr_t addr, size_t bytes) {
    if (!space->checker) return UM_OK;
    struct um_region *r = um_lock_at(space, addr);
    uintptr_t end = um_is_slab(r) ? um_start(r, um_block_of(r, addr) + 1) : r->base + r->bytes;
    int status = um_find_unwritten(r, addr, addr + UM_MIN(bytes, end - addr));
    um_unlock_region(r);
    return status;
}

#define REMEDY "; read only what was written, or pass the slice without Out"

void um_describe_finding(struct um_space *space, char text[UM_FINDING_BYTES]) {
    struct um_origin origin;
    if (um_origin_of(space->checker->shadow, finding, &origin))
        snprintf(text, UM_FINDING_BYTES,
                 "element %lu of %s is undefined: kernel %s took it as Out and left it unwritten" REMEDY,
                 um_element_at(&origin, finding), origin.description, origin.kernel);
    else
        snprintf(text, UM_FINDING_BYTES,
                 "an element is undefined: a kernel took it as Out and left it unwritten" REMEDY);
}

// The finding is the thread's own, so Go must get it in the same call.
bool um_describe_unwritten(struct um_space *space, uintptr_t addr, size_t bytes, char text[UM_FINDING_BYTES]) {
    if (um_check_written(space, addr, bytes) == UM_OK) return false;
    um_describe_finding(space, text);
    return true;
}

// Nothing orders a search of the ring with a new record. That can spoil only a message, and only if the ring has come
// round.
void um_note_freed(struct um_space *space, uintptr_t addr, size_t bytes, const char *name) {
    struct um_freed_record *record = &space->checker->freed[space->checker->freed_count++ % UM_FREED_RECORDS];
    record->addr = addr;
    record->bytes = bytes;
    snprintf(record->name, sizeof record->name, "%s", name);
}

bool um_describe_freed(struct um_space *space, uintptr_t addr, char text[UM_FINDING_BYTES]) {
    if (!space->checker) return false;
    uint64_t count = space->checker->freed_count;
    for (uint64_t n = count; n > 0 && count - n < UM_FREED_RECORDS; n--) {
        const struct um_freed_record *record = &space->checker->freed[(n - 1) % UM_FREED_RECORDS];
        if (addr - record->addr >= record->bytes) continue;
        snprintf(text, UM_FINDING_BYTES, "%s%s (%zu bytes at %#lx)", *record->name ? "allocation " : "the allocation",
                 record->name, record->bytes, record->addr);
        return true;
    }
    return false;
}
