// The pager's part of UNIMEM_CHECK. Nothing here runs unless the space has a checker.
//
// The host must not read an Out element that nothing has written, and the shadow must learn of each one that the host
// writes. So a page that has taints is trapped: it stays closed although its block is open, and each touch of it
// faults. A read of tainted bytes is refused. Any other read is let through as a single step. The handler does a plain
// store itself, since opening the page for writing would hide the stores of other threads. Whatever else happens to
// such a page, it is forgiven, and then opens as any other. shadow.h defines these terms.
//
// A function that takes a region expects it locked.
#ifndef UNIMEM_PAGER_CHECKER_H
#define UNIMEM_PAGER_CHECKER_H

#include "../device/worker/shadow.h"
#include "region.h"
#include "watch.h"

#define UM_FINDING_BYTES 448
#define UM_FREED_RECORDS 65536

struct um_freed_record {
    uintptr_t addr;
    size_t bytes;
    char name[2 * UM_NAME_BYTES]; // in quotes and printable, or empty
};

struct um_checker {
    struct um_shadow *shadow;
    _Atomic uint64_t steps; // taken or let lapse; see trap.c
    _Atomic uint64_t freed_count;
    struct um_freed_record freed[UM_FREED_RECORDS]; // a ring
};

// checker.c
bool um_open_checker(struct um_space *, struct um_shadow *); // before any region is made
void um_release_shadow(struct um_region *);                  // of a region that is being destroyed
uint64_t um_number_launch(struct um_space *);                // for a launch that has outputs
void um_forgive_range(struct um_space *, uintptr_t addr, size_t bytes);
bool um_any_taints(struct um_space *, uintptr_t addr, size_t bytes);
// These two return UM_UNWRITTEN for an element that a kernel has left unwritten, which is then the thread's finding.
// The host's copy must have the bytes. The second allows a space with no checker, and looks only at the allocation at
// addr.
int um_find_unwritten(struct um_region *, uintptr_t lo, uintptr_t hi);
int um_check_written(struct um_space *, uintptr_t addr, size_t bytes);
void um_describe_finding(struct um_space *, char text[UM_FINDING_BYTES]);
bool um_describe_unwritten(struct um_space *, uintptr_t addr, size_t bytes, char text[UM_FINDING_BYTES]); // both in one
void um_note_freed(struct um_space *, uintptr_t addr, size_t bytes, const char *name);
bool um_describe_freed(struct um_space *, uintptr_t addr, char text[UM_FINDING_BYTES]); // false if it does not know

// trap.c
int um_open_around_taints(struct um_region *, uintptr_t lo, uintptr_t hi, int prot); // in place of an mprotect
int um_untrap_held(struct um_region *, uintptr_t addr, size_t bytes, bool write);    // a failure drops the hold
void um_trap_released(struct um_region *, struct um_run);
bool um_faults_at_taints(const struct um_region *, const struct um_fault *);
int um_serve_trapped(struct um_region *, const struct um_fault *);

// Whether the pager allows the access, and only a trap is in its way.
static inline bool um_is_trapped(const struct um_region *r, const struct um_fault *f) {
    return r->space->checker && um_faults_at_taints(r, f);
}

#endif
