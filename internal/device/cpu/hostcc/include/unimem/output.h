// The standard output of kernels.
#pragma once

#include "language.h"
#include "system.h"

namespace __unimem {

// Output holds back an unfinished line, so that lines from different host threads do not mix.
struct Output {
    char *text;
    size_t length;

    __UNIMEM_PART void write_out(size_t n) {
        constexpr int standard_output = 1, interrupted = 4;
        for (size_t done = 0; done < n;) {
            long result = write_file(standard_output, text + done, n - done);
            if (result > 0)
                done += result;
            else if (result == 0 || *error_number() != interrupted)
                break; // device printf has no way to report this
        }
        length -= n;
        __builtin_memmove(text, text + n, length);
    }

    __UNIMEM_RUNTIME bool print(const char *format, __builtin_va_list args) {
        __builtin_va_list trial;
        __builtin_va_copy(trial, args);
        int n = __builtin_vsnprintf(nullptr, 0, format, trial);
        __builtin_va_end(trial);
        char *grown = n < 0 ? nullptr : static_cast<char *>(__builtin_realloc(text, length + n + 1));
        if (!grown) return false;
        text = grown;
        __builtin_vsnprintf(text + length, n + 1, format, args);
        size_t held = length;
        length += n;
        size_t end = length;
        while (end > held && text[end - 1] != '\n') end--;
        if (end > held) write_out(end);
        return true;
    }

    __UNIMEM_RUNTIME void close() {
        if (length) write_out(length);
        free(text);
    }
};

} // namespace __unimem
