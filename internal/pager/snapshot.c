// Snapshots, which let a small input stay writable while kernels read it.
//
// A launch normally protects an input, and the host's next write then takes a fault and another change of protection.
// That is slow for a few bytes that change before every launch. So such a block stays dirty and open. The launch
// copies it, and uploads the copy. A later launch compares the block with that snapshot, and uploads nothing if the two
// are the same.
//
// The snapshots of a space take turns in a ring of pinned pages. A block does not own its pages, and finds out that it
// has lost them only when it next looks. So nothing has to be given back, and a fault never comes here.
#include <string.h>
#include <sys/mman.h>

#include "transfer.h"

enum { RING_BYTES = UM_SNAPSHOT_PAGES * UM_SMALL_PAGE };

static uint32_t bit_of(const struct um_attached_device *dev) { return 1u << dev->index; }

bool um_has_snapshots(struct um_attached_device *dev) {
    struct um_snapshots *s = &dev->space->snapshots;
    if (s->ready & bit_of(dev)) return true;
    s->wanted |= bit_of(dev);
    return false;
}

// Pinning takes a millisecond, so it is left to the first launch after one that has wanted a snapshot. It is tried
// once for each device. One driver's pinning serves all its devices.
void um_ready_snapshots(struct um_attached_device *dev) {
    struct um_snapshots *s = &dev->space->snapshots;
    if (!(s->wanted & ~s->claimed & bit_of(dev)) || (atomic_fetch_or(&s->claimed, bit_of(dev)) & bit_of(dev))) return;
    um_lock(&dev->space->staging_lock);
    bool usable = mprotect(s->memory, RING_BYTES, PROT_READ | PROT_WRITE) == 0;
    if (usable && dev->ops->pin && !s->pinned_by) {
        usable = dev->ops->pin(dev->ops, (uintptr_t)s->memory, RING_BYTES) == UM_OK;
        s->pinned_by = usable ? dev : NULL;
    }
    um_unlock(&dev->space->staging_lock);
    if (usable) s->ready |= bit_of(dev);
}

void um_close_snapshots(struct um_snapshots *s) {
    if (s->pinned_by) s->pinned_by->ops->unpin(s->pinned_by->ops, (uintptr_t)s->memory);
}

static size_t pages_of(const struct um_region *r, size_t b) {
    return (r->blocks[b].bytes + UM_SMALL_PAGE - 1) / UM_SMALL_PAGE;
}

// The caller has the lock of the snapshots, as for the next three functions.
static bool has_its_pages(const struct um_region *r, size_t b) {
    if (!um_is(r, b, SNAPPED)) return false;
    for (size_t i = 0; i < pages_of(r, b); i++)
        if (r->space->snapshots.pages[r->blocks[b].snapshot + i].block != um_start(r, b)) return false;
    return true;
}

// Returns the first of some pages that an upload may still read, or their end.
static size_t first_in_use(const struct um_snapshots *s, size_t first, size_t count) {
    size_t page = first;
    while (page < first + count && um_fence_wait(s->pages[page].upload, 0) != UM_PENDING) page++;
    return page;
}

// An upload can wait behind a long kernel, so pages that are in use are passed over. Each such look asks the device.
static bool take_next_pages(struct um_snapshots *s, size_t count, size_t *first) {
    enum { MOST_LOOKS = 3 };
    for (int looks = 0; looks < MOST_LOOKS; looks++) {
        *first = s->next + count <= UM_SNAPSHOT_PAGES ? s->next : 0;
        size_t busy = first_in_use(s, *first, count);
        s->next = busy < *first + count ? busy + count : busy;
        if (busy == *first + count) return true;
    }
    return false;
}

// A block takes its own pages again if it can, so that a loop displaces no other snapshot.
static bool take_pages(struct um_region *r, size_t b, struct um_fence upload) {
    struct um_snapshots *s = &r->space->snapshots;
    size_t first = r->blocks[b].snapshot, count = pages_of(r, b);
    bool reuses = has_its_pages(r, b) && first_in_use(s, first, count) == first + count;
    if (!reuses && !take_next_pages(s, count, &first)) return false;
    r->blocks[b].snapshot = first;
    for (size_t page = first; page < first + count; page++) {
        s->pages[page].block = um_start(r, b);
        s->pages[page].upload = upload;
    }
    return true;
}

static char *snapshot_of(const struct um_region *r, size_t b) {
    return r->space->snapshots.memory + r->blocks[b].snapshot * UM_SMALL_PAGE;
}

// The host may be writing bytes that no kernel is given, and it does not matter which of their values is seen.
enum um_comparison um_compare_snapshot(const struct um_region *r, size_t b) {
    if (!um_is(r, b, SNAPPED)) return UM_DIFFERENT;
    um_lock(&r->space->snapshots.lock);
    enum um_comparison result = UM_DISPLACED;
    if (has_its_pages(r, b))
        result = memcmp(snapshot_of(r, b), (const void *)um_transfer_view(r, um_start(r, b)), r->blocks[b].bytes)
                     ? UM_DIFFERENT
                     : UM_SAME;
    um_unlock(&r->space->snapshots.lock);
    return result;
}

// Queues the upload of a new snapshot before the fence. Returns UM_PENDING, having done nothing, if there is no room.
int um_upload_snapshot(struct um_region *r, size_t b, struct um_fence fence, enum um_cause cause) {
    um_lock(&r->space->snapshots.lock);
    bool taken = take_pages(r, b, fence); // and nobody takes them again until the fence is reached
    if (taken) memcpy(snapshot_of(r, b), (const void *)um_transfer_view(r, um_start(r, b)), r->blocks[b].bytes);
    um_unlock(&r->space->snapshots.lock);
    if (!taken) return UM_PENDING;
    um_mark(r, um_one(b), SNAPPED, 0);
    UM_TRY(um_transfer_with(r, fence.queue, um_transfer_of(r, um_one(b), UM_TO_DEVICE, cause),
                            (uintptr_t)snapshot_of(r, b)));
    um_mark(r, um_one(b), 0, SNAPPED);
    struct um_attached_device *dev = fence.queue->dev;
    if (fence.queue == dev->uploads) {
        r->blocks[b].transfer = fence;
        r->uploaded[dev->index] = fence.seq;
    }
    return UM_OK;
}
