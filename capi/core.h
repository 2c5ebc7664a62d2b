// What the C interfaces ask of the Go side. Each um_go function returns a unimem_status, and has set the
// thread's last error if it fails. Addresses and handles are integers, which the collector leaves alone.
#ifndef UNIMEM_CAPI_CORE_H
#define UNIMEM_CAPI_CORE_H

#include <limits.h>
#include <pthread.h>
#include <stdbool.h>

#include "../internal/device/cuda/intercepted.h"
#include "include/unimem.h"

#define UM_HUGE_PAGE_BYTES ((size_t)2 << 20)

// Only the interface that made an allocation frees it.
enum um_kind {
    UM_GMAC,
    UM_GMAC_CENTRALIZED,
    UM_GMAC_REPLICATED,
    UM_GMEM,
    UM_OMP_DEVICE,
    UM_OMP_HOST,
    UM_OMP_SHARED,
    UM_MANAGED
};

enum { UM_NOT_OURS = INT_MIN }; // in place of a device's number
enum { UM_GIVE = 1, UM_KEEP = 2, UM_RECEIVE = 4 };
enum um_collective { UM_START, UM_STOP, UM_CLEANUP, UM_BARRIER, UM_BARRIER_OFFLOAD };

struct um_device_info {
    int count, current;
    size_t free_bytes, total_bytes;
    const char *name; // never freed
    char kind[16];
};

// The thread that queues some work.
struct um_caller {
    uintptr_t thread;
    bool others_have_exited; // um_exited_thread has some to tell of
    bool is_seen;            // set if a wait for the streams of the thread's virtual GPU will be enough for the work
};

// A launch that the program has asked of the driver.
struct um_launch {
    struct um_cuda_work work;
    uintptr_t function;     // a CUfunction or a CUkernel, unless it hides its arguments
    uintptr_t args, buffer; // an array of pointers to the arguments, or one buffer with all. Go may replace either
    size_t buffer_bytes;
    bool hides_arguments; // as a graph does
    struct um_caller caller;
    unsigned long unloads; // the value of um_unloads

    // What Go finds out.
    size_t argument_count;
    bool reaches_all; // it has been queued, and may reach all shared memory
};

// process.c
extern bool um_forked;
extern volatile bool um_has_gpus;          // the library has opened one, so the driver is loaded
extern __thread volatile int um_calls;     // how many calls into Go this thread is inside
extern _Atomic unsigned long um_crossings; // rises when a call into Go begins, and when one ends
void um_prepare_process(void);             // before Go starts
void um_set_error(char *text);
int um_fail(int status, const char *text);
void um_note_shared(uintptr_t base, size_t bytes);
bool um_any_shared(void);
bool um_is_shared_address(uintptr_t);
static inline bool um_is_shared(const void *p) { return um_is_shared_address((uintptr_t)p); }
void um_note_allocations(bool any);
bool um_any_allocation(void);
bool um_is_own_code(const void *);
uintptr_t um_thread(void);
struct um_caller um_caller(void);
bool um_take_unseen_work(void); // returns um_has_unseen_work, and clears it
void um_watch_thread(void);
uintptr_t um_exited_thread(void); // 0 if there is no other
char *um_library_path(void);

// start.c
void um_start_go(void);
void um_note_ready(void);

// driver_launches.c. Whether the thread has queued work that its virtual GPU's streams may not come after.
extern __thread bool um_has_unseen_work;

// driver_shortcut.c. Go counts these launches for the allocations.
long um_take_uncounted_launches(void);

// driver_callbacks.c
void um_await_callbacks(void);

// driver_managed.c
bool um_serves_managed(void);

// gmac.c
void um_note_launch_failure(int status);

// nvshmem.c
int um_set_selves(void *self);
void um_note_remote_peers(bool any);
bool um_has_remote_peers(void);

