// Taking the place of the CUDA driver's entry points, through which all work on a GPU passes.
//
// A program gets an entry point in one of three ways: it links the driver, asks dlsym, or asks cuGetProcAddress. The
// CUDA runtime and the libraries use the last two. This library exports the same names for the first, and
// driver_lookup.c answers the others. The other driver_*.c files define the entry points, each of which passes a call
// on unless it has to do with shared memory. unimem's own calls of the driver never come here.
#ifndef UNIMEM_CAPI_DRIVER_H
#define UNIMEM_CAPI_DRIVER_H

#include <stdatomic.h>

#include "core.h"
#include "driver_types.h"

struct um_entry {
    const char *symbol; // what the driver exports
    const char *name;   // what cuGetProcAddress takes,
    int version;        // with this version of CUDA,
    bool per_thread;    // and with the flag that makes stream 0 the thread's own
    bool only_managed;  // it is of use only if the library serves managed memory
    void *ours;
    _Atomic(void *) real; // NULL until it is first needed
};

// Returns the driver's function. If the driver has none, the result is a function that says so.
void *um_find_real(struct um_entry *);

bool um_is_driver(const char *path);

// Returns our function for a symbol of the driver's, or NULL.
void *um_entry_named(const char *symbol);

// Returns the entry points, of which there are *count.
struct um_entry *um_entries(size_t *count);

#define UM_ARGUMENTS(...) __VA_ARGS__

// The tests of the declarations list the entry points by defining this.
#ifndef UM_ENTRY
#define UM_ENTRY(symbol, name, version, per_thread, only_managed, params, ...)                                     \
    cu_result symbol params;                                                                                       \
    __attribute__((section("um_entry_table"), used, aligned(8))) static struct um_entry entry_##symbol = {         \
        #symbol, #name, version, per_thread, only_managed, (void *)symbol, NULL};                                  \
    cu_result symbol params {                                                                                      \
        __attribute__((unused)) const uintptr_t default_stream = per_thread ? UM_THREAD_STREAM : UM_LEGACY_STREAM; \
        __attribute__((unused)) struct um_entry *const entry = &entry_##symbol;                                    \
        __attribute__((unused)) typedef cu_result function_type params;                                            \
        __VA_ARGS__                                                                                                \
    }
#endif

// Each of these defines an entry point from its name, the suffix of its symbol, the version of CUDA that brought it,
// its parameters and its body. In the body, REAL is the driver's function.
#define REAL ((function_type *)um_find_real(entry))
#define ENTRY(name, suffix, version, params, ...) UM_ENTRY(name##suffix, name, version, 0, 0, params, __VA_ARGS__)
#define MANAGED_ENTRY(name, suffix, version, params, ...) \
    UM_ENTRY(name##suffix, name, version, 0, 1, params, __VA_ARGS__)

// An entry point that takes a stream, or uses the default one, has a second form for which that is the thread's own.
// In the body, default_stream is the one that the form means, and STREAM gives the one that an argument means.
#define STREAM(stream) ((stream) ? (uintptr_t)(stream) : default_stream)
#define ASYNC_ENTRY(name, suffix, version, params, ...) \
    ENTRY(name, suffix, version, params, __VA_ARGS__)   \
    UM_ENTRY(name##suffix##_ptsz, name, version, 1, 0, params, __VA_ARGS__)
#define SYNC_ENTRY(name, suffix, version, params, ...) \
    ENTRY(name, suffix, version, params, __VA_ARGS__)  \
    UM_ENTRY(name##suffix##_ptds, name, version, 1, 0, params, __VA_ARGS__)

// Turns the status of a call into Go into the driver's result. An error that is not just about an argument is also
// printed, since CUDA's own text for it would mislead.
cu_result um_driver_result(int status);

// The same for a call that has queued work, or tried to. The driver's own error comes first.
cu_result um_work_result(int status, const struct um_cuda_work *);

// Prints why a call that CUDA would take is refused.
cu_result um_refuse(const char *reason);

// driver_callbacks.c. Work that may touch shared memory is queued between these two.
void um_begin_queuing(void);
void um_end_queuing(void);

// driver_copies.c
struct cu_side um_side_at(cu_address, size_t pitch);
bool um_names_shared(const struct cu_copy *);
cu_result um_copy_shared(struct um_cuda_copy *, uintptr_t stream);
struct um_cuda_copy um_fill_of(cu_address, size_t pitch, unsigned value, unsigned bytes, size_t count, size_t rows);

// driver_modules.c
extern _Atomic unsigned long um_unloads; // how often kernels' handles have become free for other kernels

// driver_shortcut.c. The first returns whether the driver has had the launch, which must have been located. The second
// comes after Go has made a launch, with the value that um_crossings has then if no other call has begun or ended.
bool um_take_shortcut(struct um_launch *);
void um_open_shortcut(const struct um_launch *, unsigned long crossings);

// driver_rebind.c
void um_rebind(void *dlsym);

#endif
