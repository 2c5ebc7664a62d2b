// Maps shared memory with GMEM's flag, moves it to the device, and drops a part.
//
//   cc gmem.c $(pkg-config --cflags --libs unimem)
#include <libgmem.h>
#include <stdio.h>
#include <string.h>

int main(void) {
    enum { PAGE = 2 << 20 };
    char *p = mmap(NULL, 4 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_PEER_SHARED, -1, 0);
    if (p == MAP_FAILED) return perror("mmap"), 1;
    memset(p, 7, 4 * PAGE);

    if (gmemPrefetch((unsigned long)p, 4 * PAGE, gmemGetNumaId(), NULL)) return perror("gmemPrefetch"), 1;
    // Only the second page lies wholly in this range.
    if (gmemFreeEager((unsigned long)p + 1, 2 * PAGE, NULL)) return perror("gmemFreeEager"), 1;

    printf("the pages hold %d %d %d %d\n", p[0], p[PAGE], p[2 * PAGE], p[3 * PAGE]);
    return munmap(p, 4 * PAGE) != 0;
}
