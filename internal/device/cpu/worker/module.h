// A shared object that holds kernels.
#pragma once

#include <dlfcn.h>

#include <list>
#include <stdexcept>
#include <string>

#include "constants.h"
#include "cores.h"

class Module {
public:
    // Takes the file, and keeps it open: the loader would take a module with the same path for this one.
    explicit Module(int file) : file(file), library(dlopen(path().c_str(), RTLD_NOW | RTLD_LOCAL)) {
        if (library) {
            Constants::of(library).watch();
            return;
        }
        close(file);
        throw std::runtime_error(dlerror());
    }

    ~Module() {
        Constants::of(library).forget();
        dlclose(library);
        // The loader never drops an object that exports a unique symbol, and then its path stays taken.
        if (!dlopen(path().c_str(), RTLD_NOW | RTLD_NOLOAD)) close(file);
    }

    void *find(const char *symbol) const {
        if (void *address = dlsym(library, symbol)) return address;
        throw std::runtime_error(std::string("the module lacks ") + symbol);
    }

    const Kernel *kernel(const char *symbol, const std::string &name, bool waits) {
        return &kernels.emplace_back(Kernel{(unimem_entry *)find(symbol), name, waits});
    }

private:
    std::string path() const { return "/proc/self/fd/" + std::to_string(file); }

    const int file;
    void *const library;
    std::list<Kernel> kernels;
};
