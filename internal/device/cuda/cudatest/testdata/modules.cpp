// Modules and launches. The stand-in cannot run a GPU's code. It runs a twin: the same source, compiled for the host.
// The file "twins" has a line for each, and after it one for each kernel and variable:
//
//     twin FILE
//     kernel SYMBOL ENTRY (OFFSET SIZE)...
//     variable SYMBOL POINTER SIZE
#include <elf.h>
#include <sys/mman.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "driver.h"

struct CUfunc_st {
    CUmodule module = nullptr;
    std::string symbol, twin_symbol;
    std::vector<std::pair<size_t, size_t>> params; // offsets and sizes
    uint64_t entry = 0;
    int dynamic_shared_bytes = 48 << 10;
};

struct Variable {
    std::string twin_symbol;
    size_t bytes;
    CUdeviceptr addr;
};

struct CUmod_st {
    CUcontext context = nullptr;
    std::string twin;
    std::list<CUfunc_st> functions;
    std::map<std::string, Variable> variables;
};

static std::list<CUmod_st> read_twins() {
    std::list<CUmod_st> twins;
    std::ifstream file(own_folder() + "twins");
    for (std::string line, kind, symbol; std::getline(file, line);) {
        std::istringstream words(line);
        words >> kind >> symbol;
        if (kind == "twin") {
            twins.emplace_back().twin = symbol;
        } else if (kind == "variable") {
            Variable &variable = twins.back().variables[symbol];
            words >> variable.twin_symbol >> variable.bytes;
        } else {
            CUfunc_st &function = twins.back().functions.emplace_back();
            function.symbol = symbol;
            words >> function.twin_symbol;
            for (size_t offset, size; words >> offset >> size;) function.params.emplace_back(offset, size);
        }
    }
    return twins;
}

// The image is PTX, or a cubin, whose symbols come before its table of sections.
static std::string_view text_of(const void *image) {
    if (strncmp((const char *)image, ELFMAG, SELFMAG)) return (const char *)image;
    return {(const char *)image, ((const Elf64_Ehdr *)image)->e_shoff};
}

// An image's twin is the one with the most kernels, of those whose symbols are all in it.
static CUmodule find_twin(std::string_view image) {
    std::unique_ptr<CUmod_st> best;
    for (CUmod_st &twin : read_twins()) {
        bool fits = !best || twin.functions.size() > best->functions.size();
        for (auto &function : twin.functions) fits = fits && image.find(function.symbol) != image.npos;
        if (fits) best = std::make_unique<CUmod_st>(twin);
    }
    return best.release();
}

// Each load gets a copy of the file, and thus variables of its own.
static uint64_t load_in_runner(const std::string &twin) {
    std::stringstream code;
    code << std::ifstream(own_folder() + twin).rdbuf();
    std::string bytes = code.str();
    int file = memfd_create("stand-in-module", MFD_CLOEXEC);
    bool written = write(file, bytes.data(), bytes.size()) == ssize_t(bytes.size());
    uint64_t library = written ? ask(current, {Request::LOAD}, "", file) : 0;
    close(file);
    return library;
}

static void log_error(const char *text, unsigned count, CUjit_option *options, void **values) {
    std::map<CUjit_option, void *> given;
    for (unsigned i = 0; i < count; i++) given[options[i]] = values[i];
    snprintf((char *)given[CU_JIT_ERROR_LOG_BUFFER], (size_t)given[CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES], "%s", text);
}

CUresult cuModuleLoadDataEx(CUmodule *loaded, const void *image, unsigned count, CUjit_option *options, void **values) {
    ENTER(CONTEXT);
    std::unique_ptr<CUmod_st> module(find_twin(text_of(image)));
    uint64_t library = module ? load_in_runner(module->twin) : 0;
    TRY(current->sticky);
    if (!library) {
        log_error("the stand-in driver has no twin of this code; pass its source to cudatest.Build", count, options,
                  values);
        return CUDA_ERROR_INVALID_IMAGE;
    }
    module->context = current;
    for (auto &function : module->functions) {
        function.module = module.get();
        function.entry = ask(current, {Request::FIND, library}, function.twin_symbol);
    }
    for (auto &[symbol, variable] : module->variables) {
        variable.addr = ask(current, {Request::ADDRESS, ask(current, {Request::FIND, library}, variable.twin_symbol)});
        current->variables[variable.addr] = variable.bytes;
    }
    driver.modules.insert(*loaded = module.release());
    return CUDA_SUCCESS;
}

// The module stays in memory, so that a later use of one of its functions is an error.
CUresult cuModuleUnload(CUmodule module) {
    ENTER(CONTEXT);
    TRY(await_context(lock, current));
    show_output(lock, current);
    if (!driver.modules.erase(module)) return CUDA_ERROR_INVALID_HANDLE;
    for (auto &[symbol, variable] : module->variables) module->context->variables.erase(variable.addr);
    return CUDA_SUCCESS;
}

#define ENTER_WITH(module, rules) \
    ENTER(CONTEXT | (rules));     \
    if (!driver.modules.count(module) || (module)->context != current) return CUDA_ERROR_INVALID_HANDLE

CUresult cuModuleGetFunction(CUfunction *found, CUmodule module, const char *symbol) {
    ENTER_WITH(module, 0);
    for (auto &function : module->functions) {
        if (function.symbol != symbol) continue;
        *found = &function;
        return CUDA_SUCCESS;
    }
    return CUDA_ERROR_NOT_FOUND;
}

