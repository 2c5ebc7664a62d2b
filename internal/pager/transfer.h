// The layer that moves data between the host's copy and a device's, and opens blocks for the host.
//
// A cause tells the trace why data moves, and decides nothing.
#ifndef UNIMEM_PAGER_TRANSFER_H
#define UNIMEM_PAGER_TRANSFER_H

#include "region.h"

enum um_direction { UM_TO_DEVICE, UM_TO_HOST };

// A transfer is a copy of the bytes [lo, hi) of one allocation.
struct um_transfer {
    enum um_direction direction;
    enum um_cause cause;
    uintptr_t lo, hi;
    uintptr_t shift; // if not 0, the device's side is the replica that lies this far from the bytes
};

// The transfer of all that is in use of a run's blocks.
static inline struct um_transfer um_transfer_of(const struct um_region *r, struct um_run run,
                                                enum um_direction direction, enum um_cause cause) {
    return (struct um_transfer){direction, cause, um_start(r, run.lo), um_end_of(r, run.hi - 1), 0};
}

// The same for the pages [first, end) of a block. It is empty if they all lie beyond the allocation's end.
static inline struct um_transfer um_transfer_of_pages(const struct um_region *r, size_t b, size_t first, size_t end,
                                                      enum um_direction direction, enum um_cause cause) {
    uintptr_t lo = um_page_start(r, b, first), hi = UM_MIN(um_page_start(r, b, end), um_end_of(r, b));
    return (struct um_transfer){direction, cause, lo, UM_MAX(lo, hi), 0};
}

// transfer.c. The queue, or the fence's, is between um_begin and um_end.
int um_transfer(struct um_region *, struct um_queue *, struct um_transfer);
int um_transfer_with(struct um_region *, struct um_queue *, struct um_transfer, uintptr_t host_lo);
int um_upload(struct um_region *, struct um_run, struct um_fence, enum um_cause);
int um_replicate(struct um_region *, struct um_run, uintptr_t shift, struct um_fence, enum um_cause);
bool um_gathers(const struct um_region *, size_t block);
int um_gather_dirty_pages(struct um_region *, struct um_run, struct um_fence, enum um_cause);
// This one begins and ends its own work.
void um_upload_early(struct um_region *, struct um_run, enum um_cause);

// fetch.c
int um_queue_fetch(struct um_region *, struct um_run, struct um_fence, enum um_cause);
int um_begin_fetch_for_fault(struct um_region *, size_t block, struct um_fence *, struct um_obstacle *);
int um_fetch_for_fault(struct um_region *, size_t block, struct um_obstacle *);
void um_push(struct um_region *, size_t block, struct um_fence *last);
void um_fetch_early(struct um_region *, struct um_run, enum um_cause);
int um_request_fetch(struct um_region *, struct um_run, enum um_cause, struct um_obstacle *);
int um_check_arrived(struct um_region *, struct um_run, struct um_obstacle *);

// partial.c
bool um_can_dirty_page(const struct um_region *, size_t block, uintptr_t addr);
int um_dirty_page(struct um_region *, size_t block, uintptr_t addr);
bool um_can_fetch_pages(const struct um_region *, size_t block, uintptr_t addr);
int um_fetch_pages(struct um_region *, size_t block, uintptr_t addr, struct um_obstacle *);

// snapshot.c
bool um_has_snapshots(struct um_attached_device *);   // if not, it has them readied
void um_ready_snapshots(struct um_attached_device *); // with no lock held
void um_close_snapshots(struct um_snapshots *);
enum um_comparison { UM_SAME, UM_DIFFERENT, UM_DISPLACED }; // a block with no snapshot is different
enum um_comparison um_compare_snapshot(const struct um_region *, size_t block);
int um_upload_snapshot(struct um_region *, size_t block, struct um_fence, enum um_cause);

// twin.c
int um_make_twin(struct um_region *, size_t block);
void um_drop_twin(struct um_region *, size_t block);
bool um_lacks_twin(const struct um_region *, struct um_run);
int um_twin_before_writing(struct um_region *, struct um_run);
// These three are for the twin's job, with no lock held.
bool um_twin_is_new(const struct um_region *, size_t block);
void um_note_twin_uploaded(struct um_region *, size_t block);
int um_transfer_by_twin(struct um_region *, struct um_attached_device *, struct um_transfer);

// write_back.c
int um_require_written_back(struct um_region *, struct um_run, struct um_obstacle *);
void um_forget_host_copy(struct um_region *, struct um_run);
void um_keep_frames_spare(struct um_cache *, int64_t deadline); // with no lock held

// access.c
int um_require_data(struct um_region *, struct um_run, enum um_cause, struct um_obstacle *);
int um_require_access(struct um_region *, struct um_run, bool write, enum um_cause, struct um_obstacle *);
bool um_accessible_now(struct um_region *, size_t block, bool write);
int um_open(struct um_region *, struct um_run, bool write);

#endif
