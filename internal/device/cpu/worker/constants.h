// Keeps kernels from storing to __constant__ variables, which a GPU does not allow either.
#pragma once

#include <dlfcn.h>
#include <sys/mman.h>

#include <cstring>
#include <list>
#include <mutex>
#include <stdexcept>

// The pages that hold the __constant__ variables of one module. Modules of earlier releases have none.
class Constants {
public:
    static Constants of(void *library) {
        return {(char *)dlsym(library, "unimem_constants_start"), (char *)dlsym(library, "unimem_constants_end")};
    }

    void watch() const {
        allow(PROT_READ);
        std::lock_guard lock(mutex);
        watched().push_back(*this);
    }

    void forget() const {
        std::lock_guard lock(mutex);
        watched().remove_if([this](const Constants &c) { return c.start == start; });
    }

    static bool holds(const void *address) { return around(address).start; }

    // Sets any variable of a module. None of the module's kernels runs meanwhile.
    static void set(void *variable, const void *value, size_t bytes) {
        const Constants pages = around(variable);
        pages.allow(PROT_READ | PROT_WRITE);
        memcpy(variable, value, bytes);
        pages.allow(PROT_READ);
    }

    char *start, *end;

private:
    void allow(int access) const {
        if (start != end && mprotect(start, end - start, access)) throw std::runtime_error("cannot protect constants");
    }

    static Constants around(const void *address) {
        std::lock_guard lock(mutex);
        for (const Constants &c : watched())
            if (c.start <= address && address < c.end) return c;
        return {};
    }

    static std::list<Constants> &watched() {
        static std::list<Constants> list;
        return list;
    }

    // The handler of crashes takes this too, so nothing that may fault runs under it.
    static inline std::mutex mutex;
};
