// The machine, what CUDA and NVML tell of it, and the tests' control.
#include "driver.h"

void stand_in_set_machine(const stand_in_machine *machine) {
    Lock lock(driver.mutex);
    driver.machine = *machine;
}

void stand_in_fail(const stand_in_failure *failure) {
    Lock lock(driver.mutex);
    driver.failures.push_back(*failure);
}

void stand_in_cancel_failures(int *unspent) {
    Lock lock(driver.mutex);
    *unspent = 0;
    for (auto &failure : driver.failures) *unspent += failure.times;
    driver.failures.clear();
}

void stand_in_get_usage(stand_in_usage *usage) {
    Lock lock(driver.mutex);
    *usage = {};
    for (int gpu = 0; is_gpu(gpu); gpu++) {
        if (driver.contexts[gpu]) usage->contexts |= 1u << gpu;
        usage->device_bytes += driver.used[gpu];
    }
    for (auto &[addr, mapping] : driver.mappings)
        if (mapping.memory->gpu < 0) usage->pinned_bytes += mapping.memory->bytes;
    for (auto &[addr, bytes] : driver.reservations) usage->reserved_bytes += bytes;
    usage->graphs = driver.graphs;
    usage->modules = driver.modules.size();
}

static CUresult planned_failure(const char *function) {
    std::string name(function, strcspn(function, "_"));
    for (auto &failure : driver.failures) {
        if (name != failure.function || failure.times == 0 || failure.after-- > 0) continue;
        failure.times--;
        if (failure.ends_context && current) current->sticky = CUresult(failure.error);
        return CUresult(failure.error);
    }
    return CUDA_SUCCESS;
}

CUresult admit(const char *function, int rules) {
    if (driver.has_exited) return CUDA_ERROR_DEINITIALIZED;
    if (is_in_callback) return CUDA_ERROR_NOT_PERMITTED;
    if (!(rules & ANY_TIME) && !driver.initialized) return CUDA_ERROR_NOT_INITIALIZED;
    if (rules & CONTEXT) TRY(current ? current->sticky : CUDA_ERROR_INVALID_CONTEXT);
    if (!(rules & CAPTURE_SAFE)) TRY(check_unsafe_call());
    return planned_failure(function);
}

bool is_gpu(int gpu) { return gpu >= 0 && gpu < driver.machine.gpu_count; }
bool can_access(int gpu, int owner) { return gpu == owner || driver.machine.peer_access; }

size_t free_bytes(int gpu) {
    const stand_in_gpu &g = driver.machine.gpus[gpu];
    return g.memory - std::min(g.memory, g.taken + driver.used[gpu]);
}

#define ENTER_FOR(gpu)   \
    ENTER(CAPTURE_SAFE); \
    if (!is_gpu(gpu)) return CUDA_ERROR_INVALID_DEVICE

CUresult cuInit(unsigned flags) {
    ENTER(ANY_TIME | CAPTURE_SAFE);
    REQUIRE(flags == 0);
    if (driver.machine.gpu_count == 0) return CUDA_ERROR_NO_DEVICE;
    auto shut_down = [] {
        Lock lock(driver.mutex);
        driver.has_exited = true;
    };
    if (!driver.initialized) atexit(shut_down);
    driver.initialized = true;
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
    ENTER(ANY_TIME | CAPTURE_SAFE);
    *version = driver.machine.version;
    return CUDA_SUCCESS;
}

// The texts are the stand-in's own.
CUresult cuGetErrorString(CUresult error, const char **text) {
    switch (error) {
    case CUDA_ERROR_INVALID_VALUE: *text = "invalid argument"; break;
    case CUDA_ERROR_OUT_OF_MEMORY: *text = "out of memory"; break;
    case CUDA_ERROR_DEVICE_UNAVAILABLE: *text = "the device is busy"; break;
    case CUDA_ERROR_ILLEGAL_ADDRESS: *text = "an illegal memory access was made"; break;
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH: *text = "the kernel's driver is of another version"; break;
    default: *text = "an error of the stand-in";
    }
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    ENTER(CAPTURE_SAFE);
    *count = driver.machine.gpu_count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *gpu, int ordinal) {
    ENTER_FOR(ordinal);
    *gpu = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice gpu) {
    ENTER_FOR(gpu);
    snprintf(name, size, "Stand-in GPU %d", gpu);
    return CUDA_SUCCESS;
}

// Before CUDA 13 the header has both versions, and the plain name is the older.
#undef cuDeviceGetUuid
CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice gpu) {
    ENTER_FOR(gpu);
    *uuid = {};
    uuid->bytes[15] = gpu;
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice gpu) {
    ENTER_FOR(gpu);
    *bytes = driver.machine.gpus[gpu].memory;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice gpu) {
    ENTER_FOR(gpu);
    const stand_in_gpu &g = driver.machine.gpus[gpu];
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = multiprocessors; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_MODE: *value = g.compute_mode; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = g.arch / 10; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = g.arch % 10; break;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: *value = most_shared_bytes; break;
    case CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES: *value = 0; break;
    case CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM:
    case CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED: *value = attribute != g.lacks; break;
    default: return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice gpu, CUdevice owner) {
    ENTER_FOR(gpu);
    *can = gpu != owner && can_access(gpu, owner);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetP2PAttribute(int *value, CUdevice_P2PAttribute attribute, CUdevice gpu, CUdevice owner) {
    ENTER_FOR(gpu);
    if (gpu == owner || !is_gpu(owner)) return CUDA_ERROR_INVALID_DEVICE;
    REQUIRE(attribute == CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED);
    *value = driver.machine.peer_access && driver.machine.peer_atomics;
    return CUDA_SUCCESS;
}

// The same file also goes by the name of NVML, in which a GPU's handle is its entry in the machine.
extern "C" {
enum { NVML_SUCCESS = 0, NVML_NOT_FOUND = 6, NVML_INSUFFICIENT_SIZE = 7, NVML_DRIVER_NOT_LOADED = 9 };

int nvmlInit_v2() {
    Lock lock(driver.mutex);
    return driver.machine.nvml ? NVML_SUCCESS : NVML_DRIVER_NOT_LOADED;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, stand_in_gpu **handle) {
    Lock lock(driver.mutex);
    unsigned gpu;
    if (sscanf(uuid, "GPU-00000000-0000-0000-0000-%12x", &gpu) != 1 || !is_gpu(gpu)) return NVML_NOT_FOUND;
    *handle = &driver.machine.gpus[gpu];
    return NVML_SUCCESS;
}

int nvmlDeviceGetMemoryInfo(stand_in_gpu *handle, unsigned long long total_free_used[3]) {
    Lock lock(driver.mutex);
    total_free_used[0] = handle->memory;
    total_free_used[1] = free_bytes(handle - driver.machine.gpus);
    total_free_used[2] = total_free_used[0] - total_free_used[1];
    return NVML_SUCCESS;
}

// It only counts them.
int nvmlDeviceGetComputeRunningProcesses_v3(stand_in_gpu *handle, unsigned *count, void *) {
    Lock lock(driver.mutex);
    *count = (handle->taken != 0) + (driver.contexts[handle - driver.machine.gpus] != nullptr);
    return *count ? NVML_INSUFFICIENT_SIZE : NVML_SUCCESS;
}
}
