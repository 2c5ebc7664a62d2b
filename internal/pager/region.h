// The layer of regions: what is recorded of blocks, and their protection. Nothing here moves data to or from a device.
//
// A function that takes a region expects it locked, unless it says otherwise.
#ifndef UNIMEM_PAGER_REGION_H
#define UNIMEM_PAGER_REGION_H

#include "flags.h"
#include "pages.h"
#include "queue.h"

_Static_assert(COPIED(UM_MAX_DEVICES) - COPIED(0) == COPIED_ANYWHERE, "each device has a flag for its replica");

// What is recorded of a block, besides its flags, its page masks and its history. The region's lock guards it.
struct um_block {
    struct um_fence transfer;     // the last upload or fetch, which reads or writes the host's copy
    struct um_counters *counters; // its allocation's
    struct um_twin *twin;         // NULL unless it is TWINNED
    uint32_t bytes;               // in use; 0 if the block is free
    uint32_t holds[2];            // how many there are for reading, and for writing
    uint16_t snapshot;            // the first of its pages, if it is SNAPPED
    bool may_be_nonzero : 1;      // the host's copy may hold something other than zeros
    bool abandoned : 1;           // it was held when its space closed, so it keeps its memory and its protection

    // These count only if the block is LEASED; see lease.c.
    bool lease_writes;
    int64_t lease_until;
    uintptr_t lease_thread; // exempt from the lease; 0 while a thread still waits for the block
};

// These count only if the block is STAMPED; see alarm.c.
struct um_stamps {
    uint64_t last, other; // of its last writer, and of an earlier one on another stream or 0
};

// The region's lock guards a chunk.
struct um_chunk {
    struct um_attached_device *home;      // NULL if no device has memory for it
    struct um_attached_device *pinned_by; // whose driver has pinned it in the transfer view, or NULL
    uint16_t pin_tried; // a bit for each device for which it has been backed, and pinned if that was possible
    bool pinning;       // a thread is pinning or unpinning it, outside the lock
    bool cached;        // see cache.h
    struct um_activity activity;
};

// A job that met an obstacle leaves a ticket on its blocks, which keeps later jobs from overtaking it; see lease.c.
struct um_ticket {
    struct um_ticket *next;
    uint64_t number;
    struct um_run run;
    bool writes;
    bool queuing; // the program is queuing the job's work itself, right now
    bool updates; // that work reads and writes the blocks at their home
};

// What the regions that a launch implies have in common, for as long as nobody locks them; see repeat.c.
// The queue's lock guards it.
struct um_repeat {
    struct um_queue *queue;
    struct um_repeat *older;
    uint64_t version; // of the implied memory
    uint64_t seq;     // the fence of the last launch that implied it
    uint64_t stamp;   // of that launch, or 0
    size_t attached;  // how many regions
    size_t detached_count;
    uintptr_t detached[]; // the base of each implied region that is not attached
};

// This struct is a region's header. Headers are recycled and never freed. So the fault handler can find one with no
// lock, lock it, and only then check that it is still the right one.
//
// lock guards every field from space on. Those that say where the region and its arrays lie do not change while it
// lives.
struct um_region {
    struct um_lock lock;
    struct um_region *next_made;  // never changes
    struct um_region *next_spare; // guarded by headers_lock

    struct um_space *space; // NULL while spare
    uintptr_t base;
    size_t bytes, block_count;
    unsigned block_shift;
    struct um_block *blocks;
    um_flags *flags;             // of each block
    struct um_page_masks *masks; // of each block; NULL in a slab, whose blocks always move whole
    struct um_stamps *stamps;    // of each block
    struct um_chunk *chunks;
    _Atomic uint8_t *pages;   // an enum um_page_state for each huge page; needs no lock
    struct um_frame **frames; // of each huge page, or NULL; itself NULL until a chunk has been cached

