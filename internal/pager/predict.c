// The rules of prediction. predict.h describes them.
#include "predict.h"

// By this length a streak has reached the longest run that any policy could want.
#define LONGEST_STREAK 16u
// Slices that are filled side by side lose the upload of a block to a sweep only once in so many cycles.
#define UNSWEPT_CYCLES 32

static bool is(const struct um_history *h, size_t b, um_flags flags) { return h->flags[b] & flags; }

// Streaks.

static unsigned streak_at(const struct um_history *h, size_t b, bool write) {
    if (!h->paging->rules.streaks || h->small || b == 0) return 1;
    if (!is(h, b - 1, write ? WRITABLE : READABLE)) return 1;
    const struct um_block_history *before = &h->blocks[b - 1];
    // A writer that comes from fresh blocks into uploaded ones has run into another writer's share.
    if (write && is(h, b, UPLOADED_EARLY) && before->wasted == 0) return 1;
    return UM_MIN(before->streak[write] + 1u, LONGEST_STREAK);
}

// The lengths 1, 1, 2, 4, 8 and so on, for the streaks 1, 2, 3, 4, 5.
static size_t grown(unsigned streak, size_t most) { return streak <= 2 ? 1 : UM_MIN((size_t)1 << (streak - 2), most); }

static size_t run_length(const struct um_paging *p, unsigned streak, bool write) {
    if (write) return p->rules.write_runs ? grown(streak, p->write_run) : 1;
    return p->rules.read_runs ? grown(streak, p->read_run) : 1;
}

// A writer's share ends with the region, or where another writer has been. The run takes only a part of what is left of
// the share. So runs shrink towards its end, and little remains for the launch to upload.
static size_t tapered(const struct um_history *h, size_t b, size_t length) {
    size_t parts = h->paging->rules.taper ? h->paging->taper : 1;
    size_t limit = UM_MIN(b + parts * length, h->block_count);
    size_t end = b + 1;
    while (end < limit && !is(h, end, WRITABLE) && is(h, end, UPLOADED_EARLY) == is(h, b, UPLOADED_EARLY)) end++;
    return (end - b + parts - 1) / parts;
}

// The run is what the streak has opened before this fault. For a writer that looks back, as a store does that straddles
// two blocks, the block just before the fault stays open until the next one.
struct um_run um_predict_upload(const struct um_history *h, size_t b) {
    struct um_run behind = {b - 1, h->looks_back ? b - 1 : b};
    size_t most = h->paging->write_run;
    while (behind.lo > 0 && behind.hi - behind.lo < most && h->blocks[behind.lo].streak[1] > 1 &&
           is(h, behind.lo - 1, WRITABLE))
        behind.lo--;
    return behind;
}

// Habits.

static bool expects_scattered_writes(const struct um_history *h, size_t b) {
    const struct um_paging *p = h->paging;
    return p->rules.scattered_writes && (is(h, b, PARTLY_DIRTY) || h->scattered_writes >= p->scattered_writes);
}

static bool expects_lone_read(const struct um_history *h, size_t b) {
    const struct um_paging *p = h->paging;
    return p->rules.lone_reads && (is(h, b, PARTLY_FETCHED) || h->blocks[b].lone_reads >= p->lone_reads);
}

static bool expects_rewrite(const struct um_history *h, size_t b) {
    return h->paging->rules.rewrites && h->small && h->small[b].rewrites >= h->paging->rewrites;
}

// A score stays within a few times its threshold, so that the habit can be unlearned.
static uint8_t raised(const struct um_paging *p, unsigned score, int64_t threshold) {
    return UM_MIN(score + 1, p->habit_depth * threshold);
}

static uint8_t lowered(unsigned score, unsigned by) { return score > by ? score - by : 0; }

// went_on says that the write continues a streak, or that a block's few dirty pages were not enough.
static void learn_of_write(struct um_history *h, size_t b, bool went_on) {
    int64_t threshold = h->paging->scattered_writes;
    h->blocks[b].lone_reads = 0;
    if (went_on)
        h->scattered_writes = lowered(h->scattered_writes, threshold / 2);
    else if (b != h->last_written)
        h->scattered_writes = raised(h->paging, h->scattered_writes, threshold);
    h->last_written = b;
}

static void learn_of_lone_read(struct um_history *h, size_t b) {
    h->blocks[b].lone_reads = raised(h->paging, h->blocks[b].lone_reads, h->paging->lone_reads);
}

