// The part of the CUDA driver's interface that unimem uses, so that building needs no toolkit.
// api_test.go checks all of it against cuda.h.
#ifndef UNIMEM_CUDA_API_H
#define UNIMEM_CUDA_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef unsigned cu_result;
typedef unsigned long long cu_address, cu_memory;
typedef struct CUctx_st *cu_context;
typedef struct CUmod_st *cu_module;
typedef struct CUfunc_st *cu_function;
typedef struct CUstream_st *cu_stream;
typedef struct CUevent_st *cu_event;
typedef struct CUgraph_st *cu_graph;
typedef struct CUgraphExec_st *cu_exec;
typedef struct CUgraphNode_st *cu_node;
struct CUDA_KERNEL_NODE_PARAMS_v2_st;
struct CUgraphEdgeData_st;
union CUlaunchAttributeValue_union;
struct CUmemAllocationProp_st;
struct CUmemAccessDesc_st;
struct CUkern_st;
struct CUuuid_st;
struct CUarray_st;
struct CUDA_MEMCPY3D_st;
struct CUDA_ARRAY3D_DESCRIPTOR_st;

struct cu_location {
    unsigned type;
    int id;
};

struct cu_allocation {
    unsigned type, requestedHandleTypes;
    struct cu_location location;
    void *win32HandleMetaData;
    unsigned char allocFlags[8];
};

struct cu_access {
    struct cu_location location;
    unsigned flags;
};

// The source or the destination of a copy. Its type says which of host, device and array counts.
struct cu_side {
    size_t x, y, z, level; // x is in bytes
    unsigned type;
    uintptr_t host;
    cu_address device;
    uintptr_t array, context;
    size_t pitch, height;
};

struct cu_copy {
    struct cu_side from, to;
    size_t width, height, depth; // the width is in bytes
};

struct cu_array_shape {
    size_t Width, Height, Depth;
    unsigned Format, NumChannels, Flags;
};

struct cu_kernel_node {
    cu_function func;
    unsigned gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes;
    void **kernelParams, **extra;
    void *kern, *ctx;
};

// The one member that unimem sets of a union of CUDA's, and the rest of its size.
struct cu_node_attribute {
    _Alignas(8) int cooperative;
    char rest[60];
};

// Ours are cuda.h's names with UM_ in front.
#define UM_CUDA_CONSTANTS(X)                                                 \
    X(CUDA_ERROR_INVALID_VALUE, 1)                                           \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2)                                           \
    X(CUDA_ERROR_NOT_INITIALIZED, 3)                                         \
    X(CUDA_ERROR_STUB_LIBRARY, 34)                                           \
    X(CUDA_ERROR_DEVICE_UNAVAILABLE, 46)                                     \
    X(CUDA_ERROR_NO_DEVICE, 100)                                             \
    X(CUDA_ERROR_NO_BINARY_FOR_GPU, 209)                                     \
    X(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, 222)                               \
    X(CUDA_ERROR_NOT_FOUND, 500)                                             \
    X(CUDA_ERROR_NOT_READY, 600)                                             \
    X(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, 701)                               \
    X(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED, 713)                            \
    X(CUDA_ERROR_LAUNCH_FAILED, 719)                                         \
    X(CUDA_ERROR_NOT_SUPPORTED, 801)                                         \
    X(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, 900)                            \
    X(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, 906)                               \
    X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                          \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, 20)                                  \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                      \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                      \
    X(CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM, 91)       \
    X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97)             \
    X(CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED, 99)                       \
    X(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES, 100) \
    X(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, 102)          \
    X(CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED, 3)                    \
    X(CU_COMPUTEMODE_PROHIBITED, 2)                                          \
    X(CU_COMPUTEMODE_EXCLUSIVE_PROCESS, 3)                                   \
    X(CU_KERNEL_NODE_ATTRIBUTE_COOPERATIVE, 2)                               \
    X(CU_LIMIT_STACK_SIZE, 0)                                                \
    X(CU_JIT_ERROR_LOG_BUFFER, 5)                                            \
    X(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6)                                 \
    X(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0)                            \
    X(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1)                                \
    X(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, 3)                                 \
    X(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)                    \
    X(CU_MEM_ALLOCATION_TYPE_PINNED, 1)                                      \
    X(CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 1)                           \
    X(CU_MEM_LOCATION_TYPE_DEVICE, 1)                                        \
    X(CU_MEM_ACCESS_FLAGS_PROT_READWRITE, 3)                                 \
    X(CU_MEM_ALLOC_GRANULARITY_MINIMUM, 0)                                   \
    X(CU_MEMHOSTREGISTER_PORTABLE, 1)                                        \
    X(CU_MEMHOSTREGISTER_DEVICEMAP, 2)                                       \
    X(CU_MEMORYTYPE_HOST, 1)                                                 \
    X(CU_MEMORYTYPE_DEVICE, 2)                                               \
    X(CU_MEMORYTYPE_ARRAY, 3)                                                \
    X(CU_MEMORYTYPE_UNIFIED, 4)                                              \
    X(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2)                                   \
    X(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)                                \
    X(CU_STREAM_NON_BLOCKING, 1)                                             \
    X(CU_STREAM_CAPTURE_MODE_RELAXED, 2)                                     \
    X(CU_EVENT_DISABLE_TIMING, 2)

