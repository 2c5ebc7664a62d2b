// The entry points that ask about an address, and those that CUDA does not allow on managed memory either.
#include "driver.h"

static cu_result describe(void *value, unsigned attribute, cu_address addr) {
    return um_driver_result(GO(um_go_pointer_attribute((uintptr_t)value, attribute, addr)));
}

// Memory that has been freed is no longer known to the driver, although its mapping may be kept for reuse.
static bool is_freed(cu_address addr) { return um_is_shared_address(addr) && GO(um_go_check(addr)); }

ENTRY(cuPointerGetAttribute, , 4000, (void *value, unsigned attribute, cu_address addr),
      return um_is_shared_address(addr) ? describe(value, attribute, addr) : REAL(value, attribute, addr);)

// For an address that it does not know, this call gives empty values. Any of the host's stands for such a one.
ENTRY(cuPointerGetAttributes, , 7000, (unsigned count, unsigned *attributes, void **values, cu_address addr), {
    if (is_freed(addr)) addr = (uintptr_t)&count;
    if (!um_is_shared_address(addr) || !attributes || !values) return REAL(count, attributes, values, addr);
    for (unsigned i = 0; i < count; i++) TRY(describe(values[i], attributes[i], addr));
    return 0;
})

ENTRY(cuPointerSetAttribute, , 6000, (const void *value, unsigned attribute, cu_address addr), {
    if (!um_is_shared_address(addr)) return REAL(value, attribute, addr);
    return attribute == UM_CU_POINTER_ATTRIBUTE_SYNC_MEMOPS && !is_freed(addr) ? 0 : UM_CUDA_ERROR_INVALID_VALUE;
})

ENTRY(cuMemGetAddressRange, _v2, 3020, (cu_address * start, size_t *bytes, cu_address addr), {
    if (!um_is_shared_address(addr)) return REAL(start, bytes, addr);
    if (is_freed(addr)) return UM_CUDA_ERROR_NOT_FOUND;
    if (start) TRY(describe(start, UM_CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, addr));
    return bytes ? describe(bytes, UM_CU_POINTER_ATTRIBUTE_RANGE_SIZE, addr) : 0;
})

static cu_result describe_range(void *value, size_t value_bytes, unsigned attribute, cu_address addr, size_t bytes) {
    return um_driver_result(GO(um_go_range_attribute((uintptr_t)value, value_bytes, attribute, addr, bytes)));
}

ENTRY(cuMemRangeGetAttribute, , 8000,
      (void *value, size_t value_bytes, unsigned attribute, cu_address addr, size_t bytes), {
          if (!um_is_shared_address(addr)) return REAL(value, value_bytes, attribute, addr, bytes);
          return describe_range(value, value_bytes, attribute, addr, bytes);
      })

ENTRY(cuMemRangeGetAttributes, , 8000,
      (void **values, size_t *sizes, unsigned *attributes, size_t count, cu_address addr, size_t bytes), {
          if (!um_is_shared_address(addr) || !values || !sizes || !attributes)
              return REAL(values, sizes, attributes, count, addr, bytes);
          for (size_t i = 0; i < count; i++) TRY(describe_range(values[i], sizes[i], attributes[i], addr, bytes));
          return 0;
      })

// The driver would take these for its own memory, and use whichever copy it has mapped.
static cu_result refuse_if_shared(cu_address addr) {
    if (!um_is_shared_address(addr)) return 0;
    um_refuse("unimem: shared memory can be neither registered nor the operand of a stream's memory operation; use "
              "pinned memory");
    return UM_CUDA_ERROR_INVALID_VALUE;
}

ENTRY(cuMemHostRegister, _v2, 6050, (void *p, size_t bytes, unsigned flags), TRY(refuse_if_shared((uintptr_t)p));
      return REAL(p, bytes, flags);)

#define VALUE_OPERATION(name, suffix, version, type)                                                    \
    ASYNC_ENTRY(name, suffix, version, (cu_stream stream, cu_address addr, type value, unsigned flags), \
                TRY(refuse_if_shared(addr));                                                            \
                return REAL(stream, addr, value, flags);)

VALUE_OPERATION(cuStreamWaitValue32, , 8000, uint32_t)
VALUE_OPERATION(cuStreamWaitValue32, _v2, 11070, uint32_t)
VALUE_OPERATION(cuStreamWaitValue64, , 9000, uint64_t)
VALUE_OPERATION(cuStreamWaitValue64, _v2, 11070, uint64_t)
VALUE_OPERATION(cuStreamWriteValue32, , 8000, uint32_t)
VALUE_OPERATION(cuStreamWriteValue32, _v2, 11070, uint32_t)
VALUE_OPERATION(cuStreamWriteValue64, , 9000, uint64_t)
VALUE_OPERATION(cuStreamWriteValue64, _v2, 11070, uint64_t)

static cu_result refuse_any_shared(const union cu_stream_operation *operations, unsigned count) {
    for (unsigned i = 0; operations && i < count; i++) {
        unsigned kind = operations[i].waitValue.operation;
        if (kind == UM_CU_STREAM_MEM_OP_WAIT_VALUE_32 || kind == UM_CU_STREAM_MEM_OP_WAIT_VALUE_64 ||
            kind == UM_CU_STREAM_MEM_OP_WRITE_VALUE_32 || kind == UM_CU_STREAM_MEM_OP_WRITE_VALUE_64)
            TRY(refuse_if_shared(operations[i].waitValue.address));
    }
    return 0;
}

#define OPERATIONS(suffix, version)                                                                        \
    ASYNC_ENTRY(cuStreamBatchMemOp, suffix, version,                                                       \
                (cu_stream stream, unsigned count, union cu_stream_operation *operations, unsigned flags), \
                TRY(refuse_any_shared(operations, count));                                                 \
                return REAL(stream, count, operations, flags);)

OPERATIONS(, 8000)
OPERATIONS(_v2, 11070)
