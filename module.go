package unimem

import (
	"github.com/unimem/unimem/internal/engine"
)

// A Module is a set of kernels and variables, loaded on each of a Runtime's devices until it or
// the Runtime closes.
type Module engine.Module

func (m *Module) engine() *engine.Module { return (*engine.Module)(m) }

// A Kernel is a __global__ function that can be launched on any device of its Runtime.
type Kernel engine.Kernel

func (k *Kernel) engine() *engine.Kernel { return (*engine.Kernel)(k) }

// Occupancy returns how many blocks of the kernel d runs at once, if each has that many threads and that
// [Grid.SharedBytes]. It is a multiple of [DeviceInfo.Multiprocessors], and the most that a [Grid.Cooperative]
// launch may have. A block that the kernel cannot be launched with is an error.
func (k *Kernel) Occupancy(d *Device, threads, sharedBytes int) (int, error) {
	return k.engine().Occupancy(d.engine(), threads, sharedBytes)
}

// Compile compiles CUDA C++ for every device, or finds it in the cache on disk. An error carries the
// compiler's messages, which call the source kernel.cu. On the go device it is [ErrNoCompiler].
func (rt *Runtime) Compile(source string, options ...CompileOption) (*Module, error) {
	m, err := rt.engine().Calls().Compile(source, unwrapCompileOptions(options))
	return (*Module)(m), err
}

// Load loads an image from [Build], which must have a target for every device. It compiles nothing,
// so a GPU needs only its driver. An image is code that the program runs: load only what you trust.
//
// If all devices are GPUs, Load also takes plain PTX, a cubin or a fatbin. Those have no signatures:
// arguments are checked by size alone, and a slice counts as written unless it is marked with [In].
//
// A WebAssembly module is loaded on the wasm32 devices alone, and all other code on the others alone.
func (rt *Runtime) Load(data []byte) (*Module, error) {
	m, err := rt.engine().Calls().Load(data)
	return (*Module)(m), err
}

// Kernel returns the kernel that the source calls name, such as "add" or "ns::add", or an
// [Instance] such as "scale<float>".
func (m *Module) Kernel(name string) (*Kernel, error) {
	k, err := m.engine().Kernel(name)
	return (*Kernel)(k), err
}

// SetGlobal sets a __device__ or __constant__ variable on every device. Kernels that were launched
// before see the old value and later ones the new, so it waits for the module's unfinished kernels.
//
// The value must fill the variable exactly. It is what a kernel's parameter of that type would
// take, or a slice of the variable's elements, in Go memory or shared. The slice is copied.
//
// If the value holds a [Ptr] or a [Ptr32], later launches of the module's kernels use all of the allocation that it
// points into, until the variable is set again or the allocation is freed. They only read it through a pointer to const.
func (m *Module) SetGlobal(name string, value any) error { return m.engine().SetGlobal(name, value) }

// Global reads a __device__ or __constant__ variable into what a pointer points at, or into a slice. Either may be
// in Go memory or shared. It first waits for the module's unfinished kernels on the device that it reads from.
//
// The destination must have a type that [Module.SetGlobal] would take for the variable. So an *int takes any integer
// that an int can hold, and a *float64 also takes a float.
//
// Each device has its own copy of the variable. Global reads that of the device on which one of the module's kernels
// was last launched, and before any launch that of the first device.
func (m *Module) Global(name string, into any) error { return m.engine().Global(name, into) }

// Close waits for the module's kernels that have been launched, and unloads it. On a GPU the driver
// also waits for all other kernels. Any later use of the module or of its kernels is [ErrClosed].
// Closing again, or after the Runtime, does nothing.
func (m *Module) Close() error { return m.engine().Close() }
