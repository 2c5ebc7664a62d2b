// Launches, graphs, callbacks and managed memory, as a program sees them that uses the driver itself.
#include "driver_rig.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

enum { N = 3 * PAGE / 4, LAST = N - 1 };

static void look_ups(void) {
    start();
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    CHECK(is_ours(cuLaunchKernel) && is_ours(dlsym(driver, "cuLaunchKernel")) && is_ours(look_up("cuLaunchKernel")));
    CHECK(is_ours(dlsym(driver, "cuMemcpyHtoDAsync_v2")) && is_ours(look_up("cuMemcpyHtoDAsync")) && !dlerror());
    CHECK(dlsym(driver, "cuInit") == (void *)cuInit && look_up("cuInit") == (void *)cuInit && !is_ours(cuInit));
    CHECK(!dlsym(driver, "cuNothing") && strstr(dlerror(), "cuNothing"));

    // The CUDA runtime asks each form of cuGetProcAddress for the other.
    CUresult (*first)(const char *, void **, int, cuuint64_t) = dlsym(driver, "cuGetProcAddress");
    __typeof__(&cuGetProcAddress) second;
    void *found;
    CHECK(!first("cuGetProcAddress", (void **)&second, 12000, 0) && second == cuGetProcAddress);
    CHECK(!second("cuGetProcAddress", &found, 11030, 0, NULL) && found == (void *)first);
    CHECK(!first("cuGraphLaunch", &found, 12000, 0) && is_ours(found));

    // Only `unimem run` takes managed memory away from the driver.
    CHECK(is_ours(look_up("cuMemAllocManaged")) == is_managed());
    CHECK(is_ours(dlsym(driver, "cuMemAllocManaged")) == is_managed());

    // What comes next after the program is the library, and not what comes after that.
    CHECK(is_ours(dlsym(RTLD_NEXT, "read")) && is_ours(dlsym(RTLD_NEXT, "gmacMalloc")));
}

static void *launch_on_another_thread(void *x) {
    CHECK(!cuCtxSetCurrent(context));
    launch_add(NULL, x, 100, N);
    return NULL;
}

static void launches(void) {
    start();
    int *x = shared(N * sizeof *x), **where = shared(sizeof *where), wanted = 0;
    CUstream streams[] = {NULL, CU_STREAM_LEGACY, CU_STREAM_PER_THREAD, new_stream()};
    for (int i = 0; i < 4; i++) {
        x[0] = x[LAST] = wanted += 10;
        launch_add(streams[i], x, 1, N);
        CHECK(x[0] == wanted + 1 && x[LAST] == wanted + 1);
    }

    *where = &x[7];
    x[7] = 40;
    CHECK(!cuLaunchKernel(add_through, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&where, &(int){2}}, NULL) && x[7] == 42);

    pthread_t thread;
    x[LAST] = 1;
    CHECK(!pthread_create(&thread, NULL, launch_on_another_thread, x) && !pthread_join(thread, NULL) && x[LAST] == 101);

    // A launch that is refused leaves the data alone.
    x[0] = 5;
    CHECK(cuLaunchKernel(add, 1, 1, 1, 4096, 1, 1, 0, NULL, (void *[]){&x, &wanted, &wanted}, NULL) ==
          CUDA_ERROR_INVALID_VALUE);
    CHECK(x[0] == 5);

    // Each of many streams may be gone before its result is read.
    for (int i = 0; i < 100; i++) {
        CUstream stream = new_stream();
        launch_add(stream, &x[i], -x[100], 1);
        CHECK(!cuStreamDestroy(stream));
    }
    for (int i = 8; i < 100; i++) CHECK(x[i] == 0);
}

static void arguments_in_shared_memory(void) {
    start();
    struct state {
        int *x, k, n;
        void *args[3];
    } *s = shared(sizeof *s);
    *s = (struct state){shared(sizeof(int)), 3, 1, {&s->x, &s->k, &s->n}};
    for (int i = 0; i < 3; i++) CHECK(!cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, NULL, s->args, NULL));
    CHECK(*s->x == 9);
}

static void *allocate_one(void *unused) {
    (void)unused;
    CHECK(!cuCtxSetCurrent(context));
    return shared(4);
}

