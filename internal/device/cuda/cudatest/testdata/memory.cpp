// Device memory, and pinned host memory. Each piece is a file, which the runners map at its address.
#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <fstream>

#include "driver.h"

constexpr size_t page = 4096, granularity = 2 << 20;

static size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

static char *view_of(int file, off_t offset, size_t bytes) {
    void *view = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, offset);
    if (view == MAP_FAILED) abort();
    return (char *)view;
}

// The file of pinned memory is the program's.
Memory::~Memory() {
    if (file >= 0) munmap(view, bytes);
    if (gpu < 0) return;
    close(file);
    driver.used[gpu] -= bytes;
}

// A handle of CUDA's is one more owner.
using Handle = std::shared_ptr<Memory>;

static Handle device_memory(int gpu, int file, size_t bytes) {
    driver.used[gpu] += bytes;
    return Handle(new Memory{gpu, bytes, file, 0, view_of(file, 0, bytes)});
}

// The file's name tells a process that imports it whose memory it is.
static CUresult create(Handle *memory, int gpu, size_t bytes) {
    if (bytes > free_bytes(gpu)) return CUDA_ERROR_OUT_OF_MEMORY;
    int file = memfd_create(("stand-in-gpu-" + std::to_string(gpu)).c_str(), MFD_CLOEXEC);
    if (file < 0 || ftruncate(file, bytes)) return CUDA_ERROR_OPERATING_SYSTEM;
    *memory = device_memory(gpu, file, bytes);
    // A GPU's fresh memory is not zero.
    for (size_t at = 0; at < bytes; at += granularity) memset((*memory)->view + at, 0xa5, page);
    return CUDA_SUCCESS;
}

void grant(CUdeviceptr addr, Mapping &mapping, int gpu) {
    const Memory &memory = *mapping.memory;
    if (!(mapping.access >> gpu & 1) && driver.contexts[gpu] && memory.file >= 0)
        ask(driver.contexts[gpu], {Request::MAP, addr, memory.bytes, uint64_t(memory.offset)}, "", memory.file);
    mapping.access |= 1u << gpu;
}

// It does not wait for work that uses the memory, which then fails.
static void unmap(CUdeviceptr addr) {
    const Mapping &mapping = driver.mappings.at(addr);
    for (int gpu = 0; is_gpu(gpu); gpu++)
        if (mapping.access >> gpu & 1 && driver.contexts[gpu] && mapping.memory->file >= 0)
            ask(driver.contexts[gpu], {Request::UNMAP, addr, mapping.memory->bytes});
    driver.mappings.erase(addr);
}

static Mapping *overlap(CUdeviceptr addr, size_t bytes) {
    auto after = driver.mappings.lower_bound(addr + bytes);
    if (after == driver.mappings.begin()) return nullptr;
    auto &[start, mapping] = *--after;
    return start + mapping.memory->bytes > addr ? &mapping : nullptr;
}

// Returns the addresses of the mappings of device memory that make up a range exactly, or none.
static std::vector<CUdeviceptr> tiles(CUdeviceptr addr, size_t bytes) {
    std::vector<CUdeviceptr> starts;
    for (CUdeviceptr at = addr; at != addr + bytes;) {
        auto found = driver.mappings.find(at);
        if (at > addr + bytes || found == driver.mappings.end() || found->second.memory->gpu < 0) return {};
        starts.push_back(at);
        at += found->second.memory->bytes;
    }
    return starts;
}

bool is_reserved(CUdeviceptr addr, size_t bytes) {
    auto after = driver.reservations.upper_bound(addr);
    if (after == driver.reservations.begin()) return false;
    auto [start, reserved] = *--after;
    return addr + bytes <= start + reserved;
}

// Without a hint, or if that is taken, the range lies where neither a runner, unimem nor a sanitizer has anything.
static CUresult reserve(CUdeviceptr *addr, size_t bytes, CUdeviceptr hint) {
    static CUdeviceptr next = 0x418000000000;
    auto take = [&](CUdeviceptr at) {
        *addr = at;
        return mmap((void *)at, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1,
                    0) == (void *)at;
    };
    if (!hint || !take(hint)) {
        if (!take(next)) return CUDA_ERROR_OUT_OF_MEMORY;
        next += round_up(bytes, granularity);
    }
    driver.reservations[*addr] = bytes;
    return CUDA_SUCCESS;
}

static void unreserve(CUdeviceptr addr) {
    munmap((void *)addr, driver.reservations.at(addr));
    driver.reservations.erase(addr);
}

