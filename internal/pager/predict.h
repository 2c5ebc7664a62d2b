// Prediction: from what the host has done so far, what a fault should move and open beyond the byte that it touched.
//
// This module only computes. It takes no lock, changes no protection or flag, calls no device and reads no clock, and
// it depends on nothing else in the pager. Its answers are hints, which serve.c follows as far as that is safe. So a
// wrong guess costs a fault or a needless transfer, and never changes a result. Each rule has a switch in um_rules.
//
// A streak is a series of faults of one kind, read or write, in which each lands just behind the blocks that the last
// one opened. The longer it gets, the more blocks a fault opens, fetches ahead and uploads behind. A streak is recorded
// in the blocks, and not for a thread, so any number of goroutines are followed at once.
//
// A habit is something that the host did in earlier cycles of launching and touching, and is expected to do again. Each
// has a score, and is acted on once that reaches a threshold. There are five:
//
//   scattered writes  to a region    a write opens one page, and only that page is uploaded
//   lone reads        of a block     a read fetches a few pages, and not the block
//   rewrites          of a result    a read of a small allocation also opens it for the write that will follow
//   turns on          an input       a small allocation that the host writes between launches stays writable
//   turns on          a result       a small allocation that the host reads after every nth writer is fetched at once
//
// A server makes new inputs and results for each request. So a slab scores the last two habits of its freed
// allocations, and gives them to the next.
//
// A sweep uploads what is still dirty of a region when the host begins to write another one. A program that fills one
// slice after another has finished with the first by then.
#ifndef UNIMEM_PAGER_PREDICT_H
#define UNIMEM_PAGER_PREDICT_H

#include "base.h"
#include "flags.h"
#include "paging.h"

struct um_block_history {
    uint8_t streak[2];  // the length of the streak of reads, and of writes, that opened the block
    uint8_t wasted;     // how many of its early uploads in a row were undone by a write
    uint8_t lone_reads; // the score of that habit
};

// What is recorded besides of a slab's block.
struct um_small_history {
    uint8_t rewrites, input_turns, result_turns; // the scores of three habits
    uint8_t unchanged;                           // how many launches in a row have found the open input as it was
    bool only_read;                              // the last fault opened it for reading alone
    bool was_input;                              // some launch has read what the host had just written
    enum { UM_NO_RESULT, UM_UNREAD_RESULT, UM_READ_RESULT } result : 8; // of the last kernel that wrote it
    uint8_t writers, usual_writers; // how many kernels have written it since the host's last read, and before that read
};

// The history of one region. Whatever guards the region guards this.
struct um_history {
    const struct um_paging *paging;
    const um_flags *flags; // of each block, as they are now
    struct um_block_history *blocks;
    size_t block_count;
    // NULL unless the region is a slab, in which each block is an allocation that has nothing to do with its
    // neighbours.
    struct um_small_history *small;
    uint8_t recycled_inputs, recycled_results; // a slab's scores
    uint8_t recycled_writers;                  // the usual_writers that it hands on

    size_t last_written;      // the block of the last write fault
    uint8_t scattered_writes; // the score of that habit
    bool looks_back;          // a writer has returned to the block that it had just left
    bool swept;               // since its last job
    uint8_t unswept_cycles;   // how many more times it is filled with no sweep, since one was undone by a write
    bool being_written;       // the host has written the region since its last job
};

// What to do about a fault on a block.
struct um_hint {
    size_t block;
    bool write;

    bool pages_only;    // move only the pages that were touched. The rest applies if the block does not allow that
    bool spares_pin;    // the same, if the block's chunk would have to be pinned first
    unsigned streak;    // 1 unless the fault continues a streak
    size_t fetch_end;   // start to fetch the blocks that follow, up to this one
    size_t open_end;    // open those of them that are ready, up to this one
    bool guess_write;   // open the block for writing, although the fault is a read
    bool open_dirty;    // open as much as possible of what is dirty anyway, since that costs no transfer
    bool upload_behind; // afterwards, upload the blocks that um_predict_upload gives
    bool looks_back;    // the writer has returned to the block that it had just left
};

// What was done about a fault that opened whole blocks.
struct um_outcome {
    um_flags before; // the block's flags once its data was there, and before it was opened
    size_t bytes;    // that the block has in use
    size_t open_end; // how far the hint's run was opened
    bool guessed_write;
};

// Faults.
struct um_hint um_predict_fault(const struct um_history *, size_t block, bool write);
void um_learn_pages(struct um_history *, const struct um_hint *); // only pages were moved
void um_learn_blocks(struct um_history *, const struct um_hint *, struct um_outcome);

// Early uploads.
struct um_run um_predict_upload(const struct um_history *, size_t block); // once a writer's block is open
bool um_worth_uploading_early(const struct um_history *, size_t block);
void um_learn_dirtying(struct um_history *, struct um_run); // before the blocks' flags say that they are dirty

// Sweeps. um_learn_writing notes a write fault in the region at base, and returns the base of another region that is
// due for a sweep, or 0. If that region still exists, um_worth_sweeping is asked. last_region
// is the region that the host began to write last. All regions of a space share it, with no lock.
uintptr_t um_learn_writing(struct um_history *, _Atomic uintptr_t *last_region, uintptr_t base);
bool um_worth_sweeping(const struct um_history *);
static inline void um_learn_sweep(struct um_history *h) { h->swept = true; }

// Turns, on the blocks of a slab. um_learn_input comes at each launch that reads a writable block, and um_learn_result
// at each that writes a block.
bool um_expects_new_input(const struct um_history *, size_t block, size_t bytes);
void um_learn_input(struct um_history *, size_t block, size_t bytes, bool changed);
void um_unlearn_input(struct um_history *, size_t block);
bool um_expects_read_result(const struct um_history *, size_t block);
void um_learn_result(struct um_history *, size_t block);
void um_learn_freeing(struct um_history *, size_t block);

// The blocks become an allocation. Without upload_early, its first contents wait for a launch.
void um_reset_history(struct um_history *, struct um_run, bool upload_early);

// These two are on the path of every launch.
static inline void um_learn_job(struct um_history *h) {
    h->unswept_cycles -= h->being_written && h->unswept_cycles;
    h->being_written = false;
    h->swept = false;
}

static inline void um_end_streaks(struct um_history *h, struct um_run run) {
    for (size_t b = run.lo; b < run.hi; b++) {
        h->blocks[b].streak[0] = 0;
        h->blocks[b].streak[1] = 0;
    }
}

#endif
