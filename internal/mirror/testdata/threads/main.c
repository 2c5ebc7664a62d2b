// Threads use one mirror at random, and compare what they read with plain arrays. Each thread has bytes of its own,
// which lie right beside those of the others, so that every block is shared.
//
//   threads SEED STEPS
#include <sys/mman.h>
#include <unistd.h>

#include "../../../pager/testdata/policy.h"
#include "../../../pager/testdata/threads/fake.h"
#include "../../../pager/watch.h"
#include "../../mirror.h"

#define LENGTH(array) (sizeof(array) / sizeof *(array))

// The first two segments share a sync queue. A segment has room for runs of several blocks.
enum { WORKERS = 4, SEGMENTS = 3, QUEUES = 2, STRIDE = 256 << 10, BYTES = SEGMENTS * STRIDE };
// Each place has one byte for each worker, and then a counter that all of them add to.
enum { PLACE_BYTES = 8 << 10, PLACES = BYTES / PLACE_BYTES, COUNTER_OFFSET = 8 };

static uintptr_t base;
static _Alignas(8) char device_memory[BYTES];
static struct um_mirror *mirror;
static struct um_sync_queue *segment_queues[SEGMENTS];
static int steps;

// The device does a queue's work only when somebody waits for it, so a missing wait gives a wrong result. It has no
// lock, so ThreadSanitizer reports two threads that use one queue, or one segment's memory, at once.

enum { COPY, MERGE, UPDATE };

struct work {
    uintptr_t kind;
    uint64_t args[6];
};

struct queue {
    struct work work[8];
    size_t count;
    unsigned looks;
};

static char *memory_at(uintptr_t addr) { return addr - base < BYTES ? &device_memory[addr - base] : (char *)addr; }

static void merge(char *dst, const char *now, const char *before, size_t bytes) {
    for (size_t at = 0; at < bytes; at += 1024) {
        if (memcmp(now + at, before + at, 1024) == 0) continue;
        for (size_t i = at; i < at + 1024; i++)
            if (now[i] != before[i]) dst[i] = now[i];
    }
}

static void carry_out(const struct work *w) {
    char *dst = memory_at(w->args[0]);
    if (w->kind == MERGE) {
        merge(dst, memory_at(w->args[1]), memory_at(w->args[2]), w->args[3]);
    } else if (w->kind == UPDATE) {
        *(uint64_t *)w->args[5] = *(uint64_t *)dst;
        *(uint64_t *)dst += w->args[3];
    } else if (w->args[1]) {
        memcpy(dst, memory_at(w->args[1]), w->args[2]);
    } else {
        memset(dst, 0, w->args[2]);
    }
}

static int add(struct queue *q, struct work work) {
    CHECK(q->count < LENGTH(q->work), "too much work is unfinished");
    q->work[q->count++] = work;
    return UM_OK;
}

static int copy(struct um_device *device, void *queue, uintptr_t dst, uintptr_t src, size_t bytes) {
    return add(queue, (struct work){COPY, {dst, src, bytes}});
}

static int zero(struct um_device *device, void *queue, uintptr_t dst, size_t bytes) {
    return copy(device, queue, dst, 0, bytes);
}

static int launch(struct um_device *device, void *queue, const struct um_kernel *kernel, const struct um_grid *grid,
                  const void *params) {
    struct work work = {kernel->handle};
    memcpy(work.args, params, kernel->param_bytes);
    return add(queue, work);
}

// Some waits run out, so that faults leave their fetches unfinished.
static int reach(struct um_device *device, void *queue, uint64_t seq, int64_t deadline) {
    struct queue *q = queue;
    if (deadline != UM_NEVER && ++q->looks % 3 == 0) return UM_PENDING;
    for (size_t i = 0; i < q->count; i++) carry_out(&q->work[i]);
    q->count = 0;
    return UM_OK;
}

static int fence(struct um_device *device, void *queue, uint64_t seq) { return UM_OK; }
static void *open_queue(struct um_device *device, bool timed) { return calloc(1, sizeof(struct queue)); }
static void close_queue(struct um_device *device, void *queue) { free(queue); }

static struct um_device device = {.open_queue = open_queue,
                                  .close_queue = close_queue,
                                  .copy = copy,
                                  .zero = zero,
                                  .launch = launch,
                                  .fence = fence,
                                  .reach = reach};

struct worker {
    pthread_t thread;
    size_t index;
    uint64_t random;
    char want[PLACES];
    uint64_t added; // to all counters together
};

static uint64_t below(struct worker *w, uint64_t n) {
    w->random = w->random * 6364136223846793005 + 1442695040888963407;
    return (w->random >> 33) % n;
}

static size_t segment_of(size_t place) { return place * PLACE_BYTES / STRIDE; }
static struct um_sync_queue *queue_of(size_t place) { return segment_queues[segment_of(place)]; }
static uintptr_t byte_of(const struct worker *w, size_t place) { return base + place * PLACE_BYTES + w->index; }
static uintptr_t counter_of(size_t place) { return base + place * PLACE_BYTES + COUNTER_OFFSET; }
static void succeed(int status) { CHECK(status == UM_OK, "status %d", status); }

static void exchange(struct worker *w, size_t place) { succeed(um_mirror_exchange(mirror, segment_of(place))); }

static void load(struct worker *w, size_t place) {
    char got = *(volatile char *)byte_of(w, place);
    CHECK(got == w->want[place], "the host has %d at place %zu, want %d", got, place, w->want[place]);
}

static void store(struct worker *w, size_t place) {
    w->want[place] = below(w, 128);
    *(volatile char *)byte_of(w, place) = w->want[place];
}