// Nothing moves while nothing changes, and each allocation counts each launch. With GMAC, another thread's allocation
// makes the launches list theirs.
static void many_allocations(void) {
    enum { COUNT = 3000 };
    static int *all[COUNT];
    start();
    pthread_t thread;
    void *others;
    CHECK(!pthread_create(&thread, NULL, allocate_one, NULL) && !pthread_join(thread, &others));
    for (int i = 0; i < COUNT; i++) *(all[i] = shared(i % 7 ? 4 : 5000)) = i;
    launch_add(NULL, all[0], 1, 1);
    int64_t moved = stats_of(NULL).bytes_to_device;
    for (int i = 1; i < COUNT; i++) launch_add(NULL, all[i], 1, 1);
    CHECK(stats_of(NULL).bytes_to_device == moved && stats_of(all[77]).launches == COUNT);
    CHECK(stats_of(others).launches == (is_managed() ? COUNT : 0));
    for (int i = 0; i < COUNT; i += 3) release(all[i]);
    *all[1] = 50;
    launch_add(NULL, all[1], 1, 1);
    CHECK(*all[1] == 51);
    for (int i = 2; i < COUNT; i++) CHECK(i % 3 == 0 || *all[i] == i + 1);
}

// The memory limit is 64 MiB here. A graph's copies must keep their memory when all else has to make room.
static void graphs(void) {
    enum { LARGE = 100 * MIB };
    start();
    int *x = shared(N * sizeof *x), *y = shared(N * sizeof *y), *count = shared(sizeof *count);
    CUstream stream = new_stream();
    CUgraph graph;
    CUgraphExec exec;
    *count = 77;
    CHECK(!cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(!cuMemsetD32Async(AT(count), 5, 1, stream));
    launch_add(stream, x, 1, N);
    launch_add(stream, count, 1, 1);
    CHECK(!cuMemcpyAsync(AT(y), AT(x), N * sizeof *x, stream));
    CHECK(!cuStreamEndCapture(stream, &graph) && !cuGraphInstantiate(&exec, graph, 0));
    CHECK(*count == 77 && stats_of(NULL).bytes_to_device == 0 && stats_of(NULL).launches == 0);

    char *large = shared(LARGE);
    for (int round = 1; round <= 3; round++) {
        x[LAST] = y[0] = *count = 10 * round;
        CHECK(!unimem_prefetch(large, LARGE, 0, NULL));
        CHECK(!cuGraphLaunch(exec, stream) && !cuGraphLaunch(exec, stream));
        CHECK(y[LAST] == 10 * round + 2 && y[0] == 2 * round && *count == 6);
    }

    // What cannot stay on the GPU is refused, and the capture goes on.
    CHECK(!cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(cuMemsetD8Async(AT(large), 1, 1, stream) == CUDA_ERROR_NOT_SUPPORTED);
    SAYS("no room");
    CHECK(!cuStreamEndCapture(stream, &graph) && large[0] == 0);
}

static void doubles(void *x) {
    usleep(20000);
    ((int *)x)[LAST] *= 2;
}

static void doubles_with_status(CUstream stream, CUresult status, void *x) {
    CHECK(stream && status == CUDA_SUCCESS);
    doubles(x);
}

static void callbacks(void) {
    start();
    int *x = shared(N * sizeof *x);
    CUstream stream = new_stream();
    launch_add(stream, x, 1, N);
    CHECK(!cuLaunchHostFunc(stream, doubles, x));
    launch_add(stream, x, 1, N);
    CHECK(!cuStreamAddCallback(stream, doubles_with_status, x, 0));
    CHECK(!cuMemcpyAsync(AT(x), AT(&x[LAST]), sizeof *x, stream) && !cuStreamSynchronize(stream));
    CHECK(x[LAST] == 6 && x[0] == 6);
}

static atomic_bool stops;

static void *keep_launching(void *x) {
    CHECK(!cuCtxSetCurrent(context));
    while (!stops) {
        launch_add(NULL, x, 1, 1);
        CHECK(!cuStreamSynchronize(NULL));
    }
    return NULL;
}

static void increment(void *x) { ++*(int *)x; }

static void callbacks_beside_launches(void) {
    start();
    int *x = shared(sizeof *x);
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, keep_launching, shared(sizeof *x)));
    for (int i = 0; i < 300; i++) CHECK(!cuLaunchHostFunc(NULL, increment, x) && !cuStreamSynchronize(NULL));
    stops = true;
    CHECK(!pthread_join(thread, NULL) && *x == 300);
}

