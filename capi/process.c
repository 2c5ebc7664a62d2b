// What the library knows of its process and its threads without asking Go.
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core.h"

bool um_forked;
_Atomic unsigned long um_crossings;
volatile bool um_has_gpus;
__thread volatile int um_calls;
static _Atomic uintptr_t shared_base, shared_end;
static atomic_bool any_allocation;

// Go puts all our thread-local variables in static storage, of which dlopen has only some hundred bytes to give.
static pthread_key_t error_key;

// Going on would overwrite another library's thread-specific data, or let a child call into Go.
static void require_success(int error) {
    if (!error) return;
    fputs("unimem: the process is out of memory or of thread-specific keys\n", stderr);
    abort();
}

static void make_error_key(void) { require_success(pthread_key_create(&error_key, free)); }

static char *error_buffer(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_error_key);
    return pthread_getspecific(error_key);
}

const char *unimem_last_error(void) {
    const char *text = error_buffer();
    return text ? text : "";
}

void um_set_error(char *text) {
    enum { ERROR_BYTES = 4096 };
    char *buffer = error_buffer();
    if (!buffer) {
        buffer = malloc(ERROR_BYTES);
        if (!buffer) return;
        if (pthread_setspecific(error_key, buffer)) {
            free(buffer);
            return;
        }
    }
    snprintf(buffer, ERROR_BYTES, "%s", text);
}

int um_fail(int status, const char *text) {
    um_set_error((char *)text);
    return status;
}

// A signal handler may call exit while its thread is in Go, which cannot be entered again from there.
static void at_exit(void) {
    if (!um_forked && !um_calls && GO(um_go_exit())) fprintf(stderr, "%s\n", unimem_last_error());
}

// Being registered after the driver has started, the handler runs before the driver's.
void um_note_shared(uintptr_t base, size_t bytes) {
    shared_end = 0;
    shared_base = base;
    shared_end = base + bytes;
    static atomic_flag registered = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&registered)) atexit(at_exit);
}

bool um_any_shared(void) { return shared_end; }
bool um_is_shared_address(uintptr_t addr) { return addr < shared_end && addr >= shared_base; }

void um_note_allocations(bool any) { any_allocation = any; }
bool um_any_allocation(void) { return any_allocation; }

// The bounds of this library's code, from the linker.
extern const char __ehdr_start[] __attribute__((visibility("hidden"))), __etext[] __attribute__((visibility("hidden")));

bool um_is_own_code(const void *p) { return (const char *)p >= __ehdr_start && (const char *)p < __etext; }

// A thread that exits only leaves a note, which is there before its number can be used again.
struct note {
    struct note *next;
    uintptr_t thread;
};

static pthread_key_t note_key;
static _Atomic(struct note *) exited;

static void leave_note(void *value) {
    struct note *note = value;
    while (!atomic_compare_exchange_weak(&exited, &note->next, note)) {
    }
}

uintptr_t um_thread(void) { return pthread_self(); }

struct um_caller um_caller(void) {
    return (struct um_caller){um_thread(), exited, false};
}

bool um_take_unseen_work(void) {
    bool had = um_has_unseen_work;
    um_has_unseen_work = false;
    return had;
}

void um_watch_thread(void) {
    if (pthread_getspecific(note_key)) return;
    struct note *note = malloc(sizeof *note);
    if (!note) return;
    *note = (struct note){NULL, um_thread()};
    pthread_setspecific(note_key, note);
}

// The library's lock keeps calls of this function apart.
uintptr_t um_exited_thread(void) {
    struct note *note = exited;
    while (note && !atomic_compare_exchange_weak(&exited, &note, note->next)) {
    }
    uintptr_t thread = note ? note->thread : 0;
    free(note);
    return thread;
}

char *um_library_path(void) {
    Dl_info info;
    return dladdr(&um_forked, &info) ? (char *)info.dli_fname : NULL;
}

static void in_child(void) {
    um_forked = true;
    shared_end = 0;
    any_allocation = false;
}

void um_prepare_process(void) {
    require_success(pthread_key_create(&note_key, leave_note));
    require_success(pthread_atfork(NULL, NULL, in_child));
}
