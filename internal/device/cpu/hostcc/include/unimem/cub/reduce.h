// WarpReduce and BlockReduce. Only the first thread of a team, or of a segment, gets the result.
//
// Threads' values are combined in the order of a GPU's default algorithms, so sums of floats have the same bits.
#pragma once

#include "operators.h"
#include "teams.h"

namespace cub {

template <class T, int width = 32, int = 0> class WarpReduce : public detail::WithoutStorage {
    using Team = detail::WarpTeam<width>;

    // Returns the rank after that of the first thread, from the caller on, whose bit is set in tails.
    static int segment_end(unsigned tails) {
        const unsigned ahead = (tails >> Team::first_lane() | 1u << (width - 1)) >> Team::rank();
        return Team::rank() + __ffs(ahead);
    }
    static unsigned ballot(bool flag) { return Team::rank() < width ? __ballot_sync(Team::lanes(), flag) : 0; }

public:
    using WithoutStorage::WithoutStorage;

    template <class Operator> T Reduce(T value, Operator op, int valid = width) {
        for (int step = 1; step < width; step *= 2) {
            const T later = Team::from_rank(value, Team::rank() + step);
            if (Team::rank() + step < min(valid, width)) value = op(value, later);
        }
        return value;
    }
    template <class Flag, class Operator> T HeadSegmentedReduce(T value, Flag is_head, Operator op) {
        return Reduce(value, op, segment_end(ballot(is_head) >> 1));
    }
    template <class Flag, class Operator> T TailSegmentedReduce(T value, Flag is_tail, Operator op) {
        return Reduce(value, op, segment_end(ballot(is_tail)));
    }

    T Sum(T value, int valid = width) { return Reduce(value, cub::Sum(), valid); }
    T Max(T value, int valid = width) { return Reduce(value, cub::Max(), valid); }
    T Min(T value, int valid = width) { return Reduce(value, cub::Min(), valid); }
    template <class Flag> T HeadSegmentedSum(T value, Flag is_head) {
        return HeadSegmentedReduce(value, is_head, cub::Sum());
    }
    template <class Flag> T TailSegmentedSum(T value, Flag is_tail) {
        return TailSegmentedReduce(value, is_tail, cub::Sum());
    }
};

enum BlockReduceAlgorithm { BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY, BLOCK_REDUCE_RAKING, BLOCK_REDUCE_WARP_REDUCTIONS };

namespace detail {

// A place for each thread's value saves five shuffles. A GPU has only one for each warp, so with large values that
// could take more __shared__ memory than the kernel has left.
template <class T, int threads>
constexpr int reduce_places = threads % 32 || threads * sizeof(T) <= 4096 ? threads : threads / 32;

} // namespace detail

template <class T, int dim_x, BlockReduceAlgorithm algorithm = BLOCK_REDUCE_WARP_REDUCTIONS, int dim_y = 1,
          int dim_z = 1, int = 0>
class BlockReduce : public detail::WithStorage<BlockReduce<T, dim_x, algorithm, dim_y, dim_z>,
                                               detail::Storage<T, detail::reduce_places<T, dim_x * dim_y * dim_z>>> {
    using Team = detail::BlockTeam<dim_x, dim_y, dim_z>;

    // Does alone what the warp's shuffles would.
    template <class Operator> __noinline__ static T reduce_warp(T *values, int count, Operator &op) {
        for (int step = 1; step < count; step *= 2) {
            for (int i = 0; i + step < count; i += 2 * step) values[i] = op(values[i], values[i + step]);
        }
        return values[0];
    }

public:
    using BlockReduce::WithStorage::WithStorage;

    template <class Operator> T Reduce(T value, Operator op, int valid = Team::size) {
        constexpr bool place_for_each = detail::reduce_places<T, Team::size> == Team::size;
        const int rank = Team::rank();
        valid = min(valid, Team::size);
        if (place_for_each) {
            if (rank < valid) this->temp[rank] = value;
        } else {
            value = WarpReduce<T>().Reduce(value, op, valid - rank / 32 * 32);
            if (rank % 32 == 0) this->temp[rank / 32] = value;
        }
        Team::sync();
        if (rank != 0) return value;
        for (int first = 0; first < valid; first += 32) {
            const T part =
                place_for_each ? reduce_warp(&this->temp[first], min(32, valid - first), op) : this->temp[first / 32];
            value = first ? static_cast<T>(op(value, part)) : part;
        }
        return value;
    }
    template <int count, class Operator> T Reduce(T (&items)[count], Operator op) {
        return Reduce(detail::fold(items, op), op);
    }

    T Sum(T value, int valid = Team::size) { return Reduce(value, cub::Sum(), valid); }
    template <int count> T Sum(T (&items)[count]) { return Reduce(items, cub::Sum()); }
};

} // namespace cub