    // A summary of the flags, with a bitmap and a count for each; see blocks.c.
    uint64_t *bitmaps;
    size_t bitmap_words;
    uint32_t counts[UM_FLAGS];
    um_flags present; // the flags that some block has

    struct um_use *uses;
    size_t use_count, use_capacity;
    uint64_t uploaded[UM_MAX_DEVICES]; // the last fence of this region on each device's upload queue
    struct um_ticket *tickets;
    struct um_repeat *repeat; // that it is attached to, or NULL
    uint64_t attached_seq;    // the uses with this fence on the repeat's queue really end at the repeat's fence
    struct um_attached_device *lost_on;
    struct um_attached_device *last_user; // is charged with the faults on chunks that have no home
    struct um_history history;
    uint64_t last_stamp;
    struct um_run last_stamped; // those of these blocks that are still STAMPED have last_stamp

#ifdef UM_INVARIANTS
    struct um_run changed; // covers the blocks whose flags have been set since the region was last verified
    size_t unlocks;
#endif
};

static inline size_t um_block_of(const struct um_region *r, uintptr_t addr) {
    return (addr - r->base) >> r->block_shift;
}
static inline uintptr_t um_start(const struct um_region *r, size_t block) {
    return r->base + (block << r->block_shift);
}
static inline uintptr_t um_end_of(const struct um_region *r, size_t block) {
    return um_start(r, block) + r->blocks[block].bytes;
}
static inline uintptr_t um_page_start(const struct um_region *r, size_t b, size_t page) {
    return um_start(r, b) + page * UM_SMALL_PAGE;
}
static inline bool um_is(const struct um_region *r, size_t block, um_flags flags) { return r->flags[block] & flags; }
static inline struct um_run um_whole(const struct um_region *r) { return (struct um_run){0, r->block_count}; }
static inline bool um_is_slab(const struct um_region *r) { return r->block_shift < UM_HUGE_PAGE_SHIFT; }

static inline struct um_chunk *um_chunk_of(const struct um_region *r, size_t block) {
    return &r->chunks[(block << r->block_shift) / UM_CHUNK];
}

// The huge page that a block lies in, and the blocks of the huge pages [first, end).
static inline size_t um_page_of(const struct um_region *r, size_t block) {
    return block >> (UM_HUGE_PAGE_SHIFT - r->block_shift);
}
static inline struct um_run um_blocks_of(const struct um_region *r, size_t first, size_t end) {
    size_t blocks_in_page = UM_HUGE_PAGE >> r->block_shift;
    return (struct um_run){first * blocks_in_page, end * blocks_in_page};
}

static inline bool um_is_cached(const struct um_region *r, size_t block) {
    return r->frames && um_chunk_of(r, block)->cached;
}
static inline struct um_frame *um_frame_of(const struct um_region *r, size_t block) {
    return r->frames ? r->frames[um_page_of(r, block)] : NULL;
}
static inline bool um_lacks_frame(const struct um_region *r, size_t block) {
    return um_is_cached(r, block) && !um_frame_of(r, block);
}

// Where the pager finds the host's copy of an address. In a cached chunk, that holds only to the end of its huge page.
// It needs no lock for a block that is held or filling.
static inline uintptr_t um_transfer_view(const struct um_region *r, uintptr_t addr) {
    size_t block = um_block_of(r, addr);
    if (!um_chunk_of(r, block)->cached) return addr + r->space->bytes;
    return um_frame_address(&r->space->cache, um_frame_of(r, block)) + addr % UM_HUGE_PAGE;
}

static inline struct um_run um_chunk_run(const struct um_region *r, size_t block) {
    size_t size = UM_CHUNK >> r->block_shift, lo = block / size * size;
    return (struct um_run){lo, UM_MIN(lo + size, r->block_count)};
}

// The blocks that a range of at least one byte touches.
static inline struct um_run um_touched(const struct um_region *r, uintptr_t addr, size_t bytes) {
    return (struct um_run){um_block_of(r, addr), um_block_of(r, addr + bytes - 1) + 1};
}

