package unimem

import (
	"fmt"

	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/policy"
)

// Options configure a Runtime. The zero value is ready to use.
type Options struct {
	// Devices are "cuda", "cuda:1" and so on, "cpu", "sim", "wasm32" or "go". A name given twice is two devices, but
	// "go" must be the only one. If there are none, Open takes $UNIMEM_DEVICES (comma-separated), else the usable GPUs,
	// else "cpu" if there is a C++ compiler ("sim" with UNIMEM_CHECK=1), else "go".
	Devices  []string
	Protocol Protocol
	// MemoryLimit is the most memory to use on each device, in bytes. Data beyond it stays on the host,
	// where kernels use it in place. If it is 0, Open takes $UNIMEM_MEMORY_LIMIT, such as "512M" or
	// "4GiB", else what is free.
	MemoryLimit int64
	// HostMemoryLimit is the most shared memory to keep on the host, in bytes. Data beyond it stays on the devices, and
	// the host has only the blocks that it is using. If it is 0, Open takes $UNIMEM_HOST_MEMORY_LIMIT, else what the
	// machine or the control group can spare. So that faults can always be served, the host may have up to 16 MiB more.
	HostMemoryLimit int64
}

// A Protocol decides when data moves. It changes speed, never results.
type Protocol int

const (
	// Rolling is Lazy, but also uploads behind each sequential writer while it goes on, and fetches
	// ahead of each sequential reader.
	Rolling Protocol = iota
	// Lazy uploads what the host has written at a launch, and fetches a block when the host touches it.
	Lazy
)

var pagings = map[Protocol]policy.Paging{Rolling: policy.Rolling, Lazy: policy.Lazy}

// A Runtime owns some devices and the memory that they share with the host. Several may be open.
type Runtime engine.Runtime

func (rt *Runtime) engine() *engine.Runtime { return (*engine.Runtime)(rt) }

// Open starts a Runtime. A named device that is missing is an error, never replaced by another.
//
// If $UNIMEM_TRACE names a file, the Runtime writes a timeline there that Perfetto opens.
//
// The first call installs a SIGSEGV handler, which passes on every fault that is not in shared
// memory. Open fails if another handler has replaced that one since. The first call also changes one
// instruction of package syscall in memory, so that system calls work on shared slices, unless
// $UNIMEM_SYSCALLS is "off". Opening the go device does neither, and writes no timeline.
func Open(options Options) (*Runtime, error) {
	paging, ok := pagings[options.Protocol]
	if !ok {
		return nil, engine.Failed("open", fmt.Errorf("protocol %d is neither Rolling nor Lazy", options.Protocol))
	}
	rt, err := engine.Open(engine.Options{Devices: options.Devices, Paging: paging, MemoryLimit: options.MemoryLimit, HostMemoryLimit: options.HostMemoryLimit})
	return (*Runtime)(rt), err
}

// Close waits for the calls in progress and for all kernels, and then frees all of the Runtime's
// memory: touching one of its slices afterwards is a panic. Memory that is held, or that a system
// call is using, stays until that ends. Close returns a kernel's failure that no other call has met.
// Closing again does nothing.
//
// Kernels on wasm32 get one second. Then Close ends them, which counts as their failure.
func (rt *Runtime) Close() error { return rt.engine().Calls().Close() }

// Devices returns the Runtime's devices, in the order of their names in the options.
func (rt *Runtime) Devices() []*Device { return wrapDevices(rt.engine().Devices()) }

// Launch is [Stream.Launch] on the first device's default stream.
func (rt *Runtime) Launch(k *Kernel, g Grid, args ...any) error {
	return rt.engine().Launch(k.engine(), (*engine.Grid)(&g), args)
}

// Sync waits for the work that has been queued on every stream.
func (rt *Runtime) Sync() error { return rt.engine().Calls().Sync() }

// convertAll returns nil for an empty slice.
func convertAll[From, To any](from []From, convert func(From) To) []To {
	var to []To
	for _, v := range from {
		to = append(to, convert(v))
	}
	return to
}
