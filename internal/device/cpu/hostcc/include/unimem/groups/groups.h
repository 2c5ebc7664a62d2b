// The groups that a launch makes, which are the thread block and the grid, and the type that stands for any group.
#pragma once

#include "warp_barrier.h"

namespace __unimem {
// The call graph does not take a call through a pointer in this namespace for a call of any function at all.
inline void call_grid_barrier(void (*barrier)()) { barrier(); }
} // namespace __unimem

namespace cooperative_groups {

namespace details {
using namespace __unimem_collective;
}

// Each thread has its own object for a group, so the object can hold the thread's rank.
class thread_group {
    unsigned long long own_rank, member_count;
    // A kernel that can reach the grid's barrier needs a cooperative launch. With a pointer, only a kernel that turns
    // its grid into a thread_group can.
    void (*grid_barrier)();

    friend class grid_group;
    friend thread_group tiled_partition(const thread_group &, unsigned);

public:
    unsigned __lanes; // the members, if the group lies within a warp, and otherwise 0

protected:
    thread_group(unsigned long long rank, unsigned long long count, unsigned lanes, void (*barrier)() = nullptr)
        : own_rank(rank), member_count(count), grid_barrier(barrier), __lanes(lanes) {}

public:
    unsigned long long thread_rank() const { return own_rank; }
    unsigned long long num_threads() const { return member_count; }
    unsigned long long size() const { return member_count; }

    void sync() const {
        if (__lanes)
            __syncwarp(__lanes);
        else if (grid_barrier)
            __unimem::call_grid_barrier(grid_barrier);
        else
            details::sync_warps(member_count);
    }
};

class thread_block : public thread_group {
    thread_block() : thread_group(thread_rank(), size(), 0) {}
    friend thread_block this_thread_block();

public:
    struct arrival_token {};

    static unsigned thread_rank() { return __unimem::thread_rank(); }
    static unsigned num_threads() { return blockDim.x * blockDim.y * blockDim.z; }
    static unsigned size() { return num_threads(); }
    static dim3 group_index() { return blockIdx; }
    static dim3 thread_index() { return threadIdx; }
    static dim3 dim_threads() { return blockDim; }
    static dim3 group_dim() { return blockDim; }

    static void sync() { __syncthreads(); }
    arrival_token barrier_arrive() const { return {}; }
    void barrier_wait(arrival_token &&) const { sync(); }
};

inline thread_block this_thread_block() { return {}; }

// GPUs before sm_80 need this memory for tiles of several warps.
template <unsigned most_threads = 1024> struct block_tile_memory {};
template <unsigned most_threads> thread_block this_thread_block(block_tile_memory<most_threads> &) {
    return this_thread_block();
}

class grid_group {
    grid_group() {}
    friend grid_group this_grid();

public:
    struct arrival_token {};

    static unsigned long long block_rank() {
        return (1ull * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    }
    static unsigned long long num_blocks() { return 1ull * gridDim.x * gridDim.y * gridDim.z; }
    static unsigned long long thread_rank() {
        return block_rank() * thread_block::size() + thread_block::thread_rank();
    }
    static unsigned long long num_threads() { return num_blocks() * thread_block::size(); }
    static unsigned long long size() { return num_threads(); }
    static dim3 block_index() { return blockIdx; }
    static dim3 dim_blocks() { return gridDim; }
    static dim3 group_dim() { return gridDim; }
    static dim3 dim_threads() { return {gridDim.x * blockDim.x, gridDim.y * blockDim.y, gridDim.z * blockDim.z}; }
    static dim3 thread_index() {
        return {blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y,
                blockIdx.z * blockDim.z + threadIdx.z};
    }

    bool is_valid() const { return __unimem::run->launch.cooperative; }
    void sync() const { __unimem::sync_grid(); }
    arrival_token barrier_arrive() const { return {}; }
    void barrier_wait(arrival_token &&) const { sync(); }

    operator thread_group() const { return {thread_rank(), size(), 0, __unimem::sync_grid}; }
};

inline grid_group this_grid() { return {}; }

} // namespace cooperative_groups
