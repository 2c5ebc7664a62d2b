#include "fake.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <unistd.h>

static uintptr_t base;
static uint64_t device_memory[SPACE_BYTES / CELL];

uintptr_t map_space(int *file) {
    int fd = *file = memfd_create("pager", 0);
    CHECK(fd >= 0 && ftruncate(fd, SPACE_BYTES) == 0, "memfd: %m");
    // ThreadSanitizer allows few addresses, and those that the kernel picks are among them.
    void *range =
        mmap(NULL, 2 * SPACE_BYTES + UM_HUGE_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(range != MAP_FAILED, "reserve: %m");
    base = ((uintptr_t)range + UM_HUGE_PAGE - 1) / UM_HUGE_PAGE * UM_HUGE_PAGE;
    CHECK(mmap((void *)base, SPACE_BYTES, PROT_NONE, MAP_SHARED | MAP_FIXED, fd, 0) != MAP_FAILED, "map: %m");
    CHECK(mmap((void *)(base + SPACE_BYTES), SPACE_BYTES, PROT_NONE, MAP_SHARED | MAP_FIXED, fd, 0) != MAP_FAILED,
          "map: %m");
    scramble(base, SPACE_BYTES);
    return base;
}

static bool on_device(uintptr_t addr) { return addr - base < SPACE_BYTES; }

static uint64_t *cell(uintptr_t addr, size_t i) {
    addr += i * CELL;
    return on_device(addr) ? &device_memory[(addr - base) / CELL] : (uint64_t *)addr;
}

void scramble(uintptr_t addr, size_t bytes) {
    for (size_t i = 0; i < bytes / CELL; i++) *cell(addr, i) = 0xbad;
}

struct work {
    enum { TRANSFER, COPY, KERNEL, FENCE, FOLLOW, STOP } kind;
    struct params params;
    struct queue *other;
    uint64_t seq;
};

// No entry is used twice: handing one back would order its queue's work before whoever takes it.
#define MOST_WORK ((size_t)1 << 16)

struct queue {
    struct fake *device;
    pthread_t thread;
    pthread_mutex_t lock; // of those who add work
    sem_t added;
    size_t count;
    _Atomic uint64_t reached;
    atomic_bool ended; // by the device's failure
    struct work work[MOST_WORK];
};

static int reach(struct um_device *device, void *queue, uint64_t seq, int64_t deadline) {
    struct queue *q = queue;
    for (;;) {
        bool ended = q->ended;
        if (q->reached >= seq) return UM_OK;
        if (ended) return UM_LOST;
        if (um_now() >= deadline) return UM_PENDING;
        usleep(20);
    }
}

// Work may write what a transfer still reads, since the pager then takes the transfer's target for stale.
// So that one pair of accesses is atomic. Either is still a race with every plain access.
// A fetch may also bring an intact block its own bytes again, while a kernel reads those in place. That is no store.
static void transfer(struct params p) {
    for (size_t i = 0; i < p.cells; i++) {
        uint64_t value = __atomic_load_n(cell(p.src, i), __ATOMIC_RELAXED);
        if (*cell(p.dst, i) != value) *cell(p.dst, i) = value;
    }
}

static void compute(struct params p) {
    for (size_t i = 0; i < p.cells; i++)
        __atomic_store_n(cell(p.dst, i), p.add + (p.keeps ? *cell(p.dst, i) : 0) + (p.src ? *cell(p.src, i) : 0),
                         __ATOMIC_RELAXED);
}

static void run_kernel(struct fake *device, struct params p) {
    if (p.add % 4 == 0) usleep(p.add % 1500); // some outlast the handler's longest wait
    if (atomic_fetch_sub_explicit(&device->kernels_left, 1, memory_order_relaxed) == 1) {
        p.add++;
        device->failed = true;
    }
    compute(p);
}

static void carry_out(struct queue *q, const struct work *w) {
    if (w->kind == TRANSFER)
        transfer(w->params);
    else if (w->kind == COPY)
        compute(w->params);
    else if (w->kind == KERNEL)
        run_kernel(q->device, w->params);
    else
        q->reached = w->seq;
}

static void *run_queue(void *queue) {
    struct queue *q = queue;
    for (struct work *w = q->work;; w++) {
        while (sem_wait(&q->added)) {
        }
        if (w->kind == STOP) return NULL;
        if (w->kind == FOLLOW) {
            reach(&q->device->table, w->other, w->seq, INT64_MAX);
            continue;
        }
        pthread_rwlock_rdlock(&q->device->working);
        bool failed = q->device->failed;
        if (!failed) carry_out(q, w);
        pthread_rwlock_unlock(&q->device->working);
        if (!failed) continue;
        // A device reports its loss only once all its work has stopped.
        pthread_rwlock_wrlock(&q->device->working);
        pthread_rwlock_unlock(&q->device->working);
        q->ended = true;
    }
}

static int add(struct queue *q, struct work work) {
    pthread_mutex_lock(&q->lock);
    CHECK(q->count < MOST_WORK, "a queue was given %zu pieces of work", q->count);
    q->work[q->count++] = work;
    sem_post(&q->added);
    pthread_mutex_unlock(&q->lock);
    return UM_OK;
}

static void *open_queue(struct um_device *device, bool timed) {
    struct queue *q = mmap(NULL, sizeof *q, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(q != MAP_FAILED, "map: %m");
    q->device = (struct fake *)device;
    pthread_mutex_init(&q->lock, NULL);
    sem_init(&q->added, 0, 0);
    CHECK(pthread_create(&q->thread, NULL, run_queue, q) == 0, "no thread");
    return q;
}

// The memory stays, since another queue may have yet to pass a fence of this one.
static void close_queue(struct um_device *device, void *queue) {
    add(queue, (struct work){STOP});
    pthread_join(((struct queue *)queue)->thread, NULL);
}

static int copy(struct um_device *device, void *queue, uintptr_t dst, uintptr_t src, size_t bytes) {
    CHECK(!src || dst % CELL == src % CELL, "a copy of %zu bytes from %#lx to %#lx", bytes, src, dst);
    size_t skip = -dst % CELL, cells = (bytes + CELL - 1 - skip) / CELL; // those that start in the range
    return add(queue, (struct work){src && on_device(src) != on_device(dst) ? TRANSFER : COPY,
                                    {dst + skip, src ? src + skip : 0, cells}});
}

static int zero(struct um_device *device, void *queue, uintptr_t dst, size_t bytes) {
    return copy(device, queue, dst, 0, bytes);
}

static int launch(struct um_device *device, void *queue, const struct um_kernel *kernel, const struct um_grid *grid,
                  const void *params) {
    return add(queue, (struct work){KERNEL, *(const struct params *)params});
}

static int fence(struct um_device *device, void *queue, uint64_t seq) {
    return add(queue, (struct work){FENCE, .seq = seq});
}

static int follow(struct um_device *device, void *queue, void *other, uint64_t seq) {
    return add(queue, (struct work){FOLLOW, .other = other, .seq = seq});
}

static void times(struct um_device *device, void *queue, uint64_t seq, int64_t *start, int64_t *end) {
    *end = um_now();
}
static void flush(struct um_device *device, void *queue, uint64_t seq) {}
static bool has_output(struct um_device *device) { return true; }
static int pin(struct um_device *device, uintptr_t addr, size_t bytes) { return UM_OK; }
static void unpin(struct um_device *device, uintptr_t addr) {}
static bool busy(struct um_device *device) { return false; }
static void explain(struct um_device *device, const char *suspects, char *text, size_t size) {
    snprintf(text, size, "%s failed", suspects);
}

void open_fake(struct fake *device, bool pins) {
    pthread_rwlock_init(&device->working, NULL);
    device->table = (struct um_device){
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
        .has_output = has_output,
        .explain = explain,
        .pin = pins ? pin : NULL,
        .unpin = pins ? unpin : NULL,
        .busy = pins ? busy : NULL,
        .gather = um_gather_by_copies,
        .costly_fences = pins,
    };
}
