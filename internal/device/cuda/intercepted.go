package cuda

// #include "intercepted.h"
import "C"

import (
	"unsafe"

	"github.com/unimem/unimem/internal/device"
)

// These stand for the kernels and the copies that the program queues by itself. What a kernel prints is left to CUDA.
var (
	InterceptedLaunch = device.Function{Handle: C.UM_INTERCEPTED_KERNEL}
	InterceptedCopy   = device.Function{Handle: C.UM_INTERCEPTED_KERNEL, Uncounted: true}
)

// ServeCProgram comes first in a process whose program may use CUDA itself. Such a process has one PE at most, for which
// the driver's default number of connections is enough.
func ServeCProgram() {
	WantsConnections = false
	C.um_cuda_leaves_no_context = true
}

// A Work is a call of the program's that puts something on one of its streams. It lies in the caller's C memory.
type Work C.struct_um_cuda_work

func (w *Work) c() *C.struct_um_cuda_work { return (*C.struct_um_cuda_work)(w) }

// Locate finds out about the work's stream, and comes before all other methods.
func (w *Work) Locate() error {
	if w.context != 0 {
		return nil // C has done it
	}
	if _, err := Load(); err != nil {
		return err
	}
	return check("find the stream", C.um_cuda_locate(w.c()))
}

// GPU returns the driver's number for the stream's GPU.
func (w *Work) GPU() int { return int(w.gpu) }

// Captured reports whether the work goes into a graph, and does not run now.
func (w *Work) Captured() bool { return bool(w.captured) }

// Params returns the parameters with which a queue takes the work. Ordered work comes after all of the queue's earlier
// work. Other work may overtake what the program has put on its other streams.
func (w *Work) Params(ordered bool) []byte {
	w.ordered = C.bool(ordered)
	return unsafe.Slice((*byte)(unsafe.Pointer(w)), unsafe.Sizeof(*w))
}

// Run puts the work on its stream, with no regard to any queue.
func (w *Work) Run() error { return check("the driver refused", C.um_cuda_run(w.c())) }

// Await waits for all that is on the work's stream.
func (w *Work) Await() error {
	w.result = C.um_cuda_await_stream(w.stream)
	return check("wait for the stream", w.result)
}

// Context returns the CUcontext of the work's stream.
func (w *Work) Context() uintptr { return uintptr(w.context) }

// AwaitContext waits for all work in a CUcontext, as cudaFree does. It needs no Locate.
func (w *Work) AwaitContext(context uintptr) error {
	w.result = C.um_cuda_await_context(C.uintptr_t(context))
	return check("wait for the GPU", w.result)
}

// StreamIsIdle reports whether Await would return at once.
func (w *Work) StreamIsIdle() bool { return bool(C.um_cuda_is_idle(w.stream)) }

// Describe returns the symbol and the parameters' sizes of a CUfunction or a CUkernel that the work launches. It reports
// false for a driver before CUDA 12.4.
func (w *Work) Describe(handle uintptr) (symbol string, sizes []int, ok bool) {
	function := C.uintptr_t(handle)
	name := C.um_cuda_describe_intercepted(w.context, &function)
	for name != nil {
		size := C.um_cuda_intercepted_param(w.context, function, C.size_t(len(sizes)))
		if size == 0 {
			break
		}
		sizes = append(sizes, int(size))
	}
	return C.GoString(name), sizes, name != nil
}

// LegacyStream is CUDA's default stream.
const LegacyStream = 1

// Order has later work on one stream wait for the work that another has now. It refuses a stream
// that is being captured, and leaves the capture valid.
func (d *Device) Order(first, then uintptr) error {
	return check("order two streams", C.um_cuda_order(d.context, C.uintptr_t(first), C.uintptr_t(then)))
}

// Synchronize waits for all work on the GPU, whoever queued it, as cudaDeviceSynchronize does. Other threads can use
// the GPU meanwhile, but every stream capture on it is spoilt.
func (d *Device) Synchronize() error {
	return check("wait for the GPU", C.um_cuda_synchronize(d.context))
}

// Finish is Synchronize with the opposite price: captures stay valid, and other threads' calls may wait meanwhile.
func (d *Device) Finish() error {
	if err := d.Start(); err != nil {
		return err
	}
	return check("wait for the GPU", C.um_cuda_finish(d.table))
}

// MakeCurrent has the CUDA runtime use this GPU on the calling thread.
func (d *Device) MakeCurrent() error {
	if err := d.Start(); err != nil {
		return err
	}
	return check("choose the GPU", C.um_cuda_make_current(d.context))
}

// Context returns the GPU's primary context, or 0 if it has not been started.
func (d *Device) Context() uintptr { return uintptr(unsafe.Pointer(d.contextIfStarted())) }

// Ordinal returns the driver's number for the GPU.
func (d *Device) Ordinal() int { return int(d.handle) }

// Current returns that of the GPU which the calling thread uses, or -1.
func Current() int {
	if _, err := Load(); err != nil {
		return -1
	}
	return int(C.um_cuda_current_device())
}

// OwnerOf returns the number of the GPU whose memory has an address, or -1.
func OwnerOf(addr uintptr) int {
	if _, err := Load(); err != nil {
		return -1
	}
	return int(C.um_cuda_pointer_attribute(C.uintptr_t(addr), C.UM_CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL))
}

// Forget has the next Find describe the GPU anew. It comes when no Runtime has the GPU, and its context is to be reset.
func (d *Device) Forget() {
	gpusMu.Lock()
	defer gpusMu.Unlock()
	delete(gpus, d.Ordinal())
}