// A read was counted as lone, and has gone on. That takes back its own count, and one more.
static void unlearn_lone_read(struct um_history *h, size_t b) {
    h->blocks[b].lone_reads = lowered(h->blocks[b].lone_reads, 2);
}

static void learn_of_read(struct um_history *h, size_t b, unsigned streak, bool outran_pages) {
    if (outran_pages)
        unlearn_lone_read(h, b);
    else if (streak == 2)
        unlearn_lone_read(h, b - 1);
    else if (streak == 1)
        learn_of_lone_read(h, b);
}

// A block that was opened on a guess takes no write fault, which hides whether the write still comes. So the guesses
// are counted in the score, and after enough of them it drops to just below the threshold, for one more look.
static void learn_of_small_block(struct um_history *h, size_t b, bool write, bool guessed) {
    const struct um_paging *p = h->paging;
    struct um_small_history *block = &h->small[b];
    if (guessed)
        block->rewrites =
            block->rewrites + 1 < p->rewrites + p->rewrite_guesses ? block->rewrites + 1 : p->rewrites - 1;
    else if (block->only_read)
        block->rewrites = write ? block->rewrites + 1 : 0;
    block->only_read = !write && !guessed;
}

// Faults.

struct um_hint um_predict_fault(const struct um_history *h, size_t b, bool write) {
    const struct um_paging *p = h->paging;
    struct um_hint hint = {
        .block = b, .write = write, .streak = streak_at(h, b, write), .open_dirty = p->rules.open_dirty};
    if (hint.streak == 1 && !h->small) {
        hint.pages_only = write ? expects_scattered_writes(h, b) : expects_lone_read(h, b);
        hint.spares_pin = !write && p->rules.first_touch;
    }
    // A reader that has outrun the pages that were fetched for it is sequential.
    if (!write && is(h, b, PARTLY_READABLE)) hint.streak = UM_MAX(hint.streak, 2);

    size_t length = run_length(p, hint.streak, write);
    size_t ahead = p->rules.fetch_ahead && hint.streak > 1 ? grown(hint.streak + 1, p->fetch_ahead) : 0;
    hint.fetch_end = UM_MIN(b + length + ahead, h->block_count);
    hint.open_end = UM_MIN(b + (write ? tapered(h, b, length) : length), h->block_count);
    if (write) {
        hint.upload_behind = p->rules.upload_behind && hint.streak > 1;
        hint.looks_back =
            p->rules.look_back && is(h, b, UPLOADED_EARLY) && b + 1 < h->block_count && is(h, b + 1, WRITABLE);
    } else {
        hint.guess_write = expects_rewrite(h, b);
    }
    return hint;
}

void um_learn_pages(struct um_history *h, const struct um_hint *hint) {
    if (hint->write)
        learn_of_write(h, hint->block, false);
    else
        learn_of_lone_read(h, hint->block);
}

void um_learn_blocks(struct um_history *h, const struct um_hint *hint, struct um_outcome outcome) {
    size_t b = hint->block;
    for (size_t opened = b; opened < outcome.open_end; opened++) h->blocks[opened].streak[hint->write] = hint->streak;
    if (hint->looks_back) h->looks_back = true;

    // Habits are about data that goes back and forth, so a block that was wholly dirty teaches nothing.
    if (!(outcome.before & (CLEAN | PARTLY_DIRTY))) return;
    if (h->small) {
        if (h->small[b].result) h->small[b].result = UM_READ_RESULT;
        if (outcome.bytes <= (size_t)h->paging->max_rewrite_bytes)
            learn_of_small_block(h, b, hint->write, outcome.guessed_write);
    } else if (hint->write) {
        learn_of_write(h, b, hint->streak > 1 || (outcome.before & PARTLY_DIRTY));
    } else {
        learn_of_read(h, b, hint->streak, outcome.before & PARTLY_READABLE);
    }
}

// Turns.

bool um_expects_new_input(const struct um_history *h, size_t b, size_t bytes) {
    const struct um_paging *p = h->paging;
    return p->rules.open_inputs && bytes <= (size_t)p->max_snapshot_bytes && h->small[b].input_turns >= p->turns;
}

void um_unlearn_input(struct um_history *h, size_t b) {
    h->small[b].input_turns = 0;
    h->small[b].unchanged = 0;
    h->recycled_inputs = 0;
}

