// BlockRadixSort, BlockMergeSort and WarpMergeSort, which are all one stable merge sort here.
#pragma once

#include "scan.h"

enum cudaSharedMemConfig {
    cudaSharedMemBankSizeDefault,
    cudaSharedMemBankSizeFourByte,
    cudaSharedMemBankSizeEightByte
};

struct __half;
struct __nv_bfloat16;

namespace cub {

namespace detail {

// Sorts count items, with room for as many in spare. Returns whichever of the two has the result.
template <class Item, class Less> __noinline__ Item *merge_sort(Item *items, Item *spare, int count, Less &less) {
    for (int run = 1; run < count; run *= 2) {
        for (int first = 0; first < count; first += 2 * run) {
            const int middle = min(first + run, count), end = min(middle + run, count);
            for (int left = first, right = middle, to = first; to < end; to++) {
                const bool takes_right = left == middle || (right < end && less(items[right].key, items[left].key));
                spare[to] = items[takes_right ? right : left];
                right += takes_right;
                left += !takes_right;
            }
        }
        Item *const merged = spare;
        spare = items;
        items = merged;
    }
    return items;
}

// The items go through the heap. A GPU moves keys and values through the same storage in turn, and kernels may have no
// more __shared__ memory to spare than that takes.
template <class Team, class Key, class Value, int count>
class Sorter : public WithStorage<Sorter<Team, Key, Value, count>, Storage<void *, 1>> {
    struct Item {
        Key key;
        Value value;
    };

public:
    using Sorter::WithStorage::WithStorage;

protected:
    static constexpr int total = Team::size * count;

    // Sorts the first valid items of a blocked tile, and deals all out in an arrangement. values may be null.
    template <class Arrangement, class Less> void sort(Key *keys, Value *values, Less less, int valid = total) {
        const int rank = Team::rank();
        void *memory = nullptr;
        if (rank == 0) {
            memory = malloc(2 * total * sizeof(Item) + alignof(Item));
            if (!memory) __unimem::fail_thread("out of host memory for a sort of %d items", total);
            this->temp[0] = reinterpret_cast<void *>((reinterpret_cast<size_t>(memory) | (alignof(Item) - 1)) + 1);
        }
        Team::sync();
        Item *const items = static_cast<Item *>(this->temp[0]);
        for (int i = 0; i < count; i++) {
            items[rank * count + i].key = keys[i];
            if (values) items[rank * count + i].value = values[i];
        }
        Team::sync();
        if (rank == 0) {
            valid = max(0, min(valid, total));
            const Item *sorted = merge_sort(items, items + total, valid, less);
            if (sorted != items) memcpy(items, sorted, valid * sizeof(Item));
        }
        Team::sync();
        for (int i = 0; i < count; i++) {
            const Item &item = items[Arrangement::place(rank, i, count)];
            keys[i] = item.key;
            if (values) values[i] = item.value;
        }
        Team::sync();
        free(memory);
    }
};

template <class Team, class Key, class Value, int count> class MergeSort : public Sorter<Team, Key, Value, count> {
    template <class Less> void sort_some(Key *keys, Value *values, Less less, int valid, Key otherwise) {
        this->template sort<Blocked>(keys, values, less, valid);
        for (int i = max(0, valid - Team::rank() * count); i < count; i++) keys[i] = otherwise;
    }

public:
    using MergeSort::Sorter::Sorter;

    template <class Less> void Sort(Key (&keys)[count], Less less) {
        this->template sort<Blocked>(keys, nullptr, less);
    }
    template <class Less> void Sort(Key (&keys)[count], Value (&values)[count], Less less) {
        this->template sort<Blocked>(keys, values, less);
    }
    template <class Less> void Sort(Key (&keys)[count], Less less, int valid, Key otherwise) {
        sort_some(keys, nullptr, less, valid, otherwise);
    }
    template <class Less> void Sort(Key (&keys)[count], Value (&values)[count], Less less, int valid, Key otherwise) {
        sort_some(keys, values, less, valid, otherwise);
    }
    template <class... Arguments> void StableSort(Arguments &&...arguments) { Sort(arguments...); }
};

// Returns bits whose order as an unsigned number is that of the keys. Both zeros of a real are equal, and NaNs are at
// the ends, by their sign.
template <class Key> unsigned long long ordered_bits(Key key) {
    static_assert(sizeof key <= 8, "BlockRadixSort sorts numbers of at most 64 bits on cpu and sim");
    constexpr unsigned long long sign = 1ull << (8 * sizeof key - 1), all = sign | (sign - 1);
    unsigned long long bits = 0;
    __builtin_memcpy(&bits, &key, sizeof key);
    if constexpr (__is_same(Key, float) || __is_same(Key, double) || __is_same(Key, __half) ||
                  __is_same(Key, __nv_bfloat16))
        return bits > sign ? bits ^ all : bits | sign;
    else
        return static_cast<Key>(-1) < static_cast<Key>(0) ? bits ^ sign : bits;
}

} // namespace detail

template <class Key, int dim_x, int count, class Value = NullType, int radix_bits = 4, bool = true,
          BlockScanAlgorithm = BLOCK_SCAN_WARP_SCANS, cudaSharedMemConfig = cudaSharedMemBankSizeFourByte,
          int dim_y = 1, int dim_z = 1, int = 0>
class BlockRadixSort : public detail::Sorter<detail::BlockTeam<dim_x, dim_y, dim_z>, Key, Value, count> {
    using Stripes = detail::Striped<dim_x * dim_y * dim_z>;

    template <class Arrangement, bool descending> void sort_by_bits(Key *keys, Value *values, int begin, int end) {
        const unsigned long long mask = begin < end ? ~0ull >> (64 - (end - begin)) << begin : 0;
        this->template sort<Arrangement>(keys, values, [mask](Key a, Key b) {
            const unsigned long long first = detail::ordered_bits(a) & mask, second = detail::ordered_bits(b) & mask;
            return descending ? first > second : first < second;
        });
    }

public:
    using BlockRadixSort::Sorter::Sorter;

#define __UNIMEM_CUB_RADIX_SORT(name, Arrangement, descending)                                              \
    void name(Key(&keys)[count], int begin_bit = 0, int end_bit = 8 * sizeof(Key)) {                        \
        sort_by_bits<Arrangement, descending>(keys, nullptr, begin_bit, end_bit);                           \
    }                                                                                                       \
    void name(Key(&keys)[count], Value(&values)[count], int begin_bit = 0, int end_bit = 8 * sizeof(Key)) { \
        sort_by_bits<Arrangement, descending>(keys, values, begin_bit, end_bit);                            \
    }
    __UNIMEM_CUB_RADIX_SORT(Sort, detail::Blocked, false)
    __UNIMEM_CUB_RADIX_SORT(SortDescending, detail::Blocked, true)
    __UNIMEM_CUB_RADIX_SORT(SortBlockedToStriped, Stripes, false)
    __UNIMEM_CUB_RADIX_SORT(SortDescendingBlockedToStriped, Stripes, true)
};

template <class Key, int dim_x, int count, class Value = NullType, int dim_y = 1, int dim_z = 1>
struct BlockMergeSort : detail::MergeSort<detail::BlockTeam<dim_x, dim_y, dim_z>, Key, Value, count> {
    using BlockMergeSort::MergeSort::MergeSort;
};

template <class Key, int count, int width = 32, class Value = NullType, int = 0>
struct WarpMergeSort : detail::MergeSort<detail::WarpTeam<width>, Key, Value, count> {
    using WarpMergeSort::MergeSort::MergeSort;
};

} // namespace cub
