// Table tests of prediction. The program is linked with predict.c alone, which shows that it needs nothing else.
//
// Each case tells a story to a model of a region, which follows every hint, and compares what happens with a text.
//
//   story   r3 w3    the host reads or writes block 3           r0-9   each of those blocks in turn
//           p3 q3    it reads or writes another page of the block
//           R W      a kernel reads or writes the whole region  X      the host begins to write another region
//           I O      a kernel reads or writes a slab's block 0  F      that block is freed, and made again
//           C        the region is closed, to win mappings back
//           (...)*4  four times over                            |      forget what has happened so far
//
//   text    r3 w3    a fault opens block 3                      r3-6   it opens all of those
//           p3 q3    it moves only pages, to read or to write   g3     a read opens the block for writing too
//           +7       it also fetches ahead, as far as block 7   ^1-2   those blocks are uploaded early
//           S        the region is swept                        E      the host is expected to read the result
//           O        the input stays open, and has changed      o      it stays open, and has not
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "../../predict.h"
#include "../policy.h"

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define OFF(rule) (1 + offsetof(struct um_rules, rule))

enum { MOST_BLOCKS = 64, BASE = 0x1000, OTHER_BASE = 0x2000 };

struct test {
    const char *name, *story, *want;
    size_t off;        // a rule that is switched off, by OFF
    size_t blocks;     // 0 stands for MOST_BLOCKS
    size_t slab_bytes; // if not 0, the region is a slab, whose allocations have this size
    bool waits;        // the allocation's first contents are to wait for a launch
};