void um_learn_input(struct um_history *h, size_t b, size_t bytes, bool changed) {
    enum { PAGE = 4096 };
    struct um_small_history *block = &h->small[b];
    block->unchanged = changed ? 0 : block->unchanged + 1;
    if (changed) {
        block->was_input = true;
        block->input_turns = raised(h->paging, block->input_turns, h->paging->turns);
    } else if (block->unchanged * (bytes + PAGE) >= (size_t)h->paging->max_compared_bytes) {
        um_unlearn_input(h, b);
    }
}

bool um_expects_read_result(const struct um_history *h, size_t b) {
    const struct um_small_history *block = &h->small[b];
    return h->paging->rules.push_results && block->result_turns >= h->paging->turns &&
           block->writers == block->usual_writers && block->writers < UINT8_MAX;
}

void um_learn_result(struct um_history *h, size_t b) {
    struct um_small_history *block = &h->small[b];
    if (block->result == UM_READ_RESULT) {
        uint8_t score = block->writers == block->usual_writers ? block->result_turns : 0;
        block->result_turns = raised(h->paging, score, h->paging->turns);
        block->usual_writers = block->writers;
        block->writers = 0;
    }
    block->writers += block->writers < UINT8_MAX;
    block->result = UM_UNREAD_RESULT;
}

void um_learn_freeing(struct um_history *h, size_t b) {
    const struct um_paging *p = h->paging;
    const struct um_small_history *block = &h->small[b];
    if (block->was_input) h->recycled_inputs = raised(p, h->recycled_inputs, p->recycled);
    if (block->result == UM_UNREAD_RESULT) h->recycled_results = lowered(h->recycled_results, p->recycled);
    if (block->result != UM_READ_RESULT) return;
    h->recycled_results = raised(p, block->writers == h->recycled_writers ? h->recycled_results : 0, p->recycled);
    h->recycled_writers = block->writers;
}

// Early uploads.

bool um_worth_uploading_early(const struct um_history *h, size_t b) {
    return h->blocks[b].wasted < h->paging->max_wasted;
}

// A block that is clean, and no longer marked as uploaded early, has been used by a launch. Its count starts again.
void um_learn_dirtying(struct um_history *h, struct um_run run) {
    for (size_t b = run.lo; b < run.hi; b++) {
        struct um_block_history *block = &h->blocks[b];
        if (is(h, b, UPLOADED_EARLY)) {
            if (h->swept) h->unswept_cycles = UNSWEPT_CYCLES;
            // With the rule off, the count stops short of its limit. Streaks still need to know that it is not 0.
            if (h->paging->rules.back_off || block->wasted + 1 < h->paging->max_wasted) block->wasted++;
        } else if (is(h, b, CLEAN)) {
            block->wasted = 0;
        }
    }
}

// Sweeps.

uintptr_t um_learn_writing(struct um_history *h, _Atomic uintptr_t *last_region, uintptr_t base) {
    if (!h->paging->rules.sweep || h->small || h->being_written) return 0;
    h->being_written = true;
    uintptr_t last = atomic_exchange(last_region, base);
    return last == base ? 0 : last;
}

// A sweep takes all dirty blocks or none.
bool um_worth_sweeping(const struct um_history *h) {
    if (!h->being_written || h->unswept_cycles) return false;
    bool any_dirty = false;
    for (size_t b = 0; b < h->block_count; b++) {
        if (!is(h, b, DIRTY)) continue;
        if (!um_worth_uploading_early(h, b)) return false;
        any_dirty = true;
    }
    return any_dirty;
}

void um_reset_history(struct um_history *h, struct um_run run, bool upload_early) {
    for (size_t b = run.lo; b < run.hi; b++)
        h->blocks[b] = (struct um_block_history){.wasted = upload_early ? 0 : h->paging->max_wasted};
    const struct um_paging *p = h->paging;
    if (h->small)
        h->small[run.lo] = (struct um_small_history){.input_turns = h->recycled_inputs >= p->recycled ? p->turns : 0,
                                                     .result_turns = h->recycled_results >= p->recycled ? p->turns : 0,
                                                     .usual_writers = h->recycled_writers};
    h->scattered_writes = 0;
    h->looks_back = false;
    h->unswept_cycles = 0;
    um_learn_job(h);
}
