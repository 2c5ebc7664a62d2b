// Copies and fills of every shape, between every kind of memory.
#include "driver_rig.h"

#include <unimem/omp.h>

enum { BYTES = 6 * MIB };
enum { SHARED, OTHER_SHARED, IN_PLACE, PAGEABLE, PINNED, DEVICE, KINDS };

static unsigned char *memory[KINDS], *model[KINDS];
static CUstream stream;

static size_t below(size_t limit) { return random() % limit; }

static void make_memory(void) {
    start();
    stream = new_stream();
    for (int kind = SHARED; kind <= IN_PLACE; kind++) memory[kind] = shared(BYTES);
    CHECK(!advise(memory[IN_PLACE], BYTES, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, CU_MEM_LOCATION_TYPE_HOST));
    memory[PAGEABLE] = malloc(BYTES);
    CHECK(!cuMemHostAlloc((void **)&memory[PINNED], BYTES, 0) && !cuMemAlloc((CUdeviceptr *)&memory[DEVICE], BYTES));
    for (int kind = 0; kind < KINDS; kind++) {
        model[kind] = malloc(BYTES);
        for (size_t i = 0; i < BYTES / 4; i++) ((unsigned *)model[kind])[i] = (i + kind) * 2654435761u;
        if (kind != DEVICE) memcpy(memory[kind], model[kind], BYTES);
    }
    CHECK(!cuMemcpy(AT(memory[DEVICE]), AT(model[DEVICE]), BYTES));
}

static void compare(int kind) {
    static unsigned char copied[BYTES];
    CHECK(!cuStreamSynchronize(stream) && !cuStreamSynchronize(NULL));
    if (kind == DEVICE) CHECK(!cuMemcpy(AT(copied), AT(memory[DEVICE]), BYTES));
    CHECK(memcmp(kind == DEVICE ? copied : memory[kind], model[kind], BYTES) == 0);
}

// Where some layers of some rows lie in one kind of memory.
struct side {
    int kind;
    size_t start, pitch, height, x, y, z;
};

static struct side draw_side(int kind, size_t width, size_t rows, size_t layers) {
    struct side s = {kind, .x = below(3) * 4, .y = rows > 1 ? below(2) : 0, .z = layers > 1 ? below(2) : 0};
    s.pitch = s.x + width + below(2) * 4 * below(30);
    s.height = s.y + rows + below(2);
    s.start = below(BYTES - s.pitch * ((s.z + layers - 1) * s.height + s.y + rows)) / 4 * 4;
    return s;
}

static size_t row_at(struct side s, size_t y, size_t z) {
    return s.start + ((s.z + z) * s.height + s.y + y) * s.pitch + s.x;
}
static CUdeviceptr first(struct side s) { return AT(memory[s.kind] + row_at(s, 0, 0)); }

// A program may name shared memory as the host's or as the device's.
static CUmemorytype draw_type(int kind) {
    CUmemorytype own = kind == DEVICE || (kind <= IN_PLACE && below(2)) ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
    return below(3) ? own : CU_MEMORYTYPE_UNIFIED;
}

#define SIDE(p, s)                                                                                            \
    .p##XInBytes = s.x, .p##Y = s.y, .p##MemoryType = draw_type(s.kind), .p##Host = memory[s.kind] + s.start, \
    .p##Device = AT(memory[s.kind] + s.start), .p##Pitch = s.pitch

static CUresult copy_line(struct side to, struct side from, size_t bytes, bool async) {
    CUdeviceptr t = first(to), f = first(from);
    bool up = to.kind != PAGEABLE && to.kind != PINNED, down = from.kind != PAGEABLE && from.kind != PINNED;
    switch (below(4)) {
    case 0:
        if (up && from.kind != DEVICE)
            return async ? cuMemcpyHtoDAsync(t, (void *)f, bytes, stream) : cuMemcpyHtoD(t, (void *)f, bytes);
        break;
    case 1:
        if (down && to.kind != DEVICE)
            return async ? cuMemcpyDtoHAsync((void *)t, f, bytes, stream) : cuMemcpyDtoH((void *)t, f, bytes);
        break;
    case 2:
        if (up && down)
            return async ? cuMemcpyDtoDAsync(t, f, bytes, stream) : cuMemcpyPeer(t, context, f, context, bytes);
    }
    return async ? cuMemcpyAsync(t, f, bytes, stream) : cuMemcpy(t, f, bytes);
}

