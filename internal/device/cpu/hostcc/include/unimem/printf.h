// How a kernel reports: printf, assert and __trap.
#pragma once

#include "thread.h"

// Unlike C's, this returns the number of arguments.
extern "C" __attribute__((noinline)) inline int printf(const char *format, ...) {
    if (!format) return -1;
    __builtin_va_list args;
    __builtin_va_start(args, format);
    bool printed = __unimem::run->output.print(format, args);
    __builtin_va_end(args);
    int count = 0;
    for (const char *c = format; *c; c++) {
        if (*c != '%' || !c[1]) continue;
        c++;
        if (*c != '%') count++;
    }
    return printed ? count : -2;
}

[[noreturn]] inline void __trap() { __unimem::fail_thread("__trap was called"); }
[[noreturn]] inline void __brkpt() { __unimem::fail_thread("__brkpt was called"); }

#define assert(...) \
    ((__VA_ARGS__) ? (void)0 : __unimem::fail_thread("%s:%d: assertion `%s` failed", __FILE__, __LINE__, #__VA_ARGS__))
