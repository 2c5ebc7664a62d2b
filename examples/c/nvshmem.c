// Each MPI rank is a PE, whose kernel puts its number to the next and waits for that of the one before.
//
//   mpicc nvshmem.c $(pkg-config --cflags --libs unimem) && mpirun -np 2 ./a.out
#include <mpi.h>
#include <nvshmem.h>
#include <stdio.h>
#include <unimem.h>

static const char source[] = "extern \"C\" __global__ void greet(int *x) {"
                             "    nvshmem_int_p(x, 100 + nvshmem_my_pe(), (nvshmem_my_pe() + 1) % nvshmem_n_pes());"
                             "    nvshmem_int_wait(x, 0);"
                             "}";

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    nvstart_pes();
    int *x = nvshmalloc(sizeof *x);
    unimem_module module;
    unimem_kernel greet;
    unimem_arg args[] = {UNIMEM_ARG(x)};
    if (!x || unimem_nvshmem_compile(&module, source) || unimem_get_kernel(&greet, module, "greet") ||
        unimem_launch(greet, (unimem_grid){{1}, {1}, 0}, args, 1, unimem_nvshmem_stream(), 0))
        return fprintf(stderr, "%s\n", unimem_last_error()), 1;
    nvshmem_barrier_all_offload();
    nvshmem_barrier_all();
    printf("PE %d of %d got %d\n", nvshmem_my_pe(), nvshmem_n_pes(), *x);
    nvshmcleanup();
    nvstop_pes();
    MPI_Finalize();
}
