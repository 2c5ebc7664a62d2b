// The protection of the user's view, and the memory mappings that it takes.
//
// Linux keeps one mapping for each stretch of pages with the same protection, and allows a process only so many. The
// pager counts those that it causes. When they pass a budget it closes regions, which merges their mappings again.
#include <sys/mman.h>

#include "checker.h"

// Each change of protection between neighbours costs the process one mapping.
static _Atomic long mappings, mapping_budget;
static _Atomic long held_mappings; // those that holds may keep from being won back

void um_set_mapping_budget(long budget) { mapping_budget = budget; }
long um_mappings(void) { return mappings; }

// Counts the places, inside a run and at its ends, where neighbours differ in these flags. What lies outside the region
// is taken to have none.
static long changes(const struct um_region *r, struct um_run run, um_flags flags) {
    long count = 0;
    um_flags previous = run.lo ? r->flags[run.lo - 1] & flags : 0;
    for (size_t b = run.lo; b <= run.hi; b++) {
        um_flags here = b < r->block_count ? r->flags[b] & flags : 0;
        count += here != previous;
        previous = here;
    }
    return count;
}

static int set_protection(struct um_region *r, uintptr_t lo, uintptr_t hi, um_flags allowed) {
    int prot = allowed & WRITABLE ? PROT_READ | PROT_WRITE : allowed ? PROT_READ : PROT_NONE;
    if (allowed && r->space->checker) return um_open_around_taints(r, lo, hi, prot);
    return mprotect((void *)lo, hi - lo, prot) ? UM_NO_MAPPINGS : UM_OK;
}

// Each stretch of pages that is open by itself takes at most two more mappings.
static long mappings_of_pages(const struct um_region *r, size_t b) {
    long stretches = um_is(r, b, PARTLY_READABLE) ? 1 : 0;
    if (um_is(r, b, PARTLY_WRITABLE)) stretches += um_count_pages(&r->masks[b].dirty);
    return 2 * stretches;
}

// Once the host may write all of a block, its replicas and its mask of dirty pages are out of date.
static void note_protection(struct um_region *r, struct um_run run, um_flags protection) {
    long before = changes(r, run, PROTECTION);
    UM_EACH_RUN(partial, r, run, PARTLY_OPEN, 0)
        for (size_t b = partial.lo; b < partial.hi; b++) before += mappings_of_pages(r, b);
    um_flags outdated = protection & WRITABLE ? COPIED_ANYWHERE | PARTLY_DIRTY : 0;
    um_mark(r, run, PROTECTION | PARTLY_OPEN | outdated, protection);
    mappings += changes(r, run, PROTECTION) - before;
}

int um_protect(struct um_region *r, struct um_run run, um_flags protection) {
    UM_TRY(set_protection(r, um_start(r, run.lo), um_start(r, run.hi), protection));
    note_protection(r, run, protection);
    return UM_OK;
}

// Records a protection without setting it.
void um_assume_protection(struct um_region *r, struct um_run run, um_flags protection) {
    note_protection(r, run, protection);
}

int um_open_dirty_page(struct um_region *r, size_t b, size_t page) {
    UM_TRY(set_protection(r, um_page_start(r, b, page), um_page_start(r, b, page + 1), PROTECTION));
    long before = mappings_of_pages(r, b);
    um_add_page(&r->masks[b].dirty, page);
    um_mark(r, um_one(b), 0, PARTLY_WRITABLE);
    mappings += mappings_of_pages(r, b) - before;
    return UM_OK;
}

int um_open_valid_pages(struct um_region *r, size_t b) {
    const struct um_page_mask *valid = &r->masks[b].valid;
    size_t first = um_next_page(valid, 0), end = first + um_count_pages(valid);
    UM_TRY(set_protection(r, um_page_start(r, b, first), UM_MIN(um_page_start(r, b, end), um_end_of(r, b)), READABLE));
    long before = mappings_of_pages(r, b);
    um_mark(r, um_one(b), 0, PARTLY_READABLE);
    mappings += mappings_of_pages(r, b) - before;
    return UM_OK;
}

