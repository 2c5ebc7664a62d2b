// Finding and changing the flags of blocks.
//
// Each flag is kept three times: in the block, in a bitmap over the region's blocks, and as a count. The last two let a
// launch see that nothing has to be done without visiting any block. um_mark alone changes flags, and keeps them in
// step.
#include "region.h"

size_t um_find(const struct um_region *r, struct um_run run, um_flags any) {
    any &= r->present;
    if (!any || run.lo >= run.hi) return run.hi;
    uint64_t wanted = ~0ULL << run.lo % 64;
    for (size_t word = run.lo / 64; word * 64 < run.hi; word++, wanted = ~0ULL) {
        uint64_t bits = 0;
        for (um_flags left = any; left; left &= left - 1)
            bits |= r->bitmaps[__builtin_ctzll(left) * r->bitmap_words + word];
        if (bits & wanted) return UM_MIN(word * 64 + __builtin_ctzll(bits & wanted), run.hi);
    }
    return run.hi;
}

bool um_all(const struct um_region *r, struct um_run run, um_flags flag) {
    if (r->counts[__builtin_ctzll(flag)] == r->block_count) return true;
    const uint64_t *bitmap = &r->bitmaps[__builtin_ctzll(flag) * r->bitmap_words];
    uint64_t wanted = ~0ULL << run.lo % 64;
    for (size_t word = run.lo / 64; word * 64 < run.hi; word++, wanted = ~0ULL) {
        uint64_t lacking = ~bitmap[word] & wanted;
        if (lacking) return word * 64 + __builtin_ctzll(lacking) >= run.hi;
    }
    return true;
}

struct um_run um_next_run(const struct um_region *r, struct um_run within, um_flags any, um_flags none) {
    size_t lo = um_find(r, within, any);
    while (lo < within.hi && um_is(r, lo, none)) lo = um_find(r, (struct um_run){lo + 1, within.hi}, any);
    size_t hi = lo;
    while (hi < within.hi && um_is(r, hi, any) && !um_is(r, hi, none)) hi++;
    return (struct um_run){lo, hi};
}

void um_mark(struct um_region *r, struct um_run run, um_flags clear, um_flags set) {
    um_note_changed(r, run);
    if (clear & STATE) clear |= PARTLY_DIRTY | PARTLY_FETCHED | SNAPPED;
    for (size_t b = run.lo; b < run.hi; b++) {
        um_flags before = r->flags[b], after = (before & ~clear) | set;
        r->flags[b] = after;
        for (um_flags changed = before ^ after; changed; changed &= changed - 1) {
            unsigned flag = __builtin_ctzll(changed);
            um_flags bit = 1ULL << flag;
            r->bitmaps[flag * r->bitmap_words + b / 64] ^= 1ULL << b % 64;
            r->counts[flag] += after & bit ? 1 : -1;
            r->present = r->counts[flag] ? r->present | bit : r->present & ~bit;
        }
    }
}

int um_check_not_filling(struct um_region *r, struct um_run run, struct um_obstacle *obstacle) {
    return um_any(r, run, FILLING) ? um_pause(obstacle, UM_NEVER) : UM_OK;
}

int um_check_transfers(struct um_region *r, struct um_run run, struct um_obstacle *obstacle) {
    // The last block's transfer tends to be the latest, and reaching it settles the others for free.
    for (size_t b = run.hi; b-- > run.lo;) UM_TRY(um_check_fence(r->blocks[b].transfer, obstacle));
    return UM_OK;
}
