// The twins of policy.Rules and policy.Paging, which say what each field means and what it trades.
#ifndef UNIMEM_PAGER_PAGING_H
#define UNIMEM_PAGER_PAGING_H

#include <stdbool.h>
#include <stdint.h>

struct um_rules {
    bool streaks, write_runs, read_runs, fetch_ahead, upload_behind, taper, look_back;
    bool scattered_writes, lone_reads, rewrites, open_inputs, push_results;
    bool first_touch;
    bool sweep;
    bool back_off, open_dirty, fetch_behind_writer, gather, defer_fences;
};

struct um_paging {
    struct um_rules rules;
    int64_t write_run, read_run, fetch_ahead, taper, max_wasted;
    int64_t scattered_writes, lone_reads, rewrites, turns, recycled, habit_depth;
    int64_t max_dirty_pages, fetched_pages, fetched_pages_behind, max_rewrite_bytes, rewrite_guesses;
    int64_t max_snapshot_bytes, max_compared_bytes, unpinned_faults;
    int64_t few_queues, fewest_gathered, max_skipped_fences;
    int64_t grace, lease_timeout;
};

#endif