static CUresult copy(struct side to, struct side from, size_t width, size_t rows, size_t layers, bool async) {
    for (size_t z = 0; z < layers; z++)
        for (size_t y = 0; y < rows; y++)
            memcpy(model[to.kind] + row_at(to, y, z), model[from.kind] + row_at(from, y, z), width);
    if (layers > 1) {
        CUDA_MEMCPY3D c = {SIDE(src, from),          SIDE(dst, to),          .srcZ = from.z,        .dstZ = to.z,
                           .srcHeight = from.height, .dstHeight = to.height, .WidthInBytes = width, .Height = rows,
                           .Depth = layers};
        return async ? cuMemcpy3DAsync(&c, stream) : cuMemcpy3D(&c);
    }
    if (rows == 1) return copy_line(to, from, width, async);
    CUDA_MEMCPY2D c = {SIDE(src, from), SIDE(dst, to), .WidthInBytes = width, .Height = rows};
    return async ? cuMemcpy2DAsync(&c, stream) : below(2) ? cuMemcpy2D(&c) : cuMemcpy2DUnaligned(&c);
}

#define FILL(bits)                                                                         \
    (rows == 1 ? (async ? cuMemsetD##bits##Async(first(to), value, count, stream)          \
                        : cuMemsetD##bits(first(to), value, count))                        \
     : async   ? cuMemsetD2D##bits##Async(first(to), to.pitch, value, count, rows, stream) \
               : cuMemsetD2D##bits(first(to), to.pitch, value, count, rows))

static CUresult fill(struct side to, size_t width, size_t rows, bool async) {
    unsigned value = below(2) * random(), bytes = 1 << below(3);
    size_t count = width / bytes;
    for (size_t y = 0; y < rows; y++)
        for (size_t i = 0; i < count; i++) memcpy(model[to.kind] + row_at(to, y, 0) + i * bytes, &value, bytes);
    return bytes == 1 ? FILL(8) : bytes == 2 ? FILL(16) : FILL(32);
}

static void transfer(bool async) {
    size_t layers = below(4) ? 1 : 2 + below(2), rows = layers == 1 && below(2) ? 1 : 2 + below(9);
    size_t width =
        4 + 4 * below(below(2) ? 20 : 5 * MIB / 4 / (rows > 1 ? rows + 2 : 1) / (layers > 1 ? layers + 1 : 1));
    int ours = below(IN_PLACE + 1), other = (ours + 1 + below(KINDS - 1)) % KINDS;
    struct side a = draw_side(ours, width, rows, layers), b = draw_side(other, width, rows, layers);
    switch (below(layers == 1 ? 3 : 2)) {
    case 0: CHECK(!copy(a, b, width, rows, layers, async)); break;
    case 1: CHECK(!copy(b, a, width, rows, layers, async)); break;
    default: CHECK(!fill(a, width, rows, async));
    }
}

// The stream is waited for only before the host touches memory, so work that runs out of order shows.
static void shapes(void) {
    srandom(atoi(getenv("SEED")));
    make_memory();
    for (int step = 0; step < 400; step++) {
        int kind = below(IN_PLACE + 1);
        size_t at = below(BYTES / 4);
        switch (below(8)) {
        case 0:
            launch_add(stream, (int *)memory[kind] + at, step, 1);
            ((unsigned *)model[kind])[at] += step;
            break;
        case 1:
            CHECK(!cuStreamSynchronize(stream));
            memory[kind][at] = model[kind][at] = step;
            break;
        case 2: compare(below(KINDS)); break;
        case 3:
            CHECK(!cuStreamSynchronize(stream));
            transfer(false);
            CHECK(!cuStreamSynchronize(NULL));
            break;
        default: transfer(true);
        }
    }
    for (int kind = 0; kind < KINDS; kind++) compare(kind);
}

// A copy takes place where the data is, and moves no other.
static void sides(void) {
    make_memory();
    unsigned char *x = memory[SHARED], *y = memory[OTHER_SHARED];
    unimem_stats before = stats_of(NULL);
    CHECK(!cuMemcpy(AT(y), AT(x), BYTES) && !cuMemcpy(AT(memory[PAGEABLE]), AT(y), BYTES));
    CHECK(!memcmp(memory[PAGEABLE], model[SHARED], BYTES) && stats_of(NULL).bytes_to_device == before.bytes_to_device);

    launch_add(NULL, (int *)x, 0, 1);
    before = stats_of(NULL);
    CHECK(!cuMemsetD8(AT(x), 0, BYTES) && !cuMemsetD8(AT(x), 9, PAGE) && !cuMemcpy(AT(y), AT(x), BYTES));
    CHECK(!cuMemcpy(AT(memory[PINNED]), AT(y), BYTES) && memory[PINNED][PAGE - 1] == 9 &&
          memory[PINNED][BYTES - 1] == 0);
    unimem_stats after = stats_of(NULL);
    CHECK(after.bytes_to_device == before.bytes_to_device && after.bytes_to_host == before.bytes_to_host);
    CHECK(after.launches == before.launches && after.device_bytes == before.device_bytes);
}

// A copy waits for its stream, and the call does not.
static void stream_order(void) {
    make_memory();
    volatile int *flags = llvm_omp_target_alloc_host(2 * sizeof *flags, 0);
    int *x = (int *)memory[SHARED], *result = (int *)memory[PINNED];
    *result = 0;
    CHECK(
        !cuLaunchKernel(meet, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&flags, &(volatile int *){flags + 1}, &x}, NULL));
    CHECK(!cuMemsetD32Async(AT(x + 1), 5, 1, stream) && !cuMemcpyAsync(AT(result), AT(x), 8, stream));
    flags[1] = 42;
    CHECK(!cuStreamSynchronize(stream) && result[0] == 42 && result[1] == 5);
}

static void refusals(void) {
    make_memory();
    CUdeviceptr x = AT(memory[SHARED]), plain = AT(memory[PAGEABLE]);
    CUDA_MEMCPY2D rows = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                          .srcHost = memory[PAGEABLE],
                          .srcPitch = 8,
                          .WidthInBytes = 8,
                          .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                          .dstDevice = x,
                          .dstPitch = 4,
                          .Height = 2};
    CHECK(cuMemcpy2D(&rows) == CUDA_ERROR_INVALID_VALUE);
    rows.dstPitch = (size_t)1 << 63;
    rows.Height = 3;
    CHECK(cuMemcpy2D(&rows) == CUDA_ERROR_INVALID_VALUE);
    CHECK(cuMemcpy(x + 1, plain, BYTES) == CUDA_ERROR_INVALID_VALUE && cuMemcpy(x, 0, 1) == CUDA_ERROR_INVALID_VALUE);
    CHECK(cuMemsetD32(x, 0, (size_t)1 << 62) == CUDA_ERROR_INVALID_VALUE &&
          cuMemsetD32(x + 1, 0, 1) == CUDA_ERROR_INVALID_VALUE);
    CHECK(!cuMemcpy(x, plain, 0) && !cuMemsetD8(x, 0, 0));
    compare(SHARED);
}

int main(int argc, char **argv) {
    CASE(shapes);
    CASE(sides);
    CASE(stream_order);
    CASE(refusals);
    return 2;
}