CUresult cuModuleGetGlobal(CUdeviceptr *addr, size_t *bytes, CUmodule module, const char *symbol) {
    ENTER_WITH(module, 0);
    if (!module->variables.count(symbol)) return CUDA_ERROR_NOT_FOUND;
    *addr = module->variables[symbol].addr;
    *bytes = module->variables[symbol].bytes;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunctionCount(unsigned *count, CUmodule module) {
    ENTER_WITH(module, 0);
    *count = module->functions.size();
    return CUDA_SUCCESS;
}

CUresult cuModuleEnumerateFunctions(CUfunction *functions, unsigned count, CUmodule module) {
    ENTER_WITH(module, 0);
    for (auto &function : module->functions) {
        if (count-- == 0) break;
        *functions++ = &function;
    }
    return CUDA_SUCCESS;
}

CUresult cuFuncLoad(CUfunction function) {
    ENTER_WITH(function->module, 0);
    return CUDA_SUCCESS;
}

CUresult cuFuncGetName(const char **name, CUfunction function) {
    ENTER_WITH(function->module, 0);
    *name = function->symbol.c_str();
    return CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size) {
    ENTER_WITH(function->module, 0);
    REQUIRE(index < function->params.size());
    std::tie(*offset, *size) = function->params[index];
    return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
    ENTER_WITH(function->module, 0);
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: *value = 1024; break;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: *value = function->dynamic_shared_bytes; break;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: *value = 0; break;
    default: return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
    ENTER_WITH(function->module, 0);
    REQUIRE(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value >= 0 && value <= most_shared_bytes);
    function->dynamic_shared_bytes = value;
    return CUDA_SUCCESS;
}

// A multiprocessor has room for 1024 threads in 4 blocks, and for the shared memory of one largest block.
static int blocks_per_multiprocessor(int threads, size_t shared_bytes) {
    return std::min({4, 1024 / threads, int(most_shared_bytes / std::max<size_t>(shared_bytes, 1))});
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int threads,
                                                     size_t shared_bytes) {
    ENTER_WITH(function->module, 0);
    REQUIRE(threads > 0);
    *blocks =
        shared_bytes > size_t(function->dynamic_shared_bytes) ? 0 : blocks_per_multiprocessor(threads, shared_bytes);
    return CUDA_SUCCESS;
}

// A graph's node becomes cooperative after its work is made, so the work looks at the flag when it runs.
CUresult kernel_work(const CUDA_KERNEL_NODE_PARAMS &k, std::shared_ptr<bool> cooperative, Work *work) {
    if (!driver.modules.count(k.func->module) || k.func->module->context != current) return CUDA_ERROR_INVALID_HANDLE;
    uint64_t threads = uint64_t(k.blockDimX) * k.blockDimY * k.blockDimZ;
    REQUIRE(k.gridDimX && k.gridDimY && k.gridDimZ && k.gridDimX < 1u << 31 && k.gridDimY < 1 << 16 &&
            k.gridDimZ < 1 << 16);
    REQUIRE(threads && threads <= 1024 && k.blockDimZ <= 64 &&
            k.sharedMemBytes <= unsigned(k.func->dynamic_shared_bytes) && !k.extra);
    std::string params;
    void **values = k.kernelParams;
    for (auto [offset, size] : k.func->params) {
        params.resize(offset);
        params.append((const char *)*values++, size);
    }
    Request launch = {Request::LAUNCH,
                      k.func->entry,
                      0,
                      0,
                      {k.gridDimX, k.gridDimY, k.gridDimZ},
                      {k.blockDimX, k.blockDimY, k.blockDimZ},
                      k.sharedMemBytes};
    bool fits = uint64_t(k.gridDimX) * k.gridDimY * k.gridDimZ <=
                multiprocessors * blocks_per_multiprocessor(threads, k.sharedMemBytes);
    if (*cooperative && !fits) return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
    *work = [=, context = current](Lock &lock) mutable {
        launch.cooperative = *cooperative;
        ask(context, launch, params, -1, &lock);
        return context->sticky;
    };
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z,
                        unsigned threads_x, unsigned threads_y, unsigned threads_z, unsigned shared_bytes,
                        CUstream stream, void **values, void **extra) {
    ENTER(CONTEXT | CAPTURE_SAFE);
    TRY(find_stream(&stream));
    Work work;
    TRY(kernel_work({function, blocks_x, blocks_y, blocks_z, threads_x, threads_y, threads_z, shared_bytes, values,
                     extra, nullptr, nullptr},
                    std::make_shared<bool>(false), &work));
    return enqueue(stream, work);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z,
                                   unsigned threads_x, unsigned threads_y, unsigned threads_z, unsigned shared_bytes,
                                   CUstream stream, void **values) {
    ENTER(CONTEXT | CAPTURE_SAFE);
    TRY(find_stream(&stream));
    Work work;
    TRY(kernel_work({function, blocks_x, blocks_y, blocks_z, threads_x, threads_y, threads_z, shared_bytes, values,
                     nullptr, nullptr, nullptr},
                    std::make_shared<bool>(true), &work));
    return enqueue(stream, work);
}

// Programs can link these, which a test expects libunimem to answer.
CUresult cuModuleLoad(CUmodule *, const char *) { return CUDA_ERROR_FILE_NOT_FOUND; }
CUresult cuModuleLoadData(CUmodule *, const void *) { return CUDA_ERROR_INVALID_IMAGE; }
