// The sets of threads that run an algorithm together, and how they hold its items.
#pragma once

#include "../collective.h"

namespace cub {

struct NullType {};

template <class T> struct Uninitialized {
    __unimem_collective::Storage<T, 1> storage;

    T &Alias() { return storage[0]; }
};

namespace detail {

using namespace __unimem_collective;

// A team is a thread block or a logical warp.
template <int dim_x, int dim_y, int dim_z> struct BlockTeam {
    static constexpr int size = dim_x * dim_y * dim_z;

    static int rank() {
        return ((dim_z > 1 ? threadIdx.z * dim_y : 0) + (dim_y > 1 ? threadIdx.y : 0)) * dim_x + threadIdx.x;
    }
    static void sync() { __syncthreads(); }
};

// A warp has several logical warps if their width is a power of two, and otherwise one.
template <int width> struct WarpTeam {
    static_assert(width >= 1 && width <= 32, "a logical warp has 1 to 32 threads");
    static constexpr int size = width;

    static int rank() { return lane_rank() % (width & (width - 1) ? 32 : width); }
    static unsigned first_lane() { return lane_rank() - rank(); }
    static unsigned lanes() { return ~0u >> (32 - width) << first_lane(); }
    static void sync() { __syncwarp(lanes()); }

    // A thread keeps its own value if the team has no such rank.
    template <class T> static T from_rank(T value, unsigned source) {
        // The lanes beyond a team of odd width have no part in it, but kernels let them call.
        if (rank() >= width) return value;
        return from_lane(lanes(), value, first_lane() + (source < width ? source : rank()));
    }
};

// An arrangement gives the place in the whole tile of a thread's item i, if each thread has count items.
struct Blocked {
    static int place(int rank, int i, int count) { return rank * count + i; }
};
template <int threads> struct Striped {
    static int place(int rank, int i, int) { return i * threads + rank; }
};
struct WarpStriped {
    static int place(int rank, int i, int count) { return rank / 32 * 32 * count + i * 32 + rank % 32; }
};

// WithStorage gives an algorithm its TempStorage: the caller's, or else one in __shared__ memory of its own. Algorithm
// only keeps apart those of different algorithms.
template <class Algorithm, class Contents> class WithStorage {
public:
    struct TempStorage : Contents {};

    WithStorage(TempStorage &storage) : temp(storage) {}
    WithStorage() : temp(own_storage()) {}

protected:
    Contents &temp;

private:
    static TempStorage &own_storage() {
        __shared__ TempStorage storage;
        return storage;
    }
};

struct WithoutStorage {
    struct TempStorage {};

    WithoutStorage() {}
    WithoutStorage(TempStorage &) {}
};

template <class T, int count, class Operator> T fold(const T (&items)[count], Operator &op) {
    T total = items[0];
    for (int i = 1; i < count; i++) total = op(total, items[i]);
    return total;
}

} // namespace detail
} // namespace cub
