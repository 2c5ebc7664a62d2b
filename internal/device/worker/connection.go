package worker

// #include "protocol.h"
import "C"

import (
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/unimem/unimem/internal/printable"
)

// A Connection is the end of the protocol in a worker that is written in Go. Its methods end the process once the
// program has closed the other end. Those that deal with work allocate nothing.
type Connection struct {
	status  *C.struct_um_shared_status
	failing sync.Mutex // never unlocked
}

// HostFile is the descriptor of the host's memory in a worker.
const HostFile = C.UM_FD_HOST

// Connect takes over the descriptors that a worker starts with.
func Connect() (*Connection, error) {
	// This fails if the program has no standard error, and then the worker keeps the one that it has.
	_ = unix.Dup3(C.UM_FD_PROGRAM, unix.Stderr, 0)
	_ = unix.Close(C.UM_FD_PROGRAM)
	memory, err := unix.MmapPtr(C.UM_FD_STATUS, 0, nil, C.sizeof_struct_um_shared_status, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	status := (*C.struct_um_shared_status)(memory)
	return &Connection{status: status}, errors.Join(leaveOutOfDumps(status), unix.Close(C.UM_FD_SIM))
}

// Answer serves [Process.Ask], and never returns.
func (*Connection) Answer(answer func(request Request, addr uintptr, bytes int64, text []byte) (uintptr, error)) {
	control := os.NewFile(C.UM_FD_CONTROL, "program")
	must := func(_ int, err error) {
		if err != nil {
			unix.Exit(0)
		}
	}
	for {
		var request C.struct_um_request
		must(io.ReadFull(control, unsafe.Slice((*byte)(unsafe.Pointer(&request)), unsafe.Sizeof(request))))
		text := make([]byte, request.text_bytes)
		must(io.ReadFull(control, text))
		value, err := answer(Request(request.kind), uintptr(request.addr), int64(request.bytes), text)
		problem := ""
		if err != nil {
			problem = err.Error()
		}
		reply := appendWords(nil, uint64(value), uint64(len(problem)))
		must(control.Write(append(reply, problem...)))
	}
}

// Receive calls take with each piece of work, and never returns. params is valid only during that call. Once take has
// had a CloseQueue, further work with that queue's number is for a new queue.
func (*Connection) Receive(take func(w Work, params []byte)) {
	packet := make([]byte, C.sizeof_struct_um_work+C.UM_MAX_PARAM_BYTES)
	w := (*C.struct_um_work)(unsafe.Pointer(&packet[0]))
	for {
		n, err := unix.Read(C.UM_FD_WORK, packet)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if n < C.sizeof_struct_um_work {
			unix.Exit(0)
		}
		take(Work{
			Kind: WorkKind(w.kind), Queue: int(w.queue), Other: int(w.other), Timed: w.timed != 0,
			Dst: uintptr(w.dst), Src: uintptr(w.src), Bytes: int64(w.bytes), Seq: uint64(w.seq), Kernel: uintptr(w.kernel),
			Blocks: *(*[3]uint32)(unsafe.Pointer(&w.blocks)), Threads: *(*[3]uint32)(unsafe.Pointer(&w.threads)),
			SharedBytes: uint32(w.shared_bytes),
		}, packet[C.sizeof_struct_um_work:n])
	}
}

// Announce tells the program and the other queues that a fence is reached.
func (c *Connection) Announce(queue int, seq uint64) {
	C.um_announce(&c.status.queues[queue], C.uint64_t(seq))
}

// Await waits until a fence has been announced.
func (c *Connection) Await(queue int, seq uint64) {
	progress := &c.status.queues[queue]
	for C.um_reached(progress, C.uint64_t(seq)) == 0 {
		C.um_sleep_until(progress, C.uint64_t(seq), nil)
	}
}

// SetTimes comes before Announce for a timed fence. The times are those of CLOCK_MONOTONIC, in nanoseconds.
func (c *Connection) SetTimes(queue int, seq uint64, start, end int64) {
	times := C.struct_um_times{C.int64_t(start), C.int64_t(end)}
	if errno := C.um_set_times(c.status, C.uint32_t(queue), C.uint64_t(seq), times); errno != 0 {
		c.Fail("the worker process failed: " + unix.Errno(errno).Error())
	}
}

// SetStopwatch starts or stops the stopwatch of a queue.
func (c *Connection) SetStopwatch(queue int, running bool) {
	var flag C.int
	if running {
		flag = 1
	}
	C.um_set_stopwatch(&c.status.queues[queue], flag)
}

// CountDMA adds to the totals of [Process.DMABytes].
func (c *Connection) CountDMA(got, put int64) {
	atomic.AddInt64((*int64)(&c.status.dma_get_bytes), got)
	atomic.AddInt64((*int64)(&c.status.dma_put_bytes), put)
}

// Fail ends the process, with the reason that the program gives for the loss of the device.
func (c *Connection) Fail(reason string) {
	c.failing.Lock()
	failure := unsafe.Slice((*byte)(unsafe.Pointer(&c.status.failure)), len(c.status.failure)-1) // and a NUL
	text := []byte(printable.Text(reason))
	copy(failure, printable.WholeRunes(text[:min(len(text), len(failure))]))
	unix.Exit(1)
}
