// A library, not linked with unimem, whose constructor uses managed memory and whose destructor reads it.
#include "driver_rig.h"

#pragma weak gmacMalloc
#pragma weak unimem_last_error

static int *x;

__attribute__((constructor)) static void construct(void) {
    start();
    x = shared(sizeof *x);
    *x = 40;
    launch_add(NULL, x, 2, 1);
}

__attribute__((destructor)) static void destruct(void) {
    if (*x == 42) puts("passed");
}
