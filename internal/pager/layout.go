package pager

// #include "buffers.h"
import "C"

import (
	"unsafe"

	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/policy"
	"github.com/unimem/unimem/internal/syscalls"
	"github.com/unimem/unimem/internal/trace"
)

// These stop compiling when a Go constant and its C twin drift apart. layout_test.go compares the structs below.
var (
	_ [mem.HugePageBytes]byte      = [C.UM_HUGE_PAGE]byte{}
	_ [mem.ChunkBytes]byte         = [C.UM_CHUNK]byte{}
	_ [mem.GranuleBytes >> 20]byte = [1 << (C.UM_GRANULE_SHIFT - 20)]byte{}
	_ [policy.PieceBytes]byte      = [C.UM_PIECE_BYTES]byte{}
	_ [mem.MaxDevices]byte         = [C.UM_MAX_DEVICES]byte{}

	_ [mem.Reads]byte      = [C.UM_READS]byte{}
	_ [mem.Writes]byte     = [C.UM_WRITES]byte{}
	_ [mem.InPlace]byte    = [C.UM_IN_PLACE]byte{}
	_ [mem.Takes]byte      = [C.UM_TAKES]byte{}
	_ [mem.Peer]byte       = [C.UM_PEER]byte{}
	_ [mem.Concurrent]byte = [C.UM_CONCURRENT]byte{}
	_ [mem.Fixed]byte      = [C.UM_FIXED]byte{}
	_ [mem.Implied]byte    = [C.UM_IMPLIED]byte{}

	_ [trace.ReadFault]byte    = [C.UM_READ_FAULT]byte{}
	_ [trace.WriteFault]byte   = [C.UM_WRITE_FAULT]byte{}
	_ [trace.Eviction]byte     = [C.UM_EVICTION]byte{}
	_ [trace.MapInPlace]byte   = [C.UM_MAP_IN_PLACE]byte{}
	_ [trace.HostEviction]byte = [C.UM_HOST_EVICTION]byte{}
	_ [trace.Upload]byte       = [C.UM_UPLOAD]byte{}
	_ [trace.Fetch]byte        = [C.UM_FETCH]byte{}
	_ [trace.Zero]byte         = [C.UM_ZERO]byte{}
	_ [trace.Copy]byte         = [C.UM_COPY]byte{}
	_ [trace.Kernel]byte       = [C.UM_KERNEL]byte{}
	_ [trace.Argument]byte     = [C.UM_ARGUMENT]byte{}
	_ [trace.Reached]byte      = [C.UM_REACHED]byte{}

	_ [trace.NoCause]byte     = [C.UM_NO_CAUSE]byte{}
	_ [trace.Launch]byte      = [C.UM_FOR_LAUNCH]byte{}
	_ [trace.Fault]byte       = [C.UM_FOR_FAULT]byte{}
	_ [trace.Rolling]byte     = [C.UM_FOR_ROLLING]byte{}
	_ [trace.Call]byte        = [C.UM_FOR_CALL]byte{}
	_ [trace.Held]byte        = [C.UM_FOR_HELD]byte{}
	_ [trace.Prefetch]byte    = [C.UM_FOR_PREFETCH]byte{}
	_ [trace.Evicted]byte     = [C.UM_FOR_EVICTION]byte{}
	_ [trace.Limit]byte       = [C.UM_FOR_LIMIT]byte{}
	_ [trace.HostLimit]byte   = [C.UM_FOR_HOST_LIMIT]byte{}
	_ [trace.Advice]byte      = [C.UM_FOR_ADVICE]byte{}
	_ [trace.Thrashing]byte   = [C.UM_FOR_THRASHING]byte{}
	_ [trace.OtherDevice]byte = [C.UM_FOR_OTHER_DEVICE]byte{}
	_ [trace.Fixed]byte       = [C.UM_FOR_FIXED]byte{}
	_ [trace.Concurrent]byte  = [C.UM_FOR_CONCURRENT]byte{}
	_ [trace.Reads]byte       = [C.UM_FOR_READS]byte{}
	_ [trace.Writes]byte      = [C.UM_FOR_WRITES]byte{}

	_ [syscalls.NoBuffer]byte     = [C.UM_NO_BUFFER]byte{}
	_ [syscalls.Bytes]byte        = [C.UM_BYTES]byte{}
	_ [syscalls.Vector]byte       = [C.UM_VECTOR]byte{}
	_ [syscalls.Message]byte      = [C.UM_MESSAGE]byte{}
	_ [syscalls.Messages]byte     = [C.UM_MESSAGES]byte{}
	_ [syscalls.GranuleShift]byte = [C.UM_GRANULE_SHIFT]byte{}
	_ [syscalls.Granules]byte     = [C.UM_GRANULES]byte{}

	_ [unsafe.Sizeof(syscalls.Call{})]byte = [104]byte{} // the assembly's frame has room for this
)

// The C structs that Go code uses through twins of its own. A test cannot import C.
type (
	cAccess   = C.struct_um_access
	cGrid     = C.struct_um_grid
	cActivity = C.struct_um_activity
	cEvent    = C.struct_um_event
	cCounters = C.struct_um_counters
	cPaging   = C.struct_um_paging
	cCall     = C.struct_um_call
)
