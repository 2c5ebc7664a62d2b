// Threads do random things to one space, as the heap would, and compare what they read with plain arrays.
//
//   threads SEED STEPS [rolling|lazy|mixed] [traced] [cramped] [failing] [caching]
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "../policy.h"
#include "fake.h"

enum { WORKERS = 6, DEVICES = 2, IN_PLACE = -1 };
enum { BLOCK_CELLS = UM_HUGE_PAGE / CELL, SLOT_SHIFT = 17, SLOT_CELLS = (1 << SLOT_SHIFT) / CELL };
enum { MOST_BLOCKS = UM_CHUNK / UM_HUGE_PAGE + 3, MOST_CELLS = MOST_BLOCKS * BLOCK_CELLS };
#define REPLICA_SHIFT (SPACE_BYTES / 2)
#define LENGTH(array) (sizeof(array) / sizeof *(array))

// An area is a region whose chunks move together.
struct area {
    pthread_rwlock_t claim; // keeps launches away from a move
    uintptr_t addr;
    size_t bytes;
    int home;
    bool cached; // its first chunk is
};

// A slice is cells that one worker alone writes, with what they must hold.
struct slice {
    struct area *area;
    uintptr_t addr;
    size_t cells;
    uint64_t *want;
};

struct worker {
    pthread_t thread;
    uint64_t random;
    struct area area, scratch;
    struct slice array, stripe, slot; // all of its area, part of striped's blocks, and an allocation in the slab
    struct um_queue *queues[DEVICES];
    struct um_counters counters;
};

static struct um_space *space;
static struct fake devices[DEVICES];
static struct um_queue *common_queues[DEVICES];
static struct um_counters device_counters[DEVICES], common_counters;
static struct area striped, slab, constants;
static struct slice table; // all of constants, which everyone reads
static struct worker workers[WORKERS];
static int steps;
static _Atomic int parkings;
static bool caching; // the host has room for only a few blocks of what is at home on device 0
static bool failing; // a device fails on the way. A bare touch of its data would be fatal, so the host always holds

static uint64_t below(struct worker *w, uint64_t n) {
    w->random = w->random * 6364136223846793005 + 1442695040888963407;
    return (w->random >> 33) % n;
}

static size_t bytes_of(struct slice s) { return s.cells * CELL; }
static struct slice cut(struct slice s, size_t first, size_t cells) {
    return (struct slice){s.area, s.addr + first * CELL, cells, s.want + first};
}

static struct slice some_of(struct worker *w, struct slice s, size_t most) {
    most = most < s.cells ? most : s.cells;
    size_t cells = (size_t[]){1, most, 1 + below(w, most), 1 + below(w, most)}[below(w, 4)];
    return cut(s, below(w, s.cells - cells + 1), cells);
}

static struct slice own(struct worker *w) {
    return (struct slice[]){w->array, w->stripe, w->stripe, w->slot}[below(w, 4)];
}
static struct slice some(struct worker *w) { return some_of(w, own(w), MOST_CELLS); }

static struct um_queue *queue_on(struct worker *w, int device) {
    return below(w, 3) ? w->queues[device] : common_queues[device];
}

static bool succeeded(int status) {
    CHECK(status == UM_OK || (failing && status >= UM_LOST), "status %d", status);
    CHECK(status == UM_OK || strstr(um_device_loss(space, status - UM_LOST), "failed"), "the loss is not explained");
    return status == UM_OK;
}

static void create(struct area *a, unsigned block_shift) {
    CHECK(um_region_create(space, a->addr, a->bytes, block_shift) == UM_OK, "no region");
    a->home = IN_PLACE;
    a->cached = false;
}

// The caller has the area to itself.
static void move_to(struct area *a, int home) {
    if (a->cached && um_uncache_chunk(space, a->addr) == UM_HELD) return;
    for (size_t at = 0; at < a->bytes; at += UM_CHUNK) {
        int64_t start = um_clock();
        um_vacate(space, a->addr + at);
        um_drop_replica(space, a->addr + at, REPLICA_SHIFT, 1);
        size_t bytes = a->bytes - at < UM_CHUNK ? a->bytes - at : UM_CHUNK;
        scramble(a->addr + at, bytes);
        scramble(a->addr + at + REPLICA_SHIFT, bytes);
        um_trace_move(space, a->addr + at, 0, UM_EVICTION, UM_FOR_LIMIT, start);
        if (home == IN_PLACE)
            succeeded(um_pin_in_place(space, a->addr + at, 0));
        else
            um_set_home(space, a->addr + at, home);
    }
    a->home = home;
    a->cached = caching && home == 0 && a != &constants && um_cache_chunk(space, a->addr) == UM_OK;
}

