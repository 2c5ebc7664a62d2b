// Work that runs on the program's own streams, and counts as the work of one of our queues.
//
// The queue adopts such a stream. Two events keep the stream's work in its place in the queue's order. The stream
// waits for the queue's lead, which stands behind the queue's own work, such as uploads. And the queue joins the stream
// before its next own work or fence, by an event behind the stream's work.
//
// A lead is renewed only when the queue has had work of its own. So while nothing has to move, streams do not wait for
// each other, and a launch costs one event. That event is recorded at once: later the stream may be gone, be captured,
// or have work that waits for the host.
#include <stdlib.h>

#include "table.h"

enum { MOST_ADOPTED = 32 }; // a further one takes the place of an earlier one

struct adopted {
    unsigned long long stream_id;
    uint64_t lead; // the number of the last that it has waited for, or 0
    cu_event done; // made on first use
    bool unjoined; // the queue has not waited for done
};

// A fence can be placed during a launch, so the pager's lock on the queue is not enough.
struct adoptions {
    pthread_mutex_t lock; // guards the rest, and is not held during the program's call
    cu_event lead;
    uint64_t leads;
    bool lead_is_outdated;
    const struct queue *followed; // with followed_seq, the last fence that the queue has followed
    uint64_t followed_seq;
    struct adopted all[MOST_ADOPTED], *last;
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
    a->lead_is_outdated = true;
    pthread_mutex_unlock(&a->lock);
}

// Each launch follows an unfinished upload again, and a new lead would also stand behind the streams that were joined.
void um_cuda_note_follow(struct queue *q, const struct queue *other, uint64_t seq) {
    struct adoptions *a = q->adoptions;
    if (!a) return;
    pthread_mutex_lock(&a->lock);
    if (other != a->followed || seq > a->followed_seq) {
        a->lead_is_outdated = true;
        a->followed = other;
        a->followed_seq = seq;
    }
    pthread_mutex_unlock(&a->lock);
}

void um_cuda_free_adoptions(struct queue *q) {
    struct adoptions *a = q->adoptions;
    if (!a) return;
    for (int i = 0; i < MOST_ADOPTED; i++)
        if (a->all[i].done) um_cu.cuEventDestroy(a->all[i].done);
    if (a->lead) um_cu.cuEventDestroy(a->lead);
    free(a);
}

static struct adoptions *adoptions_of(struct queue *q) {
    if (q->adoptions) return q->adoptions;
    struct adoptions *a = malloc(sizeof *a);
    if (a) *a = (struct adoptions){.lock = PTHREAD_MUTEX_INITIALIZER, .lead_is_outdated = true};
    q->adoptions = a;
    return a;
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

// Makes the work's stream the last one, and renews the lead if the stream needs that.
static cu_result admit_locked(struct gpu *gpu, struct queue *q, struct adoptions *a, const struct um_cuda_work *work) {
    UM_CONTEXT_ONLY(gpu->context);
    if (q->timing) um_cuda_time_work(q);
    struct adopted *stream = find_locked(q, a, work->stream_id);
    TRY(make_event(&stream->done));
    if (work->ordered && stream != a->last) {
        join_locked(q, a);
        a->lead_is_outdated = true;
    }
    a->last = stream;
    if (!a->lead_is_outdated) return 0;
    TRY(make_event(&a->lead));
    TRY(um_cu.cuEventRecord(a->lead, q->stream));
    a->leads++;
    a->lead_is_outdated = false;
    return 0;
}

static cu_result follow_lead_locked(struct adoptions *a, const struct um_cuda_work *work) {
    if (a->last->lead == a->leads) return 0;
    TRY(um_cu.cuStreamWaitEvent((cu_stream)work->stream, a->lead, 0));
    a->last->lead = a->leads;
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
    struct adoptions *a = adoptions_of(q);
    if (!a) return UM_CUDA_ERROR_OUT_OF_MEMORY;
    pthread_mutex_lock(&a->lock);
    cu_result result = admit_locked(gpu, q, a, work);
    if (!result) result = follow_lead_locked(a, work);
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