#define UM_CUDA_CONSTANT(name, value) UM_##name = value,
enum { UM_CUDA_CONSTANTS(UM_CUDA_CONSTANT) };

// A sticky error ends the context: every later call returns it too.
static inline bool um_cuda_is_sticky(cu_result result) {
    switch (result) {
    case 226: // CONTAINED
    case 700: // ILLEGAL_ADDRESS
    case 702: // LAUNCH_TIMEOUT
    case 710: // ASSERT
    case 714: // HARDWARE_STACK_ERROR
    case 715: // ILLEGAL_INSTRUCTION
    case 716: // MISALIGNED_ADDRESS
    case 717: // INVALID_ADDRESS_SPACE
    case 718: // INVALID_PC
    case 719: // LAUNCH_FAILED
    case 721: // TENSOR_MEMORY_LEAK
    case 810: // MPS_CLIENT_TERMINATED
    case 911: // EXTERNAL_DEVICE
        return true;
    }
    return false;
}

// The name, the suffix of the symbol that cuda.h binds it to, and the parameters.
#define UM_CUDA_FUNCTIONS(X)                                                                                   \
    X(cuInit, "", (unsigned))                                                                                  \
    X(cuDriverGetVersion, "", (int *))                                                                         \
    X(cuGetErrorString, "", (cu_result, const char **))                                                        \
    X(cuDeviceGetCount, "", (int *))                                                                           \
    X(cuDeviceGet, "", (int *, int))                                                                           \
    X(cuDeviceGetName, "", (char *, int, int))                                                                 \
    X(cuDeviceTotalMem, "_v2", (size_t *, int))                                                                \
    X(cuDeviceGetAttribute, "", (int *, unsigned, int))                                                        \
    X(cuDeviceCanAccessPeer, "", (int *, int, int))                                                            \
    X(cuDeviceGetP2PAttribute, "", (int *, unsigned, int, int))                                                \
    X(cuDevicePrimaryCtxRetain, "", (cu_context *, int))                                                       \
    X(cuCtxGetCurrent, "", (cu_context *))                                                                     \
    X(cuCtxGetDevice, "", (int *))                                                                             \
    X(cuCtxSetCurrent, "", (cu_context))                                                                       \
    X(cuCtxSynchronize, "", (void))                                                                            \
    X(cuCtxGetLimit, "", (size_t *, unsigned))                                                                 \
    X(cuCtxSetLimit, "", (unsigned, size_t))                                                                   \
    X(cuMemGetInfo, "_v2", (size_t *, size_t *))                                                               \
    X(cuMemGetAllocationGranularity, "", (size_t *, const struct CUmemAllocationProp_st *, unsigned))          \
    X(cuMemAddressReserve, "", (cu_address *, size_t, size_t, cu_address, unsigned long long))                 \
    X(cuMemAddressFree, "", (cu_address, size_t))                                                              \
    X(cuMemCreate, "", (cu_memory *, size_t, const struct CUmemAllocationProp_st *, unsigned long long))       \
    X(cuMemRelease, "", (cu_memory))                                                                           \
    X(cuMemExportToShareableHandle, "", (void *, cu_memory, unsigned, unsigned long long))                     \
    X(cuMemImportFromShareableHandle, "", (cu_memory *, void *, unsigned))                                     \
    X(cuMemGetAllocationPropertiesFromHandle, "", (struct CUmemAllocationProp_st *, cu_memory))                \
    X(cuMemMap, "", (cu_address, size_t, size_t, cu_memory, unsigned long long))                               \
    X(cuMemUnmap, "", (cu_address, size_t))                                                                    \
    X(cuMemSetAccess, "", (cu_address, size_t, const struct CUmemAccessDesc_st *, size_t))                     \
    X(cuMemHostRegister, "_v2", (void *, size_t, unsigned))                                                    \
    X(cuMemHostUnregister, "", (void *))                                                                       \
    X(cuMemHostGetDevicePointer, "_v2", (cu_address *, void *, unsigned))                                      \
    X(cuMemAlloc, "_v2", (cu_address *, size_t))                                                               \
    X(cuMemFree, "_v2", (cu_address))                                                                          \
    X(cuMemHostAlloc, "", (void **, size_t, unsigned))                                                         \
    X(cuMemFreeHost, "", (void *))                                                                             \
    X(cuMemcpyAsync, "", (cu_address, cu_address, size_t, cu_stream))                                          \
    X(cuMemcpyHtoDAsync, "_v2", (cu_address, const void *, size_t, cu_stream))                                 \
    X(cuMemcpyDtoHAsync, "_v2", (void *, cu_address, size_t, cu_stream))                                       \
    X(cuMemsetD8Async, "", (cu_address, unsigned char, size_t, cu_stream))                                     \
    X(cuMemsetD16Async, "", (cu_address, unsigned short, size_t, cu_stream))                                   \
    X(cuMemsetD32Async, "", (cu_address, unsigned, size_t, cu_stream))                                         \
    X(cuMemsetD2D8Async, "", (cu_address, size_t, unsigned char, size_t, size_t, cu_stream))                   \
    X(cuMemsetD2D16Async, "", (cu_address, size_t, unsigned short, size_t, size_t, cu_stream))                 \
    X(cuMemsetD2D32Async, "", (cu_address, size_t, unsigned, size_t, size_t, cu_stream))                       \
    X(cuMemcpy3DAsync, "_v2", (const struct CUDA_MEMCPY3D_st *, cu_stream))                                    \
    X(cuArray3DGetDescriptor, "_v2", (struct CUDA_ARRAY3D_DESCRIPTOR_st *, struct CUarray_st *))               \
    X(cuPointerGetAttribute, "", (void *, unsigned, cu_address))                                               \
    X(cuStreamGetId, "", (cu_stream, unsigned long long *))                                                    \
    X(cuStreamGetCtx, "", (cu_stream, cu_context *))                                                           \
    X(cuStreamCreate, "", (cu_stream *, unsigned))                                                             \
    X(cuStreamDestroy, "_v2", (cu_stream))                                                                     \
    X(cuStreamQuery, "", (cu_stream))                                                                          \
    X(cuStreamSynchronize, "", (cu_stream))                                                                    \
    X(cuStreamWaitEvent, "", (cu_stream, cu_event, unsigned))                                                  \
    X(cuStreamIsCapturing, "", (cu_stream, unsigned *))                                                        \
    X(cuThreadExchangeStreamCaptureMode, "", (unsigned *))                                                     \
    X(cuEventCreate, "", (cu_event *, unsigned))                                                               \
    X(cuEventDestroy, "_v2", (cu_event))                                                                       \
    X(cuEventRecord, "", (cu_event, cu_stream))                                                                \
    X(cuEventQuery, "", (cu_event))                                                                            \
    X(cuEventSynchronize, "", (cu_event))                                                                      \
    X(cuModuleLoadDataEx, "", (cu_module *, const void *, unsigned, unsigned *, void **))                      \
    X(cuModuleGetGlobal, "_v2", (cu_address *, size_t *, cu_module, const char *))                             \
    X(cuModuleUnload, "", (cu_module))                                                                         \
    X(cuModuleGetFunction, "", (cu_function *, cu_module, const char *))                                       \
    X(cuFuncGetAttribute, "", (int *, unsigned, cu_function))                                                  \
    X(cuFuncSetAttribute, "", (cu_function, unsigned, int))                                                    \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor, "", (int *, cu_function, int, size_t))                      \
    X(cuStreamBeginCapture, "_v2", (cu_stream, unsigned))                                                      \
    X(cuStreamEndCapture, "", (cu_stream, cu_graph *))                                                         \
    X(cuGraphCreate, "", (cu_graph *, unsigned))                                                               \
    X(cuGraphDestroy, "", (cu_graph))                                                                          \
    X(cuGraphAddKernelNode, "_v2",                                                                             \
      (cu_node *, cu_graph, const cu_node *, size_t, const struct CUDA_KERNEL_NODE_PARAMS_v2_st *))            \
    X(cuGraphKernelNodeSetAttribute, "", (cu_node, unsigned, const union CUlaunchAttributeValue_union *))      \
    X(cuGraphAddMemcpyNode, "",                                                                                \
      (cu_node *, cu_graph, const cu_node *, size_t, const struct CUDA_MEMCPY3D_st *, cu_context))             \
    X(cuGraphInstantiateWithFlags, "", (cu_exec *, cu_graph, unsigned long long))                              \
    X(cuGraphExecKernelNodeSetParams, "_v2", (cu_exec, cu_node, const struct CUDA_KERNEL_NODE_PARAMS_v2_st *)) \
    X(cuGraphExecDestroy, "", (cu_exec))                                                                       \
    X(cuGraphLaunch, "", (cu_exec, cu_stream))                                                                 \
    X(cuLaunchCooperativeKernel, "",                                                                           \
      (cu_function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, cu_stream, void **)) \
    X(cuLaunchKernel, "",                                                                                      \
      (cu_function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, cu_stream, void **,  \
       void **))