static void destroy(struct area *a) {
    CHECK(um_retire(space, a->addr, a->bytes, &(bool){false}) == UM_OK, "not retired");
    for (size_t at = 0; at < a->bytes; at += UM_CHUNK) um_vacate(space, a->addr + at);
    um_region_destroy(space, a->addr);
}

// Device 1 is a peer of device 0 and has the replicas. Device 0 uses in place what is not its own.
static struct um_access access_from(int device, struct slice s, uint32_t mode) {
    struct um_access a = {s.addr, bytes_of(s), mode};
    if (s.area->home == device) return a;
    if (device == 1 && s.area == &constants)
        a.shift = REPLICA_SHIFT;
    else if (device == 1 && s.area->home == 0)
        a.mode |= UM_PEER;
    else
        a.mode |= UM_IN_PLACE | UM_READS;
    return a;
}

static uintptr_t pointer(struct um_access a) { return a.addr + (a.mode & UM_IN_PLACE ? SPACE_BYTES : a.shift); }

static void load(struct slice s) {
    for (size_t i = 0; i < s.cells; i++) {
        uint64_t got = *(volatile uint64_t *)(s.addr + i * CELL);
        CHECK(got == s.want[i], "%#lx holds %#lx, want %#lx", s.addr + i * CELL, got, s.want[i]);
    }
}

static void store(struct worker *w, struct slice s) {
    for (size_t i = 0; i < s.cells; i++) *(volatile uint64_t *)(s.addr + i * CELL) = s.want[i] = below(w, 1 << 30);
}

// The kernel reads as much of source as dst has, unless that is NULL.
static bool run_kernel(struct worker *w, struct slice dst, const struct slice *source) {
    static const struct um_kernel kernel = {.name = "compute", .param_bytes = sizeof(struct params), .prints = true};
    static const struct um_grid grid = {{1, 1, 1}, {1, 1, 1}};
    if (source) dst = some_of(w, dst, source->cells);
    struct slice src = source ? cut(*source, below(w, source->cells - dst.cells + 1), dst.cells) : dst;
    int device = below(w, DEVICES), status;
    struct um_queue *q = queue_on(w, device);
    bool keeps = below(w, 4);

    pthread_rwlock_rdlock(&dst.area->claim);
    if (source) pthread_rwlock_rdlock(&src.area->claim);
    struct um_access accesses[] = {access_from(device, dst, UM_FIXED | (keeps ? UM_READS | UM_WRITES : UM_WRITES)),
                                   access_from(device, src, UM_READS)};
    struct params p = {pointer(accesses[0]), source ? pointer(accesses[1]) : 0, dst.cells, below(w, 1 << 30), keeps};
    struct um_job *job;
    if (below(w, 8)) {
        status = um_launch(q, accesses, source ? 2 : 1, NULL, &kernel, &grid, (const char *)&p);
    } else if ((status = um_begin_external(q, accesses, source ? 2 : 1, &job)) == UM_OK) {
        devices[device].table.launch(&devices[device].table, um_queue_native(q), &kernel, &grid, &p);
        status = um_end_external(job);
    }
    if (source) pthread_rwlock_unlock(&src.area->claim);
    pthread_rwlock_unlock(&dst.area->claim);

    for (size_t i = 0; i < dst.cells; i++) dst.want[i] = p.add + (keeps ? dst.want[i] : 0) + (source ? src.want[i] : 0);
    return succeeded(status);
}

// Each step reports whether the worker still knows what its slices hold.

static bool launch(struct worker *w) { return run_kernel(w, some(w), below(w, 2) ? &table : NULL); }

static struct um_access implied_access(int device, struct slice s, uint32_t mode) {
    return access_from(device, s, mode | UM_IMPLIED);
}

