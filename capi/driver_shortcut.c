// Launching with no call into Go, while nothing has changed.
//
// Suppose that a thread's last launch could reach all shared memory, and that no thread has called into Go since. Then
// no allocation has come or gone, and Go would choose the same queue and the same memory for the thread's next launch.
// So that launch only extends the last one. The pager refuses this if anybody has waited for the last one, as a fault
// does.
#include <stdlib.h>

#include "../internal/pager/extend.h"
#include "driver.h"

static _Atomic long uncounted;

long um_take_uncounted_launches(void) { return uncounted ? atomic_exchange(&uncounted, 0) : 0; }

// What Go has found out about a function.
struct known {
    uintptr_t function;
    bool hides_arguments;
    unsigned long unloads;
    size_t argument_count;
    const struct um_kernel *kernel; // NULL if the place is empty
};

enum { KNOWN_BITS = 8 };

// Each thread has its own.
struct shortcut {
    unsigned long crossings; // the value of um_crossings for which it is valid
    struct um_made_launch last;
    int gpu;
    bool ordered, is_seen;
    struct known known[1 << KNOWN_BITS];
};

static pthread_key_t key;
static bool has_key;

__attribute__((constructor)) static void make_key(void) { has_key = pthread_key_create(&key, free) == 0; }

static struct known *place_of(struct shortcut *s, uintptr_t function) {
    return &s->known[function * 0x9e3779b97f4a7c15 >> (64 - KNOWN_BITS)];
}

// Only Go copies arguments that lie in shared memory.
static bool reads_shared(const struct um_launch *l, size_t argument_count) {
    if (um_is_shared_address(l->buffer) || um_is_shared_address(l->args)) return true;
    for (size_t i = 0; l->args && i < argument_count; i++)
        if (um_is_shared(((void **)l->args)[i])) return true;
    return false;
}

bool um_take_shortcut(struct um_launch *l) {
    struct shortcut *s = has_key ? pthread_getspecific(key) : NULL;
    if (!s || s->crossings != um_crossings || l->work.captured || l->work.gpu != s->gpu) return false;
    const struct known *k = place_of(s, l->function);
    if (!k->kernel || k->function != l->function || k->hides_arguments != l->hides_arguments ||
        k->unloads != l->unloads || reads_shared(l, k->argument_count))
        return false;

    int cancel;
    l->work.ordered = s->ordered;
    l->caller.is_seen = s->is_seen;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
    bool is_queued = um_extend_launch(s->last, k->kernel, &l->work);
    pthread_setcancelstate(cancel, NULL);
    if (is_queued) uncounted++;
    return is_queued || l->work.result;
}

void um_open_shortcut(const struct um_launch *l, unsigned long crossings) {
    if (!has_key || !l->reaches_all) return;
    struct shortcut *s = pthread_getspecific(key);
    if (!s) {
        s = calloc(1, sizeof *s);
        if (!s || pthread_setspecific(key, s)) {
            free(s);
            return;
        }
    }
    s->crossings = crossings;
    s->last = um_threads_launch();
    s->gpu = l->work.gpu;
    s->ordered = l->work.ordered;
    s->is_seen = l->caller.is_seen;
    *place_of(s, l->function) =
        (struct known){l->function, l->hides_arguments, l->unloads, l->argument_count, s->last.kernel};
}
