#include <cub/cub.cuh>

#include "expect.cuh"

// Every kernel here runs with 96 threads in one dimension.
constexpr int threads = 96, each = 3, tile = threads * each;

// x -> a * x + b. Composing these is associative and not commutative.
struct Affine {
    unsigned a, b;
    __device__ bool operator==(Affine other) const { return a == other.a && b == other.b; }
};
struct Then {
    __device__ Affine operator()(Affine f, Affine g) const { return {g.a * f.a, g.a * f.b + g.b}; }
};
__device__ Affine affine(int i) { return {2u * number(i) + 1, 1u * i}; }
__device__ __noinline__ Affine composed(int first, int end, Affine f = {1, 0}) {
    for (int i = first; i < end; i++) f = Then()(f, affine(i));
    return f;
}

__device__ __noinline__ float pairwise(int first, int count) {
    float sums[32];
    for (int i = 0; i < count; i++) sums[i] = real(first + i);
    for (; count > 1; count /= 2) {
        for (int i = 0; i < count / 2; i++) sums[i] = sums[2 * i] + sums[2 * i + 1];
    }
    return sums[0];
}

// Too large for a place for each thread.
struct Large {
    double parts[4], unused[2];
};

CHECKS(block_reduce) {
    const int t = threadIdx.x;
    EXPECT(cub::BlockReduce<float, threads>().Sum(real(t)) == pairwise(0, 32) + pairwise(32, 32) + pairwise(64, 32) || t);

    using Reduce = cub::BlockReduce<int, threads>;
    __shared__ Reduce::TempStorage temp;
    int items[each] = {number(each * t), number(each * t + 1), number(each * t + 2)};
    EXPECT(Reduce(temp).Sum(items) == sum_of(0, tile) || t);
    __syncthreads();
    EXPECT(Reduce(temp).Sum(number(t), 37) == sum_of(0, 37) || t);
    __syncthreads();
    EXPECT(Reduce(temp).Reduce(t, cub::Max(), 70) == 69 || t);

    EXPECT(cub::BlockReduce<Affine, threads, cub::BLOCK_REDUCE_RAKING>().Reduce(affine(t), Then()) == composed(0, threads) || t);
    using Pair = cub::KeyValuePair<int, float>;
    const Pair best = cub::BlockReduce<Pair, threads>().Reduce(Pair(t, t % 40), cub::ArgMax());
    EXPECT((best.key == 39 && best.value == 39) || t);
    const auto add = [](Large a, Large b) { return Large{{a.parts[0] + b.parts[0], 0, 0, a.parts[3] + b.parts[3]}}; };
    const Large large = cub::BlockReduce<Large, threads>().Reduce({{1, 0, 0, 1.0 * number(t)}}, add, 50);
    EXPECT((large.parts[0] == 50 && large.parts[3] == sum_of(0, 50)) || t);
}

template <int width> __device__ void check_warp(REPORT) {
    const int t = threadIdx.x, rank = t % (width == 7 ? 32 : width), first = t - rank, part = t / (width == 7 ? 32 : width);
    if (rank >= width) return;
    using Reduce = cub::WarpReduce<int, width>;
    using Scan = cub::WarpScan<Affine, width>;
    __shared__ typename Reduce::TempStorage reduce[12][4];
    __shared__ typename Scan::TempStorage scan[12][3];
    __shared__ typename cub::WarpScan<int, width>::TempStorage sums[12];
    EXPECT(Reduce(reduce[part][0]).Sum(number(t)) == sum_of(first, first + width) || rank);
    EXPECT(Reduce(reduce[part][1]).Reduce(rank, cub::Max(), 5) == 4 || rank);
    const int segment = sum_of(t, first + min(rank + 3, width));
    EXPECT(Reduce(reduce[part][2]).HeadSegmentedSum(number(t), rank % 3 == 0) == segment || rank % 3);
    EXPECT(Reduce(reduce[part][3]).TailSegmentedSum(number(t), rank % 3 == 2 || rank == width - 1) == segment || rank % 3);

    Affine out, before, total;
    Scan(scan[part][0]).InclusiveScan(affine(t), out, Then(), total);
    EXPECT(out == composed(first, t + 1) && total == composed(first, first + width));
    Scan(scan[part][1]).Scan(affine(t), out, before, Affine{3, 4}, Then());
    EXPECT(out == composed(first, t + 1, {3, 4}) && before == composed(first, t, {3, 4}));
    EXPECT(Scan(scan[part][2]).Broadcast(affine(t), 2) == affine(first + 2));
    int sum = number(t), all;
    cub::WarpScan<int, width>(sums[part]).ExclusiveSum(sum, sum, all);
    EXPECT(sum == sum_of(first, t) && all == sum_of(first, first + width));
}