// The kernel names nothing, and implies the table, the worker's slot and all of its array, in the order of their
// addresses. It adds the table to some of the worker's cells.
static bool run_implying_kernel(struct worker *w, int device, struct um_queue *q) {
    static const struct um_kernel kernel = {.name = "follow", .param_bytes = sizeof(struct params)};
    static const struct um_grid grid = {{1, 1, 1}, {1, 1, 1}};
    struct slice dst = some_of(w, below(w, 2) ? w->array : w->slot, table.cells);
    size_t half = w->array.cells / BLOCK_CELLS / 2 * BLOCK_CELLS;

    pthread_rwlock_rdlock(&w->area.claim);
    pthread_rwlock_rdlock(&slab.claim);
    pthread_rwlock_rdlock(&constants.claim);
    struct um_access accesses[] = {
        implied_access(device, table, UM_READS),
        implied_access(device, w->slot, UM_READS | UM_WRITES),
        implied_access(device, cut(w->array, 0, half), UM_READS | UM_WRITES),
        implied_access(device, cut(w->array, half, w->array.cells - half), UM_READS | UM_WRITES),
    };
    // The list follows from the worker, the device and the three homes.
    uint64_t homes = (w->area.home + 1) << 4 | (slab.home + 1) << 2 | (constants.home + 1);
    struct um_implied implied = {accesses, LENGTH(accesses), (w - workers + 1) << 8 | device << 6 | homes};
    struct params p = {pointer(access_from(device, dst, UM_READS)), pointer(accesses[0]), dst.cells, below(w, 1 << 30),
                       true};
    int status = um_launch(q, NULL, 0, &implied, &kernel, &grid, (const char *)&p);
    pthread_rwlock_unlock(&constants.claim);
    pthread_rwlock_unlock(&slab.claim);
    pthread_rwlock_unlock(&w->area.claim);

    if (status == UM_HELD) return true; // another worker holds some of the table, and nothing has run
    for (size_t i = 0; i < dst.cells; i++) dst.want[i] += p.add + table.want[i];
    return succeeded(status);
}

static bool hold_slice(struct worker *w, struct slice s, enum um_need need) {
    if (need == UM_NEED_READ && below(w, 2)) um_start_fetch(space, s.addr, bytes_of(s));
    int status = um_hold(space, s.addr, bytes_of(s), need);
    if (status == UM_NO_MAPPINGS || status == UM_NO_ROOM) {
        if (need == UM_NEED_OVERWRITE) store(w, s); // the hold may have given up some of the contents
        return true;
    }
    if (!succeeded(status)) return false;
    if (need != UM_NEED_OVERWRITE) load(s);
    if (need != UM_NEED_READ) store(w, s);
    bool known = true;
    if (s.area != &constants && below(w, 2) == 0 && (known = run_kernel(w, some_of(w, s, s.cells), NULL))) load(s);
    um_release(space, s.addr, bytes_of(s), need);
    if (need != UM_NEED_READ && below(w, 2)) um_start_upload(space, s.addr, bytes_of(s));
    return known;
}

static bool hold(struct worker *w) { return hold_slice(w, some(w), below(w, 3)); }

static bool read_slice(struct worker *w, struct slice s) {
    if (failing) return hold_slice(w, s, UM_NEED_READ);
    load(s);
    return true;
}

static bool read_own(struct worker *w) { return read_slice(w, some(w)); }
static bool read_table(struct worker *w) { return read_slice(w, some_of(w, table, table.cells)); }

static bool write_slice(struct worker *w, struct slice s) {
    if (failing) return hold_slice(w, s, UM_NEED_WRITE);
    store(w, s);
    return true;
}

static bool write_own(struct worker *w) { return write_slice(w, some(w)); }

// The second write must not reach the kernel.
static bool write_around_launch(struct worker *w) {
    struct slice input = some_of(w, w->array, w->stripe.cells);
    return write_slice(w, input) && run_kernel(w, w->stripe, &input) && write_slice(w, input) &&
           read_slice(w, w->stripe);
}

