// The entry points that load and unload code.
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

#include "driver.h"

_Atomic unsigned long um_unloads;

ENTRY(cuModuleUnload, , 2000, (cu_module module), um_unloads++; return REAL(module);)
ENTRY(cuLibraryUnload, , 12000, (cu_library library), um_unloads++; return REAL(library);)

// The driver would allocate managed memory for a __managed__ variable. The CUDA runtime loads a program's own code, and
// would leave the program a null pointer for the variable, with no error. So such a program ends here.
static cu_result refuse_managed_variables(const void *image, const char *path) {
    if (!um_serves_managed() || um_forked || !(image || path)) return 0;
    Dl_info info;
    struct link_map *object = NULL;
    if (image && dladdr1(image, &info, (void **)&object, RTLD_DL_LINKMAP))
        path = *object->l_name ? object->l_name : "/proc/self/exe";
    bool is_programs_own = false;
    if (GO(um_go_check_code((uintptr_t)image, (uintptr_t)path, object ? object->l_addr : 0, &is_programs_own)) ==
        UNIMEM_OK)
        return 0;
    fprintf(stderr, "%s\n", unimem_last_error());
    if (!is_programs_own) return UM_CUDA_ERROR_NOT_SUPPORTED;
    fflush(NULL);
    _Exit(1); // the runtime holds locks that its handlers would need
}

#define LOADING(name, version, params, image, path, args) \
    MANAGED_ENTRY(name, , version, params, TRY(refuse_managed_variables(image, path)); return REAL args;)

LOADING(cuModuleLoad, 2000, (cu_module * module, const char *path), NULL, path, (module, path))
LOADING(cuModuleLoadData, 2000, (cu_module * module, const void *image), image, NULL, (module, image))
LOADING(cuModuleLoadFatBinary, 2000, (cu_module * module, const void *image), image, NULL, (module, image))
LOADING(cuModuleLoadDataEx, 2010,
        (cu_module * module, const void *image, unsigned count, unsigned *options, void **values), image, NULL,
        (module, image, count, options, values))

#define OPTIONS unsigned *jit, void **jit_values, unsigned jit_count, unsigned *options, void **values, unsigned count

LOADING(cuLibraryLoadData, 12000, (cu_library * library, const void *image, OPTIONS), image, NULL,
        (library, image, jit, jit_values, jit_count, options, values, count))
LOADING(cuLibraryLoadFromFile, 12000, (cu_library * library, const char *path, OPTIONS), NULL, path,
        (library, path, jit, jit_values, jit_count, options, values, count))
