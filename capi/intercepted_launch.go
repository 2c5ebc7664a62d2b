package main

// #include <stdlib.h>
// #include "core.h"
import "C"

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"iter"
	"runtime/cgo"
	"unsafe"

	"github.com/ianlancetaylor/demangle"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/device/cuda"
	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/gate"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/pager"
)

func workOf(w *C.struct_um_cuda_work) *cuda.Work { return (*cuda.Work)(unsafe.Pointer(w)) }

// um_go_expect_callback comes before a host function is queued on a stream that is not being captured. The function may
// wait for a fault, and so for the driver. Until um_go_end_callback the heap thus unpins nothing, as beside a kernel that
// waits for the host.
//
//export um_go_expect_callback
func um_go_expect_callback(pass *C.uintptr_t, work *C.struct_um_cuda_work) C.int {
	return serve(func(l *library) error {
		w := workOf(work)
		if err := w.Locate(); err != nil || w.Captured() {
			return err
		}
		*pass = C.uintptr_t(cgo.NewHandle((*engine.Runtime)(l.rt).Heap().EnterGates()))
		return nil
	})
}

//export um_go_end_callback
func um_go_end_callback(pass C.uintptr_t) C.int {
	cgo.Handle(pass).Value().(gate.Pass).Leave()
	cgo.Handle(pass).Delete()
	return C.UNIMEM_OK
}

// um_go_await_stream does nothing to a stream that is being captured.
//
//export um_go_await_stream
func um_go_await_stream(work *C.struct_um_cuda_work) C.int {
	return guard(func() error {
		w := workOf(work)
		if err := w.Locate(); err != nil || w.Captured() {
			return err
		}
		return w.Await()
	})
}

// The program's launch runs on its own stream, as the work of one of ours.
//
//export um_go_intercepted_launch
func um_go_intercepted_launch(launch *C.struct_um_launch) C.int {
	return serve(func(l *library) error {
		w := workOf(&launch.work)
		if err := w.Locate(); err != nil {
			return err
		}
		f := l.functionOf(launch)
		if err := l.launchIntercepted(launch, f); err != nil {
			return fmt.Errorf("launch %s: %w", f.name, err)
		}
		return nil
	})
}

func (l *library) launchIntercepted(launch *C.struct_um_launch, f *function) error {
	w := workOf(&launch.work)
	if l.readsShared(launch, f) {
		copied, err := l.copyArguments(launch, f)
		if err != nil {
			return err
		}
		defer C.free(copied)
	}
	d := l.gpuNumbered(w.GPU())
	switch {
	case d == nil && len(l.pointersIn(launch, f, nil)) > 0:
		return errLeftOut(w.GPU())
	case d == nil:
		return w.Run()
	case w.Captured(): // launching the graph is the launch
		launch.caller.is_seen = true
		return w.Run()
	}

	l.mu.Lock()
	gpu := l.interceptingGPULocked(&launch.caller)
	s, err := gpu.streamLocked(d)
	r := l.reachOfLocked(gpu)
	if launch.hides_arguments {
		r = l.reachOfAllLocked()
	}
	l.mu.Unlock()
	if err != nil {
		return err
	}
	if !r.isAll {
		var few [16]uintptr
		r = l.widen(r, gpu, l.pointersIn(launch, f, few[:0]))
	} else {
		launch.reaches_all, launch.argument_count = true, C.size_t(len(f.sizes))
		l.extendedReach.Store(r)
	}
	return (*engine.Stream)(s).LaunchIntercepted(f.kernel, w.Params(r.ordered), &r.Footprint)
}

// countExtendedLaunches adds the launches of driver_shortcut.c to the allocations' counters. It comes first in each call,
// while the allocations are as those launches have found them.
func (l *library) countExtendedLaunches() {
	r := l.extendedReach.Load()
	if r == nil {
		return
	}
	if count := C.um_take_uncounted_launches(); count > 0 {
		(*engine.Runtime)(l.rt).Heap().CountLaunches(&r.Footprint, int64(count))
	}
}

