// Locking a job's regions, and trying until nothing is in its way.
#include "job.h"

#include <stdlib.h>

// Every field is set by itself. For an initialiser, gcc first clears the whole part with a string instruction, which
// takes a fifth of the time that the pager needs for a launch.
static void set_part(struct um_part *p, struct um_space *space, struct um_access a) {
    p->region = um_region_at(space, a.addr);
    p->lo = a.addr;
    p->hi = a.addr + a.bytes;
    p->shift = a.shift;
    p->mode = a.mode;
    p->run = um_touched(p->region, a.addr, a.bytes);
    p->closes = a.mode & (UM_WRITES | UM_TAKES);
    p->held = p->closes ? HELD : HELD_WRITE | TWINNED;
    p->group_mode = a.mode;
    bool ordered = !(a.mode & UM_CONCURRENT);
    p->ticket = (struct um_ticket){.run = ordered ? p->run : (struct um_run){0, 0}, .writes = p->closes};
}

// Whether a group of parts, which has these blocks so far, can take in the next part. A group has no block that none
// of its parts touches, and writes no block that they only read.
static bool may_join(const struct um_part *first, struct um_run blocks, const struct um_part *next) {
    if (next->region != first->region || next->shift != first->shift) return false;
    if (((next->mode | first->mode) & UM_CONCURRENT) || ((next->mode ^ first->mode) & UM_IN_PLACE)) return false;
    if (next->closes == first->ticket.writes) return next->run.lo <= blocks.hi;
    return blocks.hi == blocks.lo + 1 && next->run.hi == blocks.hi;
}

// Tickets, and the waits for other devices, go by blocks, and each check for them walks a list. So where a job has many
// parts, as for the rows of a matrix, the first of a group of neighbours makes those checks for all.
static void group_parts(struct um_job *job) {
    struct um_part *first = job->parts;
    struct um_run blocks = first->run;
    for (struct um_part *p = first + 1; p < job->parts + job->count; p++) {
        if (!may_join(first, blocks, p)) {
            first = p;
            blocks = p->run;
            continue;
        }
        blocks.hi = UM_MAX(blocks.hi, p->run.hi);
        first->group_mode |= p->mode;
        first->ticket.writes |= p->closes;
        first->ticket.run = blocks;
        p->group_mode = 0;
        p->ticket.run = (struct um_run){0, 0};
    }
}

static int by_address(const void *a, const void *b) {
    uintptr_t left = ((const struct um_part *)a)->lo, right = ((const struct um_part *)b)->lo;
    return (left > right) - (left < right);
}

void um_cut_parts(struct um_job *job, const struct um_access *accesses) {
    bool few = job->count <= UM_FEW_PARTS, sorted = true;
    for (size_t i = 0; i < job->count; i++) {
        size_t at = i;
        for (; few && at > 0 && job->parts[at - 1].lo > accesses[i].addr; at--) job->parts[at] = job->parts[at - 1];
        set_part(&job->parts[at], job->queue->dev->space, accesses[i]);
        sorted = sorted && (i == 0 || accesses[i - 1].addr <= accesses[i].addr);
    }
    if (few) return;
    if (!sorted) qsort(job->parts, job->count, sizeof *job->parts, by_address);
    group_parts(job);
    um_index_parts(job);
}

void um_post_tickets(struct um_job *job) {
    if (job->ticketed) return;
    job->ticketed = true;
    uint64_t number = ++job->queue->dev->space->tickets;
    UM_EACH_PART(p, job) {
        p->ticket.number = number;
        if (p->ticket.run.hi) um_post_ticket(p->region, &p->ticket);
    }
}

// Going backwards finds each ticket near the head of its list.
void um_withdraw_tickets(struct um_job *job) {
    if (job->has_twins) {
        um_narrow_tickets(job);
        return;
    }
    for (size_t i = job->count; job->ticketed && i-- > 0;)
        if (job->parts[i].ticket.run.hi) um_withdraw_ticket(job->parts[i].region, &job->parts[i].ticket);
    job->ticketed = false;
}

static bool first_of_region(const struct um_job *job, const struct um_part *p) {
    return p == job->parts || p[-1].region != p->region;
}

