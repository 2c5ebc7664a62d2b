// Package gokernel describes a kernel that is written in Go, as the translator hands it to the engine.
//
// The kernel's CUDA C++ has one function, which takes three parameters: the bytes of the Go struct, the n of a call of
// For, and the address of an [Alarm].
package gokernel

import (
	"unsafe"

	"github.com/unimem/unimem/internal/mem"
)

const (
	// MostBytes limits a kernel's struct. CUDA takes 32,764 bytes of parameters, and the struct is followed by two words.
	MostBytes = 32744
	// MostSharedBytes limits all of a kernel's calls of gpu.Shared together.
	MostSharedBytes = 48 << 10

	// SymbolPrefix begins each kernel's Symbol.
	SymbolPrefix = "go_"
	// ImageSuffix ends the name of each file that gpu.Register takes for an image.
	ImageSuffix = ".unimem"
)

// A Kernel is a struct type with its method At or Run. Nothing changes it once it is made.
type Kernel struct {
	Name string // of the type, for errors and traces
	// Symbol names the function in Source. It ends with a digest of Source, so code that has it is a build of that text.
	Symbol string
	Source string
	// Images returns the images that may have Symbol. It may be nil.
	Images func() [][]byte `json:"-"`

	Size   uintptr // of the struct
	Fields []Field
	// FollowsPointers is set if the kernel may use memory through a Ptr, or make one.
	FollowsPointers bool
	// WritesThroughPointers is set if it may also write there.
	WritesThroughPointers bool
	// IsShort is set for a method At that does little. On a GPU its function works with any number of thread blocks.
	IsShort bool
	// Cooperates is set if the kernel has a barrier or a warp function.
	Cooperates bool
}

// WideSuffix, after the Symbol of a method Run, names a second function for a GPU. That one has so few registers that a
// thread block can have 1024 threads.
const WideSuffix = "_wide"

// A Field is a slice or a pointer within the struct.
type Field struct {
	Name      string  // such as "x", "mesh.points" or "rows[2]"
	Offset    uintptr // in the struct
	ElemBytes uintptr
	ElemAlign uintptr  // a power of two
	Mode      mem.Mode // 0 if the kernel does not touch the elements
	Extent    Extent
}

// An Extent says which elements of a Field the kernel may touch.
type Extent uint8

const (
	One      Extent = iota // the field is a pointer
	FirstN                 // as many as For has indexes, or all if there are fewer
	Length                 // all
	Capacity               // also those past the length, since the kernel slices the field anew
)

// Access returns the memory that the kernel may touch through the field, given the struct and the n of For. It may have
// no bytes.
func (f *Field) Access(value unsafe.Pointer, n int) mem.Access {
	field := unsafe.Add(value, f.Offset)
	address, count := uintptr(*(*unsafe.Pointer)(field)), 1
	switch {
	case address == 0 || f.Mode == 0:
		count = 0
	case f.Extent == FirstN:
		count = min(n, len(*(*[]byte)(field)))
	case f.Extent == Length:
		count = len(*(*[]byte)(field))
	case f.Extent == Capacity:
		count = cap(*(*[]byte)(field))
	}
	return mem.Access{Span: mem.Span{Addr: address, Bytes: int64(count) * int64(f.ElemBytes)}, Mode: f.Mode}
}

// An Alarm is where the threads of a stream's kernels report a panic. It lies in the host's memory, and starts as zeros.
// The first thread that panics changes Claimed to 1 with a compare-and-swap, writes Text, and then sets Raised to 1.
// All others leave the Alarm alone.
type Alarm struct {
	Claimed, Raised uint32
	// Text ends at its first zero byte, and always has one. For example:
	//
	//	kernel saxpy, at kernels.go:12: index out of range [5] with length 5
	Text [248]byte
}
