// Loads and stores of a tile of items. Each thread goes straight to its own items, with no transposition.
#pragma once

#include "teams.h"

namespace cub {

namespace detail {

template <class Arrangement, class Iterator, class T, int count>
void load(int rank, Iterator from, T (&items)[count], int valid = __INT_MAX__) {
    for (int i = 0; i < count; i++) {
        if (const int place = Arrangement::place(rank, i, count); place < valid) items[i] = from[place];
    }
}
template <class Arrangement, class Iterator, class T, int count, class Default>
void load(int rank, Iterator from, T (&items)[count], int valid, Default otherwise) {
    for (T &item : items) item = otherwise;
    load<Arrangement>(rank, from, items, valid);
}

template <class Arrangement, class Iterator, class T, int count>
void store(int rank, Iterator to, T (&items)[count], int valid = __INT_MAX__) {
    for (int i = 0; i < count; i++) {
        if (const int place = Arrangement::place(rank, i, count); place < valid) to[place] = items[i];
    }
}

// An algorithm that transposes has a barrier on a GPU, and kernels come to rely on it.
template <class Team, class T, int count, bool striped, bool has_barrier> struct Loader : WithoutStorage {
    using WithoutStorage::WithoutStorage;

    template <class Iterator, class... Bounds> void Load(Iterator from, T (&items)[count], Bounds... bounds) {
        if (striped)
            load<Striped<Team::size>>(Team::rank(), from, items, bounds...);
        else
            load<Blocked>(Team::rank(), from, items, bounds...);
        if (has_barrier) Team::sync();
    }
};

template <class Team, class T, int count, bool striped, bool has_barrier> struct Storer : WithoutStorage {
    using WithoutStorage::WithoutStorage;

    template <class Iterator> void Store(Iterator to, T (&items)[count], int valid = __INT_MAX__) {
        if (has_barrier) Team::sync();
        if (striped)
            store<Striped<Team::size>>(Team::rank(), to, items, valid);
        else
            store<Blocked>(Team::rank(), to, items, valid);
    }
};

} // namespace detail

// Verb and VERB are Load and LOAD, or Store and STORE.
#define __UNIMEM_CUB_TRANSFERS(Verb, VERB, verb, Base)                                                                \
    template <class... Arguments> void Verb##DirectBlocked(int rank, Arguments &&...arguments) {                      \
        detail::verb<detail::Blocked>(rank, arguments...);                                                            \
    }                                                                                                                 \
    template <class... Arguments> void Verb##DirectBlockedVectorized(int rank, Arguments &&...arguments) {            \
        detail::verb<detail::Blocked>(rank, arguments...);                                                            \
    }                                                                                                                 \
    template <int threads, class... Arguments> void Verb##DirectStriped(int rank, Arguments &&...arguments) {         \
        detail::verb<detail::Striped<threads>>(rank, arguments...);                                                   \
    }                                                                                                                 \
    template <class... Arguments> void Verb##DirectWarpStriped(int rank, Arguments &&...arguments) {                  \
        detail::verb<detail::WarpStriped>(rank, arguments...);                                                        \
    }                                                                                                                 \
                                                                                                                      \
    enum Block##Verb##Algorithm{BLOCK_##VERB##_DIRECT,         BLOCK_##VERB##_STRIPED,                                \
                                BLOCK_##VERB##_VECTORIZE,      BLOCK_##VERB##_TRANSPOSE,                              \
                                BLOCK_##VERB##_WARP_TRANSPOSE, BLOCK_##VERB##_WARP_TRANSPOSE_TIMESLICED};             \
    template <class T, int dim_x, int count, Block##Verb##Algorithm algorithm = BLOCK_##VERB##_DIRECT, int dim_y = 1, \
              int dim_z = 1, int = 0>                                                                                 \
    struct Block##Verb                                                                                                \
        : detail::Base<detail::BlockTeam<dim_x, dim_y, dim_z>, T, count, algorithm == BLOCK_##VERB##_STRIPED,         \
                       algorithm == BLOCK_##VERB##_TRANSPOSE ||                                                       \
                           algorithm == BLOCK_##VERB##_WARP_TRANSPOSE_TIMESLICED> {                                   \
        using Block##Verb::Base::Base;                                                                                \
    };                                                                                                                \
                                                                                                                      \
    enum Warp##Verb##Algorithm{WARP_##VERB##_DIRECT, WARP_##VERB##_STRIPED, WARP_##VERB##_VECTORIZE,                  \
                               WARP_##VERB##_TRANSPOSE};                                                              \
    template <class T, int count, Warp##Verb##Algorithm algorithm = WARP_##VERB##_DIRECT, int width = 32, int = 0>    \
    struct Warp##Verb : detail::Base<detail::WarpTeam<width>, T, count, algorithm == WARP_##VERB##_STRIPED,           \
                                     algorithm == WARP_##VERB##_TRANSPOSE> {                                          \
        using Warp##Verb::Base::Base;                                                                                 \
    };

__UNIMEM_CUB_TRANSFERS(Load, LOAD, load, Loader)
__UNIMEM_CUB_TRANSFERS(Store, STORE, store, Storer)

} // namespace cub
