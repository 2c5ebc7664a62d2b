// The driver's calls for modules, their kernels and their variables.
#include "module.h"

cu_result um_cuda_load_module(cu_context context, const void *image, cu_module *module, char *log, size_t log_size) {
    UM_IN_CONTEXT(context);
    unsigned options[] = {UM_CU_JIT_ERROR_LOG_BUFFER, UM_CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)log_size};
    return um_cu.cuModuleLoadDataEx(module, image, 2, options, values);
}

cu_result um_cuda_unload_module(cu_context context, cu_module module) {
    UM_IN_CONTEXT(context);
    return um_cu.cuModuleUnload(module);
}

cu_result um_cuda_function(cu_context context, int device, cu_module module, const char *symbol, uintptr_t *handle,
                           int *max_threads, int *max_shared_bytes) {
    UM_IN_CONTEXT(context);
    cu_function function;
    TRY(um_cu.cuModuleGetFunction(&function, module, symbol));
    // Loading can wait for running kernels, which must not happen in a launch, under the pager's locks.
    if (um_cu.cuFuncLoad) TRY(um_cu.cuFuncLoad(function));
    int fixed;
    TRY(um_cu.cuFuncGetAttribute(&fixed, UM_CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function));
    // Without this a launch gets at most 48 KiB. Where it fails, the limit read below stays as it was.
    int most = um_cuda_attribute(device, UM_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    um_cu.cuFuncSetAttribute(function, UM_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, most - fixed);
    TRY(um_cu.cuFuncGetAttribute(max_shared_bytes, UM_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, function));
    *handle = (uintptr_t)function;
    return um_cu.cuFuncGetAttribute(max_threads, UM_CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function);
}

cu_result um_cuda_occupancy(cu_context context, uintptr_t function, int threads, size_t shared_bytes,
                            int *per_multiprocessor) {
    UM_IN_CONTEXT(context);
    return um_cu.cuOccupancyMaxActiveBlocksPerMultiprocessor(per_multiprocessor, (cu_function)function, threads,
                                                             shared_bytes);
}

bool um_cuda_describes_kernels(void) {
    return um_cu.cuModuleGetFunctionCount && um_cu.cuModuleEnumerateFunctions && um_cu.cuFuncGetName &&
           um_cu.cuFuncGetParamInfo;
}

cu_result um_cuda_count_kernels(cu_context context, cu_module module, unsigned *count) {
    UM_IN_CONTEXT(context);
    return um_cu.cuModuleGetFunctionCount(count, module);
}

cu_result um_cuda_list_kernels(cu_context context, cu_module module, unsigned count, cu_function *functions,
                               const char **symbols) {
    UM_IN_CONTEXT(context);
    TRY(um_cu.cuModuleEnumerateFunctions(functions, count, module));
    for (unsigned i = 0; i < count; i++) TRY(um_cu.cuFuncGetName(&symbols[i], functions[i]));
    return 0;
}

cu_result um_cuda_param_size(cu_context context, uintptr_t function, size_t index, size_t *size) {
    UM_IN_CONTEXT(context);
    size_t offset;
    return um_cu.cuFuncGetParamInfo((cu_function)function, index, &offset, size);
}

cu_result um_cuda_variable(cu_context context, cu_module module, const char *symbol, cu_address *addr, size_t *bytes) {
    UM_IN_CONTEXT(context);
    return um_cu.cuModuleGetGlobal(addr, bytes, module, symbol);
}

// The default stream would wait for the blocking streams of other libraries, and a copy from pageable
// memory may return before it has arrived.
static cu_result copy_variable(cu_context context, cu_address addr, void *data, size_t bytes, bool sets) {
    UM_IN_CONTEXT(context);
    cu_stream stream;
    TRY(um_cu.cuStreamCreate(&stream, UM_CU_STREAM_NON_BLOCKING));
    cu_result result =
        sets ? um_cu.cuMemcpyHtoDAsync(addr, data, bytes, stream) : um_cu.cuMemcpyDtoHAsync(data, addr, bytes, stream);
    if (!result) result = um_cu.cuStreamSynchronize(stream);
    um_cu.cuStreamDestroy(stream);
    return result;
}

cu_result um_cuda_set(cu_context context, cu_address addr, const void *data, size_t bytes) {
    return copy_variable(context, addr, (void *)data, bytes, true);
}

cu_result um_cuda_get(cu_context context, cu_address addr, void *data, size_t bytes) {
    return copy_variable(context, addr, data, bytes, false);
}