// The same for a range that may go beyond the region's end.
static inline struct um_run um_touched_within(const struct um_region *r, uintptr_t addr, size_t bytes) {
    return um_touched(r, addr, UM_MIN(bytes, r->base + r->bytes - addr));
}

// The blocks whose every byte in use lies in the range.
static inline struct um_run um_covered(const struct um_region *r, uintptr_t addr, size_t bytes) {
    struct um_run run = um_touched(r, addr, bytes);
    if (addr + bytes < um_end_of(r, run.hi - 1)) run.hi--;
    if (addr > um_start(r, run.lo)) run.lo++;
    return (struct um_run){run.lo, UM_MAX(run.lo, run.hi)};
}

// invariants.c
#ifdef UM_INVARIANTS
void um_note_changed(struct um_region *, struct um_run);
void um_verify_region(struct um_region *);
#else
#define um_note_changed(r, run) ((void)0)
#define um_verify_region(r) ((void)0)
#endif

// region.c
struct um_region *um_take_header(void);                            // unlocked and empty; NULL if there is no memory
void um_recycle_header(struct um_region *);                        // empties and unlocks it
struct um_region *um_regions_made(void);                           // the first of all headers, which next_made links
void um_publish(struct um_region *, struct um_region *entry);      // sets what um_region_at gives for its addresses
struct um_region *um_region_at(struct um_space *, uintptr_t addr); // needs no lock
struct um_region *um_lock_at(struct um_space *, uintptr_t addr);   // addr must stay in a region meanwhile
int um_try_lock_at(struct um_space *, uintptr_t addr, int64_t deadline, struct um_region **); // addr may be freed

void um_lock_region(struct um_region *);
bool um_try_lock_region(struct um_region *); // never waits, so it may be called out of order
void um_detach(struct um_region *);          // comes right after any other way of locking a region
void um_free_unused_repeats(struct um_queue *);

static inline void um_unlock_region(struct um_region *r) {
    um_verify_region(r);
    um_unlock(&r->lock);
}

// blocks.c
size_t um_find(const struct um_region *, struct um_run, um_flags any); // run.hi if there is none
bool um_all(const struct um_region *, struct um_run, um_flags flag);
struct um_run um_next_run(const struct um_region *, struct um_run within, um_flags any, um_flags none);
void um_mark(struct um_region *, struct um_run, um_flags clear, um_flags set);
int um_check_not_filling(struct um_region *, struct um_run, struct um_obstacle *);
int um_check_transfers(struct um_region *, struct um_run, struct um_obstacle *);

static inline bool um_any(const struct um_region *r, struct um_run run, um_flags any) {
    return (r->present & any) && um_find(r, run, any) < run.hi;
}

// um_next_run, with a shortcut. A launch on data that is at home asks for many flags that no block has.
static inline struct um_run um_first_run(const struct um_region *r, struct um_run within, um_flags any, um_flags none) {
    return r->present & any ? um_next_run(r, within, any, none) : (struct um_run){within.hi, within.hi};
}

// Visits the longest runs inside `within` whose blocks each have some flag of `any`, and no flag of `none`. The body
// may change the flags of the run that it is given.
#define UM_EACH_RUN(run, r, within, any, none)                                    \
    for (struct um_run run = um_first_run(r, within, any, none); run.lo < run.hi; \
         run = um_next_run(r, (struct um_run){run.hi, (within).hi}, any, none))

// Visits the pieces of a run that lie in one chunk each.
#define UM_EACH_CHUNK(piece, r, run)          \
    for (struct um_run piece = {(run).lo, 0}; \
         piece.lo < (run).hi && (piece.hi = UM_MIN(um_chunk_run(r, piece.lo).hi, (run).hi)); piece.lo = piece.hi)

