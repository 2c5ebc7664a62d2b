// A stack for each thread of a block.
#pragma once

#include <sys/mman.h>
#include <sys/stat.h>

#include <cstdint>
#include <list>
#include <mutex>

#include "failure.h"

// The stacks lie in a sparse file, so that only the pages that threads touch count as memory, whatever the system's
// policy on overcommitting. That is mostly one page each.
class Stacks {
public:
    explicit Stacks(unsigned count) : count(count), file(memfd_create("unimem-stacks", MFD_CLOEXEC)) {
        bool made = file >= 0 && ftruncate(file, count * slot_bytes) == 0;
        if (made) memory = (char *)mmap(nullptr, count * slot_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        made = made && memory != MAP_FAILED && madvise(memory, count * slot_bytes, MADV_DONTDUMP) == 0;
        for (unsigned i = 0; made && i < count; i += stacks_per_guard)
            made = mprotect(memory + i * slot_bytes, guard_bytes, PROT_NONE) == 0;
        if (!made) fail("out of host memory for the stacks of a block's threads");
        madvise(memory, count * slot_bytes, MADV_NOHUGEPAGE); // fails only where there are no huge pages
        for (unsigned i = 0; i < count; i++) *canary(i) = canary_value;
    }
    Stacks(const Stacks &) = delete;
    ~Stacks() {
        munmap(memory, count * slot_bytes);
        close(file);
    }

    const unsigned count;

    char *top(unsigned i) const { return (char *)canary(i); }

    // A thread that outgrows its stack runs over the canary of the one below, unless a guard stops it first.
    bool has_overflowed(unsigned used) const {
        for (unsigned i = 0; i < used; i++)
            if (*canary(i) != canary_value) return true;
        return false;
    }

    size_t resident_bytes() const {
        struct stat status;
        return fstat(file, &status) == 0 ? status.st_blocks * 512 : SIZE_MAX;
    }

private:
    // An odd number of pages spreads the stacks over the sets of the TLB.
    static constexpr size_t page = 4096, guard_bytes = 64 << 10, slot_bytes = (8 << 20) + guard_bytes + page;
    // A guard for every stack would take more mappings on a large machine than vm.max_map_count allows.
    static constexpr unsigned stacks_per_guard = 8;
    static constexpr __uint128_t canary_value = __uint128_t(0x9e3779b97f4a7c15) << 64 | 0xd1b54a32d192ed03;

    // The tops are staggered, which spreads them over the sets of the cache.
    __uint128_t *canary(unsigned i) const {
        return (__uint128_t *)(memory + (i + 1) * slot_bytes - i * 192 % page) - 1;
    }

    const int file;
    char *memory = nullptr;
};

// Keeps stacks between launches, since touching a new one takes as long as a thousand barriers.
class StackPool {
public:
    struct Entry {
        explicit Entry(unsigned count) : stacks(count) {}
        Stacks stacks;
        size_t bytes = 0; // that were resident when it came back
    };
    using Loan = std::list<Entry>; // of one entry, or of none

    Loan take(unsigned count) {
        Loan loan;
        std::unique_lock lock(mutex);
        for (auto entry = idle.begin(); entry != idle.end(); ++entry) {
            if (entry->stacks.count < count) continue;
            idle_bytes -= entry->bytes;
            loan.splice(loan.end(), idle, entry);
            return loan;
        }
        lock.unlock();
        loan.emplace_back(count);
        return loan;
    }

    void give_back(Loan loan) {
        if (loan.empty()) return;
        Entry &entry = loan.front();
        entry.bytes = entry.stacks.resident_bytes();
        if (entry.bytes > entry.stacks.count * most_per_stack) return;
        std::lock_guard lock(mutex);
        idle_bytes += entry.bytes;
        idle.splice(idle.begin(), loan);
        for (; idle_bytes > most_idle; loan.splice(loan.end(), idle, --idle.end())) idle_bytes -= idle.back().bytes;
    }

private:
    static constexpr size_t most_per_stack = 32 << 10, most_idle = 256 << 20;

    std::mutex mutex;
    Loan idle; // the last to be used comes first
    size_t idle_bytes = 0;
};

inline StackPool stack_pool;
