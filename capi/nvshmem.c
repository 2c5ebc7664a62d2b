// NVSHMEM's interface on the host, nvshmem.h.
#include "include/nvshmem.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "core.h"

// A program that went on after a barrier had failed would use wrong data.
static void collective(int call) {
    if (GO(um_go_collective(call)) == UNIMEM_OK) return;
    fprintf(stderr, "%s\n", unimem_last_error());
    exit(1);
}

void nvstart_pes(void) { collective(UM_START); }
void nvstop_pes(void) { collective(UM_STOP); }
void nvshmcleanup(void) { collective(UM_CLEANUP); }
void nvshmem_barrier_all(void) { collective(UM_BARRIER); }
void nvshmem_barrier_all_offload(void) { collective(UM_BARRIER_OFFLOAD); }

void *nvshmalloc(size_t bytes) {
    uintptr_t addr = 0;
    return GO(um_go_symmetric_alloc(&addr, bytes)) ? NULL : (void *)addr;
}

int nvshmem_my_pe(void) {
    int rank, size;
    uintptr_t stream;
    return GO(um_go_pe(&rank, &size, &stream)) ? -1 : rank;
}

int nvshmem_n_pes(void) {
    int rank, size;
    uintptr_t stream;
    return GO(um_go_pe(&rank, &size, &stream)) ? -1 : size;
}

void *nvshmem_ptr(const void *local, int pe) {
    uintptr_t addr = (uintptr_t)local;
    return GO(um_go_peer(&addr, pe)) ? NULL : (void *)addr;
}

static atomic_bool remote_peers;

void um_note_remote_peers(bool any) { remote_peers = any; }
bool um_has_remote_peers(void) { return remote_peers; }

// Each translation unit with kernels has a variable of its own that describes the PE.
typedef int setter(const void *self);

static pthread_mutex_t units_lock = PTHREAD_MUTEX_INITIALIZER;
static struct unit {
    struct unit *next;
    setter *set;
} * units;

// This comes before main. Loading a kernel at its first launch would wait for those that run, and meanwhile
// keep the host from serving the PE that they wait for.
void unimem_nvshmem_register(setter *set) {
    setenv("CUDA_MODULE_LOADING", "EAGER", 0);
    struct unit *unit = malloc(sizeof *unit);
    if (!unit) abort();
    pthread_mutex_lock(&units_lock);
    *unit = (struct unit){units, set};
    units = unit;
    pthread_mutex_unlock(&units_lock);
}

void unimem_nvshmem_unregister(setter *set) {
    pthread_mutex_lock(&units_lock);
    struct unit **link = &units;
    while (*link && (*link)->set != set) link = &(*link)->next;
    struct unit *found = *link;
    if (found) *link = found->next;
    pthread_mutex_unlock(&units_lock);
    free(found);
}

// Returns a cudaError_t. With no self it returns whether there are any.
int um_set_selves(void *self) {
    int error = 0;
    pthread_mutex_lock(&units_lock);
    for (struct unit *unit = units; unit && !error; unit = unit->next) error = self ? unit->set(self) : 1;
    pthread_mutex_unlock(&units_lock);
    return error;
}
