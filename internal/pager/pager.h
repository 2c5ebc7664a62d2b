// The pager keeps the host's copy and a device's copy of shared memory coherent. This header is what Go calls.
//
// MEMORY. A space is the addresses of one Runtime. The host's copy of it is one memory file, which is mapped twice. The
// program uses the user's view, whose protection the pager sets so that a touch of stale data faults. The pager and the
// drivers use the transfer view, which is always open.
//
// A space is cut into regions, a region into chunks of 32 MiB, and a chunk into blocks. A region is either one
// allocation, in blocks of 2 MiB, or a slab, in which each block is one small allocation. A chunk has memory on at most
// one device, its home. Any other device uses that memory as a peer, or uses the host's copy in place, or reads a
// replica, which is a read-only copy at another address. Package heap chooses among those.
//
// A chunk that the host has no room for is cached. It cannot leave its home, and the host has only the blocks that it
// is using, in frames that it takes from other cached blocks; see cache.h.
//
// STATES. Each block of an allocation is in one of five states:
//
//   state     newest data      host may   becomes
//   dirty     host             write      clean by an upload; invalid by a kernel that writes at home
//   clean     host and home    read       dirty by a host write, or a kernel that writes in place;
//                                         invalid by a kernel that writes at home, a prefetch, or losing its frame
//   invalid   home             nothing    arriving by a fetch, once its writers have finished
//   arriving  home             nothing    clean when the fetch ends; invalid like a clean block
//   lost      a failed device  nothing    dirty only by being overwritten or discarded
//
// A block's protection is never more than its state allows. It may always be less, since the next fault raises it
// again, and it stays lower while a kernel uses the block in place. Only a hold keeps a block open, and
// twin.c says what becomes of the host's stores then.
//
// Three refinements save transfers. A dirty or clean block may be blank: it reads as zeros, which the host's copy does
// not hold yet. A dirty block may be partly dirty: its home lacks only a few pages, and the host may write only those.
// An invalid block may be partly fetched: the host has a few of its pages, and may read those. A block's replicas are
// filled from the host's copy, and are forgotten as soon as anyone may write the block. A small input may stay dirty
// and writable while kernels read it, since its home has a snapshot of it.
//
// LAYERS. The files form layers, each with a header. A file uses only its own layer and those listed above it.
//
//   base.h, lock.h, arch.h  helpers, locks with ranks, and what depends on the processor
//   predict.h               guesses about what the host does next, as pure functions
//   queue.h                 queues, fences and the loss of a device; the trace's ring; what kernels print
//   watch.h, buffers.h      the fault handler and the hooks for system calls, which call up only through a watch;
//                           handler.h keeps that handler first, and visit.h finds a call's buffers
//   region.h                the flags and protection of blocks, their unfinished work, leases, and the host's pages;
//                           alarm.c finds the results of kernels that have panicked, and frames.c lends frames
//   checker.h               under UNIMEM_CHECK: keeps the pages of unwritten elements closed, and names freed memory.
//                           protection.c calls up to it
//   transfer.h              uploads, fetches, snapshots and twins, and what it takes for the host to use a block
//                           write_back.c frees frames, and the obstacle UM_ROOM calls up to it
//   serve.h                 faults in a space
//   job.h                   calls that queue work: launches, copies, prefetches and the program's own work;
//                           extend.h adds a kernel to a launch
//
// The other calls of this header are small operations on those layers: allocation.c, caching.c, chunk.c, discard.c,
// hold.c, prefetch.c and space.c.
//
// LOCKS. Each region has a lock. An operation that would have to wait releases its locks first, and then starts again;
// see um_obstacle in queue.h. Package invariant has the lock order. invariants.c checks that order, and the rules
// above.
#ifndef UNIMEM_PAGER_H
#define UNIMEM_PAGER_H

#include "../device/device.h"
#include "paging.h"

#define UM_HUGE_PAGE_SHIFT 21 // regions are made of huge pages
#define UM_HUGE_PAGE ((size_t)1 << UM_HUGE_PAGE_SHIFT)
#define UM_CHUNK ((size_t)32 << 20)
#define UM_STAGING_BYTES ((size_t)256 << 10)
#define UM_WIDELY_HELD_BLOCKS 3
#define UM_MAX_FRAMES 8192 // each can take two of the process's memory mappings
#define UM_EXTRA_FRAMES 4  // faults may exceed the cache's limit by this many, and brief holds by as many again
#define UM_MAX_DEVICES 16
#define UM_MAX_SPACES 128
#define UM_GRANULE_SHIFT 34 // an address finds its watch by granule, so no two watches may share one
#define UM_GRANULES ((size_t)1 << (47 - UM_GRANULE_SHIFT))

