// The frames of the host's cache: giving them memory, lending them to pages, and counting those that are held.
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "region.h"

// Blocks that are fetched ahead must stay until their turn, also beside those of other threads. So a thread may guess
// one block for every so many frames.
#define FRAMES_FOR_A_GUESS 32
#define SPARE_FRAMES 8

int um_open_cache(struct um_space *space, uintptr_t frames) {
    space->cache.base = frames + space->bytes;
    space->cache.frames = calloc(UM_MAX_FRAMES, sizeof *space->cache.frames);
    return space->cache.frames ? UM_OK : UM_NO_MEMORY;
}

static off_t offset_of(const struct um_space *space, const struct um_frame *f) {
    return um_frame_address(&space->cache, f) - space->bytes - space->base;
}

static void release_memory(struct um_space *space, struct um_frame *f) {
    (void)fallocate(space->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset_of(space, f), UM_HUGE_PAGE);
    *space->backed -= UM_HUGE_PAGE;
}

static void unpin(struct um_cache *c, struct um_frame *f) {
    if (f->pinned_by) f->pinned_by->ops->unpin(f->pinned_by->ops, um_frame_address(c, f));
    f->pinned_by = NULL;
}

// The program may still be using the frames that are not free, so those keep their memory until the file goes.
void um_close_cache(struct um_space *space) {
    struct um_cache *c = &space->cache;
    for (size_t i = 0; i < c->made; i++) unpin(c, &c->frames[i]);
    for (struct um_frame *f = c->free; f; f = f->next) release_memory(space, f);
    free(c->frames);
}

size_t um_most_held(const struct um_cache *c, enum um_hold_kind kind) {
    size_t limit = c->limit;
    return kind == UM_OPTIONAL_HOLD ? limit / 2 : kind == UM_LASTING_HOLD ? limit : limit + UM_EXTRA_FRAMES;
}

size_t um_most_guesses(const struct um_cache *c) {
    size_t limit = c->limit, held = c->held;
    return limit > held ? (limit - held) / FRAMES_FOR_A_GUESS : 0;
}

bool um_lacks_spare_frames(const struct um_cache *c) {
    return um_most_guesses(c) && c->backed >= c->limit && c->free_count < SPARE_FRAMES;
}

static void put_free(struct um_cache *c, struct um_frame *f) {
    um_lock(&c->lock);
    c->held -= atomic_exchange(&f->held, false);
    f->next = c->free;
    c->free = f;
    c->free_count++;
    um_unlock(&c->lock);
}

static struct um_frame *take_free(struct um_cache *c) {
    um_lock(&c->lock);
    struct um_frame *f = c->free;
    if (f) {
        c->free = f->next;
        c->free_count--;
    }
    um_unlock(&c->lock);
    return f;
}

static void put_unbacked(struct um_cache *c, struct um_frame *f) {
    um_lock(&c->lock);
    f->next = c->unbacked;
    c->unbacked = f;
    c->backed--;
    um_unlock(&c->lock);
}

// Gives another frame memory, and reports whether it could. The limit yields until so many frames are not held.
bool um_add_frame(struct um_attached_device *dev, size_t unheld) {
    struct um_space *space = dev->space;
    struct um_cache *c = &space->cache;
    struct um_frame *f = NULL;
    um_lock(&c->lock);
    if (c->backed < UM_MIN(UM_MAX(c->limit, c->held + unheld), UM_MAX_FRAMES)) {
        f = c->unbacked ? c->unbacked : &c->frames[c->made++];
        c->unbacked = c->unbacked ? f->next : NULL;
        c->backed++;
    }
    if (dev->ops->pin && !dev->lost) c->pinner = dev;
    struct um_attached_device *pinner = c->pinner;
    um_unlock(&c->lock);
    if (!f) return false;

    uintptr_t addr = um_frame_address(c, f);
    if (mprotect((void *)addr, UM_HUGE_PAGE, PROT_READ | PROT_WRITE)) {
        put_unbacked(c, f);
        c->failed = true;
        return true;
    }
    um_back_huge_page(addr);
    *space->backed += UM_HUGE_PAGE;
    if (pinner && !pinner->lost && pinner->ops->pin(pinner->ops, addr, UM_HUGE_PAGE) == UM_OK) f->pinned_by = pinner;
    um_unmap_pages(addr, UM_HUGE_PAGE);
    put_free(c, f);
    return true;
}

