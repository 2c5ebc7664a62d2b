#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda_pipeline.h>

#include "expect.cuh"

namespace cg = cooperative_groups;

struct Wide {
    double real;
    short small[5];
};

// Every kernel here runs with 256 threads in a block of 16 x 8 x 2.
__device__ unsigned own_rank() { return (threadIdx.z * 8 + threadIdx.y) * 16 + threadIdx.x; }

__device__ __noinline__ int sum_through(cg::thread_group group, int *room, int value) {
    const int rank = group.thread_rank();
    for (int half = group.size() / 2; half > 0; half /= 2) {
        room[rank] = value;
        group.sync();
        if (rank < half) value += room[rank + half];
        cg::sync(group);
    }
    return value;
}

// This is no cooperative launch, although the kernel has a grid_group and synchronises a thread_group.
CHECKS(blocks_and_grid) {
    __shared__ int room[256];
    const cg::thread_block block = cg::this_thread_block();
    const cg::grid_group grid = cg::this_grid();
    const unsigned t = own_rank();
    EXPECT(block.thread_rank() == t && block.size() == 256 && cg::group_size(block) == 256);
    EXPECT(block.group_index().x == blockIdx.x && block.thread_index().z == threadIdx.z && block.dim_threads().y == 8);
    EXPECT(grid.thread_rank() == blockIdx.x * 256 + t && grid.size() == gridDim.x * 256 && grid.block_rank() == blockIdx.x);

    EXPECT(sum_through(block, room, number(t)) == sum_of(0, 256) || t > 0);
    const cg::thread_group eight = cg::tiled_partition(block, 8), two = cg::tiled_partition(eight, 2);
    EXPECT(eight.thread_rank() == t % 8 && eight.size() == 8 && two.thread_rank() == t % 2);
    EXPECT(sum_through(eight, room + t / 8 * 8, number(t)) == sum_of(t, t + 8) || t % 8);
    block.sync();
    const cg::thread_block_tile<16> sixteen = cg::tiled_partition<16>(block);
    EXPECT(sum_through(sixteen, room + t / 16 * 16, number(t)) == sum_of(t, t + 16) || t % 16);
    EXPECT(cg::this_thread().size() == 1);
}

extern "C" __global__ void grid_is_valid(unsigned *answer) { *answer = cg::this_grid().is_valid(); }

// The sum that thread t has after exchanges with the threads from t ^ most down to t ^ least.
template <unsigned least, unsigned most, class Value> __device__ __noinline__ float butterfly(unsigned t, Value value) {
    if constexpr (least > most)
        return value(t);
    else
        return butterfly<2 * least, most>(t, value) + butterfly<2 * least, most>(t ^ least, value);
}

template <unsigned width> __device__ void check_tile(REPORT) {
    const auto tile = cg::tiled_partition<width>(cg::this_thread_block());
    const unsigned t = own_rank(), rank = t % width, first = t - rank;
    EXPECT(tile.thread_rank() == rank && tile.size() == width);
    EXPECT(tile.meta_group_rank() == t / width && tile.meta_group_size() == 256 / width);
    EXPECT(tile.shfl(number(t), width - 1) == number(first + width - 1));
    EXPECT(!!tile.any(t == 70) == (70 / width == t / width));
    EXPECT(!!tile.all(t != 70) == (70 / width != t / width));
    EXPECT(cg::reduce(tile, number(t), cg::plus<int>()) == sum_of(first, first + width));
    EXPECT(cg::reduce(tile, t, cg::greater<unsigned>()) == first + width - 1);
    EXPECT(cg::reduce(tile, 1.0 * t, cg::less<double>()) == first);
    EXPECT(cg::inclusive_scan(tile, number(t)) == sum_of(first, t + 1));
    EXPECT(cg::exclusive_scan(tile, number(t)) == sum_of(first, t));
    EXPECT(cg::exclusive_scan(tile, t, cg::greater<unsigned>()) == t - 1 || rank == 0);

    const auto of_thread = [](unsigned i) { return real(i); };
    const auto of_warp = [=](unsigned i) { return butterfly<1, (width < 32 ? width : 32) / 2>(i, of_thread); };
    EXPECT(cg::reduce(tile, real(t), cg::plus<float>()) == butterfly<32, width / 2>(t, of_warp));

    __shared__ int room[256];
    room[t] = t;
    tile.sync();
    EXPECT(room[t ^ (width - 1)] == (t ^ (width - 1)));
}