struct um_space;
struct um_queue;
struct um_job;

// A mark in a queue; see queue.h. The zero fence has always been reached.
struct um_fence {
    struct um_queue *queue;
    uint64_t seq;
};

#define UM_NAME_BYTES 56

// A Record of package ledger.
struct um_counters {
    _Atomic int64_t bytes_to_device, bytes_to_host, read_faults, write_faults;
    _Atomic int64_t launches; // the pager counts a device's, and Go an allocation's
    _Atomic int64_t evictions, device_bytes, group, bytes, serial; // Go writes these
    char name[UM_NAME_BYTES];
};

// The twins of the events of package trace, which describes them.
enum um_event_kind {
    UM_READ_FAULT,
    UM_WRITE_FAULT,
    UM_EVICTION,
    UM_MAP_IN_PLACE,
    UM_HOST_EVICTION,
    UM_UPLOAD,
    UM_FETCH,
    UM_ZERO,
    UM_COPY,
    UM_KERNEL,
    UM_ARGUMENT,
    UM_REACHED,
};

enum um_cause {
    UM_NO_CAUSE,
    UM_FOR_LAUNCH,
    UM_FOR_FAULT,
    UM_FOR_ROLLING,
    UM_FOR_CALL,
    UM_FOR_HELD,
    UM_FOR_PREFETCH,
    UM_FOR_EVICTION,
    UM_FOR_LIMIT,
    UM_FOR_HOST_LIMIT,
    UM_FOR_ADVICE,
    UM_FOR_THRASHING,
    UM_FOR_OTHER_DEVICE,
    UM_FOR_FIXED,
    UM_FOR_CONCURRENT,
    UM_FOR_READS,
    UM_FOR_WRITES,
};

struct um_event {
    int64_t start, end;
    uint64_t seq;
    int64_t offset, bytes, allocation;
    uint32_t thread, queue;
    uint8_t device, kind, cause, unused[5];
    char name[UM_NAME_BYTES];
};

// What the host has done to a chunk, and what has been transferred of it, since its region was made.
struct um_activity {
    int64_t faults, bytes_moved;
};

// Where a block's newest data is. Each device's replica has one bit, from the last of these on.
enum um_validity { UM_ON_HOST = 1, UM_AT_HOME = 2, UM_IN_FIRST_REPLICA = 1 << 16 };

// How queued work uses some bytes.
enum um_mode {
    UM_READS = 1,
    UM_WRITES = 2,
    UM_IN_PLACE = 4,    // on the host's copy
    UM_TAKES = 8,       // a prefetch that leaves the host's copy invalid
    UM_PEER = 16,       // at a home that is another device
    UM_CONCURRENT = 32, // in place, and nothing later waits for it
    UM_IMPLIED = 64,    // nobody named these bytes, so the host may be writing them under a hold
    UM_FIXED = 128,     // the memory cannot leave its home, so no hold has the work refused
    UM_UPLOADS = 256,   // for the pager's own use: the work is an upload, so it writes what the host already has
};

// An access lies in one allocation. Unless its mode or its shift says otherwise, its chunks are at home
// on the queue's device.
struct um_access {
    uintptr_t addr;
    size_t bytes;
    uint32_t mode;
    uintptr_t shift; // if not 0, it reads a replica at addr + shift
};

// The memory that a launch uses without naming it. The accesses are in order, do not overlap, and have the mode
// UM_IMPLIED. Unlike other accesses, one may cover several allocations of a region that lie in neighbouring blocks.
// Within a space, two lists that have the same version are the same. No version is 0.
struct um_implied {
    const struct um_access *accesses;
    size_t count;
    uint64_t version;
};

// A gokernel.Alarm.
struct um_alarm {
    _Atomic uint32_t claimed, raised;
    char text[248];
};

#define UM_ALARMS 8192 // of each device
_Static_assert(UM_ALARMS * sizeof(struct um_alarm) == UM_HUGE_PAGE, "a device's alarms fill a huge page");