// streamFor returns the stream of ours whose work an intercepted call becomes, or nil if its GPU is not one of ours.
func (l *library) streamFor(w *cuda.Work, caller *C.struct_um_caller) (*unimem.Stream, error) {
	d := l.gpuNumbered(w.GPU())
	if d == nil {
		return nil, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.interceptingGPULocked(caller).streamLocked(d)
}

// A function is what the driver says of a kernel that the program launches.
type function struct {
	name   string // as the source has it, such as ns::add<float>
	kernel pager.Kernel
	sizes  []int // of its parameters; none if the driver cannot tell
}

// functions remembers them by their handles, until some code is unloaded.
type functions struct {
	known   map[C.uintptr_t]*function
	unloads C.ulong
	graph   *function
}

func (l *library) functionOf(launch *C.struct_um_launch) *function {
	l.mu.Lock()
	all := &l.functions
	if all.known == nil || launch.unloads > all.unloads {
		*all = functions{map[C.uintptr_t]*function{}, launch.unloads, l.newFunction("a graph", nil)}
	}
	f := all.known[launch.function]
	if launch.hides_arguments {
		f = all.graph
	}
	l.mu.Unlock()
	if f != nil {
		return f
	}

	// This may load the function, and wait for the GPU.
	symbol, sizes, ok := workOf(&launch.work).Describe(uintptr(launch.function))
	f = l.newFunction(cmp.Or(demangle.Filter(symbol, demangle.NoParams), "<<<>>>"), sizes)
	l.mu.Lock()
	defer l.mu.Unlock()
	if ok && all.unloads == launch.unloads {
		all.known[launch.function] = f
	}
	return f
}

// A name's description lasts as long as the process, for errors and traces.
func (l *library) newFunction(name string, sizes []int) *function {
	k, ok := l.symbols.Load(name)
	if !ok {
		k, _ = l.symbols.LoadOrStore(name, pager.NewKernel(name, cuda.InterceptedLaunch))
	}
	return &function{name, k.(pager.Kernel), sizes}
}

func argumentList(launch *C.struct_um_launch, f *function) []uintptr {
	if launch.args == 0 {
		return nil
	}
	return unsafe.Slice((*uintptr)(unsafe.Add(nil, launch.args)), len(f.sizes))
}

// arguments yields the bytes that the driver will read.
func arguments(launch *C.struct_um_launch, f *function) iter.Seq[mem.Span] {
	return func(yield func(mem.Span) bool) {
		if launch.buffer != 0 && !yield(spanAt(launch.buffer, launch.buffer_bytes)) {
			return
		}
		for i, addr := range argumentList(launch, f) {
			if addr != 0 && !yield(mem.Span{Addr: addr, Bytes: int64(f.sizes[i])}) {
				return
			}
		}
	}
}

// readsShared reports whether the driver would touch shared memory to get the arguments.
func (l *library) readsShared(launch *C.struct_um_launch, f *function) bool {
	if l.shared.Overlaps(mem.SpanOf(argumentList(launch, f))) {
		return true
	}
	for value := range arguments(launch, f) {
		if l.shared.Overlaps(value) {
			return true
		}
	}
	return false
}

// copyArguments moves the arguments to C's heap, since no fault can be served while the driver reads them. The caller
// frees the result.
func (l *library) copyArguments(launch *C.struct_um_launch, f *function) (unsafe.Pointer, error) {
	list := make([]uintptr, len(argumentList(launch, f)))
	if err := l.copyBytes(mem.BytesOf(list), mem.BytesOf(argumentList(launch, f))); err != nil {
		return nil, err
	}
	values := make([]byte, 8*len(list))
	offsets := make([]int, len(list))
	for i, addr := range list {
		value, err := l.clone(mem.BytesAt(mem.Span{Addr: addr, Bytes: int64(f.sizes[i])}))
		if err != nil {
			return nil, err
		}
		offsets[i] = len(values)
		values = append(values, value...)
		values = append(values, make([]byte, -len(values)&7)...)
	}
	buffer, err := l.clone(mem.BytesAt(spanAt(launch.buffer, launch.buffer_bytes)))
	if err != nil {
		return nil, err
	}
	bufferAt := len(values)
	values = append(values, buffer...)

	copied := C.CBytes(values)
	for i, offset := range offsets {
		unsafe.Slice((*uintptr)(copied), len(list))[i] = uintptr(copied) + uintptr(offset)
	}
	if len(list) > 0 {
		launch.args = C.uintptr_t(uintptr(copied))
	}
	if launch.buffer != 0 {
		launch.buffer = C.uintptr_t(uintptr(copied) + uintptr(bufferAt))
	}
	return copied, nil
}

// pointersIn appends every aligned word of the arguments that could point to shared memory.
func (l *library) pointersIn(launch *C.struct_um_launch, f *function, words []uintptr) []uintptr {
	for span := range arguments(launch, f) {
		for value := mem.BytesAt(span); len(value) >= 8; value = value[8:] {
			if word := uintptr(binary.NativeEndian.Uint64(value)); l.shared.Contains(mem.Span{Addr: word}) {
				words = append(words, word)
			}
		}
	}
	return words
}
