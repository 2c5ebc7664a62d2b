// The algorithms that relate each item of a blocked tile to its neighbour: BlockDiscontinuity, BlockAdjacentDifference
// and BlockShuffle.
#pragma once

#include "teams.h"

namespace cub {

namespace detail {

// The first and the last item of each thread.
template <class T, int threads> struct Ends { Storage<T, threads> first, last; };

template <class Algorithm, class T, class Team> class Neighbours : public WithStorage<Algorithm, Ends<T, Team::size>> {
public:
    using Neighbours::WithStorage::WithStorage;

protected:
    template <int count> void share_ends(T (&items)[count]) {
        this->temp.first[Team::rank()] = items[0];
        this->temp.last[Team::rank()] = items[count - 1];
        Team::sync();
    }

    // Calls visit(i, neighbour) for each item, where neighbour points to the item before it. For the first of the tile,
    // it is edge. The order lets visit overwrite item i.
    template <int count, class Visit> void with_previous(T (&items)[count], const T *edge, Visit visit) {
        for (int i = count - 1; i > 0; i--) visit(i, &items[i - 1]);
        visit(0, Team::rank() > 0 ? &this->temp.last[Team::rank() - 1] : edge);
    }
    template <int count, class Visit> void with_next(T (&items)[count], const T *edge, Visit visit) {
        for (int i = 0; i < count - 1; i++) visit(i, &items[i + 1]);
        visit(count - 1, Team::rank() < Team::size - 1 ? &this->temp.first[Team::rank() + 1] : edge);
    }
};

// A flag's operator may take the place of its second item as a third argument.
template <class Operator, class T>
auto differ(Operator &op, const T &a, const T &b, int place) -> decltype(op(a, b, place)) {
    return op(a, b, place);
}
template <class Operator, class T> auto differ(Operator &op, const T &a, const T &b, long) -> decltype(op(a, b)) {
    return op(a, b);
}

} // namespace detail

template <class T, int dim_x, int dim_y = 1, int dim_z = 1, int = 0>
class BlockDiscontinuity
    : public detail::Neighbours<BlockDiscontinuity<T, dim_x, dim_y, dim_z>, T, detail::BlockTeam<dim_x, dim_y, dim_z>> {
    using Team = detail::BlockTeam<dim_x, dim_y, dim_z>;

    // Either kind of flags may be null, and so may the items before and after the tile.
    template <class Flag, int count, class Operator>
    void flag(Flag *heads, const T *before, Flag *tails, const T *after, T (&items)[count], Operator &op) {
        const int first = Team::rank() * count;
        this->share_ends(items);
        if (heads) {
            this->with_previous(items, before, [&](int i, const T *previous) {
                heads[i] = previous ? detail::differ(op, *previous, items[i], first + i) : 1;
            });
        }
        if (tails) {
            this->with_next(items, after, [&](int i, const T *next) {
                tails[i] = next ? detail::differ(op, items[i], *next, first + i + 1) : 1;
            });
        }
    }

public:
    using BlockDiscontinuity::Neighbours::Neighbours;

#define __UNIMEM_CUB_FLAGS template <int count, class Flag, class Operator> void
    __UNIMEM_CUB_FLAGS FlagHeads(Flag (&heads)[count], T (&items)[count], Operator op) {
        flag<Flag>(heads, nullptr, nullptr, nullptr, items, op);
    }
    __UNIMEM_CUB_FLAGS FlagHeads(Flag (&heads)[count], T (&items)[count], Operator op, T before) {
        flag<Flag>(heads, &before, nullptr, nullptr, items, op);
    }
    __UNIMEM_CUB_FLAGS FlagTails(Flag (&tails)[count], T (&items)[count], Operator op) {
        flag<Flag>(nullptr, nullptr, tails, nullptr, items, op);
    }
    __UNIMEM_CUB_FLAGS FlagTails(Flag (&tails)[count], T (&items)[count], Operator op, T after) {
        flag<Flag>(nullptr, nullptr, tails, &after, items, op);
    }
    __UNIMEM_CUB_FLAGS FlagHeadsAndTails(Flag (&heads)[count], Flag (&tails)[count], T (&items)[count], Operator op) {
        flag<Flag>(heads, nullptr, tails, nullptr, items, op);
    }
    __UNIMEM_CUB_FLAGS FlagHeadsAndTails(Flag (&heads)[count], Flag (&tails)[count], T after, T (&items)[count],
                                         Operator op) {
        flag<Flag>(heads, nullptr, tails, &after, items, op);
    }
    __UNIMEM_CUB_FLAGS FlagHeadsAndTails(Flag (&heads)[count], T before, Flag (&tails)[count], T (&items)[count],
                                         Operator op) {
        flag<Flag>(heads, &before, tails, nullptr, items, op);
    }
    __UNIMEM_CUB_FLAGS FlagHeadsAndTails(Flag (&heads)[count], T before, Flag (&tails)[count], T after,
                                         T (&items)[count], Operator op) {
        flag<Flag>(heads, &before, tails, &after, items, op);
    }
};

// An item that has no valid neighbour is copied.
template <class T, int dim_x, int dim_y = 1, int dim_z = 1, int = 0>
class BlockAdjacentDifference : public detail::Neighbours<BlockAdjacentDifference<T, dim_x, dim_y, dim_z>, T,
                                                          detail::BlockTeam<dim_x, dim_y, dim_z>> {
    using Team = detail::BlockTeam<dim_x, dim_y, dim_z>;

#define __UNIMEM_CUB_DIFFERENCES template <int count, class Out, class Operator> void
    __UNIMEM_CUB_DIFFERENCES left(T (&in)[count], Out (&out)[count], Operator &op, int valid, const T *before) {
        this->share_ends(in);
        this->with_previous(in, before, [&](int i, const T *previous) {
            if (previous && Team::rank() * count + i < valid)
                out[i] = op(in[i], *previous);
            else
                out[i] = in[i];
        });
    }
    __UNIMEM_CUB_DIFFERENCES right(T (&in)[count], Out (&out)[count], Operator &op, int valid, const T *after) {
        this->share_ends(in);
        this->with_next(in, after, [&](int i, const T *next) {
            if (next && Team::rank() * count + i + 1 < valid)
                out[i] = op(in[i], *next);
            else
                out[i] = in[i];
        });
    }

public:
    using BlockAdjacentDifference::Neighbours::Neighbours;

    __UNIMEM_CUB_DIFFERENCES SubtractLeft(T (&in)[count], Out (&out)[count], Operator op) {
        left(in, out, op, __INT_MAX__, nullptr);
    }
    __UNIMEM_CUB_DIFFERENCES SubtractLeft(T (&in)[count], Out (&out)[count], Operator op, T before) {
        left(in, out, op, __INT_MAX__, &before);
    }
    __UNIMEM_CUB_DIFFERENCES SubtractLeftPartialTile(T (&in)[count], Out (&out)[count], Operator op, int valid) {
        left(in, out, op, valid, nullptr);
    }
    __UNIMEM_CUB_DIFFERENCES SubtractLeftPartialTile(T (&in)[count], Out (&out)[count], Operator op, int valid,
                                                     T before) {
        left(in, out, op, valid, &before);
    }
    __UNIMEM_CUB_DIFFERENCES SubtractRight(T (&in)[count], Out (&out)[count], Operator op) {
        right(in, out, op, __INT_MAX__, nullptr);
    }
    __UNIMEM_CUB_DIFFERENCES SubtractRight(T (&in)[count], Out (&out)[count], Operator op, T after) {
        right(in, out, op, __INT_MAX__, &after);
    }
    __UNIMEM_CUB_DIFFERENCES SubtractRightPartialTile(T (&in)[count], Out (&out)[count], Operator op, int valid) {
        right(in, out, op, valid, nullptr);
    }
};

// An output that has no item to take stays as it was.
template <class T, int dim_x, int dim_y = 1, int dim_z = 1, int = 0>
class BlockShuffle
    : public detail::WithStorage<BlockShuffle<T, dim_x, dim_y, dim_z>, detail::Storage<T, dim_x * dim_y * dim_z>> {
    using Team = detail::BlockTeam<dim_x, dim_y, dim_z>;

public:
    using BlockShuffle::WithStorage::WithStorage;

    void Offset(T in, T &out, int distance = 1) {
        this->temp[Team::rank()] = in;
        Team::sync();
        if (const int source = Team::rank() + distance; source >= 0 && source < Team::size) out = this->temp[source];
    }
    void Rotate(T in, T &out, unsigned distance = 1) {
        Offset(in, out, static_cast<int>((Team::rank() + distance) % Team::size) - Team::rank());
    }

    template <int count> void Up(T (&in)[count], T (&out)[count]) {
        const T last = in[count - 1];
        for (int i = count - 1; i > 0; i--) out[i] = in[i - 1];
        Offset(last, out[0], -1);
    }
    template <int count> void Up(T (&in)[count], T (&out)[count], T &last_of_tile) {
        Up(in, out);
        last_of_tile = this->temp[Team::size - 1];
    }
    template <int count> void Down(T (&in)[count], T (&out)[count]) {
        const T first = in[0];
        for (int i = 0; i < count - 1; i++) out[i] = in[i + 1];
        Offset(first, out[count - 1], 1);
    }
    template <int count> void Down(T (&in)[count], T (&out)[count], T &first_of_tile) {
        Down(in, out);
        first_of_tile = this->temp[0];
    }
};

} // namespace cub
