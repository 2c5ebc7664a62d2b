// Work that runs on the program's own streams, and counts as the work of one of our queues.
//
// The queue adopts such a stream, and events keep the stream's work in its place in the queue's order. The queue joins
// the stream before its next own work or fence, by an event behind the stream's work. That event is recorded at once:
// later the stream may be gone, be captured, or have work that waits for the host.
//
// In turn the stream waits for two leads. One stands behind the queue's own work. The other stands behind the fences
// that the queue has followed, such as those of uploads, and has a stream to itself: on the queue's it would also stand
// behind the streams that were joined. A lead is renewed only when it has more to stand behind. So adopted streams wait
// for each other only if the queue has had work of its own, and a launch for which nothing has to move costs one event.
#include <stdlib.h>

#include "table.h"

enum { MOST_ADOPTED = 32 }; // a further one takes the place of an earlier one

enum { OWN_WORK, FOLLOWED, LEADS };

struct lead {
    cu_stream stream;
    cu_event event;
    uint64_t number; // how often the event has been recorded
    bool is_outdated;
};

struct adopted {
    unsigned long long stream_id;
    uint64_t waited_for[LEADS]; // the number of each lead when the stream last did so
    cu_event done;              // made on first use
    bool unjoined;              // the queue has not waited for done
};

// A fence can be placed during a launch, so the pager's lock on the queue is not enough.
struct adoptions {
    pthread_mutex_t lock; // guards the rest, and is not held during the program's call
    struct lead leads[LEADS];
    struct adopted all[MOST_ADOPTED], *last;
    bool last_is_behind_all; // the other streams' work comes before the later work of the last one
    unsigned arrivals;
};

// If the queue cannot wait, the host does. That fails only with the context, as the next fence then does.
static void wait_for(struct queue *q, cu_event event) {
    if (um_cu.cuStreamWaitEvent(q->stream, event, 0) == 0) return;
    UM_RELAXED;
    um_cu.cuEventSynchronize(event);
}

static void join_locked(struct queue *q, struct adoptions *a) {
    for (struct adopted *stream = a->all; stream < a->all + MOST_ADOPTED; stream++) {
        if (stream->unjoined) wait_for(q, stream->done);
        stream->unjoined = false;
    }
}

void um_cuda_join_adopted(struct queue *q) {
    struct adoptions *a = q->adoptions;
    if (!a) return;
    pthread_mutex_lock(&a->lock);
    join_locked(q, a);
    pthread_mutex_unlock(&a->lock);
}

void um_cuda_lead_adopted(struct queue *q) {
    struct adoptions *a = q->adoptions;
    if (!a) return;
    pthread_mutex_lock(&a->lock);
    a->leads[OWN_WORK].is_outdated = true;
    pthread_mutex_unlock(&a->lock);
}

cu_result um_cuda_follow_for_adopted(struct queue *q, cu_event event) {
    struct adoptions *a = q->adoptions;
    if (!a) return 0;
    pthread_mutex_lock(&a->lock);
    cu_result result = um_cu.cuStreamWaitEvent(a->leads[FOLLOWED].stream, event, 0);
    a->leads[FOLLOWED].is_outdated = true;
    pthread_mutex_unlock(&a->lock);
    return result;
}

void um_cuda_free_adoptions(struct queue *q) {
    struct adoptions *a = q->adoptions;
    if (!a) return;
    for (int i = 0; i < MOST_ADOPTED; i++)
        if (a->all[i].done) um_cu.cuEventDestroy(a->all[i].done);
    for (int i = 0; i < LEADS; i++)
        if (a->leads[i].event) um_cu.cuEventDestroy(a->leads[i].event);
    um_cu.cuStreamDestroy(a->leads[FOLLOWED].stream);
    free(a);
}

// The first lead also stands behind all that the queue has followed so far.
static cu_result start_adopting(struct gpu *gpu, struct queue *q) {
    UM_IN_CONTEXT(gpu->context);
    struct adoptions *a = malloc(sizeof *a);
    if (!a) return UM_CUDA_ERROR_OUT_OF_MEMORY;
    *a = (struct adoptions){.lock = PTHREAD_MUTEX_INITIALIZER,
                            .leads[OWN_WORK] = {.stream = q->stream, .is_outdated = true}};
    cu_result result = um_cu.cuStreamCreate(&a->leads[FOLLOWED].stream, UM_CU_STREAM_NON_BLOCKING);
    if (result)
        free(a);
    else
        q->adoptions = a;
    return result;
}