// The policy has runs of up to 4 blocks for a writer and 2 for a reader, and fetches 2 ahead. Its thresholds are 2
// for scattered writes, and 1 for the other habits.
static const struct test tests[] = {
    {"a writer's runs grow, and it is uploaded behind", "R w0-11",
     "w0 w1 +3 ^0 w2-3 +5 ^1 w4-7 +9 ^2-3 w8-11 +13 ^4-7"},
    {"no streaks", "R w0-2", "w0 w1 w2", OFF(streaks)},
    {"no write runs", "R w0-3", "w0 w1 +3 ^0 w2 +4 ^1 w3 +5 ^2", OFF(write_runs)},
    {"no upload behind", "R w0-3", "w0 w1 +3 w2-3 +5", OFF(upload_behind)},
    {"runs taper at the region's end", "R w0-3 | w4-15",
     "w4-6 +9 ^2-3 w7-9 +12 ^4-6 w10-11 +15 ^7-9 w12 +15 ^10-11 w13 +15 ^12 w14 +15 ^13 w15 ^14", .blocks = 16},
    {"no taper", "R w0-7 | w8-15", "w8-11 +13 ^4-7 w12-15 ^8-11", OFF(taper), .blocks = 16},
    {"runs taper before another writer's share", "R w8 | w0-4", "w0 w1 +3 ^0 w2-3 +5 ^1 w4 +9 ^2-3"},
    {"a writer that runs into another's uploaded blocks starts again", "R w2-3 w0-1 | w2", "w2"},
    {"a writer that looks back keeps its last block", "R w0-1 w0 | w2", "w2-3 +5 ^0"},
    {"no looking back", "R w0-1 w0 | w2", "w2-3 +5 ^0-1", OFF(look_back)},

    {"a reader's runs grow, and are fetched ahead", "W r0-5", "r0 r1 +3 r2-3 +5 r4-5 +7"},
    {"no read runs", "W r0-3", "r0 r1 +3 r2 +4 r3 +5", OFF(read_runs)},
    {"no fetching ahead", "W r0-3", "r0 r1 r2-3", OFF(fetch_ahead)},
    {"two readers are followed at once", "W r0 r20 r1 r21 r2 r22", "r0 r20 r1 +3 r21 +23 r2-3 +5 r22-23 +25"},
    {"nothing lies beyond the region", "W r0-2", "r0 r1 +2 r2", .blocks = 3},
    {"a slab has no streaks", "W r0-2", "r0 r1 r2", .slab_bytes = 8},

    {"early uploads stop after two were wasted", "R (w0-1 C)*3", "w0 w1 ^0 w0 w1 ^0 w0 w1", .blocks = 2},
    {"and start again after a launch", "R (w0-1 C)*3 R | w0-1", "w0 w1 ^0", .blocks = 2},
    {"first contents that wait for a launch", "w0-1 R w0-1", "w0 w1 w0 w1 ^0", .blocks = 2, .waits = true},
    {"they wait also with no backing off", "w0-1", "w0 w1", OFF(back_off), .blocks = 2, .waits = true},
    {"no backing off", "R (w0-1 C)*3", "w0 w1 ^0 w0 w1 ^0 w0 w1 ^0", OFF(back_off), .blocks = 2},
    {"a block whose uploads were wasted stops a sweep", "R (w0-1 C)*3 | X", "", .blocks = 2},

    {"scattered writes open pages", "R w9 w5 w20 q20 w30", "w9 w5 q20 q20 q30"},
    {"no scattered writes", "R w9 w5 w20", "w9 w5 w20", OFF(scattered_writes)},
    {"writing one block again and again is not scattered", "(R w9)*4", "w9 w9 w9 w9"},
    {"a sequential writer ends the habit", "R w9 w5 w6 R | w30", "w30"},

    {"a lone read fetches pages the next time", "(W r5)*3", "r5 p5 p5"},
    {"no lone reads", "(W r5)*2", "r5 r5", OFF(lone_reads)},
    {"a read that starts a streak is not lone", "(W r5-6)*2", "r5 r6 +8 r5 r6 +8"},
    {"a reader that outruns its pages is sequential", "W r5 W r5 | p5 W r5", "r5 +7 r5"},
    {"a write ends the habit", "W r5 w5 W | r5", "r5"},

    {"a rewrite is guessed", "(W r0 w0)*3", "r0 w0 g0 g0", .slab_bytes = 8},
    {"no rewrites", "(W r0 w0)*2", "r0 w0 r0 w0", OFF(rewrites), .slab_bytes = 8},
    {"no rewrite of a large result is guessed", "(W r0 w0)*2", "r0 w0 r0 w0", .slab_bytes = 256 << 10},
    {"a result that is only read is not guessed", "(W r0)*3", "r0 r0 r0", .slab_bytes = 8},
    {"a guess is checked after 16", "(W r0 w0)*16 | (W r0 w0)*3", "g0 r0 w0 g0", .slab_bytes = 8},
    {"and dropped if the write stays away", "W r0 w0 (W r0)*16 | (W r0)*2", "r0 r0", .slab_bytes = 8},

    {"an input that keeps changing stays open", "(w0 I)*3", "w0 w0 O O", .slab_bytes = 8},
    {"no open inputs", "(w0 I)*3", "w0 w0 w0", OFF(open_inputs), .slab_bytes = 8},
    {"a large input is protected", "(w0 I)*3", "w0 w0 w0", .slab_bytes = 256 << 10},
    {"an input that stops changing is protected", "(w0 I)*2 | I I I w0", "o o w0", .slab_bytes = 128 << 10},
    {"a result that is read is expected to be read again", "(O r0)*3 O O O", "r0 E r0 E r0 E", .slab_bytes = 8},
    {"a result of three kernels is expected after the third", "O O O r0 O O | O", "E", .slab_bytes = 8},
    {"and not after the second", "O O O r0 | O O", "", .slab_bytes = 8},
    {"no pushed results", "(O r0)*2", "r0 r0", OFF(push_results), .slab_bytes = 8},
    {"a new allocation inherits both habits", "w0 I O r0 F | w0 I O", "w0 O E", .slab_bytes = 8},
    {"but not from a result that nobody read", "O r0 F O F | O", "", .slab_bytes = 8},

    {"a region is swept when the next is begun", "R w0 X", "w0 S"},
    {"a sweep that was undone is not repeated", "R w0 X w0 R w0 X", "w0 S w0 w0"},
    {"no sweep", "R w0 X", "w0", OFF(sweep)},
    {"a launch comes first", "R w0 R X", "w0"},
    {"a slab is not swept", "R w0 X", "w0", .slab_bytes = 8},
};

