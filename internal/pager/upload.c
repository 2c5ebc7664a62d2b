// Bringing the device what a job reads: to a chunk's home, or to a replica. The uploads go in up to three batches:
//
//   1. the gathered pages of partly dirty blocks, and the snapshots of open inputs that are in use, on the job's queue
//   2. the blocks that no unfinished work uses, on the device's upload queue, where they overlap with earlier kernels
//   3. all other blocks, on the job's queue, behind the kernels that still use their old contents
#include "job.h"

bool um_needs_upload(const struct um_job *job, const struct um_part *p) {
    if (p->shift) return !um_all(p->region, p->run, COPIED(job->queue->dev->index));
    return !(p->mode & UM_IN_PLACE) && um_any(p->region, p->run, DIRTY | p->held);
}

// Finds the blocks whose contents must reach the device. For an input those are all. For an output they are only the
// blocks at its ends that also have other bytes.
static void needed_runs(const struct um_part *p, struct um_run runs[2]) {
    runs[0] = p->run;
    runs[1] = (struct um_run){0, 0};
    if (p->mode & UM_READS) return;
    struct um_run whole = um_covered(p->region, p->lo, p->hi - p->lo);
    if (whole.lo == whole.hi) return;
    runs[0].hi = whole.lo;
    runs[1] = (struct um_run){whole.hi, p->run.hi};
}

// Makes the job's queue follow the last upload of each of its regions on the device's queue for uploads.
int um_follow_uploads(struct um_job *job) {
    struct um_attached_device *dev = job->queue->dev;
    const struct um_region *followed = NULL;
    UM_EACH_PART(p, job) {
        if ((p->mode & UM_IN_PLACE) || p->region == followed) continue;
        followed = p->region;
        UM_TRY(um_follow(job->queue, (struct um_fence){dev->uploads, followed->uploaded[dev->index]}));
    }
    return UM_OK;
}

// A batch is a number of transfers under one fence. It begins work on its queue only when it has a first transfer.
struct batch {
    struct um_job *job;
    struct um_queue *queue;                    // NULL until join chooses one
    struct um_fence fence;                     // zero until the work has begun
    uintptr_t lo, hi;                          // what it has uploaded of the current part
    const struct um_region *nothing_to_follow; // the last region in which it has found no use of another queue
};

// Comes before each transfer of the bytes [lo, hi) in a batch.
static int join(struct batch *batch, uintptr_t lo, uintptr_t hi) {
    batch->lo = batch->hi ? UM_MIN(batch->lo, lo) : lo;
    batch->hi = UM_MAX(batch->hi, hi);
    if (batch->fence.queue) return UM_OK;
    struct um_queue *stream = batch->job->queue;
    // An idle stream does its own uploads, which spares it a wait across queues.
    if (!batch->queue) batch->queue = um_fence_wait(um_tail(stream), 0) == UM_OK ? stream : stream->dev->uploads;
    batch->fence = um_begin(batch->queue);
    return batch->queue == stream ? um_follow_uploads(batch->job) : UM_OK;
}

static int join_after_uses(struct batch *batch, const struct um_part *p, uintptr_t lo, uintptr_t hi) {
    UM_TRY(join(batch, lo, hi));
    // Each of many parts in a held block comes here, and must not walk the uses that the last such job has left.
    if (p->region == batch->nothing_to_follow) return UM_OK;
    if (!um_any_to_follow(p->region, batch->queue)) batch->nothing_to_follow = p->region;
    return um_follow_uses(p->region, lo + p->shift, hi + p->shift, UM_WRITES, batch->queue);
}

static int upload_run(struct batch *batch, const struct um_part *p, struct um_run run) {
    if (p->shift) return um_replicate(p->region, run, p->shift, batch->fence, batch->job->cause);
    return um_upload(p->region, run, batch->fence, batch->job->cause);
}

