package pager

/*
#cgo noescape launch
#cgo nocallback launch
#include <stdlib.h>
#include "pager.h"

// cgo would search the queue and the kernel for Go pointers at every call.
static inline int launch(uintptr_t queue, const struct um_access *accesses, size_t count,
                         const struct um_access *implied_accesses, size_t implied_count, uint64_t version,
                         uintptr_t kernel, const struct um_grid *grid, const char *params) {
    struct um_implied implied = {implied_accesses, implied_count, version};
    return um_launch((struct um_queue *)queue, accesses, count, implied_count ? &implied : NULL,
                     (const struct um_kernel *)kernel, grid, params);
}
*/
import "C"

import (
	"fmt"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/mem"
)

// A Kernel is a function's description in C memory, where a fault can read its name.
type Kernel struct{ c *C.struct_um_kernel }

// NewKernel describes f. The result must outlive the Space that launches it, or go by [Space.FreeKernels].
func NewKernel(name string, f device.Function) Kernel {
	params := f.Signature.Params
	offsets := (*C.uint32_t)(C.malloc(C.size_t(len(params)+1) * C.sizeof_uint32_t))
	for i, p := range params {
		unsafe.Slice(offsets, len(params))[i] = C.uint32_t(p.Offset)
	}
	// Zeroed, because Go's write barrier reads the pointers that a store replaces.
	k := (*C.struct_um_kernel)(C.CBytes(make([]byte, C.sizeof_struct_um_kernel)))
	*k = C.struct_um_kernel{
		handle: C.uintptr_t(f.Handle), name: C.CString(name),
		param_bytes: C.uint32_t(f.Signature.Size), param_count: C.uint32_t(len(params)), param_offsets: offsets,
		prints: C.bool(f.Prints), uncounted: C.bool(f.Uncounted),
	}
	return Kernel{k}
}

// Pointer returns the struct um_kernel, for the C code of package mirror.
func (k Kernel) Pointer() unsafe.Pointer { return unsafe.Pointer(k.c) }

// Free releases the description.
func (k Kernel) Free() {
	C.free(unsafe.Pointer(k.c.name))
	C.free(unsafe.Pointer(k.c.param_offsets))
	C.free(unsafe.Pointer(k.c))
}

// A Queue runs work in order on one device. It lives as long as its Space, but can be parked.
type Queue struct {
	space  *Space
	device int
	c      *C.struct_um_queue
	tail   *atomic.Uint64
	stamp  *atomic.Uint64
}

// OpenQueue adds a queue to a device.
func (s *Space) OpenQueue(device int) (*Queue, error) {
	c := C.um_queue_open(s.c, C.int(device))
	if c == nil {
		return nil, s.noQueue(device)
	}
	tail, stamp := unsafe.Pointer(C.um_queue_tail(c)), unsafe.Pointer(C.um_queue_stamp(c))
	return &Queue{s, device, c, (*atomic.Uint64)(tail), (*atomic.Uint64)(stamp)}, nil
}

// noQueue says why a device could not open a queue.
func (s *Space) noQueue(device int) error {
	if err := s.Loss(device); err != nil {
		return err
	}
	return fmt.Errorf("%s cannot make another stream; close those that are done with", s.devices[device].name)
}

// Park has the device give up what it keeps for the queue, such as a thread. It reports false unless the queue
// has been waited for, and nobody is using it. Work that is put on a parked queue unparks it.
func (q *Queue) Park() bool { return bool(C.um_queue_park(q.c)) }

// Unpark undoes Park.
func (q *Queue) Unpark() error {
	if C.um_queue_unpark(q.c) != C.UM_OK {
		return q.space.noQueue(q.device)
	}
	return nil
}

// Implied is the memory that a launch uses without naming it. The accesses are in order, do not overlap, and have
// the mode Implied. One may cover several allocations of a region that lie in neighbouring blocks.
type Implied struct {
	Accesses []mem.Access
	// Version is not 0, and differs between any two different lists of a Space. A launch with the same version as the
	// last on its queue deals only with the regions that have been touched since.
	Version uint64
}

