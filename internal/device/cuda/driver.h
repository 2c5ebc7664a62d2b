// The loaded driver, and the calls that Go makes to it.
#ifndef UNIMEM_CUDA_DRIVER_H
#define UNIMEM_CUDA_DRIVER_H

#include <stdbool.h>

#include "../device.h"
#include "api.h"

#define UM_CUDA_FIELD(name, suffix, params) cu_result(*name) params;
extern struct um_cuda_driver { UM_CUDA_FUNCTIONS(UM_CUDA_FIELD) UM_CUDA_OPTIONAL_FUNCTIONS(UM_CUDA_FIELD) } um_cu;

// Whether a thread that had no context gets none from our calls. The CUDA runtime would take it for the program's
// choice of a GPU.
extern bool um_cuda_leaves_no_context;

// A goroutine changes threads between C calls, so each call makes its context current. A context
// that the program itself had made current is put back. A GPU that is not started has none.
struct um_cuda_visit {
    cu_context before;
    bool restores;
};

static inline struct um_cuda_visit um_cuda_enter(cu_context context) {
    struct um_cuda_visit visit = {NULL, false};
    if (!context) return visit;
    um_cu.cuCtxGetCurrent(&visit.before);
    if (visit.before == context) return visit;
    um_cu.cuCtxSetCurrent(context);
    visit.restores = visit.before || um_cuda_leaves_no_context;
    return visit;
}

static inline void um_cuda_leave(struct um_cuda_visit *visit) {
    if (visit->restores) um_cu.cuCtxSetCurrent(visit->before);
}

// While the program captures a stream, the driver refuses most calls that query, wait, allocate or load, also on
// other threads, and invalidates the capture. It allows them to a thread whose capture mode is the relaxed one.
static inline unsigned um_cuda_relax(void) {
    unsigned mode = UM_CU_STREAM_CAPTURE_MODE_RELAXED;
    um_cu.cuThreadExchangeStreamCaptureMode(&mode);
    return mode;
}

static inline void um_cuda_restore_mode(unsigned *mode) {
    if (*mode != UM_CU_STREAM_CAPTURE_MODE_RELAXED) um_cu.cuThreadExchangeStreamCaptureMode(mode);
}

// Each of these lasts until the end of its block. UM_IN_CONTEXT allows any call. UM_CONTEXT_ONLY saves a launch the
// change of mode, and allows only what no capture forbids: launching, and making, recording and following events.
#define UM_RELAXED __attribute__((cleanup(um_cuda_restore_mode), unused)) unsigned mode_ = um_cuda_relax()
#define UM_CONTEXT_ONLY(context) \
    __attribute__((cleanup(um_cuda_leave), unused)) struct um_cuda_visit visit_ = um_cuda_enter(context)
#define UM_IN_CONTEXT(context) \
    UM_CONTEXT_ONLY(context);  \
    UM_RELAXED

#define TRY(call)                    \
    do {                             \
        cu_result result_ = (call);  \
        if (result_) return result_; \
    } while (0)

// driver.c
bool um_cuda_load(const char *path, char *error, size_t size);
bool um_cuda_started(void); // by the program, or a library of its
cu_result um_cuda_init(int *version, int *count);
const char *um_cuda_error(cu_result);
cu_result um_cuda_describe(int ordinal, int *device, char *name, int size, size_t *total, size_t *granularity);
bool um_cuda_uuid(int device, unsigned char uuid[16]);
int um_cuda_attribute(int device, unsigned attribute);
bool um_cuda_has_context(int device); // whoever in this process made it
cu_result um_cuda_retain(int device, cu_context *);
cu_result um_cuda_memory(cu_context, size_t *free, size_t *total);
cu_result um_cuda_reserve(cu_context, uintptr_t addr, size_t bytes, bool *got);
void um_cuda_unreserve(cu_context, uintptr_t addr, size_t bytes);
cu_result um_cuda_back(cu_context, int device, uintptr_t addr, size_t bytes);
cu_result um_cuda_map(cu_context, int device, uintptr_t addr, size_t bytes, cu_memory); // takes the handle
struct cu_allocation um_cuda_allocation_on(int device);
bool um_cuda_reaches(int device, int owner);
cu_result um_cuda_grant(cu_context, int device, uintptr_t addr, size_t bytes);
cu_result um_cuda_unback(cu_context, uintptr_t addr, size_t bytes);

// gather.c
void um_cuda_load_gather(struct um_device *);

// table.c. A GPU is shared by every Runtime of the process, as its context is.
struct um_device *um_cuda_table(void);
cu_result um_cuda_start(struct um_device *, cu_context); // comes before any work, and may be tried again
cu_result um_cuda_failure(struct um_device *);           // what has made the GPU unusable, if anything has
cu_result um_cuda_check_in_place(struct um_device *, uintptr_t addr, bool *same);

// waits.c
bool um_cuda_busy(struct um_device *);
cu_result um_cuda_unpin(struct um_device *, uintptr_t addr);
cu_result um_cuda_finish(struct um_device *);
cu_result um_cuda_synchronize(cu_context);
uintptr_t um_cuda_lend_stream(struct um_device *, void *queue);
void um_cuda_return_stream(struct um_device *, void *queue);

#endif
