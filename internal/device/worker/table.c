// A worker process as the pager sees it: each entry of the table sends a packet of work, or reads the shared status.
#include "table.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

// A queue's index in the array below is its number in the protocol. When a queue has been closed, a later one takes
// its number. Work on other queues may still be about to wait for a fence of the closed one, so the fences that the
// worker sees never start again: a queue's own count from 1, and are sent with its base added.
struct queue {
    bool open;                   // guarded by queues_lock
    uint64_t base;               // the last fence of the number's earlier queues
    _Atomic uint64_t last_fence; // as it was sent
};

struct worker {
    struct um_device table;
    int socket;
    bool checks;
    struct um_shared_status *shared_status;
    atomic_bool timed;
    pthread_mutex_t output_lock;
    int output;
    _Atomic off_t shown; // how much of the output has been written out; changes under output_lock
    pthread_mutex_t queues_lock;
    struct queue queues[UM_MAX_QUEUES];
};

static uint32_t index_of(const struct worker *w, const struct queue *q) { return q - w->queues; }

static struct um_progress *progress_of(struct worker *w, const struct queue *q) {
    return &w->shared_status->queues[index_of(w, q)];
}

static uint64_t sent_seq(const struct queue *q, uint64_t seq) { return q->base + seq; }

// The socket closes once the worker's last thread is gone, so nothing writes to memory after this.
// The worker never answers on it, so it becomes readable only then. Not every sandbox reports a hang-up.
static int gone(struct worker *w, int timeout_ms) {
    struct pollfd p = {.fd = w->socket, .events = POLLIN};
    return poll(&p, 1, timeout_ms) > 0;
}