// These calls have no Async in their names, so a kernel on another stream comes after them.
static void synchronous_calls(void) {
    start();
    int *x = shared(sizeof *x), *y = shared(sizeof *y);
    CUstream stream = new_stream();
    *y = 50;
    for (int round = 0; round < 2; round++) {
        CHECK(!cuLaunchKernel(nap, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
        CHECK(!(round ? cuMemcpy(AT(x), AT(y), sizeof *x) : cuMemsetD32(AT(x), 100, 1)));
        launch_add(stream, x, 1, 1);
        CHECK(*x == (round ? 51 : 101));
    }
}

static int *read_at_exit;

static void check_at_exit(void) {
    if (read_at_exit[LAST] != 3) _exit(3);
}

// The handler is registered before the driver's, and so would run after it.
static void late_reads(void) {
    atexit(check_at_exit);
    start();
    read_at_exit = shared(N * sizeof(int));
    launch_add(NULL, read_at_exit, 3, N);
}

static void *keep_reading(void *x) {
    for (int last = 0; !stops;) {
        int now = ((volatile int *)x)[0];
        CHECK(now >= last);
        last = now;
        usleep(100);
    }
    return NULL;
}

// Most launches here extend the one before. Each kind of change between two must be noticed.
static void changes_between_launches(void) {
    start();
    int *x = shared(2 * PAGE), *y = x + PAGE / sizeof *x, *zeros = calloc(1, PAGE), wanted = 0, pipes[2];
    CHECK(!pipe(pipes));
    pthread_t reader;
    int *watched = shared(sizeof *watched);
    CHECK(!pthread_create(&reader, NULL, keep_reading, watched));
    for (int round = 0; round < 120; round++) {
        if (round == 60) {
            stops = true;
            CHECK(!pthread_join(reader, NULL));
        }
        for (int i = 0; i < 5; i++) launch_add(NULL, y, 1, 1), launch_add(NULL, watched, 1, 1);
        wanted += 5;
        int *fresh = NULL;
        switch (round % 6) {
        case 0: CHECK(*y == wanted); break;
        case 1: *y = wanted = round; break;
        case 2:
            CHECK(!unimem_discard(y, PAGE, NULL));
            wanted = 0;
            break;
        case 3:
            CHECK(gmacMemcpy(y, zeros, PAGE));
            wanted = 0;
            break;
        case 4:
            wanted = 77;
            CHECK(write(pipes[1], &wanted, 4) == 4 && read(pipes[0], y, 4) == 4);
            break;
        default: *(fresh = shared(sizeof *fresh)) = round;
        }
        launch_add(NULL, fresh ? fresh : y, 1, 1);
        CHECK(fresh ? *fresh == round + 1 && *y == wanted : *y == ++wanted);
    }
    CHECK(*watched == 600 && stats_of(watched).launches == 120 * 11 && stats_of(NULL).launches == 120 * 11);
}

static void launch_meet(CUstream stream, int *mine, int *others, int *met) {
    CHECK(!cuLaunchKernel(meet, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&mine, &others, &met}, NULL));
}

// The rest is for managed memory.

static struct waiting {
    int met, sum, *to, k, n, is_managed;
    void *args[3];
} * waiting;
static _Atomic int waiters;

static void *call_with_shared_memory(void *kind) {
    static int *to, one = 1;
    CHECK(!cuCtxSetCurrent(context));
    CUstream stream = new_stream();
    waiters++;
    while (waiters > 0) usleep(1000);
    switch ((intptr_t)kind) {
    case 0: CHECK(!cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, stream, waiting->args, NULL)); break;
    case 1:
        to = &waiting->sum;
        CHECK(!cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&to, &waiting->k, &one}, NULL));
        break;
    case 2: CHECK(!cuPointerGetAttribute(&waiting->is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, AT(waiting))); break;
    }
    CHECK(!cuStreamSynchronize(stream));
    return NULL;
}