// Takes the memory of a free frame away, and reports whether there was one. That waits for every kernel if it is
// pinned.
bool um_remove_frame(struct um_space *space) {
    struct um_cache *c = &space->cache;
    struct um_frame *f = take_free(c);
    if (!f) return false;
    unpin(c, f);
    release_memory(space, f);
    (void)mprotect((void *)um_frame_address(c, f), UM_HUGE_PAGE, PROT_NONE); // for mlockall, as with a region
    put_unbacked(c, f);
    return true;
}

size_t um_limit_cache(struct um_space *space, size_t frames) {
    struct um_cache *c = &space->cache;
    um_lock(&c->lock);
    c->limit = UM_MIN(frames, UM_MAX_FRAMES - 2 * UM_EXTRA_FRAMES);
    size_t backed = c->backed;
    um_unlock(&c->lock);
    return backed;
}

size_t um_held_frames(struct um_space *space) { return space->cache.held; }

void um_bound_cache(struct um_space *space, size_t frames) { space->cache.most = frames; }

void um_expect_waiting_kernels(struct um_space *space) { space->cache.awaited = true; }

// One instruction can need several blocks. Among many threads and few frames, it could lose the first for ever while it
// waits for the last. So a thread that has lost blocks in that way gets the frames to itself for a moment.
void um_favour_thread(struct um_cache *c) {
    if (um_favours_another(c)) return;
    c->favoured = (uintptr_t)pthread_self();
    c->favoured_until = um_now() + 5 * UM_MILLISECOND;
}

bool um_favours_another(const struct um_cache *c) {
    return c->favoured_until > um_now() && c->favoured != (uintptr_t)pthread_self();
}

// Has the user's view map some of the memory file at a page of a region, with no access. The advice is that of the
// rest of the view, without which Linux would not join the mappings again.
static int map_page(struct um_region *r, size_t page, off_t offset) {
    void *addr = (void *)(r->base + page * UM_HUGE_PAGE);
    // A sanitizer would take the C library's mmap for a store to the program's memory.
    const int flags = MAP_SHARED | MAP_FIXED | MAP_NORESERVE;
    if (syscall(SYS_mmap, addr, UM_HUGE_PAGE, PROT_NONE, flags, r->space->file, offset) < 0) return UM_NO_MAPPINGS;
    madvise(addr, UM_HUGE_PAGE, MADV_HUGEPAGE);
    madvise(addr, UM_HUGE_PAGE, MADV_DONTFORK);
    madvise(addr, UM_HUGE_PAGE, MADV_DONTDUMP);
    return UM_OK;
}

static int lend_to_page(struct um_region *r, size_t page, struct um_frame *f) {
    if (map_page(r, page, offset_of(r->space, f))) {
        put_free(&r->space->cache, f);
        return UM_NO_MAPPINGS;
    }
    struct um_run run = um_blocks_of(r, page, page + 1);
    for (size_t b = run.lo; b < run.hi; b++) r->blocks[b].may_be_nonzero = true;
    r->frames[page] = f;
    f->page = page;
    f->last_copy = (struct um_fence){0};
    f->other_copies = false;
    f->used = um_now();
    f->region = r;
    return UM_OK;
}

// Gives a frame to the page of a block, if that is cached and has none.
int um_require_frame(struct um_region *r, size_t block, struct um_obstacle *obstacle) {
    if (!um_lacks_frame(r, block)) return UM_OK;
    struct um_cache *c = &r->space->cache;
    if (c->failed && atomic_exchange(&c->failed, false)) return UM_NO_MAPPINGS;
    struct um_frame *f = um_favours_another(c) ? NULL : take_free(c);
    if (f) return lend_to_page(r, um_page_of(r, block), f);
    // One instruction can need several blocks, so a fault has that many frames whatever is held.
    *obstacle = (struct um_obstacle){.kind = UM_ROOM, .dev = um_chunk_of(r, block)->home, .frames = UM_EXTRA_FRAMES};
    return UM_PENDING;
}

