// What test programs share that are linked with the library.
#include <unimem.h>

#include "checks.h"

#define SAYS(text) CHECK(strstr(unimem_last_error(), text))

enum { MIB = 1 << 20, PAGE = 2 * MIB };

static inline unimem_stats stats_of(const void *p) {
    unimem_stats stats;
    CHECK(!unimem_get_stats(&stats, sizeof stats, p));
    return stats;
}

// This must come before the library's first call, which starts Go.
static inline void collect_often(void) { CHECK(!setenv("GOGC", "1", 1)); }

// The text of each error is garbage. Go stops all of its threads to collect it.
static inline void make_garbage(void) {
    for (int i = 0; i < 20000; i++) CHECK(unimem_close_stream(NULL));
}