// unimem can do without these. Drivers before 12.8 lack some, or have them with no suffix.
#define UM_CUDA_OPTIONAL_FUNCTIONS(X)                                                                                  \
    X(cuFuncLoad, "", (cu_function))                                                                                   \
    X(cuDeviceGetUuid, "_v2", (struct CUuuid_st *, int))                                                               \
    X(cuDevicePrimaryCtxGetState, "", (int, unsigned *, int *))                                                        \
    X(cuFuncGetName, "", (const char **, cu_function))                                                                 \
    X(cuFuncGetParamInfo, "", (cu_function, size_t, size_t *, size_t *))                                               \
    X(cuKernelGetFunction, "", (cu_function *, struct CUkern_st *))                                                    \
    X(cuModuleGetFunctionCount, "", (unsigned *, cu_module))                                                           \
    X(cuModuleEnumerateFunctions, "", (cu_function *, unsigned, cu_module))                                            \
    X(cuStreamBeginCaptureToGraph, "",                                                                                 \
      (cu_stream, cu_graph, const cu_node *, const struct CUgraphEdgeData_st *, size_t, unsigned))                     \
    X(cuStreamGetCaptureInfo, "_v3",                                                                                   \
      (cu_stream, unsigned *, uint64_t *, cu_graph *, const cu_node **, const struct CUgraphEdgeData_st **, size_t *)) \
    X(cuEventElapsedTime, "_v2", (float *, cu_event, cu_event))

#endif
