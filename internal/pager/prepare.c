// What must be so before a job's work is queued.
#include "checker.h"
#include "job.h"

int um_reserve_job_uses(const struct um_job *job) {
    enum { MOST_USES_OF_A_PART = 6 };
    size_t in_region = 0;
    UM_EACH_PART(p, job) {
        in_region = p > job->parts && p[-1].region == p->region ? in_region + 1 : 1;
        UM_TRY(um_reserve_uses(p->region, MOST_USES_OF_A_PART * in_region));
    }
    return UM_OK;
}

// A replica is filled from the host's copy.
static int prepare_replica(const struct um_job *job, const struct um_part *p, struct um_obstacle *obstacle) {
    struct um_region *r = p->region;
    struct um_attached_device *dev = job->queue->dev;
    if (!um_needs_upload(job, p)) return UM_OK;
    UM_EACH_RUN(stale, r, p->run, STATE, COPIED(dev->index)) {
        UM_TRY(um_check_uses(r, stale, UM_CHANGES, obstacle));
        UM_TRY(um_require_data(r, stale, job->cause, obstacle));
        UM_TRY(um_require_pinned_for(r, stale, dev, obstacle));
    }
    return UM_OK;
}

// A peer's queue cannot follow a queue of the home's, so the host waits for the home's uploads. Nor would the peer
// notice that the home has failed.
static int check_homes(const struct um_part *p, struct um_obstacle *obstacle) {
    struct um_region *r = p->region;
    UM_EACH_CHUNK(piece, r, p->run) {
        struct um_attached_device *home = um_chunk_of(r, piece.lo)->home;
        UM_TRY(um_check_fence((struct um_fence){home->uploads, r->uploaded[home->index]}, obstacle));
        if (home->lost) return um_lost_status(home);
    }
    return UM_OK;
}

// Whether the job had better use held blocks in place, which is for the heap to arrange. Merging them costs the host
// several passes over their bytes, and a job that only implies them is unlikely to touch them at all.
static bool held_too_much(const struct um_part *p) {
    struct um_region *r = p->region;
    if ((p->mode & UM_FIXED) || !um_any(r, p->run, HELD)) return false;
    if (p->mode & UM_IMPLIED) return true;
    if (!um_updates(p->mode)) return false;
    UM_EACH_CHUNK(piece, r, p->run)
        if (um_holds_cover_much(r, UM_MAX(p->lo, um_start(r, piece.lo)), UM_MIN(p->hi, um_start(r, piece.hi))))
            return true;
    return false;
}

static int prepare_home(const struct um_job *job, const struct um_part *p, struct um_obstacle *obstacle) {
    struct um_region *r = p->region;
    if (held_too_much(p)) return UM_HELD;
    if (p->mode & UM_PEER) UM_TRY(check_homes(p, obstacle));
    if (um_any(r, p->run, LOST)) return um_lost_status(r->lost_on);
    if (um_any(r, p->run, FILLING)) return um_pause(obstacle, UM_NEVER);
    // An upload conflicts with what other devices do at the home.
    struct um_use_filter peers = {.none_of = UM_CONCURRENT | UM_IN_PLACE, .except = job->queue->dev};
    UM_EACH_RUN(moving, r, p->run, DIRTY | p->held, 0) UM_TRY(um_check_uses(r, moving, peers, obstacle));
    UM_EACH_RUN(moving, r, p->run, DIRTY | p->held, BLANK) UM_TRY(um_require_pinned(r, moving, obstacle));
    return UM_OK;
}

static int prepare_part(const struct um_job *job, const struct um_part *p, struct um_obstacle *obstacle) {
    struct um_region *r = p->region;
    r->last_user = job->queue->dev;
    if (p->ticket.run.hi) UM_TRY(um_check_tickets(r, &p->ticket, obstacle));
    if (!(p->mode & UM_CONCURRENT)) UM_TRY(um_check_leases(r, p->run, p->closes, obstacle));
    if (p->shift) return prepare_replica(job, p, obstacle);
    struct um_run group = p->ticket.run.hi ? p->ticket.run : p->run;
    if (p->group_mode) UM_TRY(um_check_other_devices(r, group, p->group_mode, job->queue->dev, obstacle));
    return p->mode & UM_IN_PLACE ? um_require_data(r, p->run, job->cause, obstacle) : prepare_home(job, p, obstacle);
}

static bool is_own_work(const struct um_obstacle *obstacle) {
    return obstacle->kind == UM_PIN || obstacle->kind == UM_FILL;
}

