// Launches that imply the same memory as the last such launch on their queue.
//
// A kernel that follows stored pointers implies memory in any number of regions. When it is launched again, most of
// those regions are exactly as the last launch left them, and all that the new launch would do to one is to move the
// fence of its uses on. So a launch leaves such regions attached to a um_repeat, which keeps that fence once for all of
// them. Whoever locks a region detaches it first, and so finds its uses up to date. The next launch then deals only
// with the regions that have been detached, and with those that its arguments name.
#include <stdlib.h>
#include <string.h>

#include "job.h"

// A shorter list costs a launch no more than the bookkeeping here would.
#define FEWEST_IMPLIED 4

// Returns the index of the first implied access that lies at or after an address.
static size_t first_from(const struct um_implied *implied, uintptr_t addr) {
    size_t lo = 0, hi = implied->count;
    while (lo < hi) {
        size_t mid = lo + (hi - lo) / 2;
        if (implied->accesses[mid].addr < addr)
            lo = mid + 1;
        else
            hi = mid;
    }
    return lo;
}

// A list that starts on the stack, and moves to the heap if it grows long.
struct list {
    struct um_access *items, few[UM_FEW_PARTS];
    size_t count, capacity;
};

static void clear_list(struct list *list) {
    list->items = list->few;
    list->count = 0;
    list->capacity = UM_FEW_PARTS;
}

static void free_list(struct list *list) {
    if (list->items != list->few) free(list->items);
}

static int append(struct list *list, const struct um_access *accesses, size_t count) {
    if (list->count + count > list->capacity) {
        size_t capacity = 2 * (list->count + count);
        struct um_access *items = malloc(capacity * sizeof *items);
        if (!items) return UM_NO_MEMORY;
        memcpy(items, list->items, list->count * sizeof *items);
        free_list(list);
        list->items = items;
        list->capacity = capacity;
    }
    if (count) memcpy(list->items + list->count, accesses, count * sizeof *accesses);
    list->count += count;
    return UM_OK;
}

static int by_address(const void *a, const void *b) {
    uintptr_t left = ((const struct um_access *)a)->addr, right = ((const struct um_access *)b)->addr;
    return (left > right) - (left < right);
}

// Appends an address in each region that has been detached. Returns UM_OUTDATED if the launch is no repeat.
static int list_detached(const struct um_job *job, struct list *places) {
    struct um_queue *q = job->queue;
    um_lock(&q->lock);
    const struct um_repeat *repeat = q->repeats;
    int status = repeat && repeat->version == job->version ? UM_OK : UM_OUTDATED;
    for (size_t i = 0; status == UM_OK && i < repeat->detached_count; i++)
        status = append(places, &(struct um_access){.addr = repeat->detached[i]}, 1);
    um_unlock(&q->lock);
    return status;
}

// Appends the implied accesses of each region in which one of some places lies.
static int append_implied_at(struct list *list, const struct um_job *job, struct list *places) {
    const struct um_implied *implied = job->implied;
    qsort(places->items, places->count, sizeof *places->items, by_address);
    uintptr_t done = 0;
    for (size_t i = 0; i < places->count; i++) {
        if (places->items[i].addr < done) continue;
        const struct um_region *r = um_region_at(job->queue->dev->space, places->items[i].addr);
        done = r->base + r->bytes;
        size_t first = first_from(implied, r->base);
        UM_TRY(append(list, implied->accesses + first, first_from(implied, done) - first));
    }
    return UM_OK;
}

// Appends the implied accesses that a repeat has to deal with to a list of the named ones.
static int append_touched(struct list *list, const struct um_job *job) {
    struct list places;
    clear_list(&places);
    int status = list_detached(job, &places);
    if (status == UM_OK) status = append(&places, list->items, list->count);
    if (status == UM_OK) status = append_implied_at(list, job, &places);
    free_list(&places);
    return status;
}

static int run(struct um_job job, const struct um_access *named, um_attempt *attempt) {
    struct list list;
    clear_list(&list);
    int status = append(&list, named, job.count);
    if (status == UM_OK)
        status = job.partial ? append_touched(&list, &job) : append(&list, job.implied->accesses, job.implied->count);
    job.count = list.count;
    if (status == UM_OK) status = um_run_job(job, list.items, attempt);
    free_list(&list);
    return status;
}

// Runs a job on job.count named accesses and on job.implied. A trace shows each implied access, so it has no repeats.
int um_run_implying_job(struct um_job job, const struct um_access *named, um_attempt *attempt) {
    if (job.implied->count < FEWEST_IMPLIED || job.queue->dev->space->trace) return run(job, named, attempt);
    job.version = job.implied->version;
    job.partial = true;
    int status = run(job, named, attempt);
    if (status != UM_OUTDATED) return status;
    // Trying for another repeat could starve, while the host keeps touching one region after another.
    job.partial = false;
    return run(job, named, attempt);
}

static bool has_region_at(const struct um_job *job, uintptr_t base) {
    const struct um_part *end = job->parts + job->count, *p = um_first_part_from(job->parts, end, base);
    return p < end && p->region->base == base;
}

// Whether every region that a partial job has left out is still attached. The queue is locked, so that stays true.
bool um_still_repeats(const struct um_job *job) {
    const struct um_repeat *repeat = job->queue->repeats;
    if (!repeat || repeat->version != job->version) return false;
    for (size_t i = 0; i < repeat->detached_count; i++)
        if (!has_region_at(job, repeat->detached[i])) return false;
    return true;
}

// Returns NULL if there is no memory. The queue's newest repeat then gets a version that no launch has.
static struct um_repeat *start_repeat(const struct um_job *job) {
    struct um_queue *q = job->queue;
    um_free_unused_repeats(q);
    if (q->repeats) q->repeats->version = 0;
    struct um_repeat *repeat = malloc(sizeof *repeat + job->implied->count * sizeof *repeat->detached);
    if (!repeat) return NULL;
    *repeat = (struct um_repeat){.version = job->version, .older = q->repeats, .queue = q};
    q->repeats = repeat;
    return repeat;
}

// Whether running the job again would do nothing to a part but to renew its use.
static bool is_settled(const struct um_job *job, const struct um_part *p) {
    const struct um_region *r = p->region;
    if (!(p->mode & UM_IMPLIED) || (p->mode & (UM_PEER | UM_CONCURRENT)) || um_needs_upload(job, p)) return false;
    return !(r->present & (HELD | LEASED | FILLING | LOST)) && !r->tickets;
}

// Attaches the regions of a job that has been committed, as far as they are settled. The job's tickets are withdrawn.
void um_attach_regions(const struct um_job *job, struct um_fence fence) {
    struct um_repeat *repeat = job->partial ? job->queue->repeats : start_repeat(job);
    if (!repeat) return;
    repeat->seq = fence.seq;
    repeat->stamp = um_stamp_of(job->queue);
    repeat->detached_count = 0;
    for (const struct um_part *p = job->parts, *end = p + job->count; p < end;) {
        struct um_region *r = p->region;
        bool implied = false, settled = true;
        for (; p < end && p->region == r; p++) {
            implied = implied || (p->mode & UM_IMPLIED);
            settled = settled && is_settled(job, p);
        }
        if (settled) {
            r->repeat = repeat;
            r->attached_seq = fence.seq;
            repeat->attached++;
        } else if (implied) {
            repeat->detached[repeat->detached_count++] = r->base;
        }
    }
}