// protection.c. To open a block is to let the host use it, and to close it is to make every touch fault.
int um_protect(struct um_region *, struct um_run, um_flags protection);
int um_lower(struct um_region *, struct um_run, um_flags protection, um_flags except);
void um_close(struct um_region *, struct um_run, um_flags except); // um_lower to nothing, for a caller that cannot fail
void um_assume_protection(struct um_region *, struct um_run, um_flags protection);
int um_open_dirty_page(struct um_region *, size_t block, size_t page); // and adds it to the mask
int um_open_valid_pages(struct um_region *, size_t block);
void um_trim_mappings(void); // with no lock held
bool um_may_hold(void);
void um_add_hold(struct um_region *, struct um_run, bool write); // on blocks that are open for that
void um_drop_hold(struct um_region *, struct um_run, bool write);
bool um_holds_cover_much(const struct um_region *, uintptr_t lo, uintptr_t hi);
void um_mark_held(struct um_region *, struct um_run, um_flags clear, um_flags set);

// loss.c
void um_keep_intact(struct um_region *, struct um_run);
void um_mark_lost(struct um_region *, struct um_run, struct um_attached_device *);
void um_invalidate_home(struct um_region *, struct um_run, struct um_attached_device *culprit, bool only_uploads);

// alarm.c
uint64_t um_stamp_of(const struct um_queue *); // 0 if the results of its work depend on no alarm
void um_stamp(struct um_region *, struct um_run, uint64_t stamp);
int um_find_panic(const struct um_region *, struct um_run);
int um_accept_results(struct um_region *, struct um_run); // um_find_panic, for blocks whose writers have finished

// Which of a run's uses um_check_uses looks at.
struct um_use_filter {
    uint32_t all_of, none_of;          // bits of their modes
    struct um_attached_device *except; // the uses by this device are left out
    uintptr_t shift;                   // if not 0, the uses are those of the replica that lies this far from the run
};

#define UM_ALL_USES ((struct um_use_filter){0})
#define UM_USES_IN_PLACE ((struct um_use_filter){.all_of = UM_IN_PLACE})
#define UM_WRITES_IN_PLACE ((struct um_use_filter){.all_of = UM_IN_PLACE | UM_WRITES})
#define UM_CONCURRENT_USES ((struct um_use_filter){.all_of = UM_CONCURRENT})
#define UM_ORDERED_USES ((struct um_use_filter){.none_of = UM_CONCURRENT})
#define UM_ALL_WRITES ((struct um_use_filter){.all_of = UM_WRITES})
// An upload writes a device's copy, but does not change what the blocks hold.
#define UM_CHANGES ((struct um_use_filter){.all_of = UM_WRITES, .none_of = UM_UPLOADS})

// uses.c. A function that looks at uses drops those that are over, so it can find blocks lost.
int um_reserve_uses(struct um_region *, size_t more);
void um_add_use(struct um_region *, struct um_use);
typedef bool um_use_choice(void *context, const struct um_use *);
void um_drop_chosen_uses(struct um_region *, um_use_choice *, void *context);
int um_follow_chosen_uses(struct um_region *, struct um_queue *, um_use_choice *, void *context);
bool um_any_to_follow(const struct um_region *, const struct um_queue *);
int um_check_uses(struct um_region *, struct um_run, struct um_use_filter, struct um_obstacle *);
int um_check_uses_of(struct um_region *, uintptr_t lo, uintptr_t hi, struct um_use_filter, struct um_obstacle *);
int um_check_other_devices(struct um_region *, struct um_run, uint32_t mode, struct um_attached_device *,
                           struct um_obstacle *);
bool um_waits_no_longer(const struct um_region *, struct um_run, struct um_queue *);
struct um_fence um_sole_writer(const struct um_region *, struct um_run, const struct um_attached_device *);
int um_follow_uses(struct um_region *, uintptr_t lo, uintptr_t hi, uint32_t mode, struct um_queue *);

