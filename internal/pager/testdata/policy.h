// The policy that the test programs start from. Its thresholds are low, so that a short run reaches every rule.
#ifndef POLICY_H
#define POLICY_H

#include <string.h>

#include "../paging.h"

static inline struct um_paging eager_paging(void) {
    struct um_paging paging = {
        .write_run = 4,
        .read_run = 2,
        .fetch_ahead = 2,
        .taper = 4,
        .max_wasted = 2,
        .scattered_writes = 2,
        .lone_reads = 1,
        .rewrites = 1,
        .turns = 1,
        .recycled = 1,
        .habit_depth = 4,
        .max_dirty_pages = 4,
        .fetched_pages = 16,
        .fetched_pages_behind = 4,
        .max_rewrite_bytes = 128 << 10,
        .rewrite_guesses = 16,
        .max_snapshot_bytes = 128 << 10,
        .max_compared_bytes = 256 << 10,
        .unpinned_faults = 8,
        .few_queues = 16,
        .fewest_gathered = 2,
        .max_skipped_fences = 32,
        .grace = 30 * 1000,
        .lease_timeout = 100 * 1000 * 1000,
    };
    memset(&paging.rules, true, sizeof paging.rules);
    return paging;
}

#endif