CHECKS(warp_reduce_and_scan) {
    check_warp<32>(failed_line, passed);
    check_warp<8>(failed_line, passed);
    check_warp<7>(failed_line, passed);
}

struct RunningTotal {
    int total;
    __device__ int operator()(int of_tile) { return (total += of_tile) - of_tile; }
};

CHECKS(block_scan) {
    const int t = threadIdx.x;
    using Scan = cub::BlockScan<int, threads>;
    __shared__ Scan::TempStorage temp;
    int out, total;
    Scan(temp).InclusiveSum(number(t), out);
    EXPECT(out == sum_of(0, t + 1));
    __syncthreads();
    Scan(temp).ExclusiveSum(number(t), out, total);
    EXPECT(out == sum_of(0, t) && total == sum_of(0, threads));
    __syncthreads();
    Scan(temp).ExclusiveScan(t, out, 20, cub::Max(), total);
    EXPECT(out == max(20, t - 1) && total == threads - 1);

    RunningTotal running = {1000};
    for (int first = each * t; first < 3 * tile; first += tile) {
        int items[each] = {number(first), number(first + 1), number(first + 2)};
        __syncthreads();
        Scan(temp).ExclusiveSum(items, items, running);
        for (int i = 0; i < each; i++) EXPECT(items[i] == 1000 + sum_of(0, first + i));
    }

    using Compose = cub::BlockScan<Affine, threads, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ Compose::TempStorage other;
    Affine in[2] = {affine(2 * t), affine(2 * t + 1)}, scanned[2], all;
    Compose(other).InclusiveScan(in, scanned, Then(), all);
    EXPECT(scanned[0] == composed(0, 2 * t + 1) && scanned[1] == composed(0, 2 * t + 2) && all == composed(0, 2 * threads));
    __syncthreads();
    Compose(other).ExclusiveScan(in, scanned, Affine{5, 6}, Then());
    EXPECT(scanned[1] == composed(0, 2 * t + 1, {5, 6}));
    __syncthreads();
    auto prefix = [](Affine of_tile) { return of_tile; };
    Compose(other).InclusiveScan(affine(t), all, Then(), prefix);
    EXPECT(all == composed(0, t + 1, composed(0, threads)));
}

// Both devices must add in the same order, which is three to a run and then the runs by doubling.
CHECKS(block_scan_of_reals) {
    const int t = threadIdx.x;
    float runs[32], got;
    for (int run = 0; run < 32; run++) runs[run] = real(3 * run) + real(3 * run + 1) + real(3 * run + 2);
    for (int step = 1; step < 32; step *= 2) {
        for (int run = 31; run >= step; run--) runs[run] += runs[run - step];
    }
    float want = t < 3 ? 0 : runs[t / 3 - 1];
    for (int i = t / 3 * 3; i <= t; i++) want += real(i);
    cub::BlockScan<float, threads>().InclusiveSum(real(t), got);
    EXPECT(got == want);
}

#define EXPECT_ITEMS(items, ...) for (int i = 0; i < each; i++) EXPECT(items[i] == (__VA_ARGS__))