// lease.c
void um_lease_waiting(struct um_region *, struct um_run, bool write);
void um_lease_served(struct um_region *, size_t block, bool write);
void um_lease_extend(struct um_region *, size_t block, int64_t until);
void um_shorten_leases(struct um_region *, struct um_run, bool writable);
int um_check_leases(struct um_region *, struct um_run, bool kernel_writes, struct um_obstacle *);
bool um_in_external_use(const struct um_region *, struct um_run);
int um_check_tickets(const struct um_region *, const struct um_ticket *, struct um_obstacle *);
void um_post_ticket(struct um_region *, struct um_ticket *);
void um_withdraw_ticket(struct um_region *, struct um_ticket *);

// backing.c
void um_back_huge_page(uintptr_t transfer_view);
void um_back(struct um_region *, size_t page); // needs no lock
void um_unmap_pages(uintptr_t transfer_view, size_t bytes);
void um_back_partly(struct um_region *, size_t block);
void um_map_huge(const struct um_region *, size_t block);
bool um_backed(const struct um_region *, size_t page);
void um_release_pages(struct um_region *, size_t first, size_t end);
bool um_pinned(const struct um_region *, size_t block);
int um_require_pinned(struct um_region *, struct um_run, struct um_obstacle *); // for each chunk's home
int um_require_pinned_for(struct um_region *, struct um_run, struct um_attached_device *, struct um_obstacle *);
int um_require_filled(struct um_region *, struct um_run, struct um_obstacle *);
void um_pin(struct um_region *, size_t block, struct um_attached_device *, int64_t deadline); // with no lock held
void um_fill(struct um_region *, size_t block, size_t zero_bytes);                            // with no lock held

// frames.c
void um_close_cache(struct um_space *);
bool um_add_frame(struct um_attached_device *, size_t unheld); // with no lock held
bool um_remove_frame(struct um_space *);                       // with no lock held
size_t um_most_guesses(const struct um_cache *);               // how many blocks a thread may fetch ahead
bool um_lacks_spare_frames(const struct um_cache *);
void um_favour_thread(struct um_cache *);
bool um_favours_another(const struct um_cache *);
int um_require_frame(struct um_region *, size_t block, struct um_obstacle *);
int um_return_frame(struct um_region *, size_t page);
void um_return_all_frames(struct um_region *);
size_t um_most_held(const struct um_cache *, enum um_hold_kind);
bool um_admit_hold(struct um_region *, size_t block, enum um_hold_kind);
void um_count_held_frames(struct um_region *, struct um_run);
void um_keep_frames_until(struct um_region *, struct um_run, struct um_fence copy);

// Keeps the block's frame, if it has one, from being freed for a moment.
static inline void um_use_frame(const struct um_region *r, size_t block) {
    struct um_frame *f = um_frame_of(r, block);
    if (f) f->used = um_now();
}

// write_back.c
void um_make_room(struct um_attached_device *, size_t frames, int64_t deadline); // with no lock held

// obstacle.c
void um_wait_for_obstacle(struct um_obstacle *, int64_t deadline); // with no lock held
typedef int um_step(struct um_region *, struct um_run, struct um_obstacle *);
struct um_region *um_lock_when(struct um_space *, uintptr_t addr, size_t bytes, um_step *);
int um_check_idle(struct um_region *, struct um_run, struct um_obstacle *);

// events.c. Work is traced between um_begin and um_end.
void um_trace_work(struct um_queue *, enum um_event_kind, enum um_cause, const struct um_region *, uintptr_t lo,
                   uintptr_t hi);
void um_trace_host_eviction(const struct um_region *, const struct um_attached_device *, size_t page, int64_t start);
void um_trace_kernel(struct um_queue *, const char *name);
void um_trace_fault(const struct um_region *, const struct um_attached_device *, uintptr_t addr, bool write,
                    int64_t start);

#endif