CHECKS(tiles) {
    check_tile<4>(failed_line, passed);
    check_tile<32>(failed_line, passed);
    check_tile<128>(failed_line, passed);
}

// The tiles are at different barriers at the same time.
CHECKS(tiles_apart) {
    const auto tile = cg::tiled_partition<64>(cg::this_thread_block());
    int sum = 0;
    for (unsigned i = 0; i < tile.meta_group_rank(); i++) sum += cg::reduce(tile, 1, cg::plus<int>());
    EXPECT(sum == own_rank() / 64 * 64);
    const auto inner = cg::tiled_partition<16>(tile);
    EXPECT(inner.meta_group_rank() == own_rank() % 64 / 16 && inner.meta_group_size() == 4);
}

CHECKS(tile_shuffles_and_votes) {
    const cg::thread_block_tile<8> tile = cg::tiled_partition<8>(cg::tiled_partition<32>(cg::this_thread_block()));
    const unsigned t = own_rank(), rank = t % 8;
    EXPECT(tile.meta_group_rank() == t % 32 / 8 && tile.meta_group_size() == 4);
    EXPECT(tile.shfl_up(t, 3) == (rank < 3 ? t : t - 3));
    EXPECT(tile.shfl_down(t, 3) == (rank > 4 ? t : t + 3));
    const Wide wide = tile.shfl_xor(Wide{t + 0.5, {1, 2, 3, 4, static_cast<short>(t)}}, 5);
    EXPECT(wide.real == (t ^ 5) + 0.5 && wide.small[4] == (t ^ 5));
    EXPECT(tile.ballot(rank % 3 == 0) == 0b01001001);
    EXPECT(tile.match_any(rank / 2) == 3 << (rank & 6));
    int equal;
    EXPECT(tile.match_all(t / 8, equal) == 0xff && equal);
    const int2 both = cg::reduce(tile, make_int2(1, t), [](int2 a, int2 b) { return make_int2(a.x + b.x, max(a.y, b.y)); });
    EXPECT(both.x == 8 && both.y == (t | 7));

    __shared__ unsigned calls[32];
    if (rank == 0) calls[t / 8] = 0;
    tile.sync();
    cg::invoke_one(tile, [&](int n) { atomicAdd(&calls[t / 8], n); }, 2);
    tile.sync();
    EXPECT(cg::invoke_one_broadcast(tile, [&] { return atomicAdd(&calls[t / 8], 1); }) == 2);
}

CHECKS(partitions) {
    const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    const unsigned lane = warp.thread_rank(), rank = lane / 3, count = lane % 3 == 2 ? 10 : 11;
    const cg::coalesced_group third = cg::labeled_partition(warp, 100 - lane % 3);
    EXPECT(third.thread_rank() == rank && third.size() == count);
    EXPECT(third.meta_group_rank() == lane % 3 && third.meta_group_size() == 3);
    EXPECT(third.shfl(lane, 2) == lane % 3 + 6);
    EXPECT(third.shfl_up(lane, 2) == (rank < 2 ? lane : lane - 6));
    EXPECT(third.shfl_down(lane, 2) == (rank + 2 >= count ? lane : lane + 6));
    EXPECT(third.ballot(rank % 2) == (0xaaa & ((1 << count) - 1)));
    EXPECT(third.match_any(rank < 4) == (rank < 4 ? 15 : (1 << count) - 16));
    EXPECT(cg::reduce(third, 1.0f * rank, cg::plus<float>()) == count * (count - 1) / 2);
    EXPECT(cg::inclusive_scan(third, 2) == 2 * rank + 2);
    EXPECT(cg::exclusive_scan(third, 2.0) == 2 * rank);

    const cg::coalesced_group four = cg::tiled_partition(third, 4);
    EXPECT(four.thread_rank() == rank % 4 && four.size() == (rank < 8 ? 4 : count - 8) && four.meta_group_rank() == rank / 4);
    EXPECT(four.shfl(rank, 0) == rank / 4 * 4);
    const cg::coalesced_group side = cg::binary_partition(warp, lane >= 5);
    EXPECT(side.size() == (lane >= 5 ? 27 : 5) && side.meta_group_rank() == (lane >= 5));
}