// Each thread's call must read or write memory that a kernel has, and the kernel ends only after other calls have
// made Go collect its garbage.
static void calls_beside_waiting_ones(void) {
    enum { KINDS = 3 };
    collect_often();
    start();
    int *flags = shared(2 * sizeof *flags), *sums = shared(sizeof *sums);
    CHECK(!advise(flags, 2 * sizeof *flags, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, CU_MEM_LOCATION_TYPE_HOST));
    struct waiting *w = waiting = shared(sizeof *w);
    *w = (struct waiting){.to = sums, .k = 3, .n = 1, .args = {&w->to, &w->k, &w->n}};
    launch_add(NULL, sums, 1, 1); // loads the kernel, which would wait for the GPU
    CHECK(!cuCtxSynchronize());
    pthread_t threads[KINDS];
    for (intptr_t i = 0; i < KINDS; i++) CHECK(!pthread_create(&threads[i], NULL, call_with_shared_memory, (void *)i));
    while (waiters < KINDS) usleep(1000);
    launch_meet(NULL, &flags[0], &flags[1], &w->met);
    waiters = 0;
    usleep(10000);
    make_garbage();
    ((volatile int *)flags)[1] = 1;
    for (int i = 0; i < KINDS; i++) CHECK(!pthread_join(threads[i], NULL));
    CHECK(w->met && *sums == 4 && w->sum == 3 && w->is_managed == 1);
}

static void kernels_side_by_side(void) {
    start();
    int *x = shared(N * sizeof *x);
    CUstream a = new_stream(), b = new_stream();
    for (int round = 0; round < 3; round++) {
        memset(x, 0, N * sizeof *x);
        launch_meet(a, &x[0], &x[1], &x[2]);
        if (round == 1) *(int *)shared(64) = 1; // which the second launch must upload
        for (int i = 0; round == 2 && i < 600; i++) launch_add(b, &x[4], 1, 1);
        launch_meet(b, &x[1], &x[0], &x[3]);
        CHECK(x[2] && x[3]);
    }
}

static void host_beside_a_kernel(void) {
    start();
    int *large = shared(N * sizeof *large), *flags = &large[LAST - 1], *met = shared(sizeof *met);
    large[0] = 1;
    launch_add(NULL, large, 1, 1);
    CHECK(!advise(flags, 2 * sizeof *flags, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, CU_MEM_LOCATION_TYPE_HOST));
    launch_meet(NULL, &flags[0], &flags[1], met);
    for (int i = 0; i < 5000 && !((volatile int *)flags)[0]; i++) usleep(1000);
    ((volatile int *)flags)[1] = flags[0];
    CHECK(*met && large[0] == 2);
    CHECK(!advise(large, N * sizeof *large, CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION, CU_MEM_LOCATION_TYPE_HOST));
    launch_add(NULL, flags, 1, 1);
    CHECK(flags[0] == 2);
}

static int range_attribute(CUmem_range_attribute attribute, void *p, size_t bytes) {
    int value;
    CHECK(!cuMemRangeGetAttribute(&value, sizeof value, attribute, AT(p), bytes));
    return value;
}

