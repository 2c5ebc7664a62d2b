// The driver's types that only the entry points use. capi/test checks them against cuda.h.
#ifndef UNIMEM_CAPI_DRIVER_TYPES_H
#define UNIMEM_CAPI_DRIVER_TYPES_H

#include "../internal/device/cuda/intercepted.h"

// Ours are cuda.h's names with UM_ in front.
#define UM_ENTRY_CONSTANTS(X)                                \
    X(CU_GET_PROC_ADDRESS_LEGACY_STREAM, 1)                  \
    X(CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, 2)      \
    X(CU_LAUNCH_PARAM_END_AS_INT, 0)                         \
    X(CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT, 1)              \
    X(CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT, 2)                 \
    X(CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL, 2)         \
    X(CU_MEMCPY_OPERAND_TYPE_POINTER, 1)                     \
    X(CU_GRAPH_NODE_TYPE_MEMCPY, 1)                          \
    X(CU_GRAPH_NODE_TYPE_MEMSET, 2)                          \
    X(CU_RESOURCE_TYPE_LINEAR, 2)                            \
    X(CU_RESOURCE_TYPE_PITCH2D, 3)                           \
    X(CU_STREAM_MEM_OP_WAIT_VALUE_32, 1)                     \
    X(CU_STREAM_MEM_OP_WRITE_VALUE_32, 2)                    \
    X(CU_STREAM_MEM_OP_WAIT_VALUE_64, 4)                     \
    X(CU_STREAM_MEM_OP_WRITE_VALUE_64, 5)                    \
    X(CU_MEM_ATTACH_GLOBAL, 1)                               \
    X(CU_MEM_ATTACH_HOST, 2)                                 \
    X(CU_MEM_ATTACH_SINGLE, 4)                               \
    X(CU_DEVICE_CPU, -1)                                     \
    X(CU_DEVICE_INVALID, -2)                                 \
    X(CU_MEM_LOCATION_TYPE_INVALID, 0)                       \
    X(CU_MEM_LOCATION_TYPE_HOST, 2)                          \
    X(CU_MEM_LOCATION_TYPE_HOST_NUMA, 3)                     \
    X(CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT, 4)             \
    X(CU_MEM_ADVISE_SET_READ_MOSTLY, 1)                      \
    X(CU_MEM_ADVISE_UNSET_READ_MOSTLY, 2)                    \
    X(CU_MEM_ADVISE_SET_PREFERRED_LOCATION, 3)               \
    X(CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION, 4)             \
    X(CU_MEM_ADVISE_SET_ACCESSED_BY, 5)                      \
    X(CU_MEM_ADVISE_UNSET_ACCESSED_BY, 6)                    \
    X(CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, 1)                 \
    X(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, 2)          \
    X(CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY, 3)                 \
    X(CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, 4)      \
    X(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE, 5)     \
    X(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID, 6)       \
    X(CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE, 7) \
    X(CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID, 8)   \
    X(CU_POINTER_ATTRIBUTE_CONTEXT, 1)                       \
    X(CU_POINTER_ATTRIBUTE_DEVICE_POINTER, 3)                \
    X(CU_POINTER_ATTRIBUTE_HOST_POINTER, 4)                  \
    X(CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, 6)                   \
    X(CU_POINTER_ATTRIBUTE_BUFFER_ID, 7)                     \
    X(CU_POINTER_ATTRIBUTE_IS_MANAGED, 8)                    \
    X(CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE, 10)   \
    X(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, 11)             \
    X(CU_POINTER_ATTRIBUTE_RANGE_SIZE, 12)                   \
    X(CU_POINTER_ATTRIBUTE_MAPPED, 13)                       \
    X(CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES, 14)         \
    X(CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE, 15)   \
    X(CU_POINTER_ATTRIBUTE_ACCESS_FLAGS, 16)                 \
    X(CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, 17)               \
    X(CU_POINTER_ATTRIBUTE_MAPPING_SIZE, 18)                 \
    X(CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR, 19)            \
    X(CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID, 20)              \
    X(CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE, 21)

enum { UM_ENTRY_CONSTANTS(UM_CUDA_CONSTANT) };

typedef struct CUarray_st *cu_array;
typedef struct CUlib_st *cu_library;
typedef struct CUtexref_st *cu_texture;
struct CUgraphEdgeData_st;
struct CUDA_LAUNCH_PARAMS_st;
struct CUDA_TEXTURE_DESC_st;
struct CUDA_RESOURCE_VIEW_DESC_st;
struct CUDA_ARRAY_DESCRIPTOR_st;

struct cu_launch_attribute {
    uint64_t words[9];
};

struct cu_launch_config {
    unsigned sizes[7];
    cu_stream hStream;
    void *attrs;
    unsigned numAttrs;
};

struct cu_flat_side {
    size_t x, y;
    unsigned type;
    uintptr_t host;
    cu_address device;
    uintptr_t array;
    size_t pitch;
};

struct cu_flat_copy {
    struct cu_flat_side from, to;
    size_t width, height;
};

struct cu_copy_attributes {
    unsigned srcAccessOrder;
    struct cu_location srcLocHint, dstLocHint;
    unsigned flags;
};

// Its lengths and offsets are in elements.
struct cu_operand {
    unsigned type;
    union {
        struct {
            cu_address ptr;
            size_t rowLength, layerHeight;
            struct cu_location locHint;
        } ptr;
        struct {
            uintptr_t array;
            struct {
                size_t x, y, z;
            } offset;
        } array;
    } op;
};

struct cu_batched_copy {
    struct cu_operand src, dst;
    struct {
        size_t width, height, depth;
    } extent;
    unsigned srcAccessOrder, flags;
};

struct cu_fill {
    cu_address dst;
    size_t pitch;
    unsigned value, elementSize;
    size_t width, height;
};

struct cu_node_params {
    unsigned type;
    int reserved0[3];
    union {
        long long reserved1[29];
        struct {
            int flags, reserved;
            cu_context copyCtx;
            struct cu_copy copyParams;
        } memcpy;
        struct cu_fill memset;
    };
    long long reserved2;
};

struct cu_resource {
    unsigned resType;
    union {
        struct {
            cu_address devPtr;
        } linear, pitch2D;
        int reserved[32];
    } res;
    unsigned flags;
};

union cu_stream_operation {
    struct {
        unsigned operation;
        cu_address address;
    } waitValue, writeValue;
    uint64_t pad[6];
};

#endif