// Closes the blocks of a page, and frees its frame. No transfer may be using that, and no block may be held or filling.
int um_return_frame(struct um_region *r, size_t page) {
    struct um_frame *f = r->frames[page];
    struct um_run run = um_blocks_of(r, page, page + 1);
    UM_TRY(map_page(r, page, um_start(r, run.lo) - r->space->base));
    um_assume_protection(r, run, 0);
    um_end_streaks(&r->history, run);
    r->frames[page] = NULL;
    f->region = NULL;
    put_free(&r->space->cache, f);
    r->space->cache.stalled = 0;
    return UM_OK;
}

// For a region that is about to go. A frame with an abandoned block stays where it is.
void um_return_all_frames(struct um_region *r) {
    for (size_t page = 0; r->frames && page < r->bytes / UM_HUGE_PAGE; page++) {
        if (!r->frames[page]) continue;
        struct um_run run = um_blocks_of(r, page, page + 1);
        while (run.lo < run.hi && !r->blocks[run.lo].abandoned) run.lo++;
        if (run.lo < run.hi)
            r->frames[page]->region = NULL;
        else if (um_return_frame(r, page))
            um_abort("cannot unmap memory that has been freed: out of memory mappings; raise vm.max_map_count");
    }
}

static bool count_as_held(struct um_cache *c, struct um_frame *f, size_t most) {
    um_lock(&c->lock);
    bool admitted = f->held || c->held < most;
    if (admitted) c->held += !atomic_exchange(&f->held, true);
    um_unlock(&c->lock);
    return admitted;
}

// Comes right before a block of a cached chunk is held. um_count_held_frames undoes it if no hold follows.
bool um_admit_hold(struct um_region *r, size_t block, enum um_hold_kind kind) {
    struct um_cache *c = &r->space->cache;
    return count_as_held(c, um_frame_of(r, block), um_most_held(c, kind));
}

// Comes whenever the holds of some blocks have changed.
void um_count_held_frames(struct um_region *r, struct um_run run) {
    struct um_cache *c = &r->space->cache;
    for (size_t page = um_page_of(r, run.lo); run.lo < run.hi && page <= um_page_of(r, run.hi - 1); page++) {
        struct um_frame *f = r->frames[page];
        if (!f || f->held == um_any(r, um_blocks_of(r, page, page + 1), HELD)) continue;
        um_lock(&c->lock);
        f->held = !f->held;
        c->held += f->held ? 1 : -1;
        um_unlock(&c->lock);
    }
}

// A job copies its bytes of held blocks on its own queue, and the blocks' transfer fences do not tell of all those
// copies. The holds may end first, so the frames have to remember them.
void um_keep_frames_until(struct um_region *r, struct um_run run, struct um_fence copy) {
    for (size_t b = run.lo; r->frames && b < run.hi; b++) {
        struct um_frame *f = um_frame_of(r, b);
        if (!f) continue;
        if (f->last_copy.queue != copy.queue && um_fence_wait(f->last_copy, 0) == UM_PENDING) f->other_copies = true;
        f->last_copy = copy;
    }
}

uintptr_t um_lend_frame(struct um_space *space, int device, bool *too_many_held) {
    struct um_cache *c = &space->cache;
    for (;;) {
        *too_many_held = c->held >= um_most_held(c, UM_OPTIONAL_HOLD);
        if (*too_many_held || atomic_exchange(&c->failed, false)) return 0;
        struct um_frame *f = take_free(c);
        if (!f)
            um_make_room(&space->devices[device], 1, UM_NEVER);
        else if (count_as_held(c, f, um_most_held(c, UM_OPTIONAL_HOLD)))
            return um_frame_address(c, f);
        else
            put_free(c, f);
    }
}

void um_take_back_frame(struct um_space *space, uintptr_t frame) {
    struct um_cache *c = &space->cache;
    um_unmap_pages(frame, UM_HUGE_PAGE);
    put_free(c, &c->frames[(frame - c->base) / UM_HUGE_PAGE]);
}
