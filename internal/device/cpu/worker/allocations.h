// The program's allocations, so that a failed check can name one.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

struct Allocation {
    static constexpr uint64_t never = UINT64_MAX;
    uint64_t addr, bytes, made, freed; // the last two in the program's time
    std::string name;                  // in quotes, or empty

    uint64_t distance(uint64_t to) const {
        return to < addr ? addr - to : to < addr + bytes ? 0 : to - (addr + bytes) + 1;
    }
    std::string description() const {
        char place[64];
        snprintf(place, sizeof place, " (%lu bytes at %#lx)", bytes, addr);
        return (name.empty() ? "the allocation" : "allocation " + name) + place;
    }
    bool overlaps(const Allocation &other) const {
        return addr < other.addr + other.bytes && other.addr < addr + bytes;
    }
};

class Allocations {
public:
    void add(const Allocation &a) {
        std::lock_guard lock(mutex);
        retire(a.addr, a.made);
        live.emplace(a.addr, a);
    }

    void remove(uint64_t addr, uint64_t time) {
        std::lock_guard lock(mutex);
        retire(addr, time);
    }

    // Returns the allocation that had addr at that time.
    std::optional<Allocation> at(uint64_t addr, uint64_t time) {
        std::lock_guard lock(mutex);
        auto had = [&](const Allocation &a) { return a.distance(addr) == 0 && a.made <= time && time < a.freed; };
        auto after = live.upper_bound(addr);
        if (after != live.begin() && had(std::prev(after)->second)) return std::prev(after)->second;
        auto found = std::find_if(freed.rbegin(), freed.rend(), had);
        if (found == freed.rend()) return std::nullopt;
        return *found;
    }

    // Returns all that had been made by then, also those that were freed again.
    std::vector<Allocation> made_by(uint64_t time) {
        std::lock_guard lock(mutex);
        std::vector<Allocation> all;
        for (const Allocation &a : freed)
            if (a.made <= time) all.push_back(a);
        for (const auto &[addr, a] : live)
            if (a.made <= time) all.push_back(a);
        return all;
    }

private:
    // Forgetting one costs a message its name, and never hides a failure.
    static constexpr size_t max_freed = 1 << 16;

    void retire(uint64_t addr, uint64_t time) {
        auto found = live.find(addr);
        if (found == live.end() || found->second.made > time) return;
        freed.push_back(found->second);
        freed.back().freed = time;
        live.erase(found);
        if (freed.size() > max_freed) freed.pop_front();
    }

    std::mutex mutex;
    std::map<uint64_t, Allocation> live;
    std::deque<Allocation> freed;
};

inline Allocations allocations;
