// BlockExchange and WarpExchange, which move a tile's items from one arrangement to another.
#pragma once

#include "load_store.h"

namespace cub {

namespace detail {

template <class Team, class T, int count>
class Exchange : public WithStorage<Exchange<Team, T, count>, Storage<T, Team::size * count>> {
    using Stripes = Striped<Team::size>;

    template <class From, class To, class Out> void rearrange(const T (&in)[count], Out (&out)[count]) {
        store<From>(Team::rank(), &this->temp[0], in);
        Team::sync();
        load<To>(Team::rank(), &this->temp[0], out);
    }

    // Sends each item to its place, if is_sent(i).
    template <class To, class Out, class Place, class Filter>
    void scatter(const T (&in)[count], Out (&out)[count], Place (&places)[count], Filter is_sent) {
        for (int i = 0; i < count; i++) {
            if (is_sent(i)) this->temp[places[i]] = in[i];
        }
        Team::sync();
        load<To>(Team::rank(), &this->temp[0], out);
    }

    // A kernel may do this in some of its warps only.
    template <class From, class To, class Out> void rearrange_in_warp(const T (&in)[count], Out (&out)[count]) {
        constexpr int width = Team::size < 32 ? Team::size : 32;
        const int rank = Team::rank() % width;
        T *own = &this->temp[Team::rank() / width * width * count];
        store<From>(rank, own, in);
        WarpTeam<width>::sync();
        load<To>(rank, own, out);
    }
    using WarpStripes = Striped<(Team::size < 32 ? Team::size : 32)>;

public:
    using Exchange::WithStorage::WithStorage;

#define __UNIMEM_CUB_EXCHANGE(name, ...)                                                            \
    template <class Out> void name(const T(&in)[count], Out(&out)[count]) { __VA_ARGS__(in, out); } \
    void name(T(&items)[count]) { name(items, items); }
    __UNIMEM_CUB_EXCHANGE(BlockedToStriped, rearrange<Blocked, Stripes>)
    __UNIMEM_CUB_EXCHANGE(StripedToBlocked, rearrange<Stripes, Blocked>)
    __UNIMEM_CUB_EXCHANGE(BlockedToWarpStriped, rearrange_in_warp<Blocked, WarpStripes>)
    __UNIMEM_CUB_EXCHANGE(WarpStripedToBlocked, rearrange_in_warp<WarpStripes, Blocked>)

#define __UNIMEM_CUB_SCATTER(name, To, is_sent)                                                                 \
    template <class Out, class Place> void name(const T(&in)[count], Out(&out)[count], Place(&places)[count]) { \
        scatter<To>(in, out, places, [&](int i) { return is_sent; });                                           \
    }                                                                                                           \
    template <class Place> void name(T(&items)[count], Place(&places)[count]) { name(items, items, places); }
    __UNIMEM_CUB_SCATTER(ScatterToBlocked, Blocked, true)
    __UNIMEM_CUB_SCATTER(ScatterToStriped, Stripes, true)
    __UNIMEM_CUB_SCATTER(ScatterToStripedGuarded, Stripes, places[i] >= 0)

    template <class Out, class Place, class Flag>
    void ScatterToStripedFlagged(const T (&in)[count], Out (&out)[count], Place (&places)[count],
                                 Flag (&valid)[count]) {
        scatter<Stripes>(in, out, places, [&](int i) { return valid[i]; });
    }
    template <class Place, class Flag>
    void ScatterToStripedFlagged(T (&items)[count], Place (&places)[count], Flag (&valid)[count]) {
        ScatterToStripedFlagged(items, items, places, valid);
    }
};

} // namespace detail

template <class T, int dim_x, int count, bool time_sliced = false, int dim_y = 1, int dim_z = 1, int = 0>
struct BlockExchange : detail::Exchange<detail::BlockTeam<dim_x, dim_y, dim_z>, T, count> {
    using BlockExchange::Exchange::Exchange;
};

enum WarpExchangeAlgorithm { WARP_EXCHANGE_SMEM, WARP_EXCHANGE_SHUFFLE };

template <class T, int count, int width = 32, WarpExchangeAlgorithm = WARP_EXCHANGE_SMEM>
struct WarpExchange : detail::Exchange<detail::WarpTeam<width>, T, count> {
    using WarpExchange::Exchange::Exchange;
};

} // namespace cub
