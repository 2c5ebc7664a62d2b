// BlockHistogram.
#pragma once

#include "teams.h"

namespace cub {

enum BlockHistogramAlgorithm { BLOCK_HISTO_SORT, BLOCK_HISTO_ATOMIC };

template <class T, int dim_x, int count, int bins, BlockHistogramAlgorithm algorithm = BLOCK_HISTO_SORT, int dim_y = 1,
          int dim_z = 1, int = 0>
class BlockHistogram : public detail::WithoutStorage {
    using Team = detail::BlockTeam<dim_x, dim_y, dim_z>;

public:
    using WithoutStorage::WithoutStorage;

    template <class Counter> void InitHistogram(Counter *histogram) {
        for (int bin = Team::rank(); bin < bins; bin += Team::size) histogram[bin] = 0;
    }

    // When a GPU sorts, it has barriers before it counts, and then each thread adds to the bins that it would clear.
    // So kernels need no barrier of their own between those steps, or before each thread reads its bins.
    template <class Counter> void Composite(T (&items)[count], Counter *histogram) {
        if (algorithm == BLOCK_HISTO_SORT) Team::sync();
        for (const T &item : items) __atomic_fetch_add(&histogram[static_cast<int>(item)], 1, __ATOMIC_RELAXED);
        if (algorithm == BLOCK_HISTO_SORT) Team::sync();
    }

    template <class Counter> void Histogram(T (&items)[count], Counter *histogram) {
        InitHistogram(histogram);
        if (algorithm == BLOCK_HISTO_ATOMIC) Team::sync();
        Composite(items, histogram);
    }
};

} // namespace cub