// The alarms of one device, and the last stamp of each that is void; see alarm.c.
struct um_alarms {
    const struct um_alarm *alarms;
    _Atomic uint64_t settled[UM_ALARMS];
};

// The status for data that a panic has left undefined. The pager adds the alarm's index to this.
#define UM_PANICKED 256
_Static_assert(UM_PANICKED > UM_LOST + UM_MAX_DEVICES, "no status has two meanings");

// What the host does under a hold. A hold keeps blocks open until its release, for code that cannot take a fault.
enum um_need {
    UM_NEED_READ,
    UM_NEED_WRITE,
    // Like a write, but the caller replaces every byte, so whole blocks are not fetched. Such blocks may hold zeros
    // after a hold that has failed.
    UM_NEED_OVERWRITE,
};

// fault.c
enum um_handler { UM_HANDLER_OURS, UM_HANDLER_DISPLACED, UM_HANDLER_FAILED };
enum um_handler um_install_handler(void);
void um_keep_fault_addresses(void);
void um_report_long_wait(void); // before the handler is installed

// arch_amd64.S, with the stacks of stack.c. Returns the function's result, or ENOMEM if there is no stack to be had.
int um_call_on_stack(void *arg, int (*function)(void *));

// arch_amd64.S. Copies upwards, and returns false at a fault that cannot be served.
bool um_copy_bytes(char *to, const char *from, size_t bytes);

// watch.c
const uint8_t *um_granules(void); // a byte for each granule, which is 0 unless it has had shared memory
void um_mark_closed(uintptr_t base, size_t bytes);
bool um_in_system_call(uintptr_t base, size_t bytes); // for whole granules

// protection.c
void um_set_mapping_budget(long mappings);
long um_mappings(void);

// space.c. The user's view is at base, and the transfer view at base + bytes. At first neither allows any access.
// The huge page at spare is the pager's own, and no region may have it.
struct um_space *um_space_open(uintptr_t base, size_t bytes, uintptr_t spare, int file, struct um_paging,
                               int64_t *backed, bool traced);
void um_space_limit(struct um_space *); // the program has limited its host memory
void um_space_stop(struct um_space *);  // serves no more faults or system calls
void um_space_close(struct um_space *);
int um_space_attach(struct um_space *, struct um_device *, struct um_counters *);

// trace.c and events.c
size_t um_trace_drain(struct um_space *, struct um_event *, size_t most, int64_t *dropped);
void um_trace_move(struct um_space *, uintptr_t chunk, int device, enum um_event_kind, enum um_cause, int64_t start);
int64_t um_clock(void);

// allocation.c
int um_region_create(struct um_space *, uintptr_t base, size_t bytes, unsigned block_shift);
void um_region_destroy(struct um_space *, uintptr_t base);
bool um_assign(struct um_space *, uintptr_t addr, size_t bytes, struct um_counters *, bool upload_early);
int um_retire(struct um_space *, uintptr_t addr, size_t bytes, bool *idle);
void um_abandon(struct um_space *, uintptr_t region);
bool um_idle(struct um_space *, uintptr_t addr, size_t bytes);
bool um_any_pinned(struct um_space *, uintptr_t region);
void um_survey(struct um_space *, uintptr_t addr, size_t bytes, uint32_t *validity); // one for each block

// chunk.c. The caller keeps launches off a chunk that one of these changes.
void um_set_home(struct um_space *, uintptr_t chunk, int device);
void um_vacate(struct um_space *, uintptr_t chunk);
bool um_replica_idle(struct um_space *, uintptr_t chunk, uintptr_t shift, int device);
void um_drop_replica(struct um_space *, uintptr_t chunk, uintptr_t shift, int device);
int um_pin_in_place(struct um_space *, uintptr_t chunk, int device);
bool um_others_use(struct um_space *, uintptr_t chunk, int device);
bool um_blank(struct um_space *, uintptr_t chunk);
bool um_reclaim(struct um_space *, uintptr_t chunk, bool wait);
void um_activity(struct um_space *, uintptr_t region, struct um_activity *); // one for each chunk