CUresult cuMemGetInfo(size_t *free, size_t *total) {
    ENTER(CONTEXT);
    *free = free_bytes(current->gpu);
    *total = driver.machine.gpus[current->gpu].memory;
    return CUDA_SUCCESS;
}

CUresult cuMemGetAllocationGranularity(size_t *bytes, const CUmemAllocationProp *wanted,
                                       CUmemAllocationGranularity_flags) {
    ENTER(0);
    REQUIRE(is_gpu(wanted->location.id));
    *bytes = granularity;
    return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr *addr, size_t bytes, size_t alignment, CUdeviceptr hint,
                             unsigned long long flags) {
    ENTER(0);
    REQUIRE(bytes && bytes % granularity == 0 && hint % granularity == 0 && alignment <= granularity && flags == 0);
    return reserve(addr, bytes, hint);
}

CUresult cuMemAddressFree(CUdeviceptr addr, size_t bytes) {
    ENTER(0);
    REQUIRE(driver.reservations.count(addr) && driver.reservations[addr] == bytes && !overlap(addr, bytes));
    unreserve(addr);
    return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t bytes, const CUmemAllocationProp *wanted,
                     unsigned long long flags) {
    ENTER(CONTEXT);
    REQUIRE(wanted->type == CU_MEM_ALLOCATION_TYPE_PINNED && wanted->location.type == CU_MEM_LOCATION_TYPE_DEVICE);
    REQUIRE(is_gpu(wanted->location.id) && bytes && bytes % granularity == 0 && flags == 0);
    Handle memory;
    TRY(create(&memory, wanted->location.id, bytes));
    memory->exportable = wanted->requestedHandleTypes == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    *handle = (CUmemGenericAllocationHandle) new Handle(memory);
    return CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
    ENTER(0);
    delete (Handle *)handle;
    return CUDA_SUCCESS;
}

