// Looking functions up. The stand-in has one form of each, but for cuGetProcAddress itself.
#include <dlfcn.h>

#include "driver.h"

CUresult cuGetProcAddress(const char *name, void **found, int version, cuuint64_t,
                          CUdriverProcAddressQueryResult *status) {
    void *self = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    // The process may have another dlsym in front of the C library's, which a real driver does not call.
    auto find = (void *(*)(void *, const char *))dlvsym(RTLD_DEFAULT, "dlsym", "GLIBC_2.2.5");
    bool wants_first = version < 12000 && strcmp(name, "cuGetProcAddress") == 0;
    *found = wants_first ? nullptr : find(self, (std::string(name) + "_v2").c_str());
    if (!*found) *found = find(self, name);
    if (status) *status = *found ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}

#undef cuGetProcAddress
extern "C" CUresult cuGetProcAddress(const char *name, void **found, int version, cuuint64_t flags) {
    return cuGetProcAddress_v2(name, found, version, flags, nullptr);
}

// NVRTC asks any driver that the process has loaded for its private functions, and takes it that this one exists.
CUresult cuGetExportTable(const void **table, const CUuuid *) {
    *table = nullptr;
    return CUDA_ERROR_NOT_SUPPORTED;
}