static int post(struct um_device *device, void *queue, struct um_work work, const void *params, size_t bytes) {
    struct worker *w = (struct worker *)device;
    work.queue = index_of(w, queue);
    work.timed = w->timed;
    struct iovec parts[] = {{&work, sizeof work}, {(void *)params, bytes}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
    while (sendmsg(w->socket, &message, MSG_NOSIGNAL) < 0) {
        if (errno == EINTR) continue;
        shutdown(w->socket, SHUT_WR); // ends the worker, if it has not ended already
        while (!gone(w, -1)) {
        }
        return UM_LOST;
    }
    return UM_OK;
}

// A closed queue may still have fences to announce, which would pass for those of its successor.
static bool is_free(struct worker *w, const struct queue *q) {
    return !q->open && um_reached(progress_of(w, q), q->last_fence);
}

static void *open_queue(struct um_device *device, bool timed) {
    struct worker *w = (struct worker *)device;
    if (timed) w->timed = true;
    struct queue *found = NULL;
    pthread_mutex_lock(&w->queues_lock);
    for (int i = 0; i < UM_MAX_QUEUES && !found; i++)
        if (is_free(w, &w->queues[i])) found = &w->queues[i];
    if (found) {
        found->open = true;
        found->base = found->last_fence;
    }
    pthread_mutex_unlock(&w->queues_lock);
    return found;
}

// The packet goes first, so that the worker has it before any work of the number's next queue.
static void close_queue(struct um_device *device, void *queue) {
    struct worker *w = (struct worker *)device;
    post(device, queue, (struct um_work){.kind = UM_CLOSE_QUEUE}, NULL, 0);
    pthread_mutex_lock(&w->queues_lock);
    ((struct queue *)queue)->open = false;
    pthread_mutex_unlock(&w->queues_lock);
}

static int copy(struct um_device *device, void *queue, uintptr_t dst, uintptr_t src, size_t bytes) {
    return post(device, queue, (struct um_work){.kind = UM_COPY, .dst = dst, .src = src, .bytes = bytes}, NULL, 0);
}

static int zero(struct um_device *device, void *queue, uintptr_t dst, size_t bytes) {
    return post(device, queue, (struct um_work){.kind = UM_ZERO, .dst = dst, .bytes = bytes}, NULL, 0);
}

// Sends at least one packet, so that a launch that was given nothing is checked too.
static int post_grants(struct um_device *device, void *queue, const char *next) {
    struct um_grants grants;
    memcpy(&grants, next, sizeof grants);
    next += sizeof grants;
    size_t left = grants.count * sizeof(struct um_grant);
    int status;
    do {
        const size_t most = UM_MAX_PARAM_BYTES / sizeof(struct um_grant) * sizeof(struct um_grant);
        size_t bytes = left < most ? left : most;
        struct um_work work = {.kind = UM_GRANT, .bytes = bytes, .seq = grants.time};
        status = post(device, queue, work, next, bytes);
        next += bytes;
        left -= bytes;
    } while (left && status == UM_OK);
    return status;
}

static int launch(struct um_device *device, void *queue, const struct um_kernel *kernel, const struct um_grid *grid,
                  const void *params) {
    if (kernel->param_bytes > UM_MAX_PARAM_BYTES) return -E2BIG;
    if (((struct worker *)device)->checks) {
        int status = post_grants(device, queue, (const char *)params + kernel->param_bytes);
        if (status != UM_OK) return status;
    }
    struct um_work work = {.kind = UM_LAUNCH, .kernel = kernel->handle, .shared_bytes = grid->shared_bytes};
    work.cooperative = grid->cooperative;
    memcpy(work.blocks, grid->blocks, sizeof work.blocks);
    memcpy(work.threads, grid->threads, sizeof work.threads);
    return post(device, queue, work, params, kernel->param_bytes);
}

static int fence(struct um_device *device, void *queue, uint64_t seq) {
    struct queue *q = queue;
    struct um_work work = {.kind = UM_FENCE, .seq = sent_seq(q, seq)};
    atomic_store_explicit(&q->last_fence, work.seq, memory_order_relaxed);
    return post(device, q, work, NULL, 0);
}

static int follow(struct um_device *device, void *queue, void *other, uint64_t seq) {
    struct um_work work = {
        .kind = UM_FOLLOW, .other = index_of((struct worker *)device, other), .seq = sent_seq(other, seq)};
    return post(device, queue, work, NULL, 0);
}

// Sleeps and does not spin, since the worker needs the core.
static int reach(struct um_device *device, void *queue, uint64_t seq, int64_t deadline) {
    const int64_t between_looks_at_worker = 10 * UM_MILLISECOND;
    struct worker *w = (struct worker *)device;
    struct um_progress *progress = progress_of(w, queue);
    uint64_t sent = sent_seq(queue, seq);
    while (!um_reached(progress, sent)) {
        if (gone(w, 0)) return um_reached(progress, sent) ? UM_OK : UM_LOST;
        int64_t left = deadline ? deadline - um_now() : 0;
        if (left <= 0) return UM_PENDING;
        struct timespec timeout = um_timespec(left < between_looks_at_worker ? left : between_looks_at_worker);
        um_sleep_until(progress, sent, &timeout);
    }
    return UM_OK;
}

_Static_assert(UM_TIMES_RING == UM_FENCE_RING, "the pager reads a fence's times before it reuses its place");

static void times(struct um_device *device, void *queue, uint64_t seq, int64_t *start, int64_t *end) {
    struct worker *w = (struct worker *)device;
    struct um_times t = w->shared_status->times[index_of(w, queue)][sent_seq(queue, seq) % UM_TIMES_RING];
    *start = t.start;
    *end = t.end;
}

static int set_stopwatch(struct um_device *device, void *queue, bool running) {
    return post(device, queue, (struct um_work){.kind = running ? UM_START_STOPWATCH : UM_STOP_STOPWATCH}, NULL, 0);
}

static int read_stopwatch(struct um_device *device, void *queue, int64_t *total) {
    *total = __atomic_load_n(&progress_of((struct worker *)device, queue)->stopwatch, __ATOMIC_SEQ_CST);
    return UM_OK;
}

// Kernels print into a file. Were it the program's output, that could be a full pipe which a goroutine
// drains, and a fault that waits for the kernel would wait for the Go scheduler.
static void flush(struct um_device *device, void *queue, uint64_t seq) {
    (void)queue;
    (void)seq;
    struct worker *w = (struct worker *)device;
    char text[16384];
    pthread_mutex_lock(&w->output_lock);
    off_t before = w->shown;
    for (;;) {
        ssize_t bytes = pread(w->output, text, sizeof text, w->shown);
        if (bytes <= 0) break;
        ssize_t written = write(STDOUT_FILENO, text, bytes);
        if (written >= 0)
            w->shown += written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            w->shown += bytes;
    }
    if (w->shown > before) fallocate(w->output, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, w->shown);
    pthread_mutex_unlock(&w->output_lock);
}

static bool has_output(struct um_device *device) {
    struct worker *w = (struct worker *)device;
    struct stat file;
    return fstat(w->output, &file) || file.st_size > w->shown;
}

static void explain(struct um_device *device, const char *suspects, char *text, size_t size) {
    const struct um_shared_status *shared_status = ((struct worker *)device)->shared_status;
    if (*shared_status->failure)
        snprintf(text, size, "%.*s", (int)sizeof shared_status->failure, shared_status->failure);
    else
        snprintf(text, size, "the worker process was killed%s%s", *suspects ? " during " : "", suspects);
}

struct um_device *um_worker_table(int work_socket, int status_file, int output_file, bool checks) {
    struct worker *w = calloc(1, sizeof *w);
    if (!w) return NULL;
    w->table = (struct um_device){
        .open_queue = open_queue,
        .close_queue = close_queue,
        .copy = copy,
        .zero = zero,
        .launch = launch,
        .fence = fence,
        .follow = follow,
        .reach = reach,
        .times = times,
        .flush = flush,
        .explain = explain,
        .gather = um_gather_by_copies,
        .has_output = has_output,
        .set_stopwatch = set_stopwatch,
        .read_stopwatch = read_stopwatch,
    };
    pthread_mutex_init(&w->output_lock, NULL);
    pthread_mutex_init(&w->queues_lock, NULL);
    w->output = output_file;
    w->checks = checks;
    w->socket = work_socket;
    w->shared_status = mmap(NULL, sizeof *w->shared_status, PROT_READ | PROT_WRITE, MAP_SHARED, status_file, 0);
    if (w->shared_status != MAP_FAILED) return &w->table;
    free(w);
    return NULL;
}

struct um_shared_status *um_worker_status(struct um_device *device) {
    return ((struct worker *)device)->shared_status;
}

void um_worker_free(struct um_device *device) {
    flush(device, NULL, 0);
    munmap(((struct worker *)device)->shared_status, sizeof(struct um_shared_status));
    free(device);
}
