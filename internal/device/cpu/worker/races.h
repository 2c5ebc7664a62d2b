// Finds data races: two threads use the same byte, at least one writes it, and nothing orders them.
//
// Some such pairs have one result on every GPU, or are the usual way to write something, and so are not reported:
//   - two atomic or volatile accesses
//   - a plain read and an atomic or volatile write, as before a compare-and-swap, unless that write is a sum
//   - a volatile and a plain access within a warp, whose lanes run in step
//   - a plain write that does not change the byte, as when many threads set one flag
#pragma once

#include <optional>
#include <string>

#include "order.h"

struct Access {
    uint64_t addr, bytes;
    Stamp stamp;
    bool writes;
    bool in_block_memory; // where the stamps of other blocks are of other variables
};

struct Race {
    Access later;
    uint64_t addr; // the first byte that both use
    Stamp earlier;
    bool earlier_writes;
};

// A RaceFinder serves one host thread. Host threads share the history of global memory without a lock, so two accesses
// at the very same moment may miss each other.
class RaceFinder {
public:
    RaceFinder(History &global, const Order &order) : global(global), order(order) {}

    // Comes before an access.
    std::optional<Race> judge(const Access &access) {
        if (is_pending && (access.writes || access.stamp.thread != pending.stamp.thread))
            if (auto race = settle()) return race;
        if (!access.writes) return judge_read(access);
        std::optional<Race> race = conflict_of_write(access);
        if (access.stamp.kind != Stamp::plain) {
            each_cell(access, [&](Cell &cell, uint64_t, bool own) {
                // The first term of a sum stays, or the thread that adds the last could read the sum unnoticed.
                const Stamp last = load(cell.atomic_write);
                const bool is_same_sum =
                    last.kind == Stamp::counting && (is_unordered(last, access) || is_same_turn(last, access.stamp));
                if (own && !is_same_sum) store(cell.atomic_write, access.stamp);
            });
            return race;
        }
        // Whether the write changes anything shows only afterwards. And others must not see its stamp before its value.
        pending = access;
        is_pending = true;
        pending_race = race;
        before.assign((const char *)access.addr, access.bytes);
        return std::nullopt;
    }

    // Finishes with the last plain write, which has now been made. It comes before anything that orders threads.
    std::optional<Race> settle() {
        if (!std::exchange(is_pending, false)) return std::nullopt;
        const bool changes = memcmp(before.data(), (const void *)pending.addr, pending.bytes) != 0;
        if (pending_race && changes) return pending_race;
        each_cell(pending, [&](Cell &cell, uint64_t, bool own) {
            if (!own) return;
            Stamp last = load(cell.write), mine = pending.stamp;
            // Block memory starts with what an earlier block left, which may be the same value by chance.
            const bool keeps_value = !changes && (!pending.in_block_memory || (last && order.is_of_this_block(last)));
            const bool is_harmless = keeps_value && !(last.kind == Stamp::plain && is_same_turn(last, mine));
            do mine.kind = is_harmless || is_unordered(last, pending) ? Stamp::agreed : Stamp::plain;
            while (!pending.in_block_memory && !cell.write.compare_exchange_weak(last, mine));
            if (pending.in_block_memory) store(cell.write, mine);
            if (!pending_race) store(cell.atomic_write, {}), store(cell.reads[0], {}), store(cell.reads[1], {});
        });
        return std::nullopt;
    }

private:
    static Stamp load(const std::atomic<Stamp> &s) { return s.load(std::memory_order_acquire); }
    static void store(std::atomic<Stamp> &s, Stamp value) { s.store(value, std::memory_order_release); }

    static bool is_same_turn(Stamp a, Stamp b) { return a.when == b.when && a.thread == b.thread; }

    bool is_unordered(Stamp earlier, const Access &now) const {
        if (!earlier || (now.in_block_memory && !order.is_of_this_block(earlier))) return false;
        return !order.comes_before(earlier, now.stamp.thread);
    }

    bool is_tolerated(Stamp write, Stamp other, bool other_writes) const {
        auto is_atomic = [](Stamp s) { return s.kind == Stamp::atomic || s.kind == Stamp::counting; };
        if (is_atomic(write) && is_atomic(other)) return true;
        if (!other_writes && (write.kind == Stamp::atomic || write.kind == Stamp::agreed)) return true;
        return (write.kind == Stamp::atomic || other.kind == Stamp::atomic) &&
               order.block_of(write) == order.block_of(other) && write.thread / warp_size == other.thread / warp_size;
    }

    std::optional<Race> judge_read(const Access &read) {
        std::optional<Race> race;
        each_cell(read, [&](Cell &cell, uint64_t addr, bool own) {
            // An atomic write is the later of the two, and has been judged against the other.
            const Stamp atomic = load(cell.atomic_write);
            const bool has_atomic = atomic && (!read.in_block_memory || order.is_of_this_block(atomic));
            const Stamp write = has_atomic ? atomic : load(cell.write);
            const bool is_own_value = is_pending && addr - pending.addr < pending.bytes;
            if (!race && !is_own_value && is_unordered(write, read) && !is_tolerated(write, read.stamp, false))
                race = Race{read, addr, write, true};
            if (own) store(cell.reads[is_unordered(load(cell.reads[0]), read)], read.stamp);
        });
        return race;
    }

    std::optional<Race> conflict_of_write(const Access &write) {
        std::optional<Race> race;
        each_cell(write, [&](Cell &cell, uint64_t addr, bool) {
            for (const std::atomic<Stamp> *slot : {&cell.write, &cell.atomic_write, &cell.reads[0], &cell.reads[1]}) {
                const Stamp other = load(*slot);
                const bool other_writes = slot == &cell.write || slot == &cell.atomic_write;
                if (!race && is_unordered(other, write) && !is_tolerated(write.stamp, other, other_writes))
                    race = Race{write, addr, other, other_writes};
            }
        });
        return race;
    }

    // Visits the cells that an access overlaps, with the address at which it does. A cell is the access's own if the
    // access covers all of it.
    template <class Visit> void each_cell(const Access &access, Visit visit) {
        History &history = access.in_block_memory ? block : global;
        for (uint64_t addr = access.addr, end = addr + access.bytes, next; addr < end; addr = next) {
            next = std::min(end, (addr | (History::word - 1)) + 1);
            History::Page *page = page_of(history, addr / History::page_bytes);
            if (!page) continue;
            const bool whole_word = next - addr == History::word;
            visit(page->words[addr % History::page_bytes / History::word], addr, whole_word);
            if (Cell *bytes = whole_word ? page->bytes.load() : history.byte_cells(*page))
                for (uint64_t at = addr; at < next; at++) visit(bytes[at % History::page_bytes], at, true);
        }
    }

    History::Page *page_of(History &history, uint64_t number) {
        Recent &r = recent[(number ^ number >> 9) % std::size(recent)];
        if (r.number != number) r = {number, history.page(number)};
        return r.page;
    }

    History &global;
    History block;
    const Order &order;
    struct Recent {
        uint64_t number;
        History::Page *page;
    } recent[512] = {};

    bool is_pending = false;
    Access pending;
    std::optional<Race> pending_race; // if the write changes anything
    std::string before;               // the bytes that it replaces
};