func cAccesses(accesses []mem.Access) *C.struct_um_access {
	return (*C.struct_um_access)(unsafe.Pointer(unsafe.SliceData(accesses)))
}

// Launch queues a kernel after all that it conflicts with. It waits for the kernel only if that
// shares a block with a hold.
func (q *Queue) Launch(k Kernel, grid *mem.Grid, params []byte, named []mem.Access, implied Implied) error {
	return q.check(C.launch(C.uintptr_t(uintptr(unsafe.Pointer(q.c))), cAccesses(named), C.size_t(len(named)),
		cAccesses(implied.Accesses), C.size_t(len(implied.Accesses)), C.uint64_t(implied.Version), C.uintptr_t(uintptr(unsafe.Pointer(k.c))),
		(*C.struct_um_grid)(unsafe.Pointer(grid)), (*C.char)(unsafe.Pointer(unsafe.SliceData(params)))))
}

// Check turns the status of a C function that has used the queue into an error. It is for package mirror.
func (q *Queue) Check(status int) error { return q.check(C.int(status)) }

// Pointer returns the struct um_queue, for the C code of package mirror.
func (q *Queue) Pointer() unsafe.Pointer { return unsafe.Pointer(q.c) }

func (q *Queue) check(status C.int) error {
	if status < 0 {
		return q.space.devices[q.device].Refusal(int(status))
	}
	return q.space.check(status)
}

// Copy queues a copy, as Launch does a kernel. The spans must not overlap, nor be in place on a
// discrete device. A source at address 0 is zeros.
func (q *Queue) Copy(dst uintptr, src mem.Span, accesses []mem.Access) error {
	return q.space.check(C.um_copy(q.c, cAccesses(accesses), C.size_t(len(accesses)), C.uintptr_t(dst), C.uintptr_t(src.Addr), C.size_t(src.Bytes)))
}

// CopyStaged queues a copy from the start of a frame to an access that writes, or from an access that reads to there. The
// access must lie within one huge page, and must not be in place.
func (q *Queue) CopyStaged(access *mem.Access, frame Frame) error {
	return q.space.check(C.um_copy_staged(q.c, (*C.struct_um_access)(unsafe.Pointer(access)), C.uintptr_t(frame)))
}

// Prefetch queues the uploads that a launch with these accesses would.
func (q *Queue) Prefetch(accesses []mem.Access) error {
	return q.space.check(C.um_prefetch(q.c, cAccesses(accesses), C.size_t(len(accesses))))
}

// External lets enqueue put work with these accesses on the back end's queue, and then does what follows
// a launch, also if enqueue panics. Jobs that conflict with the accesses wait meanwhile.
func (q *Queue) External(accesses []mem.Access, enqueue func(native unsafe.Pointer)) (err error) {
	var job *C.struct_um_job
	if err := q.space.check(C.um_begin_external(q.c, cAccesses(accesses), C.size_t(len(accesses)), &job)); err != nil {
		return err
	}
	defer func() { err = q.space.check(C.um_end_external(job)) }()
	enqueue(C.um_queue_native(q.c))
	return nil
}

// A Fence is a point in a queue's work.
type Fence uint64

// Tail returns the point after all work queued so far.
func (q *Queue) Tail() Fence { return Fence(q.tail.Load()) }

// Past reports whether the queue has reached f, or never will.
func (q *Queue) Past(f Fence) bool { return bool(C.um_queue_past(q.c, C.uint64_t(f))) }

// Wait reports whether the queue reached f within the timeout.
func (q *Queue) Wait(f Fence, timeout time.Duration) (bool, error) {
	status := C.um_queue_wait(q.c, C.uint64_t(f), C.int64_t(timeout))
	if status == C.UM_PENDING {
		return false, nil
	}
	return true, q.space.check(status)
}