static void hints(void) {
    enum { BYTES = 4 * PAGE };
    start();
    char *x = shared(BYTES);
    CUmemLocation gpu = {CU_MEM_LOCATION_TYPE_DEVICE, 0}, host = {CU_MEM_LOCATION_TYPE_HOST, 0};
    memset(x, 1, BYTES);
    CHECK(range_attribute(CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, x, BYTES) == CU_DEVICE_INVALID);
    CHECK(!cuMemPrefetchAsync(AT(x), BYTES, gpu, 0, NULL) && stats_of(x).bytes_to_device == BYTES);
    CHECK(range_attribute(CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, x, BYTES) == 0);
    launch_add(NULL, (int *)x, 1, 1);
    CHECK(!cuMemPrefetchAsync(AT(x), PAGE, host, 0, NULL) && x[0] == 2 && stats_of(x).bytes_to_host == PAGE);
    CHECK(range_attribute(CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, x, PAGE) == CU_DEVICE_CPU);
    CHECK(range_attribute(CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, x, PAGE + 1) == CU_DEVICE_INVALID);

    CHECK(!advise(x + 5000, 1, CU_MEM_ADVISE_SET_READ_MOSTLY, CU_MEM_LOCATION_TYPE_INVALID));
    CHECK(range_attribute(CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, x + 4096, 4096) &&
          !range_attribute(CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, x, 8192));
    CHECK(!advise(x, BYTES, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, CU_MEM_LOCATION_TYPE_DEVICE));
    CHECK(range_attribute(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, x, BYTES) == 0);
    CHECK(range_attribute(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE, x, BYTES) == CU_MEM_LOCATION_TYPE_DEVICE);
    int devices[3];
    CHECK(!advise(x, BYTES, CU_MEM_ADVISE_SET_ACCESSED_BY, CU_MEM_LOCATION_TYPE_DEVICE));
    CHECK(!advise(x, BYTES, CU_MEM_ADVISE_SET_ACCESSED_BY, CU_MEM_LOCATION_TYPE_HOST));
    CHECK(!cuMemRangeGetAttribute(devices, sizeof devices, CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY, AT(x), BYTES));
    CHECK(devices[0] == CU_DEVICE_CPU && devices[1] == 0 && devices[2] == CU_DEVICE_INVALID);
    CHECK(!cuStreamAttachMemAsync(new_stream(), AT(x), 0, CU_MEM_ATTACH_SINGLE));

    // The forms of CUDA 8, which Rust's cust uses.
    CUresult (*old_advise)(CUdeviceptr, size_t, CUmem_advise, CUdevice) = dlsym(RTLD_DEFAULT, "cuMemAdvise");
    CUresult (*old_prefetch)(CUdeviceptr, size_t, CUdevice, CUstream) = dlsym(RTLD_DEFAULT, "cuMemPrefetchAsync");
    CHECK(!old_advise(AT(x), BYTES, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, CU_DEVICE_CPU) &&
          !old_prefetch(AT(x), BYTES, CU_DEVICE_CPU, NULL));
    CHECK(range_attribute(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, x, BYTES) == CU_DEVICE_CPU);
    CHECK(range_attribute(CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, x, BYTES) == CU_DEVICE_CPU);

    // No advice changes a result.
    x[5000] = 7;
    launch_add(NULL, (int *)(x + 5000), 1, 1);
    CHECK(!cuStreamSynchronize(NULL) && x[5000] == 8);

    CHECK(advise(x, BYTES + 1, CU_MEM_ADVISE_SET_READ_MOSTLY, CU_MEM_LOCATION_TYPE_HOST) == CUDA_ERROR_INVALID_VALUE);
    CHECK(advise(x, BYTES, 99, CU_MEM_LOCATION_TYPE_HOST) == CUDA_ERROR_INVALID_VALUE);
    CHECK(cuMemPrefetchAsync(AT(x), BYTES, (CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, 99}, 0, NULL) ==
          CUDA_ERROR_INVALID_VALUE);
}

static void allocations(void) {
    start();
    char *x = shared(1000), *start, *on_host;
    size_t bytes;
    CUcontext owner;
    int managed, ordinal;
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_IS_MANAGED, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                   CU_POINTER_ATTRIBUTE_CONTEXT, CU_POINTER_ATTRIBUTE_HOST_POINTER};
    CHECK(!cuPointerGetAttributes(4, asked, (void *[]){&managed, &ordinal, &owner, &on_host}, AT(x + 9)));
    CHECK(managed == 1 && ordinal == 0 && owner == context && on_host == x + 9 && AT(x) % 512 == 0);
    CHECK(!cuMemGetAddressRange((CUdeviceptr *)&start, &bytes, AT(x + 9)) && start == x && bytes == 1000);

    CUdeviceptr none = 0;
    CHECK(is_ours(cuMemAllocManaged));
    CHECK(cuMemAllocManaged(&none, 0, CU_MEM_ATTACH_GLOBAL) == CUDA_ERROR_INVALID_VALUE);
    CHECK(cuMemAllocManaged(&none, 1, 0) == CUDA_ERROR_INVALID_VALUE && !none);
    CHECK(cuMemHostRegister(x, 1000, 0) == CUDA_ERROR_INVALID_VALUE &&
          cuStreamWriteValue32(NULL, AT(x), 1, 0) == CUDA_ERROR_INVALID_VALUE);
    CHECK(cuMemFree(AT(x + 1)) == CUDA_ERROR_INVALID_VALUE && !cuMemFree(AT(x)) &&
          cuMemFree(AT(x)) == CUDA_ERROR_INVALID_VALUE);
    CHECK(cuPointerGetAttribute(&managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, AT(x)) == CUDA_ERROR_INVALID_VALUE);
}

