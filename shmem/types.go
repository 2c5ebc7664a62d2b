package shmem

import "github.com/unimem/unimem"

// These declarations are the same in every build.

// Options configure a [Run]. The zero value is ready to use.
type Options struct {
	// PEs is how many this process hosts. 0 means 1.
	PEs int
	// Runtime is the PEs'. If it is nil, Run opens the default devices, and closes them again. The PEs are
	// dealt over the first device and those that share memory and atomics with it. MPI ranks on one
	// machine spread over all devices of its kind.
	Runtime *unimem.Runtime
	// HeapBytes is the most symmetric memory of one PE, and must be the same in all processes. If it is 0,
	// Run takes $NVSHMEM_SYMMETRIC_SIZE or $NVSHMEM_HEAP_SIZE, else 1 GiB. A device gives the memory as
	// [Make] needs it, apart from the Runtime's MemoryLimit, and gets it back when Run returns.
	HeapBytes int64
	// KeepMPI says that another Run follows. Otherwise Run finalises the MPI that a Run has initialised,
	// which cannot be undone.
	KeepMPI bool
}

// A Word is an integer that atomics and waits take. Those on one word are atomic with each other, whether
// they come from Go or from kernels, and from whatever machine.
type Word interface {
	~int32 | ~uint32 | ~int64 | ~uint64 | ~int | ~uint
}

// A SignalOp is what [PutSignal] does to its signal.
type SignalOp int

// These store the value or add it, as NVSHMEM_SIGNAL_SET and NVSHMEM_SIGNAL_ADD do.
const (
	SignalSet SignalOp = iota
	SignalAdd
)

// A Comparison is what [WaitUntil] waits for.
type Comparison int

// The word stands on the left: Greater waits for word > value. These have the values of NVSHMEM_CMP_EQ and its like.
const (
	Equal Comparison = iota
	NotEqual
	Greater
	LessOrEqual
	Less
	GreaterOrEqual
)

// A Number is what [AllReduce] takes.
type Number interface {
	Word | ~int8 | ~uint8 | ~int16 | ~uint16 | ~float32 | ~float64
}

// An Op is how [AllReduce] combines elements.
type Op int

// These combine by +, *, min and max. The last two are those of Go, which give NaN if any element is.
const (
	Sum Op = iota
	Product
	Min
	Max
)
