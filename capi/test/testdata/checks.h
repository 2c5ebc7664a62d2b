// Each test program has named cases, and runs the one that its argument names.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                                               \
    do {                                                                                               \
        if (condition) break;                                                                          \
        fprintf(stderr, "%s:%d: %s is false; the last error is: %s\n", __FILE__, __LINE__, #condition, \
                unimem_last_error());                                                                  \
        exit(3);                                                                                       \
    } while (0)

#define CASE(name) \
    if (argc > 1 && strcmp(argv[1], #name) == 0) return name(), puts("passed"), 0
