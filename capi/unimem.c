// unimem's own interface, unimem.h.
#include <limits.h>
#include <string.h>

#include "core.h"

static int null(void) { return um_fail(UNIMEM_INVALID, "a pointer that the call needs is NULL"); }

// The result goes through a variable of ours, so that a bad pointer crashes in C as it would anywhere.
#define MAKE_HANDLE(out, call) \
    if (!(out)) return null(); \
    uintptr_t made = 0;        \
    int status = GO(call);     \
    *(out) = (void *)made;     \
    return status

int unimem_device_count(void) {
    struct um_device_info info;
    return GO(um_go_devices(&info, 0, false)) ? 0 : info.count;
}

const char *unimem_device_kind(int device) {
    static const char *const kinds[] = {"cuda", "cpu", "sim", "wasm32"};
    struct um_device_info info;
    if (GO(um_go_devices(&info, device, false))) return NULL;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (strcmp(kinds[i], info.kind) == 0) return kinds[i];
    return NULL;
}

unimem_status unimem_compile(unimem_module *module, const char *source) {
    MAKE_HANDLE(module, source ? um_go_module(&made, (uintptr_t)source, strlen(source), true, false) : null());
}

unimem_status unimem_nvshmem_compile(unimem_module *module, const char *source) {
    MAKE_HANDLE(module, source ? um_go_module(&made, (uintptr_t)source, strlen(source), true, true) : null());
}

unimem_status unimem_load(unimem_module *module, const void *image, size_t bytes) {
    MAKE_HANDLE(module, um_go_module(&made, (uintptr_t)image, bytes, false, false));
}

unimem_status unimem_get_kernel(unimem_kernel *kernel, unimem_module module, const char *name) {
    MAKE_HANDLE(kernel, name ? um_go_kernel(&made, (uintptr_t)module, (uintptr_t)name, strlen(name)) : null());
}

unimem_status unimem_close_module(unimem_module module) { return GO(um_go_close_module((uintptr_t)module)); }
unimem_status unimem_create_stream(unimem_stream *stream, int device) {
    MAKE_HANDLE(stream, um_go_stream(&made, device));
}
unimem_status unimem_close_stream(unimem_stream stream) { return GO(um_go_close_stream((uintptr_t)stream)); }
unimem_status unimem_sync(unimem_stream stream) { return GO(um_go_sync((uintptr_t)stream)); }

// Too many threads give a grid that the launch refuses.
unimem_grid unimem_over(size_t n) {
    enum { THREADS = 256 };
    size_t blocks = n / THREADS + (n % THREADS != 0);
    return (unimem_grid){{blocks > UINT_MAX ? UINT_MAX : blocks, 1, 1}, {THREADS, 1, 1}, 0};
}

unimem_status unimem_launch(unimem_kernel kernel, unimem_grid grid, const unimem_arg *args, size_t count,
                            unimem_stream stream, unsigned flags) {
    return GO(um_go_launch((uintptr_t)kernel, &grid, (uintptr_t)args, count, (uintptr_t)stream, flags));
}

unimem_status unimem_advise(const void *p, size_t bytes, unimem_advice advice, int device) {
    return GO(um_go_advise((uintptr_t)p, bytes, advice, device));
}

unimem_status unimem_prefetch(const void *p, size_t bytes, int device, unimem_stream stream) {
    return GO(um_go_prefetch((uintptr_t)p, bytes, device, (uintptr_t)stream, false));
}

unimem_status unimem_discard(void *p, size_t bytes, unimem_stream stream) {
    return GO(um_go_discard((uintptr_t)p, bytes, (uintptr_t)stream, false));
}
unimem_status unimem_hold(unimem_held *held, void *p, size_t bytes) {
    MAKE_HANDLE(held, um_go_hold(&made, (uintptr_t)p, bytes));
}
unimem_status unimem_release(unimem_held held) { return GO(um_go_release((uintptr_t)held)); }

unimem_status unimem_get_stats(unimem_stats *stats, size_t size, const void *p) {
    unimem_stats all;
    int status = stats ? GO(um_go_stats(&all, (uintptr_t)p)) : null();
    if (status) return status;
    memset(stats, 0, size);
    memcpy(stats, &all, size < sizeof all ? size : sizeof all);
    return UNIMEM_OK;
}

unimem_stream unimem_nvshmem_stream(void) {
    int rank, size;
    uintptr_t stream;
    return GO(um_go_pe(&rank, &size, &stream)) ? NULL : (unimem_stream)stream;
}
