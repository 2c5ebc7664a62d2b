#include <nvshmem.h>

// A PE has two strips of the plate, for even and odd steps. Each has the PE's own rows between two that come
// from its neighbours. arrived counts, for each block, the rows that have come from above and from below.
//
// Each block takes a band of columns, so it also needs its neighbours on either side: done counts their steps.
extern "C" __global__ void relax(double *even, double *odd, uint64_t *arrived, uint64_t *done, int rows, int rows_above,
                                 int has_below, int columns, int steps) {
    const int me = nvshmem_my_pe(), block = blockIdx.x;
    const int left = 1 + (long)(columns - 2) * block / gridDim.x, width = 1 + (long)(columns - 2) * (block + 1) / gridDim.x - left;
    uint64_t *from_above = &arrived[2 * block], *from_below = from_above + 1;

    for (int step = 0; step < steps; step++) {
        const double *old = step % 2 ? odd : even;
        double *next = step % 2 ? even : odd;
        if (threadIdx.x == 0) {
            if (rows_above) nvshmem_signal_wait_until(from_above, NVSHMEM_CMP_GE, step);
            if (has_below) nvshmem_signal_wait_until(from_below, NVSHMEM_CMP_GE, step);
            if (block > 0) nvshmem_signal_wait_until(&done[block - 1], NVSHMEM_CMP_GE, step);
            if (block + 1 < gridDim.x) nvshmem_signal_wait_until(&done[block + 1], NVSHMEM_CMP_GE, step);
        }
        __syncthreads();

        for (long cell = threadIdx.x; cell < (long)rows * width; cell += blockDim.x) {
            long i = (1 + cell / width) * columns + left + cell % width;
            next[i] = (old[i - columns] + old[i + columns] + old[i - 1] + old[i + 1]) / 4;
        }

        double *top = next + left, *first = top + columns, *last = top + (long)rows * columns;
        if (rows_above) {
            nvshmemx_double_put_signal_block(top + (rows_above + 1L) * columns, first, width, from_below, 1, NVSHMEM_SIGNAL_ADD, me - 1);
        }
        if (has_below) nvshmemx_double_put_signal_block(top, last, width, from_above, 1, NVSHMEM_SIGNAL_ADD, me + 1);
        __syncthreads();
        if (threadIdx.x == 0) {
            nvshmem_fence();
            nvshmemx_signal_op(&done[block], step + 1, NVSHMEM_SIGNAL_SET, me);
        }
    }
}
