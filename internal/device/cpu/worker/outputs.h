// The Out elements of one launch, and its kernel's reads of elements that nothing has written. shadow.h has the design.
#pragma once

#include <sys/mman.h>

#include <cstdio>
#include <vector>

#include "../../worker/protocol.h"
#include "../../worker/shadow.h"
#include "allocations.h"
#include "printable.h"

class Outputs {
public:
    // Comes before the first launch. It sets errno if it fails.
    static bool map_shadow(int file, size_t bytes) {
        void *memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, file, 0);
        if (memory == MAP_FAILED) return false;
        shadow = static_cast<um_shadow *>(memory);
        return madvise(memory, bytes, MADV_DONTDUMP) == 0; // a core dump would fill in the whole file
    }

    // Takes the outputs out of a launch's list, and taints them.
    Outputs(std::vector<um_grant> &list, uint64_t time) : time(time) {
        for (const um_grant &g : list) {
            if (g.shift) replicas.push_back(g);
            if (!g.element_bytes) continue;
            outputs.push_back({g.addr, g.addr + g.bytes, g.element_bytes});
            taint(outputs.back(), g.launch);
        }
        list.erase(std::remove_if(list.begin(), list.end(), [](auto &g) { return g.element_bytes; }), list.end());
    }

    // For an access that the launch was granted. Returns null, or what is wrong with it.
    const char *judge(uint64_t addr, uint64_t bytes, bool write) const {
        if (!shadow || !um_shadow_load(&shadow->launches)) return nullptr;
        uint64_t shift = shift_at(addr), lo = addr - shift, hi = lo + bytes;
        if (lo - shadow->base >= shadow->bytes || um_next_taint(shadow, lo, hi) == hi) return nullptr;
        if (!write) return judge_tainted_read(lo, hi, shift);
        um_clear_taints(shadow, lo, hi);
        return nullptr;
    }

    // Comes when the kernel has ended.
    void finish(const std::string &kernel) const {
        for (const um_output &output : outputs)
            if (keep_whole_elements(output)) add_origin(output, kernel);
    }

private:
    static void taint(const um_output &output, uint64_t launch) {
        memset((void *)output.lo, UM_POISON, output.hi - output.lo);
        for (uint64_t lo = output.lo, end; lo < output.hi; lo = end) {
            end = um_unit_end(lo, UM_SHADOW_PAGE, output.hi);
            um_shadow_page *page = um_shadow_page_at(shadow, lo);
            if (um_shadow_load(&page->forgiven_to) >= launch) continue;
            if (!um_taints_count(page))
                memset(um_shadow_word_at(shadow, lo / UM_SHADOW_PAGE * UM_SHADOW_PAGE), 0, UM_SHADOW_PAGE / 8);
            for (uint64_t at = lo; at < end; at = um_unit_end(at, 64, end))
                __atomic_fetch_or(um_shadow_word_at(shadow, at), um_bits_of(at, end), __ATOMIC_RELAXED);
            um_shadow_store(&page->steps, 0);
            um_shadow_store(&page->tainted_by, launch);
        }
    }

    // Clears the taints of elements that were written in part, so that padding keeps no page closed on the host.
    // Reports whether any taints are left.
    static bool keep_whole_elements(const um_output &output) {
        const uint64_t size = output.element_bytes;
        bool left = false;
        for (uint64_t lo, hi = output.lo; (lo = um_next_taint(shadow, hi, output.hi)) < output.hi;) {
            hi = um_next_byte(shadow, lo + 1, output.hi, false);
            uint64_t first = std::min(hi, lo + (output.hi - lo) % size), end = hi - (hi - output.lo) % size;
            um_clear_taints(shadow, lo, first);
            um_clear_taints(shadow, std::max(first, end), hi);
            left = left || first < end;
        }
        return left;
    }

    // Fills in all but the number and the kernel.
    void describe(const um_output &output, um_origin &origin) const {
        Allocation unknown = {output.lo, output.hi - output.lo, 0, 0, ""};
        Allocation a = allocations.at(output.lo, time).value_or(unknown);
        origin.output = output;
        origin.allocation = a.addr;
        copy_printable(origin.description, sizeof origin.description, a.description().c_str());
    }

    void add_origin(const um_output &output, const std::string &kernel) const {
        uint64_t number = __atomic_add_fetch(&shadow->origin_count, 1, __ATOMIC_SEQ_CST);
        um_origin &origin = shadow->origins[number % UM_ORIGINS];
        __atomic_exchange_n(&origin.number, 0, __ATOMIC_SEQ_CST);
        describe(output, origin);
        copy_printable(origin.kernel, sizeof origin.kernel, kernel.c_str());
        um_shadow_store(&origin.number, number);
    }

    uint64_t shift_at(uint64_t addr) const {
        for (const um_grant &g : replicas)
            if (addr - (g.addr + g.shift) < g.bytes) return g.shift;
        return 0;
    }

    __attribute__((noinline)) const char *judge_tainted_read(uint64_t lo, uint64_t hi, uint64_t shift) const {
        static thread_local char text[512];
        for (uint64_t at = lo; (at = um_next_taint(shadow, at, hi)) < hi; at++) {
            auto own = std::find_if(outputs.begin(), outputs.end(), [&](auto &o) { return o.lo <= at && at < o.hi; });
            um_origin origin;
            std::string problem;
            if (own != outputs.end()) {
                if (!um_confirm_taint(shadow, &*own, at, shift)) continue;
                describe(*own, origin);
                problem = "is marked Out and is still unwritten";
            } else {
                if (!um_left_unwritten(shadow, at, shift, &origin)) continue;
                problem = std::string("kernel ") + origin.kernel + " took as Out and left unwritten";
            }
            // A slice of bytes may hold structs, whose padding is elements of its own. No struct begins with padding.
            if (origin.output.element_bytes == 1 && at > lo) return nullptr;
            snprintf(text, sizeof text, "it read offset %lu of %s, element %lu, which %s,", at - origin.allocation,
                     origin.description, um_element_at(&origin, at), problem.c_str());
            return text;
        }
        return nullptr;
    }

    static inline um_shadow *shadow;
    const uint64_t time;
    std::vector<um_output> outputs;
    std::vector<um_grant> replicas;
};