static void lock_regions(const struct um_job *job) {
    UM_EACH_PART(p, job) {
        if (!first_of_region(job, p)) continue;
        um_lock_in_order(&p->region->lock, p->lo);
        um_detach(p->region);
    }
}

static void unlock_regions_before(const struct um_job *job, const struct um_part *end) {
    for (const struct um_part *p = job->parts; p < end; p++)
        if (first_of_region(job, p)) um_unlock_region(p->region);
}

// Returns NULL, or else a region that is taken. It then has none locked.
static struct um_region *try_to_lock_regions(const struct um_job *job) {
    UM_EACH_PART(p, job) {
        if (!first_of_region(job, p) || um_try_lock_region(p->region)) continue;
        unlock_regions_before(job, p);
        return p->region;
    }
    return NULL;
}

// Requests that share their weights take turns on that region's lock. So a job that finds a region taken does its
// uploads one region at a time, and lets go of its other regions while it waits for one. That alone could starve, so it
// soon stops.
static void lock_regions_politely(struct um_job *job) {
    enum { MOST_TRIES = 8 };
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        struct um_region *taken = try_to_lock_regions(job);
        if (!taken) return;
        if (tries == 0) {
            um_upload_apart(job);
        } else {
            um_lock(&taken->lock);
            um_unlock(&taken->lock);
        }
    }
    lock_regions(job);
}

static int attempt_if_room(struct um_job *job, um_attempt *attempt, struct um_obstacle *obstacle) {
    UM_TRY(um_reserve_room(job->queue, obstacle));
    int status = attempt(job, obstacle);
    um_release_room(job->queue);
    return status;
}

// Calls attempt, with the job's regions locked, until it meets no obstacle.
int um_retry_locked(struct um_job *job, um_attempt *attempt) {
    um_trim_mappings();
    um_wait_for_room(job->queue);
    for (bool first_try = true;; first_try = false) {
        struct um_obstacle obstacle;
        if (first_try && job->kernel && !job->implied && job->count <= UM_FEW_PARTS)
            lock_regions_politely(job);
        else
            lock_regions(job);
        int status = attempt_if_room(job, attempt, &obstacle);
        if (status == UM_PENDING || job->has_twins) um_post_tickets(job);
        if (status != UM_PENDING && (status != UM_OK || !job->external)) um_withdraw_tickets(job);
        unlock_regions_before(job, job->parts + job->count);
        if (status != UM_PENDING) return status;
        um_wait_for_obstacle(&obstacle, UM_NEVER);
        if (job->may_upload_twins) um_upload_twins(job);
        if (first_try && job->count > UM_FEW_PARTS) um_ready_parts(job);
    }
}

static void mark_results_lost(const struct um_job *job) {
    UM_EACH_PART(p, job) {
        if (!(p->mode & UM_WRITES) || (p->mode & UM_CONCURRENT)) continue;
        um_mark_lost(um_lock_at(job->queue->dev->space, p->lo), p->run, job->queue->dev);
        um_unlock_region(p->region);
    }
}

// Waits until the caller may touch the held blocks that the job uses. If the device fails first, the host's copy lacks
// what the work was to write there, so those blocks are lost.
int um_finish_held(struct um_job *job) {
    int status = um_fence_wait(job->held_until, UM_NEVER);
    if (job->writes_held) {
        if (status == UM_OK && job->has_twins) status = um_merge_twins(job);
        if (status != UM_OK) mark_results_lost(job);
    }
    if (job->has_twins) um_drop_twins(job);
    if (job->writes_held) um_show_output(job->queue->dev->space);
    return status;
}

int um_run_job(struct um_job job, const struct um_access *accesses, um_attempt *attempt) {
    struct um_part few[UM_FEW_PARTS];
    job.parts = job.count <= UM_FEW_PARTS ? few : malloc(job.count * sizeof *job.parts);
    if (!job.parts) return UM_NO_MEMORY;
    um_cut_parts(&job, accesses);
    int status = um_retry_locked(&job, attempt);
    int finished = um_finish_held(&job);
    if (job.parts != few) free(job.parts);
    return status ? status : finished;
}
