// The variables and the source lines of a module that was compiled with checks.
#pragma once

#include <algorithm>
#include <cstdint>
#include <sstream>
#include <string>
#include <vector>

struct Symbol {
    uint64_t offset, bytes;
    std::string name;
};

class Symbols {
public:
    // Describe in package hostcc writes the description. base is where the module was loaded.
    Symbols(const std::string &description, uintptr_t base) : base(base) {
        std::istringstream lines(description);
        std::string kind;
        for (Symbol s; std::getline(lines >> kind >> s.offset >> s.bytes >> std::ws, s.name);) {
            if (kind == "dynamic") dynamic_offset = s.offset;
            (kind == "code" ? code : kind == "global" ? globals : shared).push_back(s);
        }
    }

    const uintptr_t base;

    // These return null if the byte is in none.
    const Symbol *shared_variable(uint64_t offset) const { return containing(shared, offset); }
    const Symbol *global_variable(uint64_t addr) const { return containing(globals, addr - base); }
    bool is_dynamic(const Symbol &s) const { return s.offset == dynamic_offset; }

    // Returns the file and line of the code at an offset.
    std::string place(uint64_t offset) const {
        const Symbol *line = last_from(code, offset);
        return line ? line->name : "an unknown line";
    }

private:
    static const Symbol *last_from(const std::vector<Symbol> &all, uint64_t offset) {
        auto after = std::upper_bound(all.begin(), all.end(), offset, [](uint64_t o, auto &s) { return o < s.offset; });
        return after == all.begin() ? nullptr : &after[-1];
    }

    static const Symbol *containing(const std::vector<Symbol> &all, uint64_t offset) {
        const Symbol *s = last_from(all, offset);
        return s && offset - s->offset < s->bytes ? s : nullptr;
    }

    std::vector<Symbol> shared, globals, code;
    uint64_t dynamic_offset = UINT64_MAX;
};
