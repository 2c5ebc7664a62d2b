// A library that uses unimem, for a program that does not. The program has looked up cuLaunchKernel before it loads
// this.
#include "driver_rig.h"

void use(__typeof__(&cuLaunchKernel) *found_earlier) {
    start();
    int *x = shared(sizeof *x), one = 1;
    __typeof__(&cuLaunchKernel) found_now = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuLaunchKernel");
    __typeof__(&cuLaunchKernel) all[] = {cuLaunchKernel, found_now, look_up("cuLaunchKernel"), *found_earlier};
    for (int i = 0; i < 4; i++) {
        *x = 10 * i;
        CHECK(!all[i](add, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&x, &one, &one}, NULL) && *x == 10 * i + 1);
    }
    puts("passed");
}
