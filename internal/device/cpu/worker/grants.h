// What one launch was given, and the verdict on each access of its kernel.
#pragma once

#include <algorithm>
#include <cstdio>

#include "../../worker/protocol.h"
#include "allocations.h"
#include "outputs.h"

class Grants {
public:
    // Comes before the first launch, with both views of the program's memory.
    static void watch(uint64_t addr, uint64_t bytes) {
        watched_base = addr - nearby;
        watched_bytes = nearby + bytes;
    }

    Grants(std::vector<um_grant> list, uint64_t time) : outputs(list, time), given(std::move(list)), time(time) {
        std::sort(given.begin(), given.end(), [](auto &a, auto &b) { return a.addr + a.shift < b.addr + b.shift; });
        for (const um_grant &g : given) {
            readable.add(g);
            if (g.writable) writable.add(g);
        }
    }

    const Outputs outputs;

    static bool watches(uint64_t addr) { return addr - watched_base < watched_bytes; }

    // Returns null if the launch may make the access, and else what is wrong with it.
    const char *judge(uint64_t addr, uint64_t bytes, bool write) const {
        uint64_t stop = (write ? writable : readable).end_of_run(addr);
        return stop - addr >= bytes ? outputs.judge(addr, bytes, write) : describe_bad_access(stop, write);
    }

    bool may_write(uint64_t addr) const { return writable.end_of_run(addr) > addr; }

    std::string name_of(uint64_t addr) const {
        std::vector<Allocation> all = allocations.made_by(time);
        Place place = locate(all, addr);
        if (!place.allocation) return "memory outside any allocation";
        return "offset " + std::to_string(int64_t(place.addr - place.allocation->addr)) + " of " +
               place.allocation->description();
    }

private:
    // Sorted, and with gaps between them.
    struct Ranges {
        std::vector<uint64_t> starts, ends;

        void add(const um_grant &g) {
            uint64_t start = g.addr + g.shift, end = start + g.bytes;
            if (ends.empty() || start > ends.back()) {
                starts.push_back(start);
                ends.push_back(end);
            } else {
                ends.back() = std::max(ends.back(), end);
            }
        }

        // Returns the first byte from addr on that is in none of them.
        uint64_t end_of_run(uint64_t addr) const {
            size_t i = std::upper_bound(ends.begin(), ends.end(), addr) - ends.begin();
            return i < ends.size() && starts[i] <= addr ? ends[i] : addr;
        }
    };

    // An address this close to an allocation is taken for an index out of its bounds.
    static constexpr uint64_t nearby = 2 << 20;

    struct Place {
        const Allocation *allocation = nullptr;
        uint64_t addr = 0, distance = nearby;
    };

    Place locate(const std::vector<Allocation> &all, uint64_t addr) const {
        Place best;
        auto consider = [&](const Allocation &a, uint64_t at) {
            if (a.distance(at) < best.distance) best = {&a, at, a.distance(at)};
        };
        for (const Allocation &a : all) {
            if (a.freed <= time) continue;
            consider(a, addr);
            for (const um_grant &g : given)
                if (g.shift && a.distance(g.addr) == 0) consider(a, addr - g.shift);
        }
        // A freed allocation counts until a later one has taken some of its place.
        for (const Allocation &a : all) {
            auto replaces = [&](const Allocation &other) { return other.made > a.made && other.overlaps(a); };
            if (best.distance > 0 && a.distance(addr) == 0 && std::none_of(all.begin(), all.end(), replaces))
                consider(a, addr);
        }
        return best;
    }

    __attribute__((noinline)) const char *describe_bad_access(uint64_t addr, bool write) const {
        static thread_local char text[512];
        const char *verb = write ? "wrote" : "read";
        std::vector<Allocation> all = allocations.made_by(time);
        Place place = locate(all, addr);
        if (!place.allocation) {
            snprintf(text, sizeof text, "it %s address %#lx, which is in no allocation,", verb, addr);
            return text;
        }
        const Allocation &a = *place.allocation;
        const char *problem = a.freed <= time                    ? "which had been freed"
                              : place.distance > 0               ? "which is out of bounds"
                              : readable.end_of_run(addr) > addr ? "which it may only read"
                                                                 : "which it was not given";
        snprintf(text, sizeof text, "it %s offset %ld of %s, %s,", verb, (int64_t)(place.addr - a.addr),
                 a.description().c_str(), problem);
        return text;
    }

    static inline uint64_t watched_base, watched_bytes;
    std::vector<um_grant> given;
    const uint64_t time;
    Ranges readable, writable;
};