static struct model {
    const struct test *test;
    struct um_paging paging;
    um_flags flags[MOST_BLOCKS], other_flags;
    struct um_block_history blocks[MOST_BLOCKS], other_block;
    struct um_small_history small[MOST_BLOCKS];
    bool written; // block 0, since a kernel last read it
    struct um_history history, other;
    _Atomic uintptr_t last_region;
    char text[4096];
} m;

__attribute__((format(printf, 1, 2))) static void say(const char *format, ...) {
    va_list args;
    va_start(args, format);
    size_t used = strlen(m.text);
    vsnprintf(m.text + used, sizeof m.text - used, format, args);
    va_end(args);
}

static void say_run(char letter, struct um_run run) {
    say(" %c%zu", letter, run.lo);
    if (run.hi > run.lo + 1) say("-%zu", run.hi - 1);
}

static void upload_early(size_t b) {
    m.flags[b] = CLEAN | READABLE | UPLOADED_EARLY;
    um_end_streaks(&m.history, um_one(b));
}

static void upload_behind(size_t fault) {
    struct um_run run = um_predict_upload(&m.history, fault);
    while (run.lo < run.hi && !um_worth_uploading_early(&m.history, run.lo)) run.lo++;
    if (run.lo < run.hi) say_run('^', run);
    for (size_t b = run.lo; b < run.hi; b++) upload_early(b);
}

static void note_writing(struct um_history *h, uintptr_t base) {
    uintptr_t due = um_learn_writing(h, &m.last_region, base);
    if (!due || due != BASE || !um_worth_sweeping(&m.history)) return;
    say(" S");
    um_learn_sweep(&m.history);
    for (size_t b = 0; b < m.history.block_count; b++)
        if (m.flags[b] & DIRTY) upload_early(b);
}

static void open_blocks(const struct um_hint *hint) {
    size_t b = hint->block;
    struct um_run run = {b, hint->open_end};
    um_flags before = m.flags[b] & INVALID ? CLEAN | (m.flags[b] & PARTLY_READABLE) : m.flags[b];
    bool writable = hint->write || hint->guess_write;
    say_run(hint->guess_write ? 'g' : hint->write ? 'w' : 'r', run);
    if (hint->fetch_end > run.hi) say(" +%zu", hint->fetch_end - 1);
    if (writable) um_learn_dirtying(&m.history, run);
    for (size_t i = run.lo; i < run.hi; i++) m.flags[i] = writable ? DIRTY | PROTECTION : CLEAN | READABLE;
    um_learn_blocks(&m.history, hint, (struct um_outcome){before, m.test->slab_bytes, run.hi, hint->guess_write});
    if (hint->upload_behind) upload_behind(b);
    if (hint->write) note_writing(&m.history, BASE);
}

static void touch(size_t b, bool write, bool other_page) {
    m.written |= write;
    um_flags partly = other_page ? 0 : write ? PARTLY_WRITABLE : PARTLY_READABLE;
    if (m.flags[b] & (partly | (write ? WRITABLE : READABLE))) return;
    struct um_hint hint = um_predict_fault(&m.history, b, write);
    bool allows_pages =
        write ? !(m.flags[b] & UPLOADED_EARLY) && (m.flags[b] & (CLEAN | PARTLY_DIRTY)) : m.flags[b] == INVALID;
    if (!hint.pages_only || !allows_pages) {
        open_blocks(&hint);
        return;
    }
    say_run(write ? 'q' : 'p', um_one(b));
    m.flags[b] = write ? DIRTY | PARTLY_DIRTY | PARTLY_WRITABLE : INVALID | PARTLY_FETCHED | PARTLY_READABLE;
    um_learn_pages(&m.history, &hint);
}