CHECKS(load_store_exchange) {
    __shared__ int memory[tile];
    const int t = threadIdx.x, lane = t % 32, warp = t / 32;
    int items[each], places[each];
    for (int i = 0; i < each; i++) items[i] = each * t + i;
    cub::BlockStore<int, threads, each, cub::BLOCK_STORE_WARP_TRANSPOSE>().Store(memory, items);
    __syncthreads();
    cub::BlockLoad<int, threads, each, cub::BLOCK_LOAD_TRANSPOSE>().Load(memory, items, 100, -1);
    EXPECT_ITEMS(items, each * t + i < 100 ? each * t + i : -1);
    cub::LoadDirectWarpStriped(t, memory, items);
    EXPECT_ITEMS(items, warp * 32 * each + 32 * i + lane);

    using Exchange = cub::BlockExchange<int, threads, each>;
    __shared__ Exchange::TempStorage temp;
    Exchange(temp).WarpStripedToBlocked(items, items);
    EXPECT_ITEMS(items, each * t + i);
    __syncthreads();
    Exchange(temp).BlockedToStriped(items);
    EXPECT_ITEMS(items, threads * i + t);
    __syncthreads();
    for (int i = 0; i < each; i++) places[i] = tile - 1 - items[i];
    Exchange(temp).ScatterToBlocked(items, places);
    EXPECT_ITEMS(items, tile - 1 - each * t - i);

    cub::StoreDirectStriped<threads>(t, memory, items, threads + 10);
    __syncthreads();
    cub::BlockLoad<int, threads, each, cub::BLOCK_LOAD_STRIPED>().Load(memory, items);
    EXPECT_ITEMS(items, threads * i + t < threads + 10 ? tile - 1 - each * t - i : threads * i + t);
    __syncthreads();

    using WarpLoad = cub::WarpLoad<int, each, cub::WARP_LOAD_TRANSPOSE, 16>;
    using WarpStore = cub::WarpStore<int, each, cub::WARP_STORE_STRIPED, 16>;
    using WarpExchange = cub::WarpExchange<int, each, 16>;
    __shared__ WarpLoad::TempStorage load[6];
    __shared__ WarpStore::TempStorage store[6];
    __shared__ WarpExchange::TempStorage exchange[6];
    for (int i = 0; i < each; i++) items[i] = each * t + i;
    WarpExchange(exchange[t / 16]).BlockedToStriped(items, items);
    EXPECT_ITEMS(items, t / 16 * 16 * each + 16 * i + t % 16);
    WarpStore(store[t / 16]).Store(memory + t / 16 * 16 * each, items);
    __syncwarp();
    WarpLoad(load[t / 16]).Load(memory + t / 16 * 16 * each, items);
    EXPECT_ITEMS(items, each * t + i);
}

// Where a stable sort of the keys from first up to end puts the one at i.
template <class Key> __device__ __noinline__ int sorted_place(int i, int first, int end, Key key) {
    int place = first;
    for (int other = first; other < end; other++) place += key(other) < key(i) || (key(other) == key(i) && other < i);
    return place;
}

CHECKS(radix_sort) {
    const int t = threadIdx.x;
    const auto key = [](int i) { return i % 7 ? number(i) / 4.0f : i % 2 ? 0.0f : -0.0f; };
    float keys[each];
    int from[each], integers[each];
    for (int i = 0; i < each; i++) keys[i] = key(from[i] = each * t + i);
    cub::BlockRadixSort<float, threads, each, int>().Sort(keys, from);
    for (int i = 0; i < each; i++) EXPECT(keys[i] == key(from[i]) && sorted_place(from[i], 0, tile, key) == each * t + i);

    using Sort = cub::BlockRadixSort<int, threads, each, int>;
    __shared__ Sort::TempStorage temp;
    for (int i = 0; i < each; i++) integers[i] = number(from[i] = each * t + i);
    Sort(temp).SortDescendingBlockedToStriped(integers, from);
    for (int i = 0; i < each; i++) EXPECT(sorted_place(from[i], 0, tile, [](int j) { return -number(j); }) == threads * i + t);
    __syncthreads();
    for (int i = 0; i < each; i++) integers[i] = number(from[i] = each * t + i);
    Sort(temp).Sort(integers, from, 1, 4);
    for (int i = 0; i < each; i++) EXPECT(sorted_place(from[i], 0, tile, [](int j) { return number(j) & 14; }) == each * t + i);
}

