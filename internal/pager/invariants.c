// Checks of the pager's own state. They are compiled in only with UM_INVARIANTS, which the build tag unimem_invariants
// and the race detector set. The lock order is checked whenever a thread is about to wait for a lock, and a region
// whenever it is unlocked. A violation ends the process, with a message that names the rule.
//
// The checks only look. They call no device and take no lock, so they are safe in the fault handler.
#include "region.h"

#ifdef UM_INVARIANTS

#include <stdarg.h>
#include <stdio.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))

__attribute__((format(printf, 1, 2))) static _Noreturn void violated(const char *format, ...) {
    char text[256], line[sizeof text + 32];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    snprintf(line, sizeof line, "broken invariant: %s", text);
    um_abort(line);
}

static const char *const rank_names[UM_RANKS] = {
    [UM_RANK_SEGMENT] = "segment.lock",          [UM_RANK_SYNC_QUEUE] = "um_sync_queue.lock",
    [UM_RANK_FLUSHER] = "um_flusher.lock",       [UM_RANK_HEADERS] = "headers_lock",
    [UM_RANK_STAGING] = "um_space.staging_lock", [UM_RANK_REGION] = "um_region.lock",
    [UM_RANK_QUEUE] = "um_queue.lock",           [UM_RANK_SNAPSHOTS] = "um_snapshots.lock",
    [UM_RANK_TIMES] = "um_queue.times_lock",     [UM_RANK_LOSS] = "um_attached_device.loss_lock",
    [UM_RANK_FENCE] = "um_queue.fence_lock",     [UM_RANK_CACHE] = "um_cache.lock",
    [UM_RANK_TRACE] = "um_trace.lock",
};

// The locks that this thread holds, as a stack with one level for each rank. A level is a count, since one job can hold
// any number of regions. A signal handler releases all that it takes, so it leaves the counts as it found them. The
// initial-exec model keeps the first access from allocating.
static __thread __attribute__((tls_model("initial-exec"))) volatile struct {
    size_t count;
    uintptr_t last_key;
} held[UM_RANKS];

void um_verify_lock_order(enum um_rank rank, uintptr_t key) {
    for (enum um_rank later = rank + 1; later < UM_RANKS; later++)
        if (held[later].count) violated("lock order: %s is taken under %s", rank_names[rank], rank_names[later]);
    bool ascending = held[rank].last_key && held[rank].last_key < key;
    if (held[rank].count && !ascending)
        violated("lock order: a second %s is taken, and not in the order of addresses", rank_names[rank]);
}

void um_verify_no_lock_from(enum um_rank first) {
    for (enum um_rank rank = first; rank < UM_RANKS; rank++)
        if (held[rank].count) violated("no thread waits for an obstacle under %s", rank_names[rank]);
}

void um_note_locked(enum um_rank rank, uintptr_t key) {
    if (key || !held[rank].count) held[rank].last_key = key;
    held[rank].count++;
}

void um_note_unlocked(enum um_rank rank) {
    if (!held[rank].count) violated("a thread unlocks only what it holds, and it holds no %s", rank_names[rank]);
    held[rank].count--;
}

// A block that has one of the flags in `when`, and none in `unless`, has one in `needs` and none in `forbids`.
static const struct flag_rule {
    const char *name;
    um_flags when, unless, needs, forbids;
} flag_rules[] = {
    {"a writable block is readable", .when = WRITABLE, .needs = READABLE},
    {"the host may write only a dirty block", .when = WRITABLE | PARTLY_WRITABLE, .needs = DIRTY | LOST},
    {"the host may read only a dirty or clean block", .when = READABLE, .needs = DIRTY | CLEAN | LOST},
    {"the host may read only the fetched pages of an invalid block", .when = PARTLY_READABLE,
     .needs = PARTLY_FETCHED | ARRIVING | CLEAN | DIRTY | LOST},
    {"a lost or blank block is closed, unless it is held", .when = LOST | BLANK, .unless = HELD,
     .forbids = PROTECTION | PARTLY_OPEN},
    {"a block that is held for reading is readable", .when = HELD_READ, .needs = READABLE},
    {"a block that is held for writing is writable", .when = HELD_WRITE, .needs = WRITABLE},
    {"a twin holds its block", .when = TWINNED, .needs = HELD_READ},
    {"a blank block is dirty or clean", .when = BLANK, .needs = DIRTY | CLEAN},
    {"only a blank block is being filled", .when = FILLING, .needs = BLANK},
    {"the host may not write a block that a replica has", .when = COPIED_ANYWHERE,
     .forbids = WRITABLE | PARTLY_WRITABLE},
    {"a partly dirty block is dirty, and neither blank nor writable as a whole", .when = PARTLY_DIRTY, .needs = DIRTY,
     .forbids = BLANK | WRITABLE},
    {"a block with a snapshot is dirty, and neither blank nor held", .when = SNAPPED, .needs = DIRTY,
     .forbids = BLANK | HELD},
    {"a partly fetched block is invalid", .when = PARTLY_FETCHED, .needs = INVALID},
};

