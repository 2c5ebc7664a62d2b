#include <unimem_wasm.h>

UNIMEM_KERNEL(add)(unsigned char *x, unsigned n, int k) {
    for (unsigned i = 0; i < n; i++) x[i] += k;
}
