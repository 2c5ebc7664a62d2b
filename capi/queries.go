package main

// #include "driver.h"
import "C"

import (
	"errors"
	"fmt"
	"math/bits"

	"github.com/unimem/unimem/internal/mem"
)

// The driver's queries get the answers that they would for managed memory.

func store[T any](l *library, addr C.uintptr_t, value T) error {
	if addr == 0 {
		return errors.New("the place for the value is NULL")
	}
	ours := mem.BytesOf([]T{value})
	return l.copyBytes(mem.BytesAt(spanAt(addr, C.size_t(len(ours)))), ours)
}

//export um_go_pointer_attribute
func um_go_pointer_attribute(value C.uintptr_t, attribute C.uint, addr C.uintptr_t) C.int {
	return serve(func(l *library) error {
		l.mu.Lock()
		a := l.allocationAtLocked(uintptr(addr))
		l.mu.Unlock()
		if a == nil {
			return errNotShared(uintptr(addr))
		}
		const readsAndWrites = 3
		switch attribute {
		case C.UM_CU_POINTER_ATTRIBUTE_CONTEXT:
			return store(l, value, l.contextOf(a))
		case C.UM_CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
			return store[int32](l, value, C.UM_CU_MEMORYTYPE_DEVICE)
		case C.UM_CU_POINTER_ATTRIBUTE_DEVICE_POINTER, C.UM_CU_POINTER_ATTRIBUTE_HOST_POINTER:
			return store(l, value, addr)
		case C.UM_CU_POINTER_ATTRIBUTE_BUFFER_ID, C.UM_CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID:
			return store(l, value, 1<<62+a.serial) // beyond the driver's own
		case C.UM_CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
			return store(l, value, int32(a.origin.gpu))
		case C.UM_CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, C.UM_CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
			return store(l, value, a.Addr)
		case C.UM_CU_POINTER_ATTRIBUTE_RANGE_SIZE, C.UM_CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
			return store(l, value, a.Bytes)
		case C.UM_CU_POINTER_ATTRIBUTE_IS_MANAGED, C.UM_CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, C.UM_CU_POINTER_ATTRIBUTE_MAPPED:
			return store[int32](l, value, 1)
		case C.UM_CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE, C.UM_CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE,
			C.UM_CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE:
			return store[int32](l, value, 0)
		case C.UM_CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
			return store[int32](l, value, readsAndWrites)
		case C.UM_CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES, C.UM_CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
			return store[int64](l, value, 0)
		}
		return fmt.Errorf("shared memory has no pointer attribute %d", attribute)
	})
}

func (l *library) contextOf(a *allocation) uintptr {
	if d := l.gpuNumbered(a.origin.gpu); a.origin.context == 0 && d != nil {
		return d.gpu.Context()
	}
	return a.origin.context
}

// commonHints returns the hints that all pages of a span have.
func (a *allocation) commonHints(span mem.Span) (common hints) {
	isFirst := true
	for _, h := range a.allHints() {
		if !h.Overlaps(span) {
			continue
		}
		if isFirst {
			common, isFirst = h.hints, false
		}
		common.readMostly = common.readMostly && h.readMostly
		common.accessedBy &= h.accessedBy
		if h.preferred != common.preferred {
			common.preferred = C.struct_cu_location{}
		}
		if h.prefetched != common.prefetched {
			common.prefetched = C.struct_cu_location{}
		}
	}
	return common
}

//export um_go_range_attribute
func um_go_range_attribute(value C.uintptr_t, valueBytes C.size_t, attribute C.uint, addr C.uintptr_t, bytes C.size_t) C.int {
	return serve(func(l *library) error {
		span := spanAt(addr, bytes)
		var h hints
		if err := l.withRange(span, func(a *allocation) { h = a.commonHints(span) }); err != nil {
			return err
		}
		isList := attribute == C.UM_CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY
		if valueBytes != 4 && (!isList || valueBytes == 0 || valueBytes%4 != 0) {
			return fmt.Errorf("the value of range attribute %d cannot have %d bytes", attribute, valueBytes)
		}
		if isList {
			return l.storeDevices(value, int(valueBytes/4), h.accessedBy)
		}
		number, err := h.attribute(attribute)
		if err != nil {
			return err
		}
		return store(l, value, number)
	})
}

func (h hints) attribute(attribute C.uint) (C.int, error) {
	switch attribute {
	case C.UM_CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY:
		if h.readMostly {
			return 1, nil
		}
		return 0, nil
	case C.UM_CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION:
		return deviceNumber(h.preferred), nil
	case C.UM_CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE:
		return C.int(h.preferred._type), nil
	case C.UM_CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID:
		return h.preferred.id, nil
	case C.UM_CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION:
		return deviceNumber(h.prefetched), nil
	case C.UM_CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE:
		return C.int(h.prefetched._type), nil
	case C.UM_CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID:
		return h.prefetched.id, nil
	}
	return 0, fmt.Errorf("%d is no CUmem_range_attribute", attribute)
}

// storeDevices lists a set of hints.accessedBy, and fills the list's other places with no device.
func (l *library) storeDevices(list C.uintptr_t, places int, set uint64) error {
	for i := range places {
		number := int32(C.UM_CU_DEVICE_INVALID)
		if set != 0 {
			number = int32(bits.TrailingZeros64(set)) + C.UM_CU_DEVICE_CPU
			set &= set - 1
		}
		if err := store(l, list+C.uintptr_t(4*i), number); err != nil {
			return err
		}
	}
	return nil
}
