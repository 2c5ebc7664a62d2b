package main

// #include "core.h"
import "C"

import (
	"cmp"
	"errors"
	"sync"
	"unsafe"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/device/cuda"
)

// In GMAC's model each thread has a virtual GPU, which it gets at its first call. A launch whose accesses are unknown may
// reach the allocations of its thread's virtual GPU and the common ones, so threads with their own data do not wait
// for each other. A thread can send its virtual GPU to another's mailbox, or share it.

// A virtualGPU is some allocations, and the streams of the launches that may reach them. library.mu guards it.
type virtualGPU struct {
	device  *device
	owned   int    // how many allocations it has
	reach   *reach // nil, or what its launches last reached
	streams map[*device]*unimem.Stream
	holders int // threads and mailboxes
}

func newVirtualGPU(d *device) *virtualGPU {
	return &virtualGPU{device: d, streams: map[*device]*unimem.Stream{}, holders: 1}
}

// A thread is one of the program's, or the mailbox of one that has made no call yet. library.mu guards it.
type thread struct {
	gpu     *virtualGPU
	mailbox []*virtualGPU
	posted  sync.Cond
}

// forgetExitedLocked comes before a thread is looked up, since the numbers of those that have exited may be in use again.
func (l *library) forgetExitedLocked() {
	for gone := uintptr(C.um_exited_thread()); gone != 0; gone = uintptr(C.um_exited_thread()) {
		if t := l.threads[gone]; t != nil {
			for _, gpu := range append(t.mailbox, t.gpu) {
				gpu.drop()
			}
			delete(l.threads, gone)
		}
	}
}

// interceptingGPULocked returns the virtual GPU that takes a thread's intercepted work. A thread gets none for that, since
// it may be a library's, and have a context that must stay current.
func (l *library) interceptingGPULocked(caller *C.struct_um_caller) *virtualGPU {
	if caller.others_have_exited {
		l.forgetExitedLocked()
	}
	if t := l.threads[uintptr(caller.thread)]; t != nil && t.gpu != nil {
		caller.is_seen = true
		return t.gpu
	}
	return l.commonGPU
}

// threadLocked returns the thread with a number.
func (l *library) threadLocked(id uintptr) *thread {
	l.forgetExitedLocked()
	t := l.threads[id]
	if t == nil {
		t = &thread{posted: sync.Cond{L: &l.mu}}
		l.threads[id] = t
	}
	return t
}

func (l *library) callerLocked() *thread {
	C.um_watch_thread()
	return l.threadLocked(uintptr(C.um_thread()))
}

// drop gives up one hold on a virtual GPU, which may be nil.
// Its allocations stay until they are freed, and a launch reaches those that its arguments point into.
func (gpu *virtualGPU) drop() {
	if gpu == nil {
		return
	}
	gpu.holders--
	if gpu.holders == 0 {
		gpu.device.load--
		for _, s := range gpu.streams {
			_ = s.Close() // it fails only for a default stream
		}
	}
}

func (d *device) makeCurrent() error {
	if d.gpu == nil {
		return nil
	}
	return d.gpu.MakeCurrent()
}

// virtualGPU returns the calling thread's, and its device.
func (l *library) virtualGPU() (*virtualGPU, *device, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	gpu, err := l.virtualGPULocked(l.callerLocked())
	return gpu, gpu.device, err
}

// virtualGPULocked gives a thread a virtual GPU if it has none. The result is valid also with an error.
func (l *library) virtualGPULocked(t *thread) (*virtualGPU, error) {
	if t.gpu != nil {
		return t.gpu, nil
	}
	d := l.chooseDeviceLocked()
	d.load++
	t.gpu = newVirtualGPU(d)
	return t.gpu, d.makeCurrent()
}