static void expect(bool holds, const struct um_region *r, size_t b, const char *rule) {
    if (holds) return;
    violated("%s (block %zu of the region at %#lx has the flags %#lx)", rule, b, (unsigned long)r->base,
             (unsigned long)r->flags[b]);
}

static void expect_of_region(bool holds, const struct um_region *r, const char *rule) {
    if (!holds) violated("%s (the region at %#lx)", rule, (unsigned long)r->base);
}

static void verify_flags(const struct um_region *r, size_t b) {
    um_flags state = r->flags[b] & STATE;
    expect(!(state & (state - 1)), r, b, "a block has only one state");
    for (const struct flag_rule *rule = flag_rules; rule < flag_rules + LENGTH(flag_rules); rule++) {
        if (!um_is(r, b, rule->when) || um_is(r, b, rule->unless)) continue;
        expect((!rule->needs || um_is(r, b, rule->needs)) && !um_is(r, b, rule->forbids), r, b, rule->name);
    }
}

static void verify_masks(const struct um_region *r, size_t b) {
    expect(r->masks, r, b, "a slab's blocks move whole");
    if (um_is(r, b, PARTLY_DIRTY)) {
        size_t count = um_count_pages(&r->masks[b].dirty);
        expect(count > 0 && count <= (size_t)r->space->paging.max_dirty_pages, r, b,
               "a partly dirty block has a few dirty pages");
    }
    if (um_is(r, b, PARTLY_FETCHED)) {
        const struct um_page_mask *valid = &r->masks[b].valid;
        size_t first = um_next_page(valid, 0), end = first + um_count_pages(valid);
        expect(first < end && um_next_page(valid, end) == UM_BLOCK_PAGES, r, b,
               "a partly fetched block has one stretch of valid pages");
    }
}

static void verify_frame(const struct um_region *r, size_t b) {
    const struct um_frame *f = um_frame_of(r, b);
    const struct um_chunk *chunk = um_chunk_of(r, b);
    if (f) {
        expect(chunk->cached && f->region == r && f->page == um_page_of(r, b), r, b,
               "a frame knows the cached page that has it");
        expect(f->held || !um_is(r, b, HELD), r, b, "the frame of a held block counts as held");
    }
    if (!chunk->cached) return;
    expect(!chunk->pinned_by && !um_backed(r, um_page_of(r, b)), r, b, "a cached chunk has no pages of its own");
    expect(chunk->home || !um_is(r, b, STATE), r, b, "a cached block has a home");
    um_flags needs_frame = ARRIVING | PARTLY_FETCHED | FILLING | PROTECTION | PARTLY_OPEN | HELD;
    bool on_host = um_is(r, b, DIRTY | CLEAN | INTACT) && !um_is(r, b, BLANK | LOST);
    expect(f || !(on_host || um_is(r, b, needs_frame)), r, b, "a cached block with data on the host has a frame");
}

static void verify_block(const struct um_region *r, size_t b) {
    const struct um_block *block = &r->blocks[b];
    if (r->frames) verify_frame(r, b);
    if (!block->bytes) {
        expect(!um_is(r, b, STATE | PROTECTION | PARTLY_OPEN), r, b, "a free block has no state, and is closed");
        return;
    }
    expect(um_is(r, b, STATE) && block->counters, r, b, "a block of an allocation has a state and counters");
    expect(um_is(r, b, HELD_READ) == (block->holds[0] > 0) && um_is(r, b, HELD_WRITE) == (block->holds[1] > 0), r, b,
           "a block is marked as held exactly while it has holds");
    expect(um_is(r, b, TWINNED) == (block->twin != NULL), r, b, "a block is marked as twinned while it has a twin");
    if (um_is(r, b, CLEAN | INVALID | ARRIVING | PARTLY_DIRTY | SNAPPED))
        expect(um_chunk_of(r, b)->home, r, b, "a block with data on a device has a home");
    if (um_is(r, b, ARRIVING | PARTLY_FETCHED))
        expect(block->transfer.queue, r, b, "a block that is being fetched has that fetch's fence");
    if (um_is(r, b, DIRTY | CLEAN) && !um_is(r, b, BLANK))
        expect(block->may_be_nonzero, r, b, "a block with data on the host is zeroed before it is used again");
    if (um_is(r, b, PARTLY_DIRTY | PARTLY_FETCHED | PARTLY_OPEN)) verify_masks(r, b);
    if (um_is(r, b, LOST)) expect(r->lost_on, r, b, "a lost block names the device that lost it");
}

