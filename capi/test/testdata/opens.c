// A client of GMEM that is not linked with the library.
#include <dlfcn.h>
#include <stdio.h>

int main(void) {
    void *library = dlopen("libgmem.so", RTLD_NOW);
    if (!library) return puts(dlerror()), 1;
    int (*node)(void) = dlsym(library, "gmemGetNumaId");
    return node() < 1 || dlclose(library);
}