static void read_on_device(struct worker *w, size_t place) {
    char got;
    exchange(w, place);
    succeed(um_sync_queue_read(queue_of(place), &got, byte_of(w, place), 1));
    CHECK(got == w->want[place], "the device has %d at place %zu, want %d", got, place, w->want[place]);
}

static void write_on_device(struct worker *w, size_t place) {
    exchange(w, place);
    w->want[place] = below(w, 3) ? below(w, 128) : 0;
    if (w->want[place])
        succeed(um_sync_queue_write(queue_of(place), byte_of(w, place), &w->want[place], 1));
    else
        succeed(um_sync_queue_copy(queue_of(place), byte_of(w, place), 0, 1));
    exchange(w, place);
    load(w, place);
}

static void count(struct worker *w, size_t place) {
    uint64_t old;
    succeed(um_sync_queue_update(queue_of(place), counter_of(place), sizeof old, 0, 1, 0, &old));
    w->added++;
}

// Linux gives EFAULT where the host would fault, so the calls show that exchanges leave a held block open.
static void system_call(struct worker *w, size_t place) {
    char *byte = (char *)byte_of(w, place);
    bool writes = below(w, 2);
    int ends[2];
    CHECK(pipe(ends) == 0, "pipe: %m");
    struct um_watch *watch = um_enter_watch((uintptr_t)byte);
    succeed(watch->ops->hold(watch->owner, &(struct um_buffer){(uintptr_t)byte, 1, writes, 1}));
    write_on_device(w, place);
    char passed = below(w, 128);
    CHECK(write(ends[1], writes ? &passed : byte, 1) == 1, "write: %m");
    CHECK(read(ends[0], writes ? byte : &passed, 1) == 1, "read: %m");
    if (writes) w->want[place] = passed;
    CHECK(passed == w->want[place], "Linux read %d at place %zu, want %d", passed, place, w->want[place]);
    read_on_device(w, place);
    watch->ops->release(watch->owner, (uintptr_t)byte, 1, writes);
    um_leave_watch(watch);
    close(ends[0]);
    close(ends[1]);
}

static void scan(struct worker *w, size_t place) {
    for (size_t p = place; p < PLACES; p++) load(w, p);
}

static void (*const step_kinds[])(struct worker *, size_t place) = {
    load, load, store, store, store, exchange, read_on_device, write_on_device, count, system_call, scan,
};

static void *work(void *worker) {
    struct worker *w = worker;
    for (int i = 0; i < steps; i++) {
        size_t place = below(w, PLACES);
        step_kinds[below(w, LENGTH(step_kinds))](w, place);
    }
    for (size_t place = 0; place < PLACES; place++) read_on_device(w, place);
    return NULL;
}

static uintptr_t map(int protection, int flags, int file, size_t bytes) {
    void *addr = mmap(NULL, bytes, protection, flags, file, 0);
    CHECK(addr != MAP_FAILED, "map: %m");
    return (uintptr_t)addr;
}

int main(int argc, char **argv) {
    CHECK(argc == 3, "usage: threads SEED STEPS");
    steps = atoi(argv[2]);
    CHECK(um_install_handler() == UM_HANDLER_OURS, "no handler");

    // The space only lends its device. It has no memory, and lies in a granule of its own.
    static int64_t backed;
    static struct um_counters counters;
    struct um_space *space =
        um_space_open((uintptr_t)3 << UM_GRANULE_SHIFT, UM_HUGE_PAGE, 0, -1, eager_paging(), &backed, false);
    CHECK(space && um_space_attach(space, &device, &counters) == UM_OK, "no space");

    static const struct um_kernel merging = {MERGE, "merge", 4 * sizeof(uint64_t)};
    static const struct um_kernel updating = {UPDATE, "update", 6 * sizeof(uint64_t)};
    struct um_sync_queue *queues[QUEUES];
    for (int i = 0; i < QUEUES; i++) {
        uintptr_t staging = map(PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 2 * UM_STAGE);
        queues[i] = um_sync_queue_open(um_queue_open(space, 0), staging, &merging, &updating);
    }
    for (int i = 0; i < SEGMENTS; i++) segment_queues[i] = queues[i / 2];

    int file = memfd_create("mirror", 0);
    CHECK(file >= 0 && ftruncate(file, BYTES) == 0, "memfd: %m");
    base = map(PROT_NONE, MAP_SHARED, file, BYTES);
    mirror =
        um_mirror_open(base, map(PROT_READ | PROT_WRITE, MAP_SHARED, file, BYTES), STRIDE, SEGMENTS, segment_queues);
    CHECK(mirror, "no mirror");
    um_mirror_extend(mirror, STRIDE);

    static struct worker workers[WORKERS];
    for (size_t i = 0; i < WORKERS; i++) {
        workers[i] = (struct worker){.index = i, .random = atol(argv[1]) * WORKERS + i};
        CHECK(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0, "no thread");
    }
    uint64_t added = 0, counted = 0;
    for (size_t i = 0; i < WORKERS; i++) {
        pthread_join(workers[i].thread, NULL);
        added += workers[i].added;
    }
    for (size_t place = 0; place < PLACES; place++) counted += *(uint64_t *)memory_at(counter_of(place));
    CHECK(added > 0 && counted == added, "the counters have %lu of %lu additions", counted, added);
    CHECK(counters.read_faults && counters.write_faults, "the run took no faults");

    um_mirror_close(mirror);
    for (int i = 0; i < QUEUES; i++) um_sync_queue_close(queues[i]);
    um_space_stop(space);
    um_space_close(space);
    return 0;
}