// Verifies the 64 blocks that one word of each bitmap covers.
static void verify_word(const struct um_region *r, size_t word) {
    uint64_t bits[UM_FLAGS] = {0};
    struct um_run run = {word * 64, UM_MIN(word * 64 + 64, r->block_count)};
    for (size_t b = run.lo; b < run.hi; b++) {
        um_flags flags = r->flags[b];
        if (b == run.lo || flags != r->flags[b - 1]) verify_flags(r, b);
        verify_block(r, b);
        for (um_flags left = flags; left; left &= left - 1) bits[__builtin_ctzll(left)] |= 1ULL << b % 64;
    }
    for (unsigned flag = 0; flag < UM_FLAGS; flag++) {
        uint64_t wrong = bits[flag] ^ r->bitmaps[flag * r->bitmap_words + word];
        if (wrong) expect_of_region(false, r, "the bitmaps agree with the blocks' flags");
    }
}

static void verify_counts(const struct um_region *r) {
    for (unsigned flag = 0; flag < UM_FLAGS; flag++) {
        size_t count = 0;
        for (size_t word = 0; word < r->bitmap_words; word++) {
            uint64_t bits = r->bitmaps[flag * r->bitmap_words + word];
            if (bits) count += __builtin_popcountll(bits);
        }
        expect_of_region(r->counts[flag] == count && (r->present >> flag & 1) == (count > 0), r,
                         "the counts of the flags agree with the bitmaps");
    }
}

// The cost of one unlock is bounded, whatever the size of the region. It verifies the blocks that have changed, or both
// ends of them if they are many, and one more word in rotation. The counts are verified once in each rotation.
static void verify_blocks(struct um_region *r) {
    enum { WORDS_AT_EACH_END = 8 };
    size_t first = r->changed.lo / 64, end = (r->changed.hi + 63) / 64;
    r->changed = (struct um_run){0, 0};
    for (size_t word = first; word < end; word++) {
        if (word == first + WORDS_AT_EACH_END) word = UM_MAX(word, end - WORDS_AT_EACH_END);
        verify_word(r, word);
    }
    size_t turn = r->unlocks++ % r->bitmap_words;
    if (turn < first || turn >= end) verify_word(r, turn);
    if (turn == 0) verify_counts(r);
}

// Of each list, only this many of the newest entries are verified.
#define MOST_ENTRIES 32

static bool inside(const struct um_region *r, uintptr_t lo, uintptr_t hi) {
    return r->base <= lo && lo < hi && hi <= r->base + r->bytes;
}

static void verify_uses(const struct um_region *r) {
    expect_of_region(r->use_count <= r->use_capacity, r, "the uses fit their array");
    for (size_t i = r->use_count - UM_MIN(r->use_count, MOST_ENTRIES); i < r->use_count; i++) {
        const struct um_use *use = &r->uses[i];
        const struct um_queue *q = use->fence.queue;
        // A fence is never submitted if its device is lost first.
        expect_of_region(q && use->fence.seq && (use->fence.seq <= q->submitted || q->dev->lost), r,
                         "a use has a fence that has been submitted");
        bool of_replica = !inside(r, use->lo, use->hi);
        expect_of_region(use->lo < use->hi && !(of_replica && (use->mode & (UM_IN_PLACE | UM_PEER))), r,
                         "a use lies in its region, or in a replica");
    }
}

static void verify_tickets(const struct um_region *r) {
    const struct um_ticket *t = r->tickets;
    for (int i = 0; t && i < MOST_ENTRIES; i++) {
        expect_of_region(t->number && t->run.lo <= t->run.hi && t->run.hi <= r->block_count, r,
                         "a posted ticket has a number, and lies in its region");
        t = t->next;
    }
}

void um_note_changed(struct um_region *r, struct um_run run) {
    expect_of_region(!r->repeat, r, "a region is detached from its repeat before its blocks change");
    if (run.lo >= run.hi) return;
    r->changed.lo = r->changed.hi ? UM_MIN(r->changed.lo, run.lo) : run.lo;
    r->changed.hi = UM_MAX(r->changed.hi, run.hi);
}

void um_verify_region(struct um_region *r) {
    if (!r->space) return; // a spare header
    verify_blocks(r);
    verify_uses(r);
    verify_tickets(r);
    // A repeated launch does not look at an attached region, so that must have nothing that a launch would wait for.
    if (r->repeat)
        expect_of_region(!r->tickets && !(r->present & (HELD | LEASED | FILLING | LOST)), r,
                         "a region that is attached to a repeat has no obstacle");
}

#endif