// The slot is a small input, which soon stays open.
static bool take_turns(struct worker *w) {
    bool known = true;
    for (int turns = 1 + below(w, 4); turns > 0 && known; turns--)
        known = (below(w, 3) == 0 || write_slice(w, some_of(w, w->slot, 4))) && run_kernel(w, w->array, &w->slot);
    return known;
}

// What Rolling is made for.
static bool round_trip(struct worker *w) {
    return write_slice(w, w->array) && run_kernel(w, w->array, NULL) && read_slice(w, w->array);
}

// What forms habits: the host comes back to a few cells after each kernel.
static bool sample(struct worker *w) {
    struct slice probe = some_of(w, own(w), 1);
    for (int i = 0; i < 4; i++)
        if (!run_kernel(w, probe, NULL) || !read_slice(w, probe)) return false;
    return true;
}

static bool scatter(struct worker *w) {
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < 8; i++)
            if (!write_slice(w, some_of(w, w->array, 1))) return false;
        if (!run_kernel(w, w->array, NULL) || !read_slice(w, w->array)) return false;
    }
    return true;
}

// Launches that repeat, while this worker and the others detach their regions.
static bool repeat(struct worker *w) {
    int device = below(w, DEVICES);
    struct um_queue *q = queue_on(w, device);
    for (int i = 0; i < 5; i++) {
        if (!run_implying_kernel(w, device, q)) return false;
        if (below(w, 4) == 0 && !read_own(w)) return false;
        if (below(w, 4) == 0 && !write_own(w)) return false;
    }
    return true;
}

static bool copy(struct worker *w) {
    struct slice s = own(w), dst = some_of(w, cut(s, 0, s.cells / 2), s.cells), src = cut(s, s.cells / 2, dst.cells);
    bool zeros = below(w, 2);
    int status = UM_OK;
    pthread_rwlock_rdlock(&s.area->claim);
    if (s.area->home != IN_PLACE) {
        struct um_access accesses[] = {{dst.addr, bytes_of(dst), UM_WRITES}, {src.addr, bytes_of(src), UM_READS}};
        status =
            um_copy(queue_on(w, s.area->home), accesses, zeros ? 1 : 2, dst.addr, zeros ? 0 : src.addr, bytes_of(dst));
        for (size_t i = 0; i < dst.cells; i++) dst.want[i] = zeros ? 0 : src.want[i];
    }
    pthread_rwlock_unlock(&s.area->claim);
    return succeeded(status);
}

static bool prefetch_to_device(struct worker *w) {
    struct slice s = some(w);
    struct um_access a = {s.addr, bytes_of(s), below(w, 2) ? UM_READS : UM_READS | UM_TAKES};
    pthread_rwlock_rdlock(&s.area->claim);
    int status = s.area->home == IN_PLACE ? UM_OK : um_prefetch(queue_on(w, s.area->home), &a, 1);
    pthread_rwlock_unlock(&s.area->claim);
    return succeeded(status);
}

static bool prefetch_to_host(struct worker *w) {
    struct slice s = some(w);
    um_want(space, below(w, 2) ? queue_on(w, below(w, DEVICES)) : NULL, s.addr, bytes_of(s), below(w, 2));
    int status = um_open_wanted(space, s.addr, bytes_of(s), below(w, 2));
    return status == UM_PENDING || succeeded(status);
}

static bool discard(struct worker *w) {
    struct slice s = cut(w->array, below(w, w->array.cells / BLOCK_CELLS) * BLOCK_CELLS, BLOCK_CELLS);
    memset(s.want, 0, s.cells * sizeof *s.want);
    if (!succeeded(um_discard(space, s.addr, bytes_of(s)))) return false;
    if (w->area.home != IN_PLACE) um_reclaim(space, w->area.addr, below(w, 2));
    return true;
}

static bool free_and_make(struct worker *w) {
    struct slice s = w->slot;
    if (!succeeded(um_retire(space, s.addr, bytes_of(s), &(bool){false}))) return false;
    um_assign(space, s.addr, bytes_of(s), &w->counters, true);
    memset(s.want, 0, s.cells * sizeof *s.want);
    return true;
}

