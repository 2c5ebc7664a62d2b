// Judges each access of a kernel that was compiled with checks, and words what is wrong.
#pragma once

#include "grants.h"
#include "races.h"
#include "symbols.h"
#include "thread.h"

// A LaunchCheck is what the host threads of one launch share.
struct LaunchCheck {
    LaunchCheck(const Grants &grants, const Symbols &symbols, uint64_t blocks)
        : grants(grants), symbols(symbols), finds_races(blocks < Order::most_blocks), fenced(finds_races ? blocks : 1) {
    }

    const Grants &grants;
    const Symbols &symbols;
    const bool finds_races;
    Order::Fenced fenced;
    History history;
};

// A BlockCheck follows the blocks that one host thread runs. Its functions return null, or why the kernel fails.
class BlockCheck {
public:
    BlockCheck(LaunchCheck &check, const unimem_launch &launch, const unimem_turn &turn)
        : order(check.fenced), check(check), launch(launch), turn(turn), races(check.history, order) {}

    Order order;

    void start_block() {
        const unsigned *b = turn.block;
        order.start_block(check.finds_races ? (b[2] * launch.blocks[1] + b[1]) * launch.blocks[0] + b[0] : 0);
    }

    const char *end_turn() { return say(races.settle()); }

    const char *access(uint64_t addr, uint64_t bytes, unsigned kind, const void *site) {
        const unsigned thread = turn.current->rank;
        // The site is where a call returns to, which may be the first byte of another line.
        const uint64_t code = (uintptr_t)site - 1 - check.symbols.base;
        if (kind & UNIMEM_MISALIGNED) {
            // A GPU keeps a small local array in registers, and the host puts it anywhere. Only vectors crash there.
            const bool is_local = addr - block_base >= UNIMEM_BLOCK_MEMORY_BYTES && !Grants::watches(addr) &&
                                  !check.symbols.global_variable(addr);
            if (is_local && bytes < 16) return nullptr;
            return blame("it used " + memory_at(addr) + " as a type that must be aligned to " + std::to_string(bytes) +
                             " bytes, but that address is misaligned,",
                         code);
        }
        if (kind & UNIMEM_RELEASES) {
            if (const char *problem = end_turn()) return problem;
            order.fence(thread);
        }
        if (kind & UNIMEM_ATOMIC && kind & (UNIMEM_READ | UNIMEM_EXCHANGES)) order.atomic_read(thread);
        const bool writes = kind & UNIMEM_WRITE, in_block_memory = addr - block_base < UNIMEM_BLOCK_MEMORY_BYTES;
        if (in_block_memory) {
            const Symbol *variable = check.symbols.shared_variable(addr - block_base);
            if (!variable) return nullptr;
            if (check.symbols.is_dynamic(*variable) &&
                addr + bytes > block_base + variable->offset + launch.shared_bytes) {
                return blame("it " + verb(writes) + " " + memory_at(addr) +
                                 ", of which Grid.SharedBytes gives it only " + std::to_string(launch.shared_bytes) +
                                 " bytes,",
                             code);
            }
        } else if (Grants::watches(addr)) {
            if (const char *problem = kind & UNIMEM_READ ? check.grants.judge(addr, bytes, false) : nullptr)
                return blame(problem, code);
            if (const char *problem = writes ? check.grants.judge(addr, bytes, true) : nullptr)
                return blame(problem, code);
            if (!writes && !check.grants.may_write(addr)) return nullptr;
        } else if (!check.symbols.global_variable(addr)) {
            return nullptr;
        }
        if (!check.finds_races) return nullptr;
        const uint64_t steps = code / Stamp::site_step;
        const Stamp stamp = {kind & UNIMEM_COUNTS   ? Stamp::counting
                             : kind & UNIMEM_ATOMIC ? Stamp::atomic
                                                    : Stamp::plain,
                             steps >> Stamp::site_bits ? 0 : steps, thread, order.when(thread)};
        return say(races.judge({addr, bytes, stamp, writes, in_block_memory}));
    }

private:
    static std::string verb(bool writes) { return writes ? "wrote" : "read"; }

    static std::string index(uint64_t number, const unsigned size[3]) {
        return "(" + std::to_string(number % size[0]) + ", " + std::to_string(number / size[0] % size[1]) + ", " +
               std::to_string(number / size[0] / size[1]) + ")";
    }

    std::string thread_name(uint64_t block, unsigned thread) const {
        return "block " + index(block, launch.blocks) + ", thread " + index(thread, launch.threads);
    }

    std::string memory_at(uint64_t addr) const {
        if (const Symbol *s = check.symbols.shared_variable(addr - block_base)) {
            return "offset " + std::to_string(addr - block_base - s->offset) + " of " +
                   (check.symbols.is_dynamic(*s) ? "the dynamic __shared__ memory" : "__shared__ " + s->name);
        }
        if (const Symbol *s = check.symbols.global_variable(addr))
            return "offset " + std::to_string(addr - check.symbols.base - s->offset) + " of variable " + s->name;
        return check.grants.name_of(addr);
    }

    __attribute__((noinline, cold)) const char *blame(const std::string &problem, uint64_t code) {
        const uint64_t block =
            (1ull * turn.block[2] * launch.blocks[1] + turn.block[1]) * launch.blocks[0] + turn.block[0];
        message = problem + " in " + thread_name(block, turn.current->rank) + ", at " + check.symbols.place(code);
        return message.c_str();
    }

    const char *remedy(const Race &race) const {
        if (order.has_read_atomically(race.later.stamp.thread) && race.later.stamp.kind == Stamp::plain)
            return "put a barrier between them, or a __threadfence before the atomic that is to order them (in Go, use "
                   "sync/atomic)";
        if (!order.is_of_this_block(race.earlier))
            return launch.cooperative ? "synchronise the grid between them, or make both atomic"
                                      : "use two launches, or make both atomic";
        return race.earlier.thread / warp_size == race.later.stamp.thread / warp_size
                   ? "put a barrier or a warp function between them, or make both atomic"
                   : "put a barrier between them, or make both atomic";
    }

    const char *say(const std::optional<Race> &race) { return race ? describe(*race) : nullptr; }

    __attribute__((noinline, cold)) const char *describe(const Race &race) {
        auto deed = [&](Stamp s, bool writes) {
            return thread_name(order.block_of(s), s.thread) + " " +
                   (s.kind == Stamp::counting ? "added to" : verb(writes)) + " it at " +
                   check.symbols.place(s.site * Stamp::site_step);
        };
        message = "data race on " + memory_at(race.addr) + ": " + deed(race.earlier, race.earlier_writes) + ", and " +
                  deed(race.later.stamp, race.later.writes) + "; " + remedy(race);
        return message.c_str();
    }

    LaunchCheck &check;
    const unimem_launch &launch;
    const unimem_turn &turn;
    const uintptr_t block_base = block_memory();
    RaceFinder races;
    std::string message;
};
