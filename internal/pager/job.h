// A job is one call that queues work, such as a launch. Its accesses are cut into parts, and it goes through these
// steps with the regions of all parts locked:
//
//   prepare.c  checks that nothing is in the way, and lowers the blocks' protection
//   upload.c   queues the uploads of what the device lacks
//   order.c    makes the job's queue follow the work on other queues that it conflicts with
//   launch.c   queues the job's own work
//   commit.c   records that work as uses, and marks the blocks that it writes as invalid, and pushes small results
//
// merge.c adds to these for the blocks that the host keeps open.
//
// Only the first step can meet an obstacle. job.c then unlocks the regions, waits, and starts again. So the host never
// finds a job half done, and no lock is held while a kernel is waited for.
#ifndef UNIMEM_PAGER_JOB_H
#define UNIMEM_PAGER_JOB_H

#include "transfer.h"

// A part is one access, with the region and the blocks that it lies in.
struct um_part {
    struct um_region *region;
    uintptr_t lo, hi, shift;
    uint32_t mode;
    struct um_run run;
    bool closes;   // the host may not even read the blocks afterwards
    um_flags held; // the holds that keep a block open against this access

    // A part may lead a group of the next ones; see group_parts in job.c. Its ticket then covers the blocks of all.
    uint32_t group_mode;     // the modes of all parts in its group; 0 if it is in another part's group
    struct um_ticket ticket; // its run is empty if it is in another part's group, or is concurrent

    // In a job with many parts: of this part and those before it, the one that ends last, and the same of those that
    // write.
    const struct um_part *furthest, *furthest_writer;
};

// As many parts as a kernel tends to have. These are kept on the stack, sorted by insertion, and never grouped.
#define UM_FEW_PARTS 32

// The status of a partial job that has turned out to leave out too much. It has queued nothing but uploads.
#define UM_OUTDATED (UM_LOST + UM_MAX_DEVICES)

struct um_job {
    struct um_queue *queue;
    struct um_part *parts; // by address, so those of one region, and of one allocation, are together
    size_t count;

    // enqueue adds the job's own work to the queue, once the data is ready. A prefetch has none.
    int (*enqueue)(struct um_job *);
    const void *work;               // for enqueue to read
    const struct um_kernel *kernel; // not NULL if that work is the launch of one kernel
    enum um_cause cause;            // of the transfers that the job needs
    bool external; // the program queues the work itself, so the tickets stay posted after the job is prepared

    const struct um_implied *implied; // or NULL; see repeat.c for these three
    uint64_t version;                 // the implied memory's, or 0 if the job attaches no regions
    bool partial;                     // parts leaves out the regions that are attached already

    bool ticketed;                                   // the parts' tickets are posted
    struct um_fence held_until;                      // the caller may touch held blocks again after this
    bool writes_held;                                // the work writes blocks that the host keeps open
    bool has_twins, has_new_twins, may_upload_twins; // see merge.c
};

// Whether work in this mode reads and writes a device's memory, so that it may leave some of its bytes as they were.
static inline bool um_updates(uint32_t mode) {
    return (mode & (UM_READS | UM_WRITES | UM_IN_PLACE)) == (UM_READS | UM_WRITES);
}

static inline bool um_reads_at_home(const struct um_part *p) {
    return (p->mode & (UM_READS | UM_IN_PLACE)) == UM_READS && !p->shift;
}

static inline bool um_is_prefetch(const struct um_job *job) { return !job->enqueue; }

#define UM_EACH_PART(p, job) for (struct um_part *p = (job)->parts; p < (job)->parts + (job)->count; p++)

// Returns the first of the sorted parts [lo, hi) that starts at or after an address, or hi if there is none.
static inline const struct um_part *um_first_part_from(const struct um_part *lo, const struct um_part *hi,
                                                       uintptr_t addr) {
    while (lo < hi) {
        const struct um_part *mid = lo + (hi - lo) / 2;
        if (mid->lo < addr)
            lo = mid + 1;
        else
            hi = mid;
    }
    return lo;
}

// job.c
typedef int um_attempt(struct um_job *, struct um_obstacle *);
void um_cut_parts(struct um_job *, const struct um_access *);
int um_retry_locked(struct um_job *, um_attempt *);
int um_run_job(struct um_job, const struct um_access *, um_attempt *);
void um_post_tickets(struct um_job *);
void um_withdraw_tickets(struct um_job *);
int um_finish_held(struct um_job *);

// prepare.c
int um_reserve_job_uses(const struct um_job *);
int um_protect_part(const struct um_part *);
void um_ready_parts(const struct um_job *); // with no lock held
int um_prepare(struct um_job *, struct um_obstacle *);
void um_upload_apart(const struct um_job *); // with no lock held

// merge.c. All but the first two are called with no lock held.
int um_require_twins(struct um_job *, struct um_obstacle *);
void um_narrow_tickets(struct um_job *);
void um_upload_twins(struct um_job *);
int um_merge_twins(const struct um_job *);
void um_drop_twins(struct um_job *);

// order.c
void um_index_parts(struct um_job *);
int um_follow_conflicts(struct um_job *); // between um_begin and um_end, as is the next
void um_record_uses(const struct um_job *, struct um_fence);

// upload.c
bool um_needs_upload(const struct um_job *, const struct um_part *);
int um_upload_parts(struct um_job *);
int um_follow_uploads(struct um_job *);

// lazy_fence.c
struct um_fence um_begin_job(const struct um_job *); // with the queue locked
void um_end_job(const struct um_job *);

// repeat.c
int um_run_implying_job(struct um_job, const struct um_access *named, um_attempt *);
bool um_still_repeats(const struct um_job *);
void um_attach_regions(const struct um_job *, struct um_fence); // between um_commit and um_end

// commit.c. For the first two, the queue is between um_begin and um_end.
void um_count_launch(const struct um_job *);
void um_commit(struct um_job *, struct um_fence);
void um_push_results(const struct um_job *, struct um_fence);

#endif