// A region that ends with its work unfinished, and whose header another worker gets next.
static bool use_scratch(struct worker *w) {
    uint64_t want[BLOCK_CELLS] = {0};
    struct slice s = {&w->scratch, w->scratch.addr, BLOCK_CELLS, want};
    create(s.area, UM_HUGE_PAGE_SHIFT);
    um_assign(space, s.addr, bytes_of(s), &w->counters, true);
    move_to(s.area, below(w, DEVICES));
    bool known = run_kernel(w, s, NULL) && read_slice(w, s) && run_kernel(w, s, NULL);
    destroy(s.area);
    return known;
}

static bool move(struct worker *w) {
    struct area *a = below(w, 4) ? own(w).area : &constants;
    pthread_rwlock_wrlock(&a->claim);
    move_to(a, below(w, 5) ? (int)below(w, DEVICES) : IN_PLACE);
    pthread_rwlock_unlock(&a->claim);
    return true;
}

static bool wait_for_queue(struct worker *w) {
    struct um_queue *q = queue_on(w, below(w, DEVICES));
    uint64_t tail = __atomic_load_n(um_queue_tail(q), __ATOMIC_ACQUIRE);
    bool reached = succeeded(um_queue_wait(q, tail, 600 * UM_SECOND));
    CHECK(um_queue_past(q, tail), "a fence that was awaited is not past");
    return reached;
}

// Other workers may be using the queue, or its fences, at this very moment.
static bool park(struct worker *w) {
    struct um_queue *q = queue_on(w, below(w, DEVICES));
    bool reached = succeeded(um_queue_wait(q, __atomic_load_n(um_queue_tail(q), __ATOMIC_ACQUIRE), 600 * UM_SECOND));
    if (um_queue_park(q)) atomic_fetch_add_explicit(&parkings, 1, memory_order_relaxed);
    return reached;
}

static bool look(struct worker *w) {
    struct slice s = some(w);
    uint32_t validity[MOST_BLOCKS] = {0};
    struct um_activity activity[2];
    um_survey(space, s.addr, bytes_of(s), validity);
    CHECK(failing || validity[0], "%#lx is valid nowhere", s.addr);
    um_activity(space, s.area->addr, activity);
    um_idle(space, s.addr, bytes_of(s));
    um_blank(space, s.area->addr);
    um_any_pinned(space, s.area->addr);
    um_others_use(space, s.area->addr, 0);
    um_replica_idle(space, constants.addr, REPLICA_SHIFT, 1);
    return true;
}

static bool (*const step_kinds[])(struct worker *) = {
    launch,
    launch,
    launch,
    launch,
    launch,
    read_own,
    read_own,
    read_own,
    write_own,
    write_own,
    write_own,
    read_table,
    round_trip,
    hold,
    hold,
    write_around_launch,
    take_turns,
    copy,
    prefetch_to_device,
    prefetch_to_host,
    discard,
    free_and_make,
    use_scratch,
    move,
    wait_for_queue,
    look,
    sample,
    scatter,
    repeat,
    park,
};

static _Atomic int working = WORKERS;

static void *work(void *worker) {
    struct worker *w = worker;
    for (int d = 0; d < DEVICES; d++) w->queues[d] = um_queue_open(space, d);
    bool known = true;
    for (int i = 0; i < steps && known; i++) known = step_kinds[below(w, LENGTH(step_kinds))](w);
    if (known && read_slice(w, w->array) && read_slice(w, w->stripe)) read_slice(w, w->slot);
    atomic_fetch_sub_explicit(&working, 1, memory_order_relaxed);
    return NULL;
}

static void lay_out(struct area *a, uintptr_t *next, size_t blocks) {
    *a = (struct area){PTHREAD_RWLOCK_INITIALIZER, *next, blocks * UM_HUGE_PAGE};
    *next += a->bytes;
}

static struct slice slice_of(struct area *a, size_t first, size_t cells) {
    return (struct slice){a, a->addr + first * CELL, cells, calloc(cells, sizeof(uint64_t))};
}

static struct slice make(struct area *a, uintptr_t *next, size_t blocks, int home) {
    lay_out(a, next, blocks);
    create(a, UM_HUGE_PAGE_SHIFT);
    um_assign(space, a->addr, a->bytes, &common_counters, true);
    move_to(a, home);
    return slice_of(a, 0, blocks * BLOCK_CELLS);
}

