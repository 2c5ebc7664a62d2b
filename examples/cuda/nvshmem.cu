// Kernels of different MPI ranks play ping-pong, and then pass blocks of numbers around a ring.
//
//   nvcc -ccbin mpicxx nvshmem.cu $(pkg-config --cflags --libs unimem-cuda) && mpirun -np 2 ./a.out
#include <mpi.h>
#include <nvshmem.h>
#include <nvshmem_device.h>
#include <stdio.h>

enum { TRIPS = 20, N = 1000 };

// PEs 0 and 1 each add one to the ball that they get.
__global__ void ping_pong(double *ball, int *flag) {
    int me = nvshmem_my_pe();
    for (int trip = 1; me < 2 && trip <= TRIPS; trip++) {
        if (me == 1) nvshmem_int_wait_until(flag, NVSHMEM_CMP_EQ, trip);
        nvshmem_double_p(ball, *ball + 1, 1 - me);
        nvshmem_quiet();
        nvshmem_int_p(flag, trip, 1 - me);
        if (me == 0) nvshmem_int_wait(flag, trip - 1);
    }
}

__global__ void number(float *x) { x[threadIdx.x] = N * nvshmem_my_pe() + threadIdx.x; }
__global__ void pass_on(float *to, float *from) { nvshmem_float_put(to, from, N, (nvshmem_my_pe() + 1) % nvshmem_n_pes()); }
__global__ void negate(float *x) { x[threadIdx.x] = -x[threadIdx.x]; }

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    nvstart_pes();
    const int me = nvshmem_my_pe(), pes = nvshmem_n_pes();
    if (pes < 2) return fprintf(stderr, "this needs two ranks or more\n"), 1;

    double *ball = (double *)nvshmalloc(sizeof(double)), last;
    int *flag = (int *)nvshmalloc(sizeof(int));
    cudaMemset(flag, 0, sizeof(int));
    nvshmem_barrier_all();
    ping_pong<<<1, 1>>>(ball, flag);
    nvshmem_barrier_all();
    cudaMemcpy(&last, ball, sizeof last, cudaMemcpyDeviceToHost);
    int wrong = me < 2 && last != 2 * TRIPS - me;
    nvshmcleanup();

    float *own = (float *)nvshmalloc(N * sizeof(float)), *got = (float *)nvshmalloc(N * sizeof(float)), seen[N];
    number<<<1, N>>>(own);
    pass_on<<<1, 1>>>(got, own);
    nvshmem_barrier_all_offload();
    negate<<<1, N>>>(got);
    wrong += cudaMemcpy(seen, got, sizeof seen, cudaMemcpyDeviceToHost) != cudaSuccess;
    for (int i = 0; i < N; i++) wrong += seen[i] != -(N * ((me + pes - 1) % pes) + i);

    printf("PE %d of %d: %d values are wrong\n", me, pes, wrong);
    nvstop_pes();
    MPI_Finalize();
    return wrong != 0;
}
