// Starts the driver as a CUDA runtime would, and then loads driver_plugin.c.
#include <dlfcn.h>

static void *launch;

int main(int argc, char **argv) {
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_GLOBAL);
    int (*start)(unsigned) = dlsym(driver, "cuInit");
    launch = dlsym(driver, "cuLaunchKernel");
    if (argc != 2 || start(0)) return 2;
    void (*use)(void **) = dlsym(dlopen(argv[1], RTLD_NOW), "use");
    use(&launch);
}
