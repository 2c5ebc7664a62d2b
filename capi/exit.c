// Keeping the driver alive for the program's own handlers at exit.
//
// The driver registers a handler as it starts, after which it refuses all calls. The destructor of a global object that
// was constructed earlier runs later than that, and may still read shared memory whose data is on the GPU. So while
// there is any shared memory, the driver's handlers are put off until the loader finalises the driver.
#include <link.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "driver.h"
#include "next.h"

int __cxa_atexit(void (*)(void *), void *, void *);
DECLARE_NEXT(__cxa_atexit)

struct handler {
    void (*function)(void *);
    void *arg, *library;
    struct handler *next;
};

// Handlers run on one thread.
static struct handler *put_off, **put_off_end = &put_off;
static bool is_too_late;

static void run(struct handler *h) {
    h->function(h->arg);
    free(h);
}

static void run_or_put_off(void *handler) {
    struct handler *h = handler;
    if (is_too_late || !um_any_allocation()) {
        run(h);
        return;
    }
    *put_off_end = h;
    put_off_end = &h->next;
}

static void run_those_put_off(void *unused) {
    (void)unused;
    is_too_late = true;
    for (struct handler *h = put_off, *next; h; h = next) {
        next = h->next;
        run(h);
    }
}

// The destructors of the program's other libraries may come after this one. What is registered now runs with the
// driver's destructors, or last of all if those are over.
__attribute__((destructor)) static void hand_back(void) {
    if (!put_off || NEXT(__cxa_atexit)(run_those_put_off, NULL, put_off->library)) run_those_put_off(NULL);
}

static int has_address(struct dl_phdr_info *object, size_t size, void *addr) {
    (void)size;
    if (!um_is_driver(object->dlpi_name)) return 0;
    for (const Elf64_Phdr *p = object->dlpi_phdr; p < object->dlpi_phdr + object->dlpi_phnum; p++)
        if (p->p_type == PT_LOAD && (uintptr_t)addr - (object->dlpi_addr + p->p_vaddr) < p->p_memsz) return 1;
    return 0;
}

// A C++ library may register thousands of handlers in a row.
static bool is_drivers(void (*function)(void *), void *library) {
    static _Atomic(void *) other_library;
    if (library && library == other_library) return false;
    if (dl_iterate_phdr(has_address, library ? library : (void *)function)) return true;
    other_library = library;
    return false;
}

int __cxa_atexit(void (*function)(void *), void *arg, void *library) {
    struct handler *h = is_drivers(function, library) ? malloc(sizeof *h) : NULL;
    if (!h) return NEXT(__cxa_atexit)(function, arg, library);
    *h = (struct handler){function, arg, library, NULL};
    int failed = NEXT(__cxa_atexit)(run_or_put_off, h, library);
    if (failed) free(h);
    return failed;
}
