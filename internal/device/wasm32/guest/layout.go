package guest

import "github.com/unimem/unimem/internal/device"

// An instance's linear memory, from offset 0 up. All but the window is private to the instance.
//
//	the module's own memory   as large as the module declares
//	the stack                 grows down from StackTop, and is checked
//	the Canary                at StackTop
//	the Record and arguments  from RecordAt
//	the window's allocations  from device.WindowStart to device.WindowEnd
//	the scratchpad            ends where the memory ends, so that running over its end traps
const (
	PageBytes = 1 << 16

	// RecordAt and Record are compiled into users' modules by wasm/include/unimem_wasm.h, and cannot change.
	RecordAt    = 0xff0000
	ArgumentsAt = RecordAt + 256

	// A write past the end of a local array meets the Canary first. Unnoticed, it would go on to change the
	// arguments of later threads, and how many there are.
	StackTop = RecordAt - 16
	Canary   = 0x6b9d_e5c3

	MaxScratchpadBytes = 256 << 10
	MemoryBytes        = device.WindowEnd + MaxScratchpadBytes

	minStackBytes = 1 << 20
	maxOwnBytes   = RecordAt - minStackBytes
	// A function that calls no other may use a little below the stack pointer without moving it.
	redZoneBytes = 4096 - (RecordAt - StackTop)
)

// A Record tells a kernel where in its launch it is.
type Record struct {
	Thread, Block, Threads, Blocks [3]uint32
	Scratchpad, ScratchpadBytes    uint32
}

// Each argument has a slot that a host's address fits in, and fills it from the start.
const (
	slotBytes = 8
	maxParams = 256
)

// What a prepared module exports besides its own, if it has them.
const (
	StackPointerExport = "unimem stack pointer"
	StartExport        = "unimem start"
	// InitializeExport is the module's own, by WASI's convention for running constructors.
	InitializeExport = "_initialize"
	// A kernel's symbol is this and its name. The function runs the threads of one block.
	driverPrefix = "unimem block of "
)

// What a module may import.
const (
	HostModule = "unimem"
	DMAGet     = "dma_get"
	DMAPut     = "dma_put"
	DMAWait    = "dma_wait"
)

// HostFunctions gives the number of each one's parameters, all i32. None has a result.
var HostFunctions = map[string]int{DMAGet: 4, DMAPut: 4, DMAWait: 1}
