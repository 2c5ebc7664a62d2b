// The headers of regions, and finding and locking the region at an address.
#include <stdlib.h>
#include <string.h>

#include "region.h"

static struct um_lock headers_lock = {PTHREAD_MUTEX_INITIALIZER, UM_RANK_HEADERS, false};
static _Atomic(struct um_region *) made; // written under headers_lock
static struct um_region *spare;          // guarded by headers_lock

struct um_region *um_regions_made(void) {
    return made;
}

// The caller has headers_lock.
static struct um_region *make_header(void) {
    struct um_region *r = calloc(1, sizeof *r);
    if (!r) return NULL;
    r->lock = UM_SPINNING_LOCK_INIT(UM_RANK_REGION);
    r->next_made = made;
    made = r;
    return r;
}

struct um_region *um_take_header(void) {
    um_lock(&headers_lock);
    struct um_region *r = spare;
    if (r)
        spare = r->next_spare;
    else
        r = make_header();
    um_unlock(&headers_lock);
    return r;
}

void um_recycle_header(struct um_region *r) {
    free(r->blocks);
    free(r->flags);
    free(r->masks);
    free(r->stamps);
    free(r->history.blocks);
    free(r->history.small);
    free(r->chunks);
    free(r->pages);
    free(r->frames);
    free(r->bitmaps);
    free(r->uses);
    memset(&r->space, 0, sizeof *r - offsetof(struct um_region, space));
    um_unlock_region(r);

    um_lock(&headers_lock);
    r->next_spare = spare;
    spare = r;
    um_unlock(&headers_lock);
}

void um_publish(struct um_region *r, struct um_region *entry) {
    size_t first = (r->base - r->space->base) / UM_HUGE_PAGE;
    for (size_t i = 0; i < r->bytes / UM_HUGE_PAGE; i++) r->space->regions[first + i] = entry;
}

struct um_region *um_region_at(struct um_space *space, uintptr_t addr) {
    return space->regions[(addr - space->base) / UM_HUGE_PAGE];
}

// Brings a region's uses up to date with its repeat, whose queue is locked. Unlocks that queue.
static void detach_and_unlock_queue(struct um_region *r) {
    struct um_repeat *repeat = r->repeat;
    r->repeat = NULL;
    for (struct um_use *use = r->uses; use < r->uses + r->use_count; use++) {
        if (use->fence.queue != repeat->queue || use->fence.seq != r->attached_seq) continue;
        use->fence.seq = repeat->seq;
        if (repeat->stamp && (use->mode & (UM_WRITES | UM_UPLOADS)) == UM_WRITES)
            um_stamp(r, um_touched(r, use->lo, use->hi - use->lo), repeat->stamp);
    }
    repeat->detached[repeat->detached_count++] = r->base;
    repeat->attached--;
    um_unlock(&repeat->queue->lock);
}

void um_detach(struct um_region *r) {
    if (!r->repeat) return;
    um_lock(&r->repeat->queue->lock);
    detach_and_unlock_queue(r);
}

// Frees a queue's repeats that no region is attached to. A fault detaches regions, and must not call free.
void um_free_unused_repeats(struct um_queue *q) {
    for (struct um_repeat **link = &q->repeats; *link;) {
        struct um_repeat *repeat = *link;
        if (repeat->attached) {
            link = &repeat->older;
            continue;
        }
        *link = repeat->older;
        free(repeat);
    }
}

bool um_try_lock_region(struct um_region *r) {
    if (!um_try_lock(&r->lock)) return false;
    if (!r->repeat) return true;
    if (um_try_lock(&r->repeat->queue->lock)) {
        detach_and_unlock_queue(r);
        return true;
    }
    um_unlock(&r->lock);
    return false;
}

void um_lock_region(struct um_region *r) {
    um_lock(&r->lock);
    um_detach(r);
}

struct um_region *um_lock_at(struct um_space *space, uintptr_t addr) {
    struct um_region *r = um_region_at(space, addr);
    um_lock_region(r);
    return r;
}

int um_try_lock_at(struct um_space *space, uintptr_t addr, int64_t deadline, struct um_region **locked) {
    struct um_region *r = um_region_at(space, addr);
    if (!r) return UM_FREED;
    if (!um_lock_until(&r->lock, deadline)) return UM_PENDING;
    if (um_region_at(space, addr) != r || r->blocks[um_block_of(r, addr)].bytes == 0) {
        um_unlock_region(r);
        return UM_FREED;
    }
    if (r->repeat) {
        if (!um_lock_until(&r->repeat->queue->lock, deadline)) {
            um_unlock(&r->lock);
            return UM_PENDING;
        }
        detach_and_unlock_queue(r);
    }
    *locked = r;
    return UM_OK;
}
