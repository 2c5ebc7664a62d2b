// Loads the code in a file, or with -DOWN_CODE its own, and prints the driver's answers.
#include <cuda.h>
#include <stdio.h>

const void *own_code(void);

int main(int argc, char **argv) {
    static char code[1 << 20];
    CUcontext context;
    CUmodule module;
    if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context)) return 2;
#ifdef OWN_CODE
    return cuModuleLoadData(&module, own_code()) + 2;
#endif
    FILE *file = argc > 1 ? fopen(argv[1], "r") : NULL;
    if (!file || !fread(code, 1, sizeof code - 1, file)) return 2;
    printf("from memory: %d\n", cuModuleLoadDataEx(&module, code, 0, NULL, NULL));
    printf("from a file: %d\n", cuModuleLoad(&module, argv[1]));
}
