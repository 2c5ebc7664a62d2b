// Finding the C library's function behind one that this library takes the place of.
#ifndef UNIMEM_CAPI_NEXT_H
#define UNIMEM_CAPI_NEXT_H

#include <dlfcn.h>
#include <stddef.h>

// The function that the program's own calls get. This library's calls always get its own, if it has one.
static inline void *um_find_first(const char *name) { return dlsym(dlopen(NULL, RTLD_LAZY), name); }

// Nothing comes next if the C library has come first, as it does when only another library is linked with this one.
static inline void *um_find_next(const char *name) {
    void *next = dlsym(RTLD_NEXT, name);
    return next ? next : um_find_first(name);
}

// dlsym is not safe in a signal handler, so constructors also use this. Calls may come before those.
#define NEXT(name) (next_##name ? next_##name : (next_##name = (__typeof__(&name))um_find_next(#name)))
#define DECLARE_NEXT(name)                         \
    static _Atomic(__typeof__(&name)) next_##name; \
    __attribute__((constructor(101))) static void find_##name(void) { (void)NEXT(name); }

#endif