// Work on GMAC's memory keeps the order of its calls, also after a stream has had work on managed memory.
static void beside_gmac(void) {
    start();
    int *x, *managed = shared(sizeof *managed);
    CUstream a = new_stream(), b = new_stream();
    CHECK(!gmacMalloc((void **)&x, sizeof *x) && !cuLaunchKernel(nap, 1, 1, 1, 1, 1, 1, 0, a, NULL, NULL));
    launch_add(a, x, 1, 1);
    CHECK(!cuMemsetD32Async(AT(managed), 0, 1, b) && !cuMemsetD32Async(AT(x), 100, 1, b) && *x == 100);
}

static void free_in_a_capture(void) {
    start();
    int *x = shared(sizeof *x), *y = shared(sizeof *y);
    CUstream stream = new_stream();
    CUgraph graph;
    CHECK(!cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    launch_add(stream, x, 1, 1);
    CHECK(!cuMemFree(AT(y)) && !cuStreamEndCapture(stream, &graph));
}

// The parent has not used the library.
static void forked_child(void) {
    int status;
    if (fork() == 0) {
        launches();
        exit(0);
    }
    CHECK(wait(&status) > 0 && status == 0);
}

static void resets(void) {
    for (int round = 0; round < 3; round++) {
        start();
        int *x = shared(N * sizeof *x);
        x[LAST] += round;
        launch_add(NULL, x, 1, N);
        CHECK(x[LAST] == round + 1 && stats_of(NULL).launches == 1);
        launch_add(NULL, x, 1, N);
        CHECK(!cuLaunchHostFunc(NULL, doubles, x));
        CHECK(!cuDevicePrimaryCtxReset(0));
    }
}

// The stand-in has none of what the rest needs.

static void own_contexts(void) {
    CHECK(!cuInit(0));
    __typeof__(&cuCtxCreate) create = look_up("cuCtxCreate");
    for (int round = 1; round <= 3; round++) {
        CHECK(!create(&context, NULL, 0, 0));
        load_kernels();
        int *x = shared(N * sizeof *x), *in_place = shared(PAGE), copied;
        CHECK(!advise(in_place, PAGE, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, CU_MEM_LOCATION_TYPE_HOST));
        CUstream stream = new_stream();
        x[LAST] = round;
        for (int i = 0; i < 3; i++) launch_add(stream, x, 1, N), launch_add(stream, in_place, 1, 1);
        CHECK(!cuMemcpyDtoHAsync(&copied, AT(&x[LAST]), sizeof copied, stream) && !cuStreamSynchronize(stream));
        CHECK(copied == round + 3 && x[LAST] == copied && *in_place == 3);
        launch_add(stream, x, 1, N);
        CHECK(!cuCtxDestroy(context) && cuMemFree(AT(x)) == CUDA_ERROR_INVALID_VALUE);
    }
}

static void other_launches(void) {
    start();
    struct packed {
        int *x, k, n;
    } *args = shared(sizeof *args);
    CUlaunchAttribute *attribute = shared(sizeof *attribute);
    *args = (struct packed){shared(sizeof(int)), 3, 1};
    *attribute = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PRIORITY};
    CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, NULL, attribute, 1};
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, args, CU_LAUNCH_PARAM_BUFFER_SIZE, &(size_t){sizeof *args}, NULL};
    for (int i = 0; i < 3; i++)
        CHECK(!cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, extra) &&
              !cuLaunchKernelEx(&config, add, NULL, extra));
    CHECK(*args->x == 18);
}

int main(int argc, char **argv) {
    CASE(look_ups);
    CASE(launches);
    CASE(arguments_in_shared_memory);
    CASE(many_allocations);
    CASE(graphs);
    CASE(callbacks);
    CASE(kernels_side_by_side);
    CASE(host_beside_a_kernel);
    CASE(hints);
    CASE(allocations);
    CASE(resets);
    CASE(beside_gmac);
    CASE(own_contexts);
    CASE(other_launches);
    CASE(late_reads);
    CASE(calls_beside_waiting_ones);
    CASE(changes_between_launches);
    CASE(forked_child);
    CASE(callbacks_beside_launches);
    CASE(synchronous_calls);
    CASE(free_in_a_capture);
    return 2;
}