CHECKS(warp_merge_sort) {
    const int t = threadIdx.x, first = t / 8 * 8 * each;
    using Sort = cub::WarpMergeSort<int, each, 8, int>;
    __shared__ Sort::TempStorage temp[12];
    int keys[each], from[each];
    for (int i = 0; i < each; i++) keys[i] = number(from[i] = each * t + i) / 8;
    Sort(temp[t / 8]).StableSort(keys, from, [](int a, int b) { return a < b; });
    for (int i = 0; i < each; i++)
        EXPECT(sorted_place(from[i], first, first + 8 * each, [](int j) { return number(j) / 8; }) == each * t + i);
}

// This alone needs a power of two of threads, and gets 64.
CHECKS(block_merge_sort) {
    const int t = threadIdx.x, valid = 100;
    int keys[each], from[each];
    for (int i = 0; i < each; i++) keys[i] = number(from[i] = each * t + i);
    cub::BlockMergeSort<int, 64, each, int>().StableSort(keys, from, [](int a, int b) { return a > b; }, valid, -1000);
    for (int i = 0; i < each && each * t + i < valid; i++)
        EXPECT(keys[i] == number(from[i]) && sorted_place(from[i], 0, valid, [](int j) { return -number(j); }) == each * t + i);
}

CHECKS(histogram) {
    __shared__ unsigned sorted[100], counted[100];
    const int t = threadIdx.x;
    unsigned char items[each];
    for (int i = 0; i < each; i++) items[i] = number(each * t + i) + 50;
    cub::BlockHistogram<unsigned char, threads, each, 100, cub::BLOCK_HISTO_ATOMIC>().Histogram(items, counted);
    cub::BlockHistogram<unsigned char, threads, each, 100>().Histogram(items, sorted);
    __syncthreads();
    unsigned want = 0;
    for (int i = 0; i < tile; i++) want += number(i) + 50 == t;
    EXPECT(sorted[t] == want && counted[t] == want);
}

CHECKS(neighbours) {
    const int t = threadIdx.x, first = each * t;
    int items[each], out[each], tails[each];
    const auto fill = [&] {
        for (int i = 0; i < each; i++) items[i] = number(first + i);
        __syncthreads();
    };
    using Flags = cub::BlockDiscontinuity<int, threads>;
    __shared__ Flags::TempStorage flags;
    fill();
    Flags(flags).FlagHeadsAndTails(out, tails, items, [](int a, int b) { return a < b; });
    EXPECT_ITEMS(out, first + i == 0 || number(first + i - 1) < number(first + i));
    EXPECT_ITEMS(tails, first + i == tile - 1 || number(first + i) < number(first + i + 1));
    fill();
    Flags(flags).FlagHeads(out, items, [](int a, int, int place) { return a == 77 || place % 5 == 1; }, 77);
    EXPECT_ITEMS(out, first + i == 0 || (first + i) % 5 == 1);

    using Differences = cub::BlockAdjacentDifference<int, threads>;
    __shared__ Differences::TempStorage differences;
    Differences(differences).SubtractLeft(items, items, cub::Difference(), 9);
    EXPECT_ITEMS(items, number(first + i) - (first + i ? number(first + i - 1) : 9));
    fill();
    Differences(differences).SubtractRightPartialTile(items, items, cub::Difference(), 100);
    EXPECT_ITEMS(items, number(first + i) - (first + i < 99 ? number(first + i + 1) : 0));

    using Shuffle = cub::BlockShuffle<int, threads>;
    __shared__ Shuffle::TempStorage shuffle;
    int got = -1;
    Shuffle(shuffle).Offset(t, got, -5);
    EXPECT(got == (t < 5 ? -1 : t - 5));
    fill();
    Shuffle(shuffle).Rotate(t, got, 7);
    EXPECT(got == (t + 7) % threads);
    fill();
    Shuffle(shuffle).Up(items, items, got);
    EXPECT_ITEMS(items, number(max(first + i - 1, 0)));
    EXPECT(got == number(tile - 1));

    EXPECT(cub::LaneId() == t % 32 && cub::ShuffleDown<16>(t, 2, 15, ~0u) == (t % 16 > 13 ? t : t + 2));
}
