// A shared object that holds kernels.
#pragma once

#include <dlfcn.h>
#include <link.h>

#include <list>
#include <stdexcept>
#include <string>

#include "constants.h"
#include "cores.h"

class Module {
public:
    // Takes the file, and keeps it open: the loader would take a module with the same path for this one.
    // The description is empty unless the module was compiled with checks.
    Module(int file, const std::string &description)
        : file(file), library(dlopen(path().c_str(), RTLD_NOW | RTLD_LOCAL)) {
        if (!library) {
            close(file);
            throw std::runtime_error(dlerror());
        }
        Constants::of(library).watch();
        link_map *loaded;
        if (!description.empty() && dlinfo(library, RTLD_DI_LINKMAP, &loaded) == 0)
            symbols.emplace(description, loaded->l_addr);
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
        return &kernels.emplace_back(Kernel{(unimem_entry *)find(symbol), name, waits, symbols ? &*symbols : nullptr});
    }

private:
    std::string path() const { return "/proc/self/fd/" + std::to_string(file); }

    const int file;
    void *const library;
    std::optional<Symbols> symbols;
    std::list<Kernel> kernels;
};