__device__ __forceinline__ unsigned take_ticket(unsigned *next) {
    const cg::coalesced_group group = cg::coalesced_threads();
    return cg::invoke_one_broadcast(group, [&] { return atomicAdd(next, group.size()); }) + group.thread_rank();
}

// CUDA does not say which threads are coalesced, but those in different branches are not.
CHECKS(coalesced) {
    __shared__ unsigned next[2], seen[256];
    const unsigned t = own_rank();
    if (t < 2) next[t] = 128 * t;
    seen[t] = 0;
    __syncthreads();
    const unsigned ticket = t % 2 ? take_ticket(&next[1]) : take_ticket(&next[0]);
    EXPECT(ticket / 128 == t % 2 && atomicAdd(&seen[ticket], 1) == 0);
#ifdef __UNIMEM_CPU__
    if (t % 4 == 0) EXPECT(cg::coalesced_threads().size() == 8);
    EXPECT(cg::coalesced_threads().size() == 32);
#endif
}

__device__ int source[300];

CHECKS(copies) {
    __shared__ int room[300], own[256][2];
    if (blockIdx.x > 0) return;
    const cg::thread_block block = cg::this_thread_block();
    const unsigned t = own_rank();
    for (int i = t; i < 300; i += 256) source[i] = i + 1, room[i] = 0;
    block.sync();
    cg::memcpy_async(block, room, source + 1, 290 * sizeof(int));
    cg::memcpy_async(block, room + 295, 2, source, 100);
    cg::wait(block);
    for (int i = 255 - t; i < 300; i += 256) EXPECT(room[i] == (i < 290 ? i + 2 : i == 295 || i == 296 ? i - 294 : 0));

    __pipeline_memcpy_async(&own[t][0], &source[t], 4);
    __pipeline_memcpy_async(&own[t][1], &source[t], 4, 3);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    EXPECT(own[t][0] == t + 1 && own[t][1] == (t + 1) % 256);
}

__device__ int stream[2][5][256];

CHECKS(barrier_and_pipeline) {
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
    __shared__ int room[2][256];
    const cg::thread_block block = cg::this_thread_block();
    const unsigned t = own_rank();
    auto &batches = stream[blockIdx.x];
    for (int i = 0; i < 5; i++) batches[i][t] = 1000 * i + t;
    if (t == 0) init(&barrier, 256);
    block.sync();

    for (int i = 0; i < 3; i++) {
        cuda::memcpy_async(block, room[0], batches[i], cuda::aligned_size_t<4>(sizeof room[0]), barrier);
        barrier.wait(barrier.arrive());
        EXPECT(room[0][255 - t] == 1000 * i + 255 - t);
        barrier.arrive_and_wait();
    }

    // The last warps produce, and would run ahead if the pipeline let them.
    const bool produces = t >= 128;
    auto pipeline = cuda::make_pipeline(block, &state, produces ? cuda::pipeline_role::producer : cuda::pipeline_role::consumer);
    for (int i = 0; i < 5; i++) {
        if (produces) {
            pipeline.producer_acquire();
            cuda::memcpy_async(&room[i % 2][t], &batches[i][t], sizeof(int), pipeline);
            pipeline.producer_commit();
        } else {
            pipeline.consumer_wait();
            EXPECT(room[i % 2][255 - t] == 1000 * i + 255 - t);
            pipeline.consumer_release();
        }
    }
}

// Each turn moves the values on by a block, once through each way to synchronise a grid.
extern "C" __global__ void rotate_through_grid(unsigned *values) {
    const cg::grid_group grid = cg::this_grid();
    for (int turn = 0; turn < 3; turn++) {
        const unsigned next = values[(grid.thread_rank() + blockDim.x) % grid.size()];
        grid.sync();
        values[grid.thread_rank()] = next + grid.is_valid();
        cg::sync(grid);
    }
}