static void set_up(uintptr_t next, uint64_t seed) {
    size_t stripe = make(&striped, &next, 4, 0).cells / WORKERS;
    table = make(&constants, &next, 2, 0);
    lay_out(&slab, &next, 1);
    create(&slab, SLOT_SHIFT);
    move_to(&slab, 0);
    for (int i = 0; i < WORKERS; i++) {
        struct worker *w = &workers[i];
        w->random = seed * WORKERS + i;
        w->array = make(&w->area, &next, i == 0 ? MOST_BLOCKS : 6, i % DEVICES);
        w->stripe = slice_of(&striped, i * stripe, stripe);
        w->slot = slice_of(&slab, i * SLOT_CELLS, SLOT_CELLS);
        um_assign(space, w->slot.addr, bytes_of(w->slot), &w->counters, true);
        lay_out(&w->scratch, &next, 1);
    }
    store(&workers[0], table);
}

static bool given(char **argv, const char *option) {
    while (*argv && strcmp(*argv, option)) argv++;
    return *argv;
}

static void switch_some_off(struct um_rules *rules, uint64_t seed) {
    struct worker dice = {.random = seed};
    for (bool *on = (bool *)rules; on < (bool *)(rules + 1); on++) *on = below(&dice, 3) > 0;
}

int main(int argc, char **argv) {
    CHECK(argc >= 3, "usage: threads SEED STEPS [rolling|lazy|mixed] [traced] [cramped] [failing]");
    steps = atoi(argv[2]);
    failing = given(argv, "failing");
    caching = given(argv, "caching");
    bool traced = given(argv, "traced");
    struct um_paging paging = eager_paging();
    if (given(argv, "lazy"))
        paging.rules = (struct um_rules){.back_off = true, .open_dirty = true, .defer_fences = true};
    if (given(argv, "mixed")) switch_some_off(&paging.rules, atoi(argv[1]));
    um_set_mapping_budget(given(argv, "cramped") ? 16 : 30000);

    static int64_t backed;
    int file;
    uintptr_t base = map_space(&file);
    CHECK(um_install_handler() == UM_HANDLER_OURS, "no handler");
    CHECK((space = um_space_open(base, SPACE_BYTES, base + SPACE_BYTES - UM_HUGE_PAGE, file, paging, &backed, traced)),
          "no space");
    for (int d = 0; d < DEVICES; d++) {
        open_fake(&devices[d], d == 0);
        CHECK(um_space_attach(space, &devices[d].table, &device_counters[d]) == UM_OK, "no device");
        common_queues[d] = um_queue_open(space, d);
    }
    CHECK(um_open_cache(space, base + SPACE_BYTES / 2) == UM_OK, "no cache");
    um_bound_cache(space, UM_MAX_FRAMES);
    um_limit_cache(space, atoi(argv[1]) % 2 ? 6 : 36);
    set_up(base, atoi(argv[1]));
    struct fake *doomed = &devices[atoi(argv[1]) % DEVICES];
    if (failing) doomed->kernels_left = steps / 4;

    for (int i = 0; i < WORKERS; i++)
        CHECK(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0, "no thread");
    size_t event_count = 0;
    while (traced && atomic_load_explicit(&working, memory_order_relaxed)) {
        static struct um_event events[256];
        int64_t dropped;
        event_count += um_trace_drain(space, events, LENGTH(events), &dropped);
        usleep(1000);
    }
    for (int i = 0; i < WORKERS; i++) pthread_join(workers[i].thread, NULL);

    for (int i = 0; i < WORKERS; i++) destroy(&workers[i].area);
    destroy(&striped);
    destroy(&slab);
    destroy(&constants);
    um_space_stop(space);
    um_space_close(space);
    CHECK(backed == 0 && um_mappings() == 0, "%ld bytes and %ld mappings are left", backed, um_mappings());
    CHECK(doomed->failed == failing && (event_count > 0) == traced, "the run did not do what it was to");
    CHECK(parkings > 0 || failing, "no queue was parked");
    for (struct um_counters *t = device_counters; t < device_counters + DEVICES && !failing; t++)
        CHECK(t->read_faults && t->write_faults && t->bytes_to_device && t->bytes_to_host && t->launches,
              "a device was left out");
    return 0;
}