static void launch(um_flags after) {
    for (size_t b = 0; b < m.history.block_count; b++) m.flags[b] = after;
    um_end_streaks(&m.history, (struct um_run){0, m.history.block_count});
    um_learn_job(&m.history);
}

static void launch_on_input(void) {
    bool open = m.flags[0] & WRITABLE, stays = open && um_expects_new_input(&m.history, 0, m.test->slab_bytes);
    if (stays) say(m.written ? " O" : " o");
    if (stays || m.written) um_learn_input(&m.history, 0, m.test->slab_bytes, m.written);
    if (!stays) m.flags[0] = CLEAN | READABLE;
    m.written = false;
}

static void launch_on_result(void) {
    launch(INVALID);
    um_learn_result(&m.history, 0);
    if (um_expects_read_result(&m.history, 0)) say(" E");
}

static void make_again(void) {
    um_learn_freeing(&m.history, 0);
    um_reset_history(&m.history, um_one(0), true);
    m.flags[0] = DIRTY;
}

static const char *tell(const char *story);

// Each of these three returns what follows the part of the story that it has told.
static const char *tell_touches(char letter, const char *numbers) {
    char *end;
    size_t first = strtoul(numbers, &end, 10);
    size_t last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
    for (size_t b = first; b <= last; b++) touch(b, letter == 'w' || letter == 'q', letter == 'p' || letter == 'q');
    return end;
}

static const char *tell_repeatedly(const char *story) {
    char *end;
    for (long left = strtol(strchr(story, '*') + 1, &end, 10); left > 0; left--) tell(story);
    return end;
}

static const char *tell(const char *story) {
    while (*story && *story != ')') {
        char letter = *story++;
        switch (letter) {
        case ' ': break;
        case '(': story = tell_repeatedly(story); break;
        case '|': m.text[0] = 0; break;
        case 'R': launch(CLEAN | READABLE); break;
        case 'W': launch(INVALID); break;
        case 'I': launch_on_input(); break;
        case 'O': launch_on_result(); break;
        case 'F': make_again(); break;
        case 'C':
            for (size_t b = 0; b < m.history.block_count; b++) m.flags[b] &= ~(um_flags)PROTECTION;
            um_end_streaks(&m.history, (struct um_run){0, m.history.block_count});
            break;
        case 'X':
            um_learn_job(&m.other);
            note_writing(&m.other, OTHER_BASE);
            break;
        default: story = tell_touches(letter, story);
        }
    }
    return story;
}

static bool passes(const struct test *t) {
    m = (struct model){.test = t, .paging = eager_paging()};
    if (t->off) ((bool *)&m.paging.rules)[t->off - 1] = false;
    size_t count = t->blocks ? t->blocks : MOST_BLOCKS;
    m.history = (struct um_history){&m.paging, m.flags, m.blocks, count, .small = t->slab_bytes ? m.small : NULL};
    m.other = (struct um_history){&m.paging, &m.other_flags, &m.other_block, 1};
    um_reset_history(&m.history, (struct um_run){0, count}, !t->waits);
    for (size_t b = 0; b < count; b++) m.flags[b] = DIRTY;
    tell(t->story);
    const char *got = m.text + strspn(m.text, " ");
    if (strcmp(got, t->want) == 0) return true;
    printf("%s: %s\n   gives %s\n    want %s\n", t->name, t->story, got, t->want);
    return false;
}

int main(void) {
    bool all = true;
    for (size_t i = 0; i < LENGTH(tests); i++) all &= passes(&tests[i]);
    return all ? 0 : 1;
}
