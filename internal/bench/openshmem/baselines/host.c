// What hostTimes measures, on two ranks: with OpenSHMEM, or with plain MPI one-sided calls if ONE_SIDED is defined.
// The arguments are how often to repeat a small and a large operation.
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

// The target lies in ROOM bytes, so that it can start on a huge page of rank 1's, which receives every put.
enum { LARGE = 4 << 20, HUGE_PAGE = 2 << 20, ROOM = LARGE + HUGE_PAGE };
static char *target;
static int rank;

static long to_huge_page(const char *memory) { return -(uintptr_t)memory % HUGE_PAGE; }

// Asks for the huge pages that the heap of package shmem has. Either piece of advice is enough.
static void use_huge_pages(void) {
    madvise(target, LARGE, MADV_HUGEPAGE);
    memset(target, 0, LARGE);
    madvise(target, LARGE, MADV_COLLAPSE);
}

#ifdef ONE_SIDED
#include <mpi.h>
static MPI_Win window;
static long offset;
static void start(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Win_allocate(ROOM, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &target, &window);
    offset = to_huge_page(target);
    MPI_Bcast(&offset, 1, MPI_LONG, 1, MPI_COMM_WORLD);
    target += offset;
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
}
static void put(const char *source, int bytes) {
    MPI_Put(source, bytes, MPI_BYTE, 1, offset, bytes, MPI_BYTE, window);
    MPI_Win_flush(1, window);
}
static void barrier(void) { MPI_Barrier(MPI_COMM_WORLD); }
static void stop(void) {
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    MPI_Finalize();
}
#else
#include <shmem.h>
static void start(void) {
    shmem_init();
    rank = shmem_my_pe();
    target = shmem_malloc(ROOM);
    long *offset = shmem_malloc(sizeof *offset);
    *offset = to_huge_page(target);
    shmem_barrier_all();
    target += shmem_long_g(offset, 1);
}
static void put(const char *source, int bytes) {
    shmem_putmem(target, source, bytes, 1);
    shmem_quiet();
}
static void barrier(void) { shmem_barrier_all(); }
static void stop(void) { shmem_finalize(); }
#endif

static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + t.tv_nsec * 1e-9;
}

// A size of 0 stands for a barrier. The first of two passes warms up.
static double measure(char *source, int bytes, int times) {
    double seconds = 0;
    for (int pass = 0; pass < 2; pass++) {
        memset(source, 1 + pass, bytes);
        barrier();
        double began = now();
        for (int i = 0; i < times; i++) {
            if (bytes == 0)
                barrier();
            else if (rank == 0)
                put(source, bytes);
        }
        seconds = (now() - began) / times;
        barrier();
        if (rank == 1 && memcmp(target, source, bytes)) abort();
    }
    return seconds;
}

int main(int argc, char **argv) {
    char *source = malloc(LARGE);
    if (argc != 3 || !source) return 2;
    start();
    use_huge_pages();
    double word = measure(source, 8, atoi(argv[1])), line = measure(source, 64, atoi(argv[1]));
    double meeting = measure(source, 0, atoi(argv[1])), large = measure(source, LARGE, atoi(argv[2]));
    if (rank == 0) printf("times: %g %g %g %g\n", word, line, meeting, large);
    fflush(stdout);
    stop();
}