// Visits the blocks that the device lacks, and that go there whole from the host's copy.
#define EACH_LACKING(run, batch, p, within)                           \
    UM_EACH_RUN(run, (p)->region, within, (p)->shift ? STATE : DIRTY, \
                (p)->held | WRITABLE | ((p)->shift ? COPIED((batch)->job->queue->dev->index) : BLANK))

// Whether an upload of some blocks may go on any queue. A peer leaves all to its own queue, since the home's queues
// would not know to wait for the peer's upload queue. On the job's queue the upload is recorded as a use, which all
// devices see.
static bool is_free(const struct um_part *p, struct um_run run) {
    struct um_obstacle unused;
    return !(p->mode & UM_PEER) && !um_check_uses(p->region, run, (struct um_use_filter){.shift = p->shift}, &unused);
}

static bool is_open_input(const struct um_part *p, struct um_run within) {
    struct um_region *r = p->region;
    return um_is_slab(r) && !p->shift && um_any(r, within, WRITABLE) && !um_any(r, within, HELD);
}

// Sends a snapshot of an open input, if it has changed. Where that cannot be done, the input is protected after all,
// and goes as any other block.
static int send_snapshot(struct batch *batch, const struct um_part *p, bool in_use) {
    struct um_region *r = p->region;
    size_t b = p->run.lo;
    enum um_comparison comparison = um_compare_snapshot(r, b);
    if (comparison == UM_DISPLACED) {
        um_unlearn_input(&r->history, b);
        return um_protect_part(p);
    }
    um_learn_input(&r->history, b, r->blocks[b].bytes, comparison == UM_DIFFERENT);
    if (comparison == UM_SAME) return UM_OK;
    uintptr_t lo = um_start(r, b), hi = um_end_of(r, b);
    UM_TRY(in_use ? join_after_uses(batch, p, lo, hi) : join(batch, lo, hi));
    int status = um_upload_snapshot(r, b, batch->fence, batch->job->cause);
    return status == UM_PENDING ? um_protect_part(p) : status;
}

// Uploads the blocks that no unfinished work uses.
static int upload_free_blocks(struct batch *batch, const struct um_part *p, struct um_run within) {
    struct um_region *r = p->region;
    if (is_open_input(p, within) && is_free(p, within)) UM_TRY(send_snapshot(batch, p, false));
    EACH_LACKING(run, batch, p, within) {
        if (!is_free(p, run)) continue;
        UM_TRY(join(batch, um_start(r, run.lo), um_start(r, run.hi)));
        UM_TRY(upload_run(batch, p, run));
    }
    return UM_OK;
}

static int zero_blank_blocks(struct batch *batch, const struct um_part *p, struct um_run within) {
    struct um_region *r = p->region;
    UM_EACH_RUN(run, r, within, BLANK, p->held | CLEAN) {
        uintptr_t lo = um_start(r, run.lo), hi = um_end_of(r, run.hi - 1);
        UM_TRY(join_after_uses(batch, p, lo, hi));
        UM_TRY(UM_QUEUE_WORK(batch->queue, zero, lo, hi - lo));
        um_trace_work(batch->queue, UM_ZERO, batch->job->cause, r, lo, hi);
        um_mark(r, run, STATE, CLEAN);
    }
    return UM_OK;
}

// Uploads the rest on the stream, behind the kernels that still use the old contents.
static int upload_in_order(struct batch *batch, const struct um_part *p, struct um_run within) {
    struct um_region *r = p->region;
    EACH_LACKING(run, batch, p, within) {
        UM_TRY(join_after_uses(batch, p, um_start(r, run.lo), um_start(r, run.hi)));
        UM_TRY(upload_run(batch, p, run));
    }
    if (!p->shift) UM_TRY(zero_blank_blocks(batch, p, within));
    if (!(p->mode & UM_READS) || um_is_prefetch(batch->job)) return UM_OK;
    // The host may be writing other bytes of a held block, so it stays dirty. One with a twin has been uploaded.
    UM_EACH_RUN(run, r, within, p->held, p->shift ? 0 : TWINNED) {
        uintptr_t lo = UM_MAX(p->lo, um_start(r, run.lo)), hi = UM_MIN(p->hi, um_start(r, run.hi));
        UM_TRY(join_after_uses(batch, p, lo, hi));
        UM_TRY(um_transfer(r, batch->queue, (struct um_transfer){UM_TO_DEVICE, UM_FOR_HELD, lo, hi, p->shift}));
        um_keep_frames_until(r, run, batch->fence);
        batch->job->held_until = batch->fence;
    }
    return UM_OK;
}

