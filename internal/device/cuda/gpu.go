package cuda

// #include "driver.h"
import "C"

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/unimem/unimem/internal/errs"
)

// A gpu is one card. Starting it retains its primary context, which CUDA libraries in the same process share.
// That is kept until the process ends, since making it takes longer than most programs run.
type gpu struct {
	driver *Driver
	handle C.int
	name   string
	arch   int
	memory int64
	table  *C.struct_um_device
	gather sync.Once // loads unimem's own kernel

	multiprocessors int

	starting sync.Mutex
	started  atomic.Bool
	context  C.cu_context // guarded by starting until started
}

var (
	gpusMu sync.Mutex
	gpus   = map[int]*gpu{}
)

// Chunks are multiples of this, so the driver's granularity must divide it.
const hugePage = 2 << 20

var requirements = []struct {
	attribute C.unsigned
	want      C.int
	problem   string
}{
	{C.UM_CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, 1, "has no virtual memory management"},
	{C.UM_CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED, 1, "cannot pin host memory"},
	{C.UM_CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM, 1, "cannot use host memory at the host's address"},
	{C.UM_CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES, 0, "shares the host's page tables, and unimem needs them apart"},
}

func findGPU(ordinal int) (*gpu, error) {
	driver, err := Load()
	if err != nil {
		return nil, err
	}
	if ordinal >= driver.GPUs {
		return nil, fmt.Errorf("%w: the driver finds %d GPUs, numbered from 0", errs.ErrNoDevice, driver.GPUs)
	}
	gpusMu.Lock()
	defer gpusMu.Unlock()
	if g := gpus[ordinal]; g != nil {
		if failure := C.um_cuda_failure(g.table); failure != 0 {
			return nil, fmt.Errorf("%w: %s; only a new process can use this GPU again", errs.ErrDeviceLost, describe(failure))
		}
		return g, nil
	}

	var (
		handle              C.int
		name                [256]C.char
		memory, granularity C.size_t
	)
	if err := check("query the GPU", C.um_cuda_describe(C.int(ordinal), &handle, &name[0], C.int(len(name)), &memory, &granularity)); err != nil {
		return nil, err
	}
	g := &gpu{driver: driver, handle: handle, name: C.GoString(&name[0]), memory: int64(memory)}
	for _, r := range requirements {
		if C.um_cuda_attribute(handle, r.attribute) != r.want {
			return nil, fmt.Errorf("%w: %s %s", errs.ErrNoDevice, g.name, r.problem)
		}
	}
	if g.computeMode() == C.UM_CU_COMPUTEMODE_PROHIBITED {
		return nil, fmt.Errorf("%w: the compute mode of %s is prohibited; change it with nvidia-smi -c", errs.ErrNoDevice, g.name)
	}
	if granularity == 0 || hugePage%granularity != 0 {
		return nil, fmt.Errorf("%w: %s maps memory in units of %d bytes, which do not divide 2 MiB", errs.ErrNoDevice, g.name, granularity)
	}
	g.arch = int(10*C.um_cuda_attribute(handle, C.UM_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
		C.um_cuda_attribute(handle, C.UM_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR))
	g.multiprocessors = int(C.um_cuda_attribute(handle, C.UM_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT))
	g.table = C.um_cuda_table()
	if g.table == nil {
		return nil, errs.ErrOutOfMemory
	}
	gpus[ordinal] = g
	return g, nil
}

// startedGPU returns any that has a context, or nil.
func startedGPU() *gpu {
	gpusMu.Lock()
	defer gpusMu.Unlock()
	for _, g := range gpus {
		if g.Started() {
			return g
		}
	}
	return nil
}

func (g *gpu) computeMode() C.int {
	return C.um_cuda_attribute(g.handle, C.UM_CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)
}

// A context takes up to about half of this, and a Runtime leaves 256 MiB alone.
const leastUsefulMemory = 1 << 30

// A Vacancy is what is known of a GPU's other users without making a context.
type Vacancy int

const (
	// Vacant means that the GPU has room, and that no other process can take it for itself.
	Vacant Vacancy = iota
	// Uncertain means that only Start can tell.
	Uncertain
	// Occupied means that other processes have filled the GPU, or that one has it to itself.
	Occupied
)

func (g *gpu) Vacancy() Vacancy {
	if C.um_cuda_has_context(g.handle) {
		return Vacant
	}
	use := g.use()
	isExclusive := g.computeMode() == C.UM_CU_COMPUTEMODE_EXCLUSIVE_PROCESS
	switch {
	case use.free < min(leastUsefulMemory, g.memory/2), isExclusive && use.hasProcesses:
		return Occupied
	case isExclusive, !use.known:
		return Uncertain
	}
	return Vacant
}

// contextIfStarted is for the calls that work with no context too.
func (g *gpu) contextIfStarted() C.cu_context {
	if !g.Started() {
		return nil
	}
	return g.context
}

func (g *gpu) Started() bool { return g.started.Load() }

func (g *gpu) Start() error {
	if g.Started() {
		return nil
	}
	g.starting.Lock()
	defer g.starting.Unlock()
	if g.Started() {
		return nil
	}
	if g.context == nil {
		var context C.cu_context
		if err := check("make a context on "+g.name, C.um_cuda_retain(g.handle, &context)); err != nil {
			return err
		}
		g.context = context
	}
	if err := check("make streams on "+g.name, C.um_cuda_start(g.table, g.context)); err != nil {
		return err
	}
	g.started.Store(true)
	return nil
}
