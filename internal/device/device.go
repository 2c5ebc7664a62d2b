package device

// #include "device.h"
import "C"

import (
	_ "embed"
	"unsafe"

	"github.com/unimem/unimem/internal/image"
	"github.com/unimem/unimem/internal/kernel"
)

// Go rebuilds a package when one that it imports changes, but not for a header in another folder.
// This makes every edit of the header a change of this package.
//
//go:embed device.h
var _ string

// Table is a struct um_device.
type Table C.struct_um_device

// SetCostlyFences has the pager make fences only as they are needed.
func (t *Table) SetCostlyFences() { t.costly_fences = true }

// Info describes a device to people. Decisions go by [Capabilities].
type Info struct {
	Name         string // the hardware's
	Kind         string // the back end's, such as "cuda"
	Memory, Free int64

	Multiprocessors int
	Arch            string
}

// Memory is the host's side of a Runtime: a file that is mapped whole at Base, for the user, and
// again at Base+Bytes, for transfers.
type Memory struct {
	Base  uintptr
	Bytes int64
	File  int
	// SimFile is as long, and holds the memory of every simulated device: an address has one home.
	SimFile int
}

// A Device is safe for concurrent use, but for Attach and Close.
type Device interface {
	Info() Info
	Capabilities() Capabilities
	// Attach comes once, before any method below it.
	Attach(Memory) error
	Table() *Table
	// Back maps device memory at addr. It wraps errs.ErrOutOfMemory when there is none left.
	Back(addr uintptr, bytes int64) error
	// Unback undoes one Back. It does not wait for work that uses the range.
	Unback(addr uintptr, bytes int64) error
	// MapInPlace has the device use the host's memory at addr, which the table has pinned if it pins.
	MapInPlace(addr uintptr, bytes int64) error
	// UnmapInPlace undoes one MapInPlace, and the pinning. It may wait for all work on the device.
	UnmapInPlace(addr uintptr, bytes int64) error
	// Reaches reports whether this discrete device can use the memory that owner backs.
	Reaches(owner Device) bool
	// MapPeer has it do so for the range of one Back.
	MapPeer(addr uintptr, bytes int64) error
	// UnmapPeer undoes that, just before the owner's Unback. It does not wait for work that uses the range.
	UnmapPeer(addr uintptr, bytes int64) error
	// Compile compiles and loads CUDA C++.
	Compile(kernel.Source) (Module, error)
	// Load loads the code of an image that suits the device best. It needs no compiler.
	Load(*image.Image) (Module, error)
	// Occupancy returns how many thread blocks of f run at once. A block of this size is within f's limits.
	Occupancy(f *Function, threads, sharedBytes int) (int, error)
	// Checker returns nil unless the device checks its kernels.
	Checker() Checker
	// Refusal explains a negative status of the table's launch.
	Refusal(status int) error
	// Close also unloads the modules. The device's queues must be closed first.
	Close() error
}

// A Reserver is a device that can only use addresses that it has reserved itself. All Reservers have one
// driver, which maps an address once for all of them.
type Reserver interface {
	// Reserve maps exactly this range, with no access, and reports false if it is taken.
	Reserve(addr uintptr, bytes int64) (bool, error)
	Unreserve(addr uintptr, bytes int64)
}

// A Starter is a device that takes nothing of the hardware until Start. Before that, it can be attached and reserve
// addresses, its queues can be opened, fenced and waited for, and it can make modules, whose functions have no handle yet.
type Starter interface {
	// Start comes before any work or mapping. After a failure it may be called again.
	Start() error
	Started() bool
}

// Started reports whether d can take work.
func Started(d Device) bool {
	starter, ok := d.(Starter)
	return !ok || starter.Started()
}

// An Exposer is a device on whose queues other libraries can put work.
type Exposer interface {
	// Expose calls f with the driver's handle of one of the table's queues. The caller has locked its
	// thread, which is ready for the driver's calls meanwhile.
	Expose(queue unsafe.Pointer, f func(stream uintptr))
}

// A Module is a program that a device has loaded.
type Module interface {
	Function(name string) (Function, error)
	Variable(name string) (Variable, error)
	// Set fills a variable before it returns. None of the module's kernels may be unfinished.
	Set(v Variable, data []byte) error
	// Get is the reverse of Set.
	Get(v Variable, data []byte) error
	// Unload comes last, once the module's kernels have finished or the device is lost.
	Unload() error
}

// A Renamer is a module whose device names a failed kernel by itself, and not by the pager's description.
type Renamer interface {
	// FunctionCalled is Function, for a kernel that failures are to call shown.
	FunctionCalled(name, shown string) (Function, error)
}

// A Variable is a module's __device__ or __constant__ variable.
type Variable struct {
	Addr uintptr // on the device
	Type kernel.Param
}

// A Function is a kernel that is ready to launch.
type Function struct {
	Handle         uintptr
	Signature      kernel.Signature
	Traits         kernel.Traits
	MaxThreads     int  // in a block
	MaxSharedBytes int  // of dynamic shared memory
	Prints         bool // its module may call printf, whose text the device keeps until the table's flush
	Uncounted      bool // it stands for a copy, a fill or a graph, and does not count as a launch
	Stateless      bool // see kernel.Info
	Checked        bool // the device's Checker sees each of its accesses

	StaticSharedBytes int    // see kernel.Info; only for the device's own Occupancy
	SharedRemedy      string // if not empty, how to get more than MaxSharedBytes
}