// A job starts again at its first part after each obstacle, and each of many parts may need a block filled, pinned or
// fetched. This gets that work done, or at least begun, for one part after another. It waits for nobody else's work.
void um_ready_parts(const struct um_job *job) {
    UM_EACH_PART(p, job) {
        for (;;) {
            struct um_obstacle obstacle;
            struct um_region *r = um_lock_at(job->queue->dev->space, p->lo);
            int status = prepare_part(job, p, &obstacle);
            um_unlock_region(r);
            if (status != UM_PENDING || !is_own_work(&obstacle)) break;
            um_wait_for_obstacle(&obstacle, UM_NEVER);
        }
    }
}

int um_protect_part(const struct um_part *p) {
    struct um_region *r = p->region;
    if (p->mode & UM_CONCURRENT) return UM_OK;
    if (r->space->checker && p->closes && um_any(r, p->run, HELD)) um_forgive_range(r->space, p->lo, p->hi - p->lo);
    return um_lower(r, p->run, p->closes ? 0 : READABLE, p->held);
}

// Whether a part is a small input that stays writable, and of which upload.c sends a snapshot.
static bool stays_open(const struct um_job *job, const struct um_part *p) {
    struct um_region *r = p->region;
    size_t b = p->run.lo;
    if (!um_is(r, b, WRITABLE) || !um_is_slab(r) || um_is(r, b, HELD)) return false;
    if (!job->kernel || (p->mode & ~UM_FIXED) != UM_READS || p->shift) return false;
    // A snapshot is taken at once, so it would miss what unfinished work is still to store in the host's copy.
    struct um_obstacle unused;
    if (um_expects_new_input(&r->history, b, r->blocks[b].bytes))
        return um_check_uses(r, p->run, UM_CHANGES, &unused) == UM_OK && um_has_snapshots(job->queue->dev);
    if (!um_is(r, b, SNAPPED)) um_learn_input(&r->history, b, r->blocks[b].bytes, true);
    return false;
}

static int protect_parts(struct um_job *job) {
    UM_EACH_PART(p, job) {
        struct um_region *r = p->region;
        if (um_is_prefetch(job) && (p->mode & UM_IN_PLACE)) continue;
        // A streak that ended at this range says nothing about the next touch of it.
        if (p->run.lo && !(p->mode & UM_CONCURRENT)) um_end_streaks(&r->history, um_one(p->run.lo - 1));
        if (!stays_open(job, p)) UM_TRY(um_protect_part(p));
    }
    return UM_OK;
}

// Protects and uploads, unless it meets an obstacle.
int um_prepare(struct um_job *job, struct um_obstacle *obstacle) {
    if (job->queue->dev->lost) return um_lost_status(job->queue->dev);
    UM_TRY(um_reserve_job_uses(job));
    bool moves = false;
    UM_EACH_PART(p, job) {
        UM_TRY(prepare_part(job, p, obstacle));
        moves = moves || um_needs_upload(job, p);
    }
    if (moves) UM_TRY(um_require_twins(job, obstacle));
    UM_TRY(protect_parts(job));
    return moves ? um_upload_parts(job) : UM_OK;
}

// The job's parts all lie in one region, which is locked. Holds are left to the whole job, which answers for its twins.
static int upload_in_region(struct um_job *job, struct um_obstacle *obstacle) {
    bool moves = false;
    UM_EACH_PART(p, job) {
        if (um_any(p->region, p->run, HELD)) return UM_OK;
        moves = moves || um_needs_upload(job, p);
    }
    if (!moves) return UM_OK;
    UM_TRY(um_reserve_room(job->queue, obstacle));
    int status = um_prepare(job, obstacle);
    um_release_room(job->queue);
    return status;
}

// Prepares the slabs of a job one by one, as far as that takes no wait. The job itself will meet any failure again.
void um_upload_apart(const struct um_job *job) {
    struct um_job some = *job;
    for (; some.parts < job->parts + job->count; some.parts += some.count) {
        struct um_region *r = some.parts->region;
        for (some.count = 1; some.parts + some.count < job->parts + job->count && some.parts[some.count].region == r;)
            some.count++;
        if (!um_is_slab(r)) continue;
        struct um_obstacle obstacle;
        um_lock_region(r);
        int status = upload_in_region(&some, &obstacle);
        um_unlock_region(r);
        if (status == UM_PENDING && is_own_work(&obstacle)) um_wait_for_obstacle(&obstacle, UM_NEVER);
    }
}
