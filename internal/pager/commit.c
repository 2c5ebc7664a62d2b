// Recording what a job's queued work does to its blocks. The work cannot be taken back, so nothing here returns an
// error. A transfer can fail only with its device, and whoever waits for the job's fence then finds the loss.
#include "job.h"

void um_count_launch(const struct um_job *job) {
    if (!job->kernel || !job->kernel->uncounted) job->queue->dev->counters->launches++;
    if (!job->queue->dev->space->trace) return;
    UM_EACH_PART(p, job) {
        um_trace_work(job->queue, UM_ARGUMENT, p->mode & UM_WRITES ? UM_FOR_WRITES : UM_FOR_READS, p->region, p->lo,
                      p->hi);
    }
}

static void wait_before_returning(struct um_job *job, const struct um_part *p, struct um_fence fence) {
    job->held_until = fence;
    job->writes_held |= (p->mode & UM_WRITES) != 0;
}

static void copy_back(struct um_job *job, const struct um_part *p, struct um_run run, struct um_fence fence) {
    struct um_region *r = p->region;
    uintptr_t lo = UM_MAX(p->lo, um_start(r, run.lo)), hi = UM_MIN(p->hi, um_start(r, run.hi));
    um_transfer(r, job->queue, (struct um_transfer){UM_TO_HOST, UM_FOR_HELD, lo, hi, 0});
    um_keep_frames_until(r, run, fence);
    // A store that begins later waits for this copy, which would undo it.
    for (size_t b = run.lo; b < run.hi; b++) r->blocks[b].transfer = fence;
}

// Blocks that must stay open cannot become invalid. So the part's bytes are copied into them, right behind the work.
// An update of a block with a twin is merged instead, by um_finish_held.
static void keep_on_host(struct um_job *job, const struct um_part *p, struct um_run run, struct um_fence fence) {
    struct um_region *r = p->region;
    um_mark(r, run, STATE, DIRTY);
    UM_EACH_RUN(copied, r, run, DIRTY, um_updates(p->mode) ? TWINNED : 0) copy_back(job, p, copied, fence);
    wait_before_returning(job, p, fence);
}

// Whether the host has newer data in the rest of a block, as it can after external work was prepared.
static bool rest_is_dirty(const struct um_part *p, size_t b) {
    const struct um_region *r = p->region;
    return um_is(r, b, DIRTY) && !um_is(r, b, BLANK) && (p->lo > um_start(r, b) || p->hi < um_end_of(r, b));
}

static void invalidate(struct um_job *job, const struct um_part *p, struct um_fence fence) {
    struct um_region *r = p->region;
    struct um_run rest = p->run;
    if (rest_is_dirty(p, rest.lo)) {
        keep_on_host(job, p, um_one(rest.lo), fence);
        rest.lo++;
    }
    if (rest.lo < rest.hi && rest_is_dirty(p, rest.hi - 1)) {
        rest.hi--;
        keep_on_host(job, p, um_one(rest.hi), fence);
    }
    UM_EACH_RUN(run, r, rest, DIRTY | CLEAN | ARRIVING, HELD | READABLE) um_mark(r, run, STATE | BLANK, INVALID);
    UM_EACH_RUN(run, r, rest, HELD | READABLE, 0) keep_on_host(job, p, run, fence);
}

static void commit(struct um_job *job, const struct um_part *p, struct um_fence fence) {
    struct um_region *r = p->region;
    um_learn_job(&r->history);
    if (!p->shift)
        UM_EACH_RUN(run, r, p->run, UPLOADED_EARLY | WANTED, 0) um_mark(r, run, UPLOADED_EARLY | WANTED, 0);
    if (p->mode & UM_TAKES) {
        UM_EACH_RUN(run, r, p->run, ARRIVING, 0) um_mark(r, run, STATE, INVALID);
        UM_EACH_RUN(run, r, p->run, CLEAN, HELD | BLANK) um_mark(r, run, STATE, INVALID | INTACT);
    }
    if (um_is_prefetch(job)) return;

    bool ordered = !(p->mode & UM_CONCURRENT);
    if (!ordered) job->queue->concurrent = fence.seq;
    um_flags open = p->held | (p->mode & UM_WRITES ? READABLE : WRITABLE);
    if (ordered && (p->mode & UM_IN_PLACE) && um_any(r, p->run, open)) wait_before_returning(job, p, fence);
    if (!(p->mode & UM_WRITES)) return;

    um_flags outdated = INTACT | COPIED_ANYWHERE | PARTLY_DIRTY | PARTLY_FETCHED;
    UM_EACH_RUN(run, r, p->run, outdated, 0) um_mark(r, run, outdated, 0);
    if (p->mode & UM_IN_PLACE)
        UM_EACH_RUN(run, r, p->run, CLEAN, 0) um_mark(r, run, STATE, DIRTY);
    else
        invalidate(job, p, fence);
}

void um_commit(struct um_job *job, struct um_fence fence) {
    if (!um_is_prefetch(job)) um_record_uses(job, fence);
    UM_EACH_PART(p, job) commit(job, p, fence);
    uint64_t stamp = um_stamp_of(job->queue);
    if (!stamp) return;
    UM_EACH_PART(p, job)
        if ((p->mode & (UM_WRITES | UM_CONCURRENT)) == UM_WRITES) um_stamp(p->region, p->run, stamp);
}

static bool is_small_result(const struct um_job *job, const struct um_part *p) {
    if (!um_is_slab(p->region) || (p->mode & (UM_WRITES | UM_IMPLIED | UM_IN_PLACE)) != UM_WRITES) return false;
    // Of the parts that write one block, only the first counts.
    for (; p > job->parts && p[-1].region == p->region && p[-1].run.lo == p->run.lo; p--)
        if (p[-1].mode & UM_WRITES) return false;
    return true;
}

// Fetches the small results that the host is expected to read, before it asks. The job's fence has been submitted.
void um_push_results(const struct um_job *job, struct um_fence fence) {
    UM_EACH_PART(p, job) {
        if (!is_small_result(job, p)) continue;
        struct um_region *r = p->region;
        um_learn_result(&r->history, p->run.lo);
        if (um_expects_read_result(&r->history, p->run.lo) && um_is(r, p->run.lo, INVALID))
            um_push(r, p->run.lo, &fence);
    }
}
