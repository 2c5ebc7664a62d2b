package cudatest

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdlib.h>
#include "control.h"

// Calls one of the functions of control.h.
static void control(void *function, void *argument) { ((void (*)(void *))function)(argument); }
*/
import "C"

import (
	"cmp"
	"os"
	"unsafe"
)

// A Machine is what the stand-in pretends to find. Until [SetMachine] it has one [Idle] GPU.
type Machine struct {
	Version int // of the driver, 1000 × major + 10 × minor; 0 is 13.0
	GPUs    []GPU

	NoPeerAccess, NoPeerAtomics, NoNVML bool
}

// A GPU is one of a Machine's.
type GPU struct {
	Arch   int   // 90 for sm_90
	Memory int64 // in bytes
	Taken  int64 // by other processes, which exist if this is not 0
	Mode   ComputeMode
	Lacks  Attribute
}

// A ComputeMode says how many processes may use a GPU at once.
type ComputeMode int

// The zero ComputeMode allows any number.
const (
	Prohibited ComputeMode = 2
	Exclusive  ComputeMode = 3
)

// An Attribute is a CUdevice_attribute.
type Attribute int

// HostPointers is the use of pinned memory at the host's address, which GPUs lack under WSL2.
const HostPointers Attribute = 91

// These are common states of a GPU.
var (
	Idle = GPU{Arch: 90, Memory: 8 << 30}
	Busy = GPU{Arch: 90, Memory: 8 << 30, Taken: 1 << 30, Mode: Exclusive}
	Full = GPU{Arch: 90, Memory: 8 << 30, Taken: 8<<30 - 10<<20}
)

// SetMachine comes before the process's first use of the driver. Later calls may change only Taken.
func SetMachine(m Machine) {
	c := C.struct_stand_in_machine{
		version: C.int(cmp.Or(m.Version, 13000)), gpu_count: C.int(len(m.GPUs)),
		peer_access: C.bool(!m.NoPeerAccess), peer_atomics: C.bool(!m.NoPeerAtomics), nvml: C.bool(!m.NoNVML),
	}
	for i, g := range m.GPUs {
		c.gpus[i] = C.struct_stand_in_gpu{C.int(g.Arch), C.size_t(g.Memory), C.size_t(g.Taken), C.int(g.Mode), C.int(g.Lacks)}
	}
	C.control(symbol("stand_in_set_machine"), unsafe.Pointer(&c))
}

// A Failure has calls of one function return an error, and do nothing.
type Failure struct {
	Function    string // such as "cuMemCreate", with no suffix such as _v2
	Error       int    // a CUresult
	After       int    // calls that still work
	Times       int    // calls that then fail; 0 is 1
	EndsContext bool   // the error is sticky
}

// Fail plans a failure.
func Fail(f Failure) {
	c := C.struct_stand_in_failure{error: C.int(f.Error), after: C.int(f.After), times: C.int(cmp.Or(f.Times, 1)), ends_context: C.bool(f.EndsContext)}
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&c.function)), len(c.function)-1), f.Function)
	C.control(symbol("stand_in_fail"), unsafe.Pointer(&c))
}

// CancelFailures returns how many calls had yet to fail.
func CancelFailures() int {
	var unspent C.int
	C.control(symbol("stand_in_cancel_failures"), unsafe.Pointer(&unspent))
	return int(unspent)
}

// Usage is what the process has of the stand-in's machine.
type Usage struct {
	Contexts                                []int // the GPUs that have one
	DeviceBytes, PinnedBytes, ReservedBytes int64
	Modules, Graphs                         int // of the graphs, those that can be launched
}

// Used returns the usage now.
func Used() Usage {
	var c C.struct_stand_in_usage
	C.control(symbol("stand_in_get_usage"), unsafe.Pointer(&c))
	u := Usage{DeviceBytes: int64(c.device_bytes), PinnedBytes: int64(c.pinned_bytes), ReservedBytes: int64(c.reserved_bytes), Modules: int(c.modules), Graphs: int(c.graphs)}
	for gpu := range C.STAND_IN_MOST_GPUS {
		if c.contexts>>gpu&1 != 0 {
			u.Contexts = append(u.Contexts, gpu)
		}
	}
	return u
}

func symbol(name string) unsafe.Pointer { return symbolIn(os.Getenv("UNIMEM_LIBCUDA"), name) }

// symbolIn panics if the library lacks the symbol, which is a mistake in the test.
func symbolIn(library, name string) unsafe.Pointer {
	cLibrary, cName := C.CString(library), C.CString(name)
	defer C.free(unsafe.Pointer(cLibrary))
	defer C.free(unsafe.Pointer(cName))
	found := C.dlsym(C.dlopen(cLibrary, C.RTLD_NOW), cName)
	if found == nil {
		panic("cudatest: the driver " + library + " has no " + name)
	}
	return found
}