// Gathers the dirty pages of many blocks in one piece of work. That may be a kernel, so it goes on the launch's own
// stream. The host's next write waits for the pages to be read, so they are gathered only if separate copies would not
// have gone sooner.
static int gather_dirty_pages(struct batch *batch, const struct um_part *p, struct um_run within) {
    struct um_region *r = p->region;
    const struct um_paging *paging = &r->space->paging;
    if (p->shift || !batch->job->kernel || !paging->rules.gather) return UM_OK;
    struct um_run all = {um_find(r, within, PARTLY_DIRTY), 0};
    int64_t count = 0;
    UM_EACH_RUN(partial, r, within, PARTLY_DIRTY, 0) {
        for (size_t b = partial.lo; b < partial.hi; b++) count += um_gathers(r, b);
        all.hi = partial.hi;
    }
    if (count < paging->fewest_gathered || !um_waits_no_longer(r, all, batch->queue)) return UM_OK;
    UM_TRY(join_after_uses(batch, p, um_start(r, all.lo), um_end_of(r, all.hi - 1)));
    return um_gather_dirty_pages(r, all, batch->fence, batch->job->cause);
}

static int upload_pieces(struct batch *batch, const struct um_part *p, struct um_run within) {
    struct um_region *r = p->region;
    if (!um_is_slab(r)) return gather_dirty_pages(batch, p, within);
    if (p->shift) return UM_OK;
    if (is_open_input(p, within) && !is_free(p, within)) UM_TRY(send_snapshot(batch, p, true));
    // An input that has been protected again need not go if its home has it.
    UM_EACH_RUN(closed, r, within, SNAPPED, WRITABLE)
        for (size_t b = closed.lo; b < closed.hi; b++)
            if (um_compare_snapshot(r, b) == UM_SAME) um_mark(r, um_one(b), STATE, CLEAN);
    return UM_OK;
}

static void note_uses(const struct batch *batch, const struct um_part *p) {
    if (batch->queue == batch->job->queue) {
        uint32_t mode = UM_WRITES | UM_UPLOADS | (p->mode & UM_PEER);
        um_add_use(p->region, (struct um_use){batch->fence, batch->lo + p->shift, batch->hi + p->shift, mode});
    }
    // The copies to several replicas may read one block at once. A block has only one transfer fence, so each is a use.
    if (p->shift) um_add_use(p->region, (struct um_use){batch->fence, batch->lo, batch->hi, UM_READS | UM_IN_PLACE});
}

static int upload(struct um_job *job, struct um_queue *queue,
                  int (*step)(struct batch *, const struct um_part *, struct um_run)) {
    struct batch batch = {.job = job, .queue = queue};
    int status = UM_OK;
    UM_EACH_PART(p, job) {
        if (status || !um_needs_upload(job, p)) continue;
        struct um_run runs[2];
        needed_runs(p, runs);
        batch.lo = 0;
        batch.hi = 0;
        for (int i = 0; i < 2 && !status; i++) status = step(&batch, p, runs[i]);
        if (batch.hi) note_uses(&batch, p);
    }
    int ended = batch.fence.queue ? um_end(batch.queue, NULL) : UM_OK;
    return status ? status : ended;
}

// The parts must be protected already.
int um_upload_parts(struct um_job *job) {
    UM_TRY(upload(job, job->queue, upload_pieces));
    UM_TRY(upload(job, NULL, upload_free_blocks));
    return upload(job, job->queue, upload_in_order);
}