CUresult cuMemExportToShareableHandle(void *file, CUmemGenericAllocationHandle handle, CUmemAllocationHandleType type,
                                      unsigned long long) {
    ENTER(0);
    const Memory &memory = **(Handle *)handle;
    REQUIRE(type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR && memory.exportable);
    *(int *)file = dup(memory.file);
    return CUDA_SUCCESS;
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *shared,
                                        CUmemAllocationHandleType type) {
    ENTER(0);
    int file = (intptr_t)shared, gpu;
    char name[64] = {};
    struct stat status;
    REQUIRE(type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR && fstat(file, &status) == 0);
    REQUIRE(readlink(("/proc/self/fd/" + std::to_string(file)).c_str(), name, sizeof name - 1) > 0);
    REQUIRE(sscanf(name, "/memfd:stand-in-gpu-%d", &gpu) == 1 && is_gpu(gpu));
    *handle =
        (CUmemGenericAllocationHandle) new Handle(device_memory(gpu, fcntl(file, F_DUPFD_CLOEXEC, 0), status.st_size));
    return CUDA_SUCCESS;
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *properties, CUmemGenericAllocationHandle handle) {
    ENTER(0);
    *properties = {};
    properties->type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties->location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    properties->location.id = (*(Handle *)handle)->gpu;
    return CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr addr, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags) {
    ENTER(CONTEXT);
    const Handle &memory = *(Handle *)handle;
    REQUIRE(addr % granularity == 0 && bytes == memory->bytes && offset == 0 && flags == 0);
    REQUIRE(is_reserved(addr, bytes) && !overlap(addr, bytes));
    driver.mappings[addr] = {memory};
    return CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr addr, size_t bytes, const CUmemAccessDesc *accesses, size_t count) {
    ENTER(CONTEXT);
    auto starts = tiles(addr, bytes);
    REQUIRE(!starts.empty());
    for (const CUmemAccessDesc *access = accesses; access < accesses + count; access++) {
        int gpu = access->location.id;
        REQUIRE(access->location.type == CU_MEM_LOCATION_TYPE_DEVICE &&
                access->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
        for (CUdeviceptr start : starts) {
            Mapping &mapping = driver.mappings[start];
            if (!is_gpu(gpu) || !can_access(gpu, mapping.memory->gpu)) return CUDA_ERROR_INVALID_DEVICE;
            grant(start, mapping, gpu);
        }
    }
    return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr addr, size_t bytes) {
    ENTER(CONTEXT);
    auto starts = tiles(addr, bytes);
    REQUIRE(!starts.empty());
    for (CUdeviceptr start : starts) unmap(start);
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *addr, size_t bytes) {
    ENTER(CONTEXT);
    REQUIRE(bytes);
    Handle memory;
    TRY(create(&memory, current->gpu, round_up(bytes, page)));
    TRY(reserve(addr, memory->bytes, 0));
    driver.mappings[*addr] = {memory};
    grant(*addr, driver.mappings[*addr], current->gpu);
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr addr) {
    ENTER(CONTEXT);
    TRY(await_context(lock, current));
    REQUIRE(driver.mappings.count(addr) && driver.reservations.count(addr));
    unmap(addr);
    unreserve(addr);
    return CUDA_SUCCESS;
}

// Returns a descriptor that the program has for a file in memory, or -1.
static int descriptor_of(ino_t inode) {
    int found = -1;
    DIR *all = opendir("/proc/self/fd");
    for (dirent *entry; found < 0 && (entry = readdir(all));) {
        int file = atoi(entry->d_name);
        struct stat status;
        if (fstat(file, &status) == 0 && status.st_ino == inode && fcntl(file, F_GET_SEALS) >= 0) found = file;
    }
    closedir(all);
    return found;
}

// Finds out which pages the program has mapped in a range, all of which must be writable.
static CUresult find_pages(CUdeviceptr addr, size_t bytes, int *file, off_t *offset) {
    std::ifstream maps("/proc/self/maps");
    CUdeviceptr checked = addr;
    for (std::string line; checked < addr + bytes && std::getline(maps, line);) {
        unsigned long long start, end, at, inode;
        char rights[5];
        if (sscanf(line.c_str(), "%llx-%llx %4s %llx %*s %llu", &start, &end, rights, &at, &inode) != 5 ||
            end <= checked)
            continue;
        REQUIRE(start <= checked && rights[1] == 'w');
        if (checked == addr) {
            *file = rights[3] == 's' && addr % page == 0 ? descriptor_of(inode) : -1;
            *offset = at + (addr - start);
        }
        checked = end;
    }
    REQUIRE(checked >= addr + bytes);
    return CUDA_SUCCESS;
}

// All pinned memory is portable, and has the host's address on every GPU.
static void pin(CUdeviceptr addr, size_t bytes, int file, off_t offset) {
    Mapping &mapping = driver.mappings[addr];
    mapping.memory.reset(new Memory{-1, bytes, file, offset, file < 0 ? (char *)addr : view_of(file, offset, bytes)});
    for (int gpu = 0; is_gpu(gpu); gpu++) grant(addr, mapping, gpu);
}

// The real driver also blocks the calls of other threads during the wait.
static CUresult unpin(Lock &lock, CUdeviceptr addr) {
    TRY(await_context(lock, current));
    auto found = driver.mappings.find(addr);
    if (found == driver.mappings.end() || found->second.memory->gpu >= 0) return CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
    unmap(addr);
    return CUDA_SUCCESS;
}

CUresult cuMemHostRegister(void *memory, size_t bytes, unsigned flags) {
    ENTER(CONTEXT);
    auto addr = (CUdeviceptr)memory;
    REQUIRE(bytes && !(flags & ~(CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP)));
    if (Mapping *other = overlap(addr, bytes))
        return other->memory->gpu < 0 ? CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED : CUDA_ERROR_INVALID_VALUE;
    int file = -1;
    off_t offset = 0;
    TRY(find_pages(addr, bytes, &file, &offset));
    pin(addr, bytes, file, offset);
    return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *memory) {
    ENTER(CONTEXT);
    return unpin(lock, (CUdeviceptr)memory);
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *addr, void *memory, unsigned flags) {
    ENTER(CONTEXT);
    Mapping *mapping = overlap((CUdeviceptr)memory, 1);
    REQUIRE(flags == 0 && mapping && mapping->memory->gpu < 0);
    *addr = (CUdeviceptr)memory;
    return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **memory, size_t bytes, unsigned) {
    ENTER(CONTEXT);
    REQUIRE(bytes);
    *memory = malloc(bytes);
    if (!*memory) return CUDA_ERROR_OUT_OF_MEMORY;
    pin((CUdeviceptr)*memory, bytes, -1, 0);
    return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *memory) {
    ENTER(CONTEXT);
    TRY(unpin(lock, (CUdeviceptr)memory));
    free(memory);
    return CUDA_SUCCESS;
}

// No test may let a real driver do this, so here it shows.
CUresult cuMemAllocManaged(CUdeviceptr *, size_t, unsigned) {
    fputs("stand-in: the driver was asked for managed memory\n", stderr);
    return CUDA_ERROR_NOT_SUPPORTED;
}