// frames.c and write_back.c. The cache has the addresses of UM_MAX_FRAMES huge pages, which no region may have.
int um_open_cache(struct um_space *, uintptr_t frames);
size_t um_limit_cache(struct um_space *, size_t frames); // returns how many have memory, which may be more
size_t um_held_frames(struct um_space *);                // counts those that are lent too
void um_bound_cache(struct um_space *, size_t frames);   // that it may have beyond its limit too, to end a deadlock
void um_trim_cache(struct um_space *, bool wait_for_kernels); // to its limit, as far as it can; unpins
void um_expect_waiting_kernels(struct um_space *);            // that may wait for the host with no Concurrent argument
uintptr_t um_lend_frame(struct um_space *, int device, bool *too_many_held); // in the transfer view, or 0
void um_take_back_frame(struct um_space *, uintptr_t frame);

// caching.c. The caller keeps launches off the chunk. Each is UM_HELD, and does nothing, if a block is held.
int um_cache_chunk(struct um_space *, uintptr_t chunk); // which has a home, and is not mapped in place; unpins
int um_uncache_chunk(struct um_space *, uintptr_t chunk);

// prefetch.c
bool um_want(struct um_space *, struct um_queue *, uintptr_t addr, size_t bytes, bool write);
int um_open_wanted(struct um_space *, uintptr_t addr, size_t bytes, bool wait);

// alarm.c. An alarm's index counts through the alarms of all devices.
struct um_alarms *um_open_alarms(struct um_space *, int device, uintptr_t page); // NULL if there is no memory
const struct um_alarm *um_alarm_at(struct um_space *, size_t index);
uint64_t *um_queue_stamp(struct um_queue *); // for atomic loads and stores
int um_check_defined(struct um_space *, uintptr_t addr, size_t bytes);

// discard.c
int um_discard(struct um_space *, uintptr_t addr, size_t bytes);

// queue.c and fence.c
struct um_queue *um_queue_open(struct um_space *, int device);
uint64_t *um_queue_tail(struct um_queue *); // for atomic loads
void *um_queue_native(struct um_queue *);
bool um_queue_past(struct um_queue *, uint64_t seq); // or has failed
int um_queue_wait(struct um_queue *, uint64_t seq, int64_t timeout);
bool um_unpinning_waits(struct um_space *); // for work on some device
void um_probe(struct um_space *, int device);
const char *um_device_loss(struct um_space *, int device); // NULL while it works

// stopwatch.c
void um_start_stopwatch(struct um_queue *);
void um_stop_stopwatch(struct um_queue *);
uint64_t um_stopwatch_fence(struct um_queue *);
int um_read_stopwatch(struct um_queue *, int64_t *total);

// park.c
bool um_queue_park(struct um_queue *);
int um_queue_unpark(struct um_queue *);

// hold.c. A hold covers no more than the allocation at addr, and is UM_FREED if there is none.
int um_hold(struct um_space *, uintptr_t addr, size_t bytes, enum um_need);
// This is for a hold that soon ends. Of cached memory it may take as little as least, and then lowers bytes.
int um_hold_briefly(struct um_space *, uintptr_t addr, size_t *bytes, size_t least, enum um_need);
void um_release(struct um_space *, uintptr_t addr, size_t bytes, enum um_need);
bool um_held(struct um_space *, uintptr_t addr, size_t bytes);
bool um_widely_held(struct um_space *, uintptr_t addr, size_t bytes); // in one chunk
void um_start_upload(struct um_space *, uintptr_t addr, size_t bytes);
bool um_needs_fetch(struct um_space *, uintptr_t addr, size_t bytes); // false if they are not all in one allocation
void um_start_fetch(struct um_space *, uintptr_t addr, size_t bytes);
bool um_host_has_all(struct um_space *, uintptr_t addr, size_t bytes);   // so a read needs no fetch and no new memory
bool um_awaits_program(struct um_space *, uintptr_t addr, size_t bytes); // a job on them would wait for external work
int um_newest_on(struct um_space *, uintptr_t addr, size_t bytes);       // a device, or -1 for the host

// launch.c. The implied memory may be NULL.
int um_launch(struct um_queue *, const struct um_access *, size_t count, const struct um_implied *,
              const struct um_kernel *, const struct um_grid *, const char *params);
int um_copy(struct um_queue *, const struct um_access *, size_t count, uintptr_t dst, uintptr_t src, size_t bytes);
int um_copy_staged(struct um_queue *, const struct um_access *, uintptr_t frame);
int um_prefetch(struct um_queue *, const struct um_access *, size_t count);

// external.c
int um_begin_external(struct um_queue *, const struct um_access *, size_t count, struct um_job **);
int um_end_external(struct um_job *);

#endif
