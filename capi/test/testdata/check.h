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
