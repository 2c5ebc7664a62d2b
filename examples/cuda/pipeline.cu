// Four threads are the stages of a pipeline. Each passes its virtual GPU, with a buffer in it, on to the
// next, until every buffer has been through every stage. The data stays on the GPU meanwhile.
//
//   nvcc pipeline.cu $(pkg-config --cflags --libs unimem-cuda)
#include <gmac.h>
#include <stdio.h>
#include <stdlib.h>
#include <unimem.h>

enum { STAGES = 4, N = 1 << 22 };

static pthread_t threads[STAGES];
static pthread_barrier_t started;
static unsigned *buffers[STAGES];

__global__ void append_digit(unsigned *x, unsigned digit) { x[blockIdx.x * blockDim.x + threadIdx.x] = x[blockIdx.x * blockDim.x + threadIdx.x] * 10 + digit; }

static void check(gmacError_t error) {
    if (error == gmacSuccess) return;
    fprintf(stderr, "pipeline: %s\n", unimem_last_error());
    exit(1);
}

static void *stage(void *arg) {
    const unsigned me = (size_t)arg;
    check(gmacMalloc((void **)&buffers[me], N * sizeof(unsigned)));
    for (unsigned i = 0; i < N; i++) buffers[me][i] = i;
    pthread_barrier_wait(&started);
    for (unsigned turn = 0; turn < STAGES; turn++) {
        append_digit<<<N / 256, 256>>>(buffers[(me + STAGES - turn) % STAGES], me);
        check(gmacSendReceive(threads[(me + 1) % STAGES]));
    }
    check(gmacThreadSynchronize());
    return NULL;
}

int main() {
    pthread_barrier_init(&started, NULL, STAGES + 1);
    for (size_t i = 0; i < STAGES; i++) pthread_create(&threads[i], NULL, stage, (void *)i);
    pthread_barrier_wait(&started);
    for (pthread_t thread : threads) pthread_join(thread, NULL);

    unimem_stats stats;
    unimem_get_stats(&stats, sizeof stats, NULL);
    size_t wrong = 0;
    for (unsigned first = 0; first < STAGES; first++) {
        for (unsigned i = 0; i < N; i++) {
            unsigned wanted = i;
            for (unsigned turn = 0; turn < STAGES; turn++) wanted = wanted * 10 + (first + turn) % STAGES;
            wrong += buffers[first][i] != wanted;
        }
    }
    printf("%zu elements are wrong; the stages moved %lld MiB to the GPU and %lld back\n", wrong, (long long)stats.bytes_to_device >> 20,
           (long long)stats.bytes_to_host >> 20);
    return wrong != 0;
}
