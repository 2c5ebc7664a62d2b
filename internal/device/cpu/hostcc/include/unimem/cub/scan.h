// WarpScan and BlockScan.
//
// Threads' values are combined in the order of a GPU's default algorithms, so sums of floats have the same bits. An
// exclusive scan without an initial value leaves the first output undefined.
#pragma once

#include "operators.h"
#include "teams.h"

namespace cub {

template <class T, int width = 32, int = 0> class WarpScan : public detail::WithoutStorage {
    using Team = detail::WarpTeam<width>;

    template <class Operator> static T inclusive(T value, Operator &op) {
        for (int step = 1; step < width; step *= 2) {
            const T earlier = Team::from_rank(value, Team::rank() - step);
            if (step <= Team::rank()) value = op(earlier, value);
        }
        return value;
    }
    static T previous(T value) { return Team::from_rank(value, Team::rank() - 1); }
    static T previous(T value, T initial) {
        value = previous(value);
        return Team::rank() == 0 ? initial : value;
    }

public:
    using WithoutStorage::WithoutStorage;

    T Broadcast(T value, unsigned rank) { return Team::from_rank(value, rank); }

    template <class Operator> void InclusiveScan(T in, T &out, Operator op) { out = inclusive(in, op); }
    template <class Operator> void InclusiveScan(T in, T &out, Operator op, T &total) {
        out = inclusive(in, op);
        total = Broadcast(out, width - 1);
    }
    template <class Operator> void InclusiveScan(T in, T &out, T initial, Operator op) {
        out = op(initial, inclusive(in, op));
    }
    template <class Operator> void InclusiveScan(T in, T &out, T initial, Operator op, T &total) {
        InclusiveScan(in, in, op, total);
        out = op(initial, in);
    }

    template <class Operator> void ExclusiveScan(T in, T &out, Operator op) { out = previous(inclusive(in, op)); }
    template <class Operator> void ExclusiveScan(T in, T &out, Operator op, T &total) {
        InclusiveScan(in, in, op, total);
        out = previous(in);
    }
    template <class Operator> void ExclusiveScan(T in, T &out, T initial, Operator op) {
        Scan(in, in, out, initial, op);
    }
    template <class Operator> void ExclusiveScan(T in, T &out, T initial, Operator op, T &total) {
        InclusiveScan(in, in, initial, op, total);
        out = previous(in, initial);
    }

    template <class Operator> void Scan(T in, T &inclusive_out, T &exclusive_out, Operator op) {
        inclusive_out = inclusive(in, op);
        exclusive_out = previous(inclusive_out);
    }
    template <class Operator> void Scan(T in, T &inclusive_out, T &exclusive_out, T initial, Operator op) {
        InclusiveScan(in, inclusive_out, initial, op);
        exclusive_out = previous(inclusive_out, initial);
    }

    void InclusiveSum(T in, T &out) { InclusiveScan(in, out, Sum()); }
    void InclusiveSum(T in, T &out, T &total) { InclusiveScan(in, out, Sum(), total); }
    void ExclusiveSum(T in, T &out) { ExclusiveScan(in, out, T{}, Sum()); }
    void ExclusiveSum(T in, T &out, T &total) { ExclusiveScan(in, out, T{}, Sum(), total); }
};

enum BlockScanAlgorithm { BLOCK_SCAN_RAKING, BLOCK_SCAN_RAKING_MEMOIZE, BLOCK_SCAN_WARP_SCANS };

// The storage has a place for each thread's value, and one for the total.
template <class T, int dim_x, BlockScanAlgorithm algorithm = BLOCK_SCAN_RAKING, int dim_y = 1, int dim_z = 1, int = 0>
class BlockScan : public detail::WithStorage<BlockScan<T, dim_x, algorithm, dim_y, dim_z>,
                                             detail::Storage<T, dim_x * dim_y * dim_z + 1>> {
    using Team = detail::BlockTeam<dim_x, dim_y, dim_z>;

    // The values are scanned in up to 32 runs.
    static constexpr int run_length = (Team::size + 31) / 32, runs = (Team::size + run_length - 1) / run_length;
    using RunTotals = detail::Storage<T, runs>;

    // What comes before the first item is one of these, or the caller's function from the total to a prefix.
    struct NoPrefix {};
    struct Initial {
        T value;
    };
    template <class Prefix> static constexpr bool has_prefix = !__is_same(detail::Plain<Prefix>, NoPrefix);

    // The whole first warp calls the caller's function, which may use warp functions. Only thread 0's result counts.
    static T prefix_of(T total, NoPrefix &) { return total; }
    static T prefix_of(T, Initial &initial) { return initial.value; }
    template <class Callback> static T prefix_of(T total, Callback &callback) {
        return callback(detail::WarpTeam<runs>::from_rank(total, 0));
    }

    // Sets each total to that of all runs up to its own.
    template <class Operator> void total_runs(RunTotals &totals, Operator &op) {
        for (int i = 0; i < Team::size; i++) {
            T &total = totals[i / run_length];
            total = i % run_length ? static_cast<T>(op(total, this->temp[i])) : this->temp[i];
        }
        for (int step = 1; step < runs; step *= 2) {
            for (int run = runs - 1; run >= step; run--) totals[run] = op(totals[run - step], totals[run]);
        }
    }

    template <bool inclusive, bool prefixed, class Operator> void scan_runs(RunTotals &totals, T prefix, Operator &op) {
        T before = prefix;
        for (int i = 0; i < Team::size; i++) {
            if (i > 0 && i % run_length == 0) {
                before = totals[i / run_length - 1];
                if (prefixed) before = op(prefix, before);
            }
            const T through = i > 0 || prefixed ? static_cast<T>(op(before, this->temp[i])) : this->temp[i];
            this->temp[i] = inclusive ? through : before;
            before = through;
        }
    }

    // Each form of scan returns the total, which leaves the prefix out.
    template <bool inclusive, class Operator, class Prefix> T scan(T in, T &out, Operator op, Prefix &&prefix) {
        const int rank = Team::rank();
        this->temp[rank] = in;
        Team::sync();
        if (rank < runs) lead<inclusive>(in, op, prefix);
        Team::sync();
        out = this->temp[rank];
        return this->temp[Team::size];
    }

    template <bool inclusive, class Operator, class Prefix>
    __noinline__ void lead(T total, Operator &op, Prefix &prefix) {
        RunTotals totals;
        if (Team::rank() == 0) {
            total_runs(totals, op);
            total = this->temp[Team::size] = totals[runs - 1];
        }
        const T first = prefix_of(total, prefix);
        if (Team::rank() == 0) scan_runs<inclusive, has_prefix<Prefix>>(totals, first, op);
    }

    template <bool inclusive, int count, class Operator, class Prefix>
    T scan(T (&in)[count], T (&out)[count], Operator op, Prefix &&prefix) {
        if (count == 1) return scan<inclusive>(in[0], out[0], op, prefix);
        T before = detail::fold(in, op);
        const T total = scan<false>(before, before, op, prefix);
        for (int i = 0; i < count; i++) {
            const bool is_first = i == 0 && Team::rank() == 0 && !has_prefix<Prefix>;
            const T through = is_first ? in[i] : static_cast<T>(op(before, in[i]));
            out[i] = inclusive ? through : before;
            before = through;
        }
        return total;
    }

    // IfCallback and IfOperator tell apart the forms that have the same number of arguments.
    template <class Callback>
    using IfCallback = decltype((*static_cast<Callback *>(nullptr))(*static_cast<T *>(nullptr)));
    template <class Operator>
    using IfOperator =
        decltype((*static_cast<Operator *>(nullptr))(*static_cast<T *>(nullptr), *static_cast<T *>(nullptr)));

public:
    using BlockScan::WithStorage::WithStorage;

    // In and Out are both T, or both arrays of T.
#define __UNIMEM_BLOCK_SCANS(kind, inclusive, zero)                                                             \
    template <class In, class Out, class Operator> void kind##Scan(In &&in, Out &out, Operator op) {            \
        scan<inclusive>(in, out, op, NoPrefix());                                                               \
    }                                                                                                           \
    template <class In, class Out, class Operator, class = IfOperator<Operator>>                                \
    void kind##Scan(In &&in, Out &out, Operator op, T &total) {                                                 \
        total = scan<inclusive>(in, out, op, NoPrefix());                                                       \
    }                                                                                                           \
    template <class In, class Out, class Operator, class Callback, class = IfOperator<Operator>,                \
              class = IfCallback<Callback>>                                                                     \
    void kind##Scan(In &&in, Out &out, Operator op, Callback &callback) {                                       \
        scan<inclusive>(in, out, op, callback);                                                                 \
    }                                                                                                           \
    template <class In, class Out, class Operator, class = IfOperator<Operator>>                                \
    void kind##Scan(In &&in, Out &out, T initial, Operator op) {                                                \
        scan<inclusive>(in, out, op, Initial{initial});                                                         \
    }                                                                                                           \
    template <class In, class Out, class Operator>                                                              \
    void kind##Scan(In &&in, Out &out, T initial, Operator op, T &total) {                                      \
        total = scan<inclusive>(in, out, op, Initial{initial});                                                 \
    }                                                                                                           \
    template <class In, class Out> void kind##Sum(In &&in, Out &out) { scan<inclusive>(in, out, Sum(), zero); } \
    template <class In, class Out> void kind##Sum(In &&in, Out &out, T &total) {                                \
        total = scan<inclusive>(in, out, Sum(), zero);                                                          \
    }                                                                                                           \
    template <class In, class Out, class Callback> void kind##Sum(In &&in, Out &out, Callback &callback) {      \
        scan<inclusive>(in, out, Sum(), callback);                                                              \
    }
    __UNIMEM_BLOCK_SCANS(Inclusive, true, NoPrefix())
    __UNIMEM_BLOCK_SCANS(Exclusive, false, Initial{T{}})
};

} // namespace cub
