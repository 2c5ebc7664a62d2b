#include "api.h"

#include <dlfcn.h>
#include <stdio.h>

#define DEFINE_HANDLE(name, symbol, value) uintptr_t UM_MPI_##name;
#define DEFINE_CONSTANT(name, open_mpi, mpich) int UM_MPI_##name;
#define DEFINE_FUNCTION(name, params, args) \
    static int(*found_##name) params;       \
    int um_MPI_##name params { return found_##name args; }
UM_MPI_HANDLES(DEFINE_HANDLE)
UM_MPI_CONSTANTS(DEFINE_CONSTANT)
UM_MPI_FUNCTIONS(DEFINE_FUNCTION)
bool um_mpi_is_open_mpi;

// Open MPI's plug-ins need its symbols to be global. A program that links it has its own copies of the handles.
bool um_mpi_load(const char *path, char *error, size_t size) {
    if (path && !dlopen(path, RTLD_NOW | RTLD_GLOBAL)) goto failed;
#define FIND_FUNCTION(name, params, args) if (!(*(void **)&found_##name = dlsym(RTLD_DEFAULT, "MPI_" #name))) goto failed;
    UM_MPI_FUNCTIONS(FIND_FUNCTION)
    um_mpi_is_open_mpi = dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world");
    if (!um_mpi_is_open_mpi && !dlsym(RTLD_DEFAULT, "MPIR_Dup_fn")) {
        snprintf(error, size, "it has the binary interface of neither Open MPI nor MPICH");
        return false;
    }
#define FIND_HANDLE(name, symbol, value) UM_MPI_##name = um_mpi_is_open_mpi ? (uintptr_t)dlsym(RTLD_DEFAULT, #symbol) : value;
#define CHOOSE_CONSTANT(name, open_mpi, mpich) UM_MPI_##name = um_mpi_is_open_mpi ? open_mpi : mpich;
    UM_MPI_HANDLES(FIND_HANDLE)
    UM_MPI_CONSTANTS(CHOOSE_CONSTANT)
    return true;
failed:
    snprintf(error, size, "%s", dlerror());
    return false;
}