// A child of fork has lost any Go runtime, and the shared memory. A thread cancelled inside Go would keep its locks.
#define GO(call)                                                                                                      \
    ({                                                                                                                \
        int um_cancel;                                                                                                \
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &um_cancel);                                                   \
        um_calls++;                                                                                                   \
        um_crossings++;                                                                                               \
        int um_status =                                                                                               \
            um_forked ? um_fail(UNIMEM_FAILED, "unimem cannot be used in a child of fork") : (um_start_go(), (call)); \
        um_crossings++;                                                                                               \
        um_calls--;                                                                                                   \
        pthread_setcancelstate(um_cancel, NULL);                                                                      \
        um_status;                                                                                                    \
    })

int um_go_alloc(uintptr_t *addr, size_t bytes, int kind, int device);
int um_go_free(uintptr_t addr, int kind);
int um_go_unmap(uintptr_t addr, size_t bytes);
int um_go_check(uintptr_t addr);
int um_go_copy(uintptr_t to, uintptr_t from, size_t bytes);
int um_go_set(uintptr_t to, int value, size_t bytes);
int um_go_hold(uintptr_t *handle, uintptr_t addr, size_t bytes);
int um_go_hold_briefly(uintptr_t *handle, uintptr_t addr, size_t *bytes, size_t least, bool writes);
int um_go_release(uintptr_t handle);
int um_go_advise(uintptr_t addr, size_t bytes, int advice, int device);
int um_go_prefetch(uintptr_t addr, size_t bytes, int device, uintptr_t stream, bool gmem);
int um_go_discard(uintptr_t addr, size_t bytes, uintptr_t stream, bool gmem);
int um_go_stats(unimem_stats *stats, uintptr_t addr);

int um_go_devices(struct um_device_info *info, int device, bool current);
int um_go_place(int device);
int um_go_mail(int how, uintptr_t to);

int um_go_module(uintptr_t *module, uintptr_t data, size_t bytes, bool is_source, bool for_pe);
int um_go_kernel(uintptr_t *kernel, uintptr_t module, uintptr_t name, size_t name_bytes);
int um_go_close_module(uintptr_t module);
int um_go_stream(uintptr_t *stream, int device);
int um_go_close_stream(uintptr_t stream);
int um_go_sync(uintptr_t stream);
int um_go_launch(uintptr_t kernel, unimem_grid *grid, uintptr_t args, size_t count, uintptr_t stream, unsigned flags);

int um_go_expect_callback(uintptr_t *pass, struct um_cuda_work *work);
int um_go_end_callback(uintptr_t pass);
int um_go_give_room(bool *evicted, size_t bytes);
int um_go_await_stream(struct um_cuda_work *work);
int um_go_intercepted_launch(struct um_launch *launch);
int um_go_intercepted_copy(struct um_cuda_copy *copy, struct um_caller *caller);
int um_go_anchor(struct um_cuda_copy *copy);
int um_go_device_owning(int *device, uintptr_t addr);
int um_go_check_code(uintptr_t image, uintptr_t path, uintptr_t base, bool *is_programs_own);

int um_go_alloc_managed(uintptr_t *addr, size_t bytes, struct um_cuda_work *where);
int um_go_free_managed(uintptr_t addr, struct um_cuda_work *wait);
int um_go_end_context(uintptr_t context);
int um_go_reset(int gpu);
int um_go_advise_managed(uintptr_t addr, size_t bytes, unsigned advice, struct cu_location where);
int um_go_prefetch_managed(uintptr_t addr, size_t bytes, struct cu_location to, struct um_cuda_work *work,
                           struct um_caller *caller);
int um_go_pointer_attribute(uintptr_t value, unsigned attribute, uintptr_t addr);
int um_go_range_attribute(uintptr_t value, size_t value_bytes, unsigned attribute, uintptr_t addr, size_t bytes);

int um_go_collective(int call);
int um_go_symmetric_alloc(uintptr_t *addr, size_t bytes);
int um_go_pe(int *rank, int *size, uintptr_t *stream);
int um_go_peer(uintptr_t *addr, int rank);

int um_go_exit(void);

#endif
