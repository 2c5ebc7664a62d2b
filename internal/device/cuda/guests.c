// Work that runs on the program's own streams, and counts as the work of one of our queues.
//
// Such a stream is a guest of the queue. Two events keep a guest's work in its place in the queue's order. The guest
// waits for the queue's lead, which stands behind the queue's own work, such as uploads. And the queue joins the guest
// before its next own work or fence, by an event behind the guest's work.
//
// A lead is renewed only when the queue has had work of its own. So while nothing has to move, guests do not wait for
// each other, and a launch costs one event. That event is recorded at once: later the stream may be gone, be captured,
// or have work that waits for the host.
#include <stdlib.h>

#include "table.h"

enum { MOST_GUESTS = 32 }; // a further one takes the place of an earlier one

struct guest {
    unsigned long long stream_id;
    uint64_t lead; // the number of the last that it has waited for, or 0
    cu_event done; // made on first use
    bool unjoined; // the queue has not waited for done
};

// A fence can be placed during a launch, so the pager's lock on the queue is not enough.
struct guests {
    pthread_mutex_t lock; // guards the rest, and is not held during the program's call
    cu_event lead;
    uint64_t leads;
    bool lead_is_outdated;
    const struct queue *followed; // with followed_seq, the last fence that the queue has followed
    uint64_t followed_seq;
    struct guest all[MOST_GUESTS], *last;
    unsigned arrivals;
};

// If the queue cannot wait, the host does. That fails only with the context, as the next fence then does.
static void wait_for(struct queue *q, cu_event event) {
    if (um_cu.cuStreamWaitEvent(q->stream, event, 0) == 0) return;
    UM_RELAXED;
    um_cu.cuEventSynchronize(event);
}

static void join_locked(struct queue *q, struct guests *g) {
    for (struct guest *guest = g->all; guest < g->all + MOST_GUESTS; guest++) {
        if (guest->unjoined) wait_for(q, guest->done);
        guest->unjoined = false;
    }
}

void um_cuda_join_guests(struct queue *q) {
    struct guests *g = q->guests;
    if (!g) return;
    pthread_mutex_lock(&g->lock);
    join_locked(q, g);
    pthread_mutex_unlock(&g->lock);
}

void um_cuda_lead_guests(struct queue *q) {
    struct guests *g = q->guests;
    if (!g) return;
    pthread_mutex_lock(&g->lock);
    g->lead_is_outdated = true;
    pthread_mutex_unlock(&g->lock);
}

// Each launch follows an unfinished upload again, and a new lead would also stand behind the guests that were joined.
void um_cuda_note_follow(struct queue *q, const struct queue *other, uint64_t seq) {
    struct guests *g = q->guests;
    if (!g) return;
    pthread_mutex_lock(&g->lock);
    if (other != g->followed || seq > g->followed_seq) {
        g->lead_is_outdated = true;
        g->followed = other;
        g->followed_seq = seq;
    }
    pthread_mutex_unlock(&g->lock);
}

void um_cuda_free_guests(struct queue *q) {
    struct guests *g = q->guests;
    if (!g) return;
    for (int i = 0; i < MOST_GUESTS; i++)
        if (g->all[i].done) um_cu.cuEventDestroy(g->all[i].done);
    if (g->lead) um_cu.cuEventDestroy(g->lead);
    free(g);
}

static struct guests *guests_of(struct queue *q) {
    if (q->guests) return q->guests;
    struct guests *g = malloc(sizeof *g);
    if (g) *g = (struct guests){.lock = PTHREAD_MUTEX_INITIALIZER, .lead_is_outdated = true};
    q->guests = g;
    return g;
}

static struct guest *find_locked(struct queue *q, struct guests *g, unsigned long long stream_id) {
    for (unsigned i = 0; i < g->arrivals && i < MOST_GUESTS; i++)
        if (g->all[i].stream_id == stream_id) return &g->all[i];
    struct guest *guest = &g->all[g->arrivals++ % MOST_GUESTS];
    if (guest->unjoined) wait_for(q, guest->done);
    if (guest == g->last) g->last = NULL;
    *guest = (struct guest){.stream_id = stream_id, .done = guest->done};
    return guest;
}

static cu_result make_event(cu_event *event) {
    return *event ? 0 : um_cu.cuEventCreate(event, UM_CU_EVENT_DISABLE_TIMING);
}

// Makes the work's stream the last guest, and renews the lead if the stream needs that.
static cu_result admit_locked(struct gpu *gpu, struct queue *q, struct guests *g, const struct um_cuda_work *work) {
    UM_CONTEXT_ONLY(gpu->context);
    if (q->timing) um_cuda_time_work(q);
    struct guest *guest = find_locked(q, g, work->stream_id);
    TRY(make_event(&guest->done));
    if (work->ordered && guest != g->last) {
        join_locked(q, g);
        g->lead_is_outdated = true;
    }
    g->last = guest;
    if (!g->lead_is_outdated) return 0;
    TRY(make_event(&g->lead));
    TRY(um_cu.cuEventRecord(g->lead, q->stream));
    g->leads++;
    g->lead_is_outdated = false;
    return 0;
}

static cu_result follow_lead_locked(struct guests *g, const struct um_cuda_work *work) {
    if (g->last->lead == g->leads) return 0;
    TRY(um_cu.cuStreamWaitEvent((cu_stream)work->stream, g->lead, 0));
    g->last->lead = g->leads;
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

static cu_result mark_done_locked(struct gpu *gpu, struct queue *q, struct guest *guest,
                                  const struct um_cuda_work *work) {
    if ((cu_context)work->context != gpu->context) return join_other_context(gpu, q, work);
    TRY(um_cu.cuEventRecord(guest->done, (cu_stream)work->stream));
    guest->unjoined = true;
    return 0;
}

// The thread has the program's context, and the pager's lock on the queue.
cu_result um_cuda_run_intercepted(struct gpu *gpu, struct queue *q, struct um_cuda_work *work) {
    struct guests *g = guests_of(q);
    if (!g) return UM_CUDA_ERROR_OUT_OF_MEMORY;
    pthread_mutex_lock(&g->lock);
    cu_result result = admit_locked(gpu, q, g, work);
    if (!result) result = follow_lead_locked(g, work);
    pthread_mutex_unlock(&g->lock);
    if (result) return result;

    TRY(um_cuda_run(work));

    pthread_mutex_lock(&g->lock);
    result = mark_done_locked(gpu, q, g->last, work);
    pthread_mutex_unlock(&g->lock);
    // The work is queued, so this must not be taken for a refusal.
    if (result) um_cuda_await_stream(work->stream);
    return 0;
}