static struct adopted *find_locked(struct queue *q, struct adoptions *a, unsigned long long stream_id) {
    for (unsigned i = 0; i < a->arrivals && i < MOST_ADOPTED; i++)
        if (a->all[i].stream_id == stream_id) return &a->all[i];
    struct adopted *stream = &a->all[a->arrivals++ % MOST_ADOPTED];
    if (stream->unjoined) wait_for(q, stream->done);
    if (stream == a->last) a->last = NULL;
    *stream = (struct adopted){.stream_id = stream_id, .done = stream->done};
    return stream;
}

static cu_result make_event(cu_event *event) {
    return *event ? 0 : um_cu.cuEventCreate(event, UM_CU_EVENT_DISABLE_TIMING);
}

static cu_result renew(struct lead *lead) {
    if (!lead->is_outdated) return 0;
    TRY(make_event(&lead->event));
    TRY(um_cu.cuEventRecord(lead->event, lead->stream));
    lead->number++;
    lead->is_outdated = false;
    return 0;
}

// Makes the work's stream the last one, and renews the leads.
static cu_result admit_locked(struct gpu *gpu, struct queue *q, struct adoptions *a, const struct um_cuda_work *work) {
    bool is_same = a->last && a->last->stream_id == work->stream_id;
    if (!is_same) a->last_is_behind_all = false;
    bool joins = work->ordered && !a->last_is_behind_all;
    bool renews = a->leads[OWN_WORK].is_outdated || a->leads[FOLLOWED].is_outdated;
    if (is_same && !joins && !renews && !q->timing) return 0;
    UM_CONTEXT_ONLY(gpu->context);
    if (q->timing) um_cuda_time_work(q);
    struct adopted *stream = find_locked(q, a, work->stream_id);
    TRY(make_event(&stream->done));
    if (joins) {
        join_locked(q, a);
        a->last_is_behind_all = true;
        a->leads[OWN_WORK].is_outdated = true;
    }
    a->last = stream;
    TRY(renew(&a->leads[OWN_WORK]));
    return renew(&a->leads[FOLLOWED]);
}

static cu_result follow_leads_locked(struct adoptions *a, const struct um_cuda_work *work) {
    for (int i = 0; i < LEADS; i++) {
        if (a->last->waited_for[i] == a->leads[i].number) continue;
        TRY(um_cu.cuStreamWaitEvent((cu_stream)work->stream, a->leads[i].event, 0));
        a->last->waited_for[i] = a->leads[i].number;
    }
    return 0;
}

// An event belongs to the context of its stream. The program may destroy its own contexts, so none of theirs is kept.
static cu_result join_other_context(struct gpu *gpu, struct queue *q, const struct um_cuda_work *work) {
    UM_IN_CONTEXT((cu_context)work->context);
    cu_event done = NULL;
    TRY(make_event(&done));
    cu_result result = um_cu.cuEventRecord(done, (cu_stream)work->stream);
    if (!result) {
        UM_CONTEXT_ONLY(gpu->context);
        wait_for(q, done);
    }
    um_cu.cuEventDestroy(done);
    return result;
}

static cu_result mark_done_locked(struct gpu *gpu, struct queue *q, struct adopted *stream,
                                  const struct um_cuda_work *work) {
    if ((cu_context)work->context != gpu->context) return join_other_context(gpu, q, work);
    TRY(um_cu.cuEventRecord(stream->done, (cu_stream)work->stream));
    stream->unjoined = true;
    return 0;
}

// The thread has the program's context, and the pager's lock on the queue.
cu_result um_cuda_run_intercepted(struct gpu *gpu, struct queue *q, struct um_cuda_work *work) {
    if (!q->adoptions) TRY(start_adopting(gpu, q));
    struct adoptions *a = q->adoptions;
    pthread_mutex_lock(&a->lock);
    cu_result result = admit_locked(gpu, q, a, work);
    if (!result) result = follow_leads_locked(a, work);
    pthread_mutex_unlock(&a->lock);
    if (result) return result;

    TRY(um_cuda_run(work));

    pthread_mutex_lock(&a->lock);
    result = mark_done_locked(gpu, q, a->last, work);
    pthread_mutex_unlock(&a->lock);
    // The work is queued, so this must not be taken for a refusal.
    if (result) um_cuda_await_stream(work->stream);
    return 0;
}