// chooseDeviceLocked returns the GPU that the calling thread has chosen through CUDA, and else the least loaded device.
func (l *library) chooseDeviceLocked() *device {
	d := &l.devices[0]
	chosen := -1
	if d.gpu != nil {
		chosen = cuda.Current()
	}
	isChosen := func(d *device) bool { return d.gpu != nil && d.gpu.Ordinal() == chosen }
	for i := range l.devices {
		switch other := &l.devices[i]; {
		case other.code != d.code: // it would not run the same kernels
		case isChosen(other) != isChosen(d):
			if isChosen(other) {
				d = other
			}
		case other.load < d.load:
			d = other
		}
	}
	return d
}

// streamLocked returns the virtual GPU's stream on a device.
func (gpu *virtualGPU) streamLocked(d *device) (*unimem.Stream, error) {
	if s := gpu.streams[d]; s != nil {
		return s, nil
	}
	s, err := d.NewStream()
	if err != nil {
		return nil, err
	}
	gpu.streams[d] = s
	return s, nil
}

// deviceLocked returns the virtual GPU's own device, unless the thread has since chosen another GPU through CUDA.
func (l *library) deviceLocked(gpu *virtualGPU, ordinal int) *device {
	if gpu.device.gpu != nil && gpu.device.gpu.Ordinal() == ordinal {
		return gpu.device
	}
	return cmp.Or(l.gpuNumbered(ordinal), gpu.device)
}

func (l *library) currentDeviceLocked() (*virtualGPU, *device, error) {
	gpu, err := l.virtualGPULocked(l.callerLocked())
	if gpu.device.gpu == nil {
		return gpu, gpu.device, err
	}
	return gpu, l.deviceLocked(gpu, cuda.Current()), err
}

func (l *library) currentStream() (*unimem.Stream, *device, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	gpu, d, err := l.currentDeviceLocked()
	if err != nil {
		return nil, nil, err
	}
	s, err := gpu.streamLocked(d)
	return s, d, err
}

//export um_go_devices
func um_go_devices(info *C.struct_um_device_info, index C.int, current C.bool) C.int {
	return serve(func(l *library) error {
		d, err := l.device(index)
		if current {
			l.mu.Lock()
			_, d, err = l.currentDeviceLocked()
			l.mu.Unlock()
		}
		if err != nil {
			return err
		}
		described := d.Info()
		*info = C.struct_um_device_info{count: C.int(len(l.devices)), free_bytes: C.size_t(described.Free),
			total_bytes: C.size_t(described.Memory), name: d.name()}
		info.current = l.indexOf(d)
		copy(unsafe.Slice((*byte)(unsafe.Pointer(&info.kind)), len(info.kind)-1), described.Kind)
		return nil
	})
}

// um_go_place moves the caller's virtual GPU to a device. The data follows at the next launch.
//
//export um_go_place
func um_go_place(index C.int) C.int {
	return serve(func(l *library) error {
		d, err := l.device(index)
		if err != nil {
			return err
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		gpu, err := l.virtualGPULocked(l.callerLocked())
		gpu.device.load--
		gpu.device = d
		d.load++
		return errors.Join(err, d.makeCurrent())
	})
}

// um_go_mail does what the flags in how say, in this order: it gives the caller's virtual GPU to another thread, gives
// up the caller's own hold on it, and waits to receive one.
//
//export um_go_mail
func um_go_mail(how C.int, to C.uintptr_t) C.int {
	return serve(func(l *library) error {
		l.mu.Lock()
		defer l.mu.Unlock()
		t := l.callerLocked()
		if how&C.UM_GIVE != 0 {
			if to == 0 {
				return errors.New("the thread to send to is 0")
			}
			gpu, err := l.virtualGPULocked(t)
			if err != nil {
				return err
			}
			receiver := l.threadLocked(uintptr(to))
			receiver.mailbox = append(receiver.mailbox, gpu)
			receiver.posted.Signal()
			gpu.holders++
		}
		if how&C.UM_KEEP == 0 {
			t.gpu.drop()
			t.gpu = nil
		}
		if how&C.UM_RECEIVE == 0 {
			return nil
		}
		for len(t.mailbox) == 0 {
			t.posted.Wait()
		}
		t.gpu = t.mailbox[0]
		t.mailbox = t.mailbox[1:]
		return t.gpu.device.makeCurrent()
	})
}