// Lowers the blocks of a run that allow more than protection, except those that have a flag in except.
//
// Each mprotect interrupts every running thread. So one call also spans the blocks in between, if it leaves those as
// they are.
int um_lower(struct um_region *r, struct um_run run, um_flags protection, um_flags except) {
    um_flags excess = protection ? WRITABLE | PARTLY_WRITABLE : PROTECTION | PARTLY_OPEN;
    for (struct um_run span = um_first_run(r, run, excess, except), next; span.lo < span.hi; span = next) {
        for (;; span.hi = next.hi) {
            next = um_next_run(r, (struct um_run){span.hi, run.hi}, excess, except);
            struct um_run gap = {span.hi, next.lo};
            if (next.lo == next.hi || um_any(r, gap, excess) || (protection && !um_all(r, gap, READABLE))) break;
        }
        UM_TRY(set_protection(r, um_start(r, span.lo), um_start(r, span.hi), protection));
        UM_EACH_RUN(open, r, span, excess, 0) {
            note_protection(r, open, protection);
            um_end_streaks(&r->history, open);
        }
    }
    return UM_OK;
}

void um_mark_held(struct um_region *r, struct um_run run, um_flags clear, um_flags set) {
    long before = changes(r, run, HELD);
    um_mark(r, run, clear, set);
    held_mappings += changes(r, run, HELD) - before;
    if (r->frames) um_count_held_frames(r, run);
}

// Jobs upload parts of a held block, after which its home no longer has its snapshot.
void um_add_hold(struct um_region *r, struct um_run run, bool write) {
    for (size_t b = run.lo; b < run.hi; b++) r->blocks[b].holds[write]++;
    um_mark_held(r, run, SNAPPED, write ? HELD_WRITE : HELD_READ);
}

void um_drop_hold(struct um_region *r, struct um_run run, bool write) {
    for (size_t b = run.lo; b < run.hi; b++) r->blocks[b].holds[write]--;
    for (size_t lo = run.lo; lo < run.hi;) {
        size_t hi = lo;
        while (hi < run.hi && r->blocks[hi].holds[write] == 0) hi++;
        if (lo < hi) um_mark_held(r, (struct um_run){lo, hi}, write ? HELD_WRITE : HELD_READ, 0);
        lo = hi + 1;
    }
    // A block that was lost under a hold has stayed open, also if an overwrite has made it blank since.
    UM_EACH_RUN(stale, r, run, LOST | BLANK, 0) um_close(r, stale, HELD);
}

// Whether holds cover so much of some bytes of one chunk that an update had better use the chunk in place than merge
// its results. Only the blocks that lie wholly in those bytes count, and one short hold is in at most two.
bool um_holds_cover_much(const struct um_region *r, uintptr_t lo, uintptr_t hi) {
    size_t count = 0;
    struct um_run covered = um_covered(r, lo, hi - lo);
    UM_EACH_RUN(held, r, covered, HELD, 0) count += held.hi - held.lo;
    return count >= UM_WIDELY_HELD_BLOCKS;
}

// Held blocks cannot be closed. They must take well less than um_trim_mappings aims for, or each fault would close what
// the last one opened.
bool um_may_hold(void) { return held_mappings < mapping_budget / 4 * 3; }

// Closing blocks is always safe and moves no data, so that is how mappings are won back. The regions take turns, and
// one that is locked is passed over.
static void close_regions(long goal) {
    static _Atomic(struct um_region *) next_turn;
    struct um_region *first = next_turn;
    if (!first) first = um_regions_made();
    struct um_region *r = first;
    do {
        if (um_try_lock_region(r)) {
            if (r->space) um_lower(r, um_whole(r), 0, HELD);
            um_unlock_region(r);
        }
        r = r->next_made ? r->next_made : um_regions_made();
        next_turn = r;
    } while (mappings > goal && r != first);
}

void um_trim_mappings(void) {
    if (mappings > mapping_budget) close_regions(mapping_budget / 8 * 7);
}

// Closing a part of an open stretch splits a mapping, which fails if the process has none left. Closing all of the
// region, or all other regions, only joins mappings.
void um_close(struct um_region *r, struct um_run run, um_flags except) {
    if (um_lower(r, run, 0, except) == UM_OK) return;
    if (um_lower(r, um_whole(r), 0, HELD) == UM_OK) return;
    close_regions(0);
    if (um_lower(r, run, 0, except))
        um_abort("cannot protect memory that holds no valid data: out of memory mappings; raise vm.max_map_count");
}
