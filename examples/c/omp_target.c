// OpenMP's target regions use all three kinds of memory, with no map clause. The host writes in between.
//
//   gcc -fopenmp -foffload=nvptx-none omp_target.c $(pkg-config --cflags --libs unimem)
//   clang -fopenmp --offload-arch=native omp_target.c $(pkg-config --cflags --libs unimem)
#include <omp.h>
#include <stdio.h>
#include <unimem.h>
#include <unimem/omp.h>

int main(void) {
    enum { N = 1 << 20 };
    int device = omp_get_default_device();
    int *input = llvm_omp_target_alloc_host(N * sizeof(int), device);
    int *scratch = llvm_omp_target_alloc_device(N * sizeof(int), device);
    int *result = llvm_omp_target_alloc_shared(N * sizeof(int), device);
    if (!input || !scratch || !result) return fprintf(stderr, "%s\n", unimem_last_error()), 1;

    int wrong = 0, offloaded = 0;
    for (int round = 1; round <= 3; round++) {
        for (int i = 0; i < N; i++) input[i] = i + round, result[i] = round;

#pragma omp target teams distribute parallel for is_device_ptr(input, scratch)
        for (int i = 0; i < N; i++) scratch[i] = 2 * input[i];

#pragma omp target teams distribute parallel for is_device_ptr(scratch, result) map(tofrom : offloaded)
        for (int i = 0; i < N; i++) {
            result[i] += scratch[i];
            if (i == 0) offloaded = !omp_is_initial_device();
        }

        for (int i = 0; i < N; i++) wrong += result[i] != 2 * i + 3 * round;
    }
    printf("%d elements are wrong; the regions ran on %s\n", wrong, offloaded ? "the device" : "the host");

    llvm_omp_target_free_host(input, device);
    llvm_omp_target_free_device(scratch, device);
    llvm_omp_target_free_shared(result, device);
    return wrong != 0;
}
